package relocate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
)

const (
	// storeInHome starts the paths of the store's files in a backup.
	storeInHome   = "store/"
	journalFolder = "logs/journal"
)

// anchor is a folder of the store whose files say which others count.
type anchor struct {
	folder string
	// fleeting says that its writers delete their own earlier files, pinned or not, so it is
	// copied on the spot. Of any other folder the last key is noted: its keys rise with time.
	fleeting bool
}

// anchors are in the order in which they are read: each before all that it may speak of.
var anchors = []anchor{
	{"capacity", true},
	{"housekeeping", true},
	{"private/erasing", true},
	{"privacy/erasures-receipts", false},
	{"privacy/erasures", false},
	{"fleet/rollout", true},
	{"fleet/orders", true},
	{"private/snapshots/releases", false},
	{"private/plans", true},
	{"fleet/settled", true},
	{"billing/closings-receipts", false},
	{"billing/closings", false},
	{"warehouse/generations", false},
	{"billing/corrections-receipts", false},
	{"billing/corrections", false},
	{"placement-receipts", false},
	{"placement", false},
	{"forecast/assumptions", false},
	{"logs/pending", true},
	{journalFolder, false},
	{"fleet/tallies", true},
	{"forecast/days", true}, // which an erasure that began before the pin may be replacing
}

// leftOut is what speaks of running processes, or names the installation, and is not true of a restored home.
var leftOut = []string{store.Pins, "mark", "fleet/health", "fleet/logs", "fleet/presence", "fleet/counts", "fleet/relay1", "fleet/datacenters", "probes/history"}

func within(key, folder string) bool {
	rest, ok := strings.CutPrefix(key, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// point is the store at one moment.
type point struct {
	// last has the last key of each anchor that is not fleeting, by folder.
	last map[string]string
	// journal is the number of the last entry. There are too many to list within a moment.
	journal int64
}

// wants reports whether a key that is listed later is yet to be copied. It passes all of the journal's.
func (p point) wants(key string) bool {
	for _, a := range anchors {
		if within(key, a.folder) {
			return (key <= p.last[a.folder] || a.folder == journalFolder) && !store.IsPartial(key)
		}
	}
	return !store.IsPartial(key) && !slices.ContainsFunc(leftOut, func(folder string) bool { return within(key, folder) })
}

var errMoved = errors.New("the store moved on each time that it was read: try again")

func (b *backup) cutStore(ctx context.Context) (p point, err error) {
	const tries = 20
	for range tries {
		// Nothing else of the store is there yet.
		maps.DeleteFunc(b.index, func(path string, _ *entry) bool { return strings.HasPrefix(path, storeInHome) })
		if p, err = b.tryCut(ctx); !errors.Is(err, errMoved) {
			break
		}
	}
	return p, err
}

func (b *backup) tryCut(ctx context.Context) (point, error) {
	p := point{last: map[string]string{}}
	settled, err := fleet.LatestSettledNumber(ctx, b.files)
	if err != nil {
		return p, err
	}
	for _, a := range anchors {
		switch {
		case a.fleeting:
			err = b.addFleeting(ctx, a.folder)
		case a.folder == journalFolder:
			p.journal, err = journal.LastNumber(ctx, b.files)
		default:
			p.last[a.folder], err = b.lastKey(ctx, a.folder)
		}
		if err != nil {
			return p, err
		}
	}
	// Counts that were settled meanwhile have taken the place of tallies which the copied ones need.
	if now, err := fleet.LatestSettledNumber(ctx, b.files); err != nil {
		return p, err
	} else if now != settled {
		return p, errMoved
	}
	return p, nil
}

func (b *backup) lastKey(ctx context.Context, folder string) (last string, _ error) {
	for info, err := range b.files.List(ctx, folder) {
		if err != nil {
			return "", err
		}
		if !store.IsPartial(info.Key) {
			last = max(last, info.Key)
		}
	}
	return last, nil
}

// addFleeting lists twice, as one listing can miss both a file and the one that replaces it.
func (b *backup) addFleeting(ctx context.Context, folder string) error {
	for range 2 {
		listed, err := b.list(ctx, folder, func(key string) bool {
			_, taken := b.index[storeInHome+key]
			return !taken && !store.IsPartial(key)
		})
		if err != nil {
			return err
		}
		if gone, err := b.addStored(ctx, listed); err != nil {
			return err
		} else if gone {
			return errMoved
		}
	}
	return nil
}

func (b *backup) list(ctx context.Context, folder string, wanted func(key string) bool) (listed []*entry, _ error) {
	for info, err := range b.files.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if wanted(info.Key) {
			listed = append(listed, &entry{Path: storeInHome + info.Key, Size: info.Size, Written: info.Written.UTC()})
		}
	}
	return listed, nil
}

// addStore copies the rest of the store. That takes in some files that are newer than the point, and garbage to it.
func (b *backup) addStore(ctx context.Context, p point) error {
	listed, err := b.list(ctx, ".", p.wants)
	if err != nil {
		return err
	}
	// The files of later entries would lie about, unnamed, until the next full sweep.
	later, end := map[string]bool{}, p.journal
	for arrival, err := range journal.Entries(ctx, b.files, p.journal) {
		if err != nil {
			return err
		}
		end = arrival.Number
		for _, segment := range arrival.Segments {
			later[segment.Key] = true
		}
		for _, move := range arrival.Moves {
			later[move.To.File] = true
		}
	}
	listed = slices.DeleteFunc(listed, func(e *entry) bool {
		number := entryNumber(e.key()) // one past the end lies beyond a loss, and is kept
		return later[e.key()] || p.journal < number && number <= end
	})
	fmt.Fprintf(b.progress, "Backing up %d files.\n", len(listed))
	_, err = b.addStored(ctx, listed) // what is gone was garbage before the pin
	return err
}

// entryNumber returns that of an entry of the journal, or 0 for any other key.
func entryNumber(key string) (number int64) {
	if within(key, journalFolder) {
		number, _ = strconv.ParseInt(strings.TrimSuffix(path.Base(key), ".json"), 10, 64)
	}
	return number
}
