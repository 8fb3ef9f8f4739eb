package erase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/erasure"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/viewer"
	"example.com/sprocket/internal/store"
)

// sweep is one pass over all that may hold the hashes of the open erasures.
type sweep struct {
	Job
	files store.Store
	state *erasure.State
	now   time.Time
	swap  viewer.Swap
	met   sync.Map // the hashes that swap has changed

	mu        sync.Mutex
	result    Result
	oldLogs   []string
	unsettled []adlog.Hour
	holders   map[string]bool // of the warehouse's files that were looked at, those that hold a hash
	looked    map[string]bool
}

func (j Job) newSweep(s *erasure.State, now time.Time) *sweep {
	w := &sweep{Job: j, files: j.Node.Store, state: s, now: now, holders: map[string]bool{}, looked: map[string]bool{}}
	standIns := s.StandIns()
	w.swap = func(hash uint64) uint64 {
		standIn, erased := standIns[s.Tag(hash)]
		if !erased {
			return hash
		}
		w.met.Store(hash, true)
		return standIn
	}
	return w
}

// hoursToSweep returns the hours whose logs may hold a hash, as far as the journal goes now.
func (w *sweep) hoursToSweep(ctx context.Context) (hours []adlog.Hour, seen int64, _ error) {
	seen = w.state.Seen
	for entry, err := range journal.Entries(ctx, w.files, seen) {
		if err != nil {
			return nil, 0, err
		}
		hours, seen = append(hours, entry.Hours()...), entry.Number
		if len(entry.Moves) > 0 {
			hours = append(hours, entry.Moves[0].Hour)
		}
	}
	return sortedHours(hours, w.state.Hours), seen, nil
}

// sweepHour goes on until no file that the journal names in an hour holds a hash. A compactor
// may copy one meanwhile, but the journal refuses a copy of what has been replaced since.
func (w *sweep) sweepHour(ctx context.Context, hour adlog.Hour) error {
	holders := map[string]store.Info{}
	for {
		before, _, err := w.named(ctx, hour)
		if err != nil {
			return err
		}
		if _, err := eachViewer(ctx, w.files, hour, func(file store.Info, _ adlog.TransactionID, hash uint64) {
			if w.swap.Changes(hash) {
				holders[file.Key] = file
			}
		}); err != nil {
			return err
		}
		if err := w.abandonWriters(ctx, holders); err != nil {
			return err
		}
		named, seen, err := w.named(ctx, hour)
		if err != nil {
			return err
		}
		var groups [][]journal.Segment
		moved := false
		for key, segments := range named {
			if _, holds := holders[key]; holds {
				groups = append(groups, segments)
			}
			moved = moved || before[key] == nil && segments[0].Moved.File != ""
		}
		if len(groups) == 0 && !moved {
			return w.condemn(ctx, hour, holders)
		}
		if len(groups) > 0 {
			err = journal.Replace(ctx, w.files, groups, seen, func(_ journal.Segment, content []byte) ([]byte, error) {
				return adlog.SwapViewers(content, hour, w.swap)
			})
		}
		if err != nil && !errors.Is(err, journal.ErrOvertaken) {
			return err
		}
	}
}

// named returns an hour's segments by file, and the last entry that is sure to be among them.
func (w *sweep) named(ctx context.Context, hour adlog.Hour) (byFile map[string][]journal.Segment, seen int64, err error) {
	if err := w.Index.CatchUp(ctx); err != nil {
		return nil, 0, err
	}
	if seen, err = w.Index.Position(ctx); err != nil {
		return nil, 0, err
	}
	segments, err := w.Index.Kept(ctx, hour)
	byFile = map[string][]journal.Segment{}
	for _, segment := range segments {
		byFile[segment.Place().File] = append(byFile[segment.Place().File], segment)
	}
	return byFile, seen, err
}

// abandonWriters stops the imports and compactions that have written a hash and have no entry yet.
func (w *sweep) abandonWriters(ctx context.Context, holders map[string]store.Info) error {
	if len(holders) == 0 {
		return nil
	}
	unfinished, err := journal.ListUnfinished(ctx, w.files)
	if err != nil {
		return err
	}
	keys := slices.Collect(maps.Keys(holders))
	for _, u := range unfinished {
		if slices.ContainsFunc(keys, u.Wrote) {
			if err := u.Abandon(ctx, w.files); err != nil {
				return err
			}
		}
	}
	return nil
}

// condemn notes for deletion files that no segment lies in, but for those that a server may yet enter in the journal.
func (w *sweep) condemn(ctx context.Context, hour adlog.Hour, holders map[string]store.Info) error {
	for key, file := range holders {
		retired, err := w.Index.IsRetired(ctx, key)
		if err != nil {
			return err
		}
		stored, err := store.Exists(ctx, w.files, key)
		if err != nil {
			return err
		}
		w.mu.Lock()
		if retired || !stored || store.IsPartial(key) || w.now.Sub(file.Written) >= journal.Patience {
			w.oldLogs = append(w.oldLogs, key)
			w.result.Logs++
		} else {
			w.unsettled, w.result.Unsettled = append(w.unsettled, hour), append(w.result.Unsettled, key)
		}
		w.mu.Unlock()
	}
	return nil
}
