package scheduler

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"example.com/sprocket/scheduler/dag"
)

// Intervals returns a DAG's intervals that have ended and that start from one date
// to another, inclusive, in its zone. Only the dates of from and to matter.
func (e *Engine) Intervals(ctx context.Context, name string, from, to time.Time) ([]Interval, error) {
	d, err := e.library.Load().dag(name)
	if err != nil {
		return nil, err
	}
	// Wide enough for any zone, and for the runs of any earlier schedule.
	now, first, last := e.now(), dag.DateOf(from), dag.DateOf(to)
	window := Interval{first.AddDate(0, 0, -1), last.AddDate(0, 0, 2)}
	if now.Before(window.End) {
		window.End = now
	}
	intervals, err := e.intervals(ctx, d.DAG, window)
	return slices.DeleteFunc(intervals, func(i Interval) bool {
		date := dag.DateOf(i.Start.In(d.Zone))
		return date.Before(first) || date.After(last) || i.End.After(now)
	}), err
}

// Latest returns the last interval of a DAG's schedule that has ended.
func (e *Engine) Latest(name string) (Interval, error) {
	d, err := e.library.Load().dag(name)
	if err != nil {
		return Interval{}, err
	}
	end := d.Schedule.Latest(e.now())
	return Interval{d.Schedule.Latest(end.Add(-time.Second)), end}, nil
}

// intervals returns a DAG's intervals that overlap a window, in order. They are
// those of its schedule, but where runs of an earlier schedule cover one that has
// no run, they stand in its place: else editing a schedule would repeat history.
func (e *Engine) intervals(ctx context.Context, d *dag.DAG, window Interval) ([]Interval, error) {
	current, err := scheduled(d, window)
	if err != nil || len(current) == 0 {
		return nil, err
	}
	runs, err := e.state.Overlapping(ctx, runKey(d.Name, Interval{current[0].Start, current[len(current)-1].End}))
	if err != nil {
		return nil, err
	}
	var earlier []Interval
	hasRun := make([]bool, len(current))
	for _, run := range runs {
		interval := unixInterval(run.Start, run.End)
		if i, found := slices.BinarySearchFunc(current, interval, Interval.compare); found {
			hasRun[i] = true
		} else {
			earlier = append(earlier, interval)
		}
	}
	var kept, replaced []Interval
	covered := union(slices.Clone(earlier))
	for i, interval := range current {
		if span, ok := firstOverlap(covered, interval); ok && span.contains(interval) && !hasRun[i] {
			replaced = append(replaced, interval)
		} else {
			kept = append(kept, interval)
		}
	}
	for _, interval := range earlier {
		if _, ok := firstOverlap(replaced, interval); ok && interval.Overlaps(window) {
			kept = append(kept, interval)
		}
	}
	slices.SortFunc(kept, Interval.compare)
	return kept, nil
}

// refuseRepeat fails if a task has been tried for some of a step's time, under an earlier schedule.
func (e *Engine) refuseRepeat(ctx context.Context, step Step) error {
	runs, err := e.state.Overlapping(ctx, runKey(step.DAG, step.Interval))
	for _, run := range runs {
		earlier := Step{step.DAG, step.Task, unixInterval(run.Start, run.End)}
		if earlier.key() == step.key() {
			continue
		}
		record, err := e.state.Get(ctx, earlier.key())
		if err != nil {
			return err
		}
		if record.Version > 0 {
			return FinalError{fmt.Errorf("not started, as it ran for %v under an earlier schedule: 'sprocket runs retry %s %s' runs it all the same",
				earlier.Interval, step.DAG, step.Interval.Start.Format(time.RFC3339))}
		}
	}
	return err
}

// firstOverlap returns the first that overlaps an interval, of some that are in
// order and do not overlap each other.
func firstOverlap(sorted []Interval, interval Interval) (_ Interval, ok bool) {
	i := sort.Search(len(sorted), func(i int) bool { return sorted[i].End.After(interval.Start) })
	if i == len(sorted) {
		return Interval{}, false
	}
	return sorted[i], sorted[i].Overlaps(interval)
}

// scheduled returns the intervals of a DAG's schedule that overlap a window.
func scheduled(d *dag.DAG, window Interval) (intervals []Interval, _ error) {
	for start := d.Schedule.Latest(window.Start); start.Before(window.End); {
		if len(intervals) == maxSteps {
			return nil, errTooManySteps
		}
		end := d.Schedule.Next(start)
		intervals, start = append(intervals, Interval{start, end}), end
	}
	return intervals, nil
}
