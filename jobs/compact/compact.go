// Package compact joins the small log files of closed hours into few.
//
// A segment's bytes are copied as they are, and it stays the segment that it
// was. So no fingerprint changes, nor any figure: duplicates and damage move with it.
package compact

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/arrivals"
)

// packSize is where a new file is cut, as readers hold several whole.
const packSize = 4 << 20

// Result counts the hours that were compacted, the files that were joined, and those that they became.
type Result struct{ Hours, From, To int64 }

func (r Result) String() string {
	return fmt.Sprintf("hours compacted: %d, small files: %d, now: %d", r.Hours, r.From, r.To)
}

// Run compacts the hours that ended by a time and have gained small files. One
// that fails stops no other. Any number may run at once.
func Run(ctx context.Context, files store.Store, index *arrivals.Index, endedBy time.Time) (result Result, faults error) {
	if err := index.Sync(ctx); err != nil {
		return result, err
	}
	hours, err := index.Loose(ctx, adlog.HourOf(endedBy))
	if err != nil {
		return result, err
	}
	for _, hour := range hours {
		err := result.compact(ctx, files, index, hour)
		if err != nil { // an erasure may have taken the files away
			err = result.compact(ctx, files, index, hour)
		}
		switch {
		case ctx.Err() != nil:
			return result, ctx.Err()
		case err != nil && !errors.Is(err, journal.ErrOvertaken) && !errors.Is(err, arrivals.ErrFrozen):
			faults = errors.Join(faults, fmt.Errorf("compact %s: %w", journal.HourFolder(hour), err))
		}
	}
	return result, errors.Join(faults, index.Sync(ctx))
}

func (r *Result) compact(ctx context.Context, files store.Store, index *arrivals.Index, hour adlog.Hour) error {
	if err := index.CatchUp(ctx); err != nil {
		return err
	}
	seen, err := index.Position(ctx)
	if err != nil {
		return err
	}
	segments, err := index.Segments(ctx, hour)
	if err != nil {
		return err
	}
	groups, joined := group(segments)
	if len(groups) == 0 {
		return nil
	}
	if err := journal.Replace(ctx, files, groups, seen, nil); err != nil {
		return err
	}
	r.Hours, r.From, r.To = r.Hours+1, r.From+joined, r.To+int64(len(groups))
	return nil
}

// group returns the runs of segments that lie in small files, and how many those files
// are. Only neighbours are joined, so that reading an hour in order opens each file once.
func group(segments []journal.Segment) (groups [][]journal.Segment, joined int64) {
	var start int
	var size, count int64
	cut := func(end, next int) {
		// A lone file is moved once, after which it no longer brings its hour up.
		if count > 1 || count == 1 && segments[start].Moved.File == "" {
			groups, joined = append(groups, segments[start:end]), joined+count
		}
		start, size, count = next, 0, 0
	}
	for first, end := 0, 0; first < len(segments); first = end {
		var length int64
		for ; end < len(segments) && segments[end].Place().File == segments[first].Place().File; end++ {
			length += segments[end].Place().Length
		}
		if length >= arrivals.SmallFile {
			cut(first, end)
			continue
		}
		if size+length > packSize {
			cut(first, first)
		}
		size, count = size+length, count+1
	}
	cut(len(segments), 0)
	return groups, joined
}
