// Package journal files log segments in the store and records their arrival.
//
// A segment counts from the entry that names it until one withdraws it or expires
// its hour; nobody lists the store to find logs. Other entries move a segment's
// records to another file, and it stays the segment that it was.
//
// The journal is a series of small JSON files, numbered from 1 without
// gaps. A writer takes the next number by creating its file, which only one
// can, so writers need nothing but the store, and a reader that knows the last
// number it saw misses nothing.
package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const version = 1

// Kind is a way in which logs arrive.
type Kind string

// The kinds of source.
const (
	Import Kind = "import"
	Server Kind = "server"
	// Withdrawal is an entry that brings no logs, and takes some back.
	Withdrawal Kind = "withdrawal"
	// Replacement is an entry that moves segments to other files.
	Replacement Kind = "replacement"
	// Expiry is an entry that gives up the logs of all hours before one, which are frozen from then on.
	Expiry Kind = "expiry"
	// Disposal is an entry that gives up the segments of withdrawn imports.
	Disposal Kind = "disposal"
)

// Source says where logs came from.
type Source struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"` // of the file or the server
	// Files names those of a server's log that were shipped and have a tally in the store.
	Files []string `json:"files,omitempty"`
	// Spooled is all of them that had entries.
	Spooled []Spooled `json:"spooled,omitempty"`
}

// Arrival is an entry of the journal: segments that came together, or what became of earlier ones.
type Arrival struct {
	Number   int64     `json:"-"`
	Version  int       `json:"version"`
	ID       string    `json:"id"` // unique among all journals
	Time     time.Time `json:"time"`
	Source   Source    `json:"source"`
	Segments []Segment `json:"segments,omitempty"`
	Probes   []Segment `json:"probes,omitempty"`

	Withdraws []Withdrawn `json:"withdraws,omitempty"`
	Reason    string      `json:"reason,omitempty"`
	// Abandons is the ID of an import or a replacement that has no entry, and now never will.
	Abandons string `json:"abandons,omitempty"`

	Moves    []Move      `json:"moves,omitempty"`
	Expires  Hours       `json:"expires,omitzero"`
	Discards []Withdrawn `json:"discards,omitempty"`
}

func newEntry(source Source) Arrival {
	return Arrival{Version: version, ID: strings.ToLower(rand.Text()[:20]), Time: time.Now().UTC(), Source: source}
}

// Segment is log blocks of one request hour. Key and Size are those of the file
// in which it arrived, and identify it wherever it is moved.
type Segment struct {
	Key  string     `json:"key"`
	Hour adlog.Hour `json:"hour"`
	Size int64      `json:"size"`
	adlog.Counts
	// Arrival is the number of its entry, where it is taken from an index.
	Arrival int64 `json:"-"`
	// Moved is where it lies now, if that is no longer under its key.
	Moved Place `json:"moved,omitzero"`
}

// Place is a stretch of a file.
type Place struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
}

// Place returns where the segment lies.
func (s Segment) Place() Place { return cmp.Or(s.Moved, Place{File: s.Key, Length: s.Size}) }

// Unmoved returns segments as they arrived. That is what fingerprints cover, so a move redoes nothing.
func Unmoved(segments []Segment) []Segment {
	segments = slices.Clone(segments)
	for i := range segments {
		segments[i].Moved = Place{}
	}
	return segments
}

const entriesPerFolder = 10_000

func entryKey(number int64) string {
	return fmt.Sprintf("logs/journal/%06d/%010d.json", number/entriesPerFolder, number)
}

// Entry returns the arrival with a number, or [fs.ErrNotExist].
func Entry(ctx context.Context, files store.Store, number int64) (Arrival, error) {
	text, err := store.Get(ctx, files, entryKey(number))
	if err != nil {
		return Arrival{}, err
	}
	return parseEntry(number, text)
}

func parseEntry(number int64, text []byte) (Arrival, error) {
	arrival := Arrival{Number: number}
	if err := frame.DecodeJSON(text, version, &arrival); err != nil {
		return Arrival{}, fmt.Errorf("%s: %w", entryKey(number), err)
	}
	return arrival, nil
}

// IsLast reports whether the journal ends with a number, without reading a file.
func IsLast(ctx context.Context, files store.Store, number int64) (bool, error) {
	if next, err := store.Exists(ctx, files, entryKey(number+1)); err != nil || next {
		return false, err
	}
	return store.Exists(ctx, files, entryKey(number))
}

// LastNumber returns that of the last entry, or 0, without listing them all.
func LastNumber(ctx context.Context, files store.Store) (int64, error) {
	next, err := end(ctx, files)
	return next - 1, err
}

