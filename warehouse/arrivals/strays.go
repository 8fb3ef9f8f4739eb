package arrivals

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
)

// StrayFinder picks out of a listing the segments that never reached the journal.
type StrayFinder struct {
	index *Index
	// named has the files of the hour last looked at, as listings go folder by folder.
	hour    adlog.Hour
	named   map[string]bool
	unnamed []string
}

// FindStrays starts a search. The index must have been synced since the files that
// it is shown passed [journal.Patience].
func (x *Index) FindStrays() *StrayFinder { return &StrayFinder{index: x} }

// Consider looks at a key, which need not be a segment's.
func (f *StrayFinder) Consider(ctx context.Context, key string) error {
	hour, isSegment := journal.HourOfKey(key)
	if !isSegment {
		return nil
	}
	if f.named == nil || hour != f.hour {
		named, err := f.index.filesOf(ctx, hour)
		if err != nil {
			return err
		}
		f.hour, f.named = hour, named
	}
	if !f.named[key] {
		f.unnamed = append(f.unnamed, key)
	}
	return nil
}

// Strays returns those found. It leaves out retired files, whose readers may not have
// finished, and finds none without a journal, which is likelier to have been lost than to name nothing.
func (f *StrayFinder) Strays(ctx context.Context) ([]string, error) {
	if position, err := f.index.Position(ctx); err != nil || position == 0 {
		return nil, err
	}
	retired, err := f.index.Retired(ctx, time.UnixMilli(math.MaxInt64))
	slices.Sort(retired) // as Go compares, whatever the database's collation
	return slices.DeleteFunc(f.unnamed, func(key string) bool {
		_, found := slices.BinarySearch(retired, key)
		return found
	}), err
}

// Lost returns the files of an hour's logs that the journal names and the store lacks.
func (x *Index) Lost(ctx context.Context, hour adlog.Hour) ([]string, error) {
	lost, err := x.filesOf(ctx, hour)
	if err != nil {
		return nil, err
	}
	for info, err := range x.files.List(ctx, journal.HourFolder(hour)) {
		if err != nil {
			return nil, err
		}
		delete(lost, info.Key)
	}
	if len(lost) == 0 {
		return nil, nil
	}
	if err := x.Sync(ctx); err != nil { // they may have been moved or given up meanwhile
		return nil, err
	}
	named, err := x.filesOf(ctx, hour)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(lost)), func(key string) bool { return !named[key] }), err
}

// filesOf returns the files in which an hour's kept segments lie.
func (x *Index) filesOf(ctx context.Context, hour adlog.Hour) (map[string]bool, error) {
	kept, err := x.Kept(ctx, hour)
	files := map[string]bool{}
	for _, segment := range kept {
		files[segment.Place().File] = true
	}
	return files, err
}
