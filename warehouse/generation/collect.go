package generation

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/internal/store"
)

// longestTask is how long a file that nothing names may still be some running
// task's output.
const longestTask = 24 * time.Hour

// shuffleFolder has files that no generation ever names, and few of them.
const shuffleFolder = Folder + "/shuffle"

// Search is a look for the warehouse's garbage.
type Search struct {
	// Keep is how long retired files stay for their readers.
	Keep time.Duration
	// Sweep also finds what failed runs left, at the cost of listing every file.
	Sweep bool
	// Needed returns the files that a later load may yet publish.
	Needed func(context.Context) ([]string, error)
}

// Garbage returns the keys of what generations retired more than Keep before now, and
// of old files that nothing names. Delete them in order: a generation comes after
// what it retired, so that a collector that is killed forgets nothing.
func (s Search) Garbage(ctx context.Context, files store.Store, now time.Time) (garbage []string, _ error) {
	h, err := readHistory(ctx, files, now.Add(-s.Keep))
	if errors.Is(err, fs.ErrNotExist) { // another collector is ahead, and may have taken all that was listed
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	folder := shuffleFolder
	if s.Sweep {
		folder = Folder
	}
	for info, err := range files.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if _, known := h.due[info.Key]; !known && now.Sub(info.Written) >= max(s.Keep, longestTask) {
			h.due[info.Key] = true
		}
	}
	maps.DeleteFunc(h.due, func(_ string, due bool) bool { return !due })
	if len(h.due) == 0 {
		return nil, nil
	}

	// Only a rollback retires files whose task has not been done again.
	var needed []string
	if s.Sweep || h.held {
		if needed, err = s.Needed(ctx); err != nil {
			return nil, err
		}
	}
	// A load since the history was read may have published a file that is needed no more.
	latest, err := Live(ctx, files)
	if err != nil {
		return nil, err
	}
	staying, err := keysOf(ctx, files, h.live, latest)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Concat(needed, staying, h.superseded) {
		delete(h.due, key)
	}
	return append(slices.Sorted(maps.Keys(h.due)), h.superseded...), nil
}

// history is what the stored generations say of files.
type history struct {
	live Generation
	// due has the files that were retired, and whether their time has passed.
	due map[string]bool
	// superseded has the generations whose time has, oldest first.
	superseded []string
	held       bool // some shard, in any of them
}

func readHistory(ctx context.Context, files store.Store, retiredBy time.Time) (history, error) {
	h := history{due: map[string]bool{}}
	listed, err := generations.List(ctx, files)
	if err != nil {
		return h, err
	}
	for _, number := range slices.Sorted(maps.Keys(listed)) {
		g, err := readGeneration(ctx, files, number)
		if err != nil {
			return h, err
		}
		due := !listed[number].After(retiredBy)
		for _, key := range g.Retired {
			h.due[key] = due
		}
		if due && h.live.Number > 0 {
			h.superseded = append(h.superseded, generations.Key(h.live.Number))
			h.due[generations.Key(h.live.Number)] = true
		}
		h.live, h.held, h.due[generations.Key(number)] = g, h.held || len(g.Holds) > 0, false
	}
	return h, nil
}

// keysOf returns all that some generations need, with their holds.
func keysOf(ctx context.Context, files store.Store, all ...Generation) (keys []string, _ error) {
	var manifests []string
	for _, g := range all {
		manifests = slices.AppendSeq(manifests, maps.Values(g.Manifests))
		for _, hold := range g.Holds {
			manifests = append(manifests, hold.Hours, hold.Days)
		}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(manifests))) {
		manifest, err := ReadManifest(ctx, files, key)
		if err != nil {
			return nil, err
		}
		keys = append(append(keys, key), manifest.Keys()...)
	}
	return keys, nil
}