// Entries yields the arrivals after a number, oldest first.
func Entries(ctx context.Context, files store.Store, after int64) iter.Seq2[Arrival, error] {
	return func(yield func(Arrival, error) bool) {
		keys := func(yield func(string) bool) {
			for number := after + 1; yield(entryKey(number)); {
				number++
			}
		}
		number := after
		for text, err := range store.GetEach(ctx, files, keys) {
			number++
			var arrival Arrival
			if errors.Is(err, fs.ErrNotExist) {
				if err = checkEnd(ctx, files, number); err == nil {
					return
				}
			} else if err == nil {
				arrival, err = parseEntry(number, text)
			}
			if !yield(arrival, err) || err != nil {
				return
			}
		}
	}
}

// checkEnd keeps a lost entry from passing for the end and hiding all after it.
func checkEnd(ctx context.Context, files store.Store, missing int64) error {
	if later, err := entryBeyond(ctx, files, missing); err != nil || later == 0 {
		return err
	}
	if written, err := store.Exists(ctx, files, entryKey(missing)); err != nil || written { // since we looked
		return err
	}
	return fmt.Errorf("%s is missing from the journal: restore it from a backup", entryKey(missing))
}

// entryBeyond returns the number of some entry after a missing one, or 0. Listing
// would cost the whole history, so it probes in growing strides. It finds the far
// side of any gap of up to four entries, and within its reach that of a longer one
// which is followed by more than a quarter as many.
func entryBeyond(ctx context.Context, files store.Store, missing int64) (int64, error) {
	const reach = 10 * entriesPerFolder
	for ahead := int64(1); ahead < reach; ahead += 1 + ahead/4 {
		if exists, err := store.Exists(ctx, files, entryKey(missing+ahead)); err != nil || exists {
			return missing + ahead, err
		}
	}
	return 0, nil
}

// record appends an arrival to the journal and gives it its number. It looks for
// lost entries only once: that takes so many requests that a writer who did it before
// every try would lose every race in a busy fleet.
func record(ctx context.Context, files store.Store, arrival *Arrival) error {
	text, err := json.Marshal(arrival)
	if err != nil {
		return err
	}
	for arrival.Number, err = end(ctx, files); err == nil; arrival.Number, err = nextFree(ctx, files, arrival.Number) {
		if len(arrival.Segments) > 0 && time.Since(arrival.Time) > Patience/2 { // the other half is for clocks that differ
			return errStalled
		}
		if err := store.Put(ctx, files, entryKey(arrival.Number), text); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return err
}

var errStalled = errors.New("the writer stood still for so long that its segments may have been collected")

// recordUnless is record, unless object refuses one of the entries after a number.
// None can come between the last that it has seen and the new one.
func recordUnless(ctx context.Context, files store.Store, arrival *Arrival, after int64, object func(Arrival) error) error {
	text, err := json.Marshal(arrival)
	if err != nil {
		return err
	}
	for entry, err := range Entries(ctx, files, after) {
		if err == nil {
			err = object(entry)
		}
		if err != nil {
			return err
		}
		after = entry.Number
	}
	for arrival.Number = after + 1; ; arrival.Number++ {
		rival, err := Entry(ctx, files, arrival.Number)
		if errors.Is(err, fs.ErrNotExist) {
			if err = store.Put(ctx, files, entryKey(arrival.Number), text); !errors.Is(err, fs.ErrExist) {
				return err
			}
			rival, err = Entry(ctx, files, arrival.Number)
		}
		if err == nil {
			err = object(rival)
		}
		if err != nil {
			return err
		}
	}
}

// end returns a number that has lately been the one after the last entry. It
// passes over lost entries: a new one in their place would hide the loss.
func end(ctx context.Context, files store.Store) (int64, error) {
	for taken := int64(0); ; {
		free, err := nextFree(ctx, files, taken)
		if err != nil {
			return 0, err
		}
		if taken, err = entryBeyond(ctx, files, free); err != nil || taken == 0 {
			return free, err
		}
		// If others have written it meanwhile, nothing is lost there, and they knew where the end was.
		if written, err := store.Exists(ctx, files, entryKey(free)); err != nil {
			return 0, err
		} else if written {
			return nextFree(ctx, files, taken)
		}
	}
}

// nextFree finds a free number that follows a taken one, by doubling its stride
// and then halving it.
func nextFree(ctx context.Context, files store.Store, taken int64) (int64, error) {
	overshot := false
	for stride := int64(1); stride > 0; {
		exists, err := store.Exists(ctx, files, entryKey(taken+stride))
		if err != nil {
			return 0, err
		}
		if exists {
			taken += stride
		}
		if overshot = overshot || !exists; overshot {
			stride /= 2
		} else {
			stride *= 2
		}
	}
	return taken + 1, nil
}
