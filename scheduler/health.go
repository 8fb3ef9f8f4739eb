package scheduler

import (
	"context"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

// Lead says whether any scheduler serves from a run state.
type Lead int

// The answers.
const (
	NeverLed Lead = iota
	Led
	// Resigned is after the last leader was told to stop.
	Resigned
	// Abandoned is after it died, froze or was cut off.
	Abandoned
)

// Lead tells what has become of the schedulers.
func (e *Engine) Lead(ctx context.Context) (Lead, error) {
	switch record, err := e.state.Get(ctx, leaderKey); {
	case err != nil || record.Status == "" && !record.Busy:
		return NeverLed, err
	case record.Busy:
		return Led, nil
	case record.Status == state.Running:
		return Abandoned, nil
	}
	return Resigned, nil
}

// FailedRun returns a DAG's latest run that ended in failure, though it may be
// being tried again, or nil. A later success makes up for it if only the DAG's
// latest interval matters. Its cost does not grow with history.
func (e *Engine) FailedRun(ctx context.Context, d *dag.DAG) (*RunStatus, error) {
	failed, err := e.state.LastEnded(ctx, d.Name, agenda.Failed)
	if err != nil || len(failed) == 0 {
		return nil, err
	}
	if d.Catchup == dag.CatchupLatest {
		for _, status := range []agenda.Status{agenda.Success, agenda.Stale} {
			if done, err := e.state.LastEnded(ctx, d.Name, status); err != nil || len(done) > 0 && done[0].Start > failed[0].Start {
				return nil, err
			}
		}
	}
	failed[0].Holder = "" // which would hide the note
	return new(e.describe(failed[0])), nil
}

// OverdueRun returns a DAG's oldest run that is past its deadline and still not done, or nil.
func (e *Engine) OverdueRun(ctx context.Context, d *dag.DAG) (*RunStatus, error) {
	overdue, err := e.state.FirstOverdue(ctx, d.Name, e.now().Unix())
	if err != nil || len(overdue) == 0 {
		return nil, err
	}
	return new(e.describe(overdue[0])), nil
}

// DoneLate returns, in order, the intervals of a DAG's runs that missed a deadline after some time, and are now done.
func (e *Engine) DoneLate(ctx context.Context, d *dag.DAG, since time.Time) (late []Interval, _ error) {
	if d.Deadline == 0 {
		return nil, nil
	}
	runs, err := e.state.DoneLate(ctx, runKey(d.Name, Interval{since.Add(-d.Deadline), Always.End}))
	for _, run := range runs {
		late = append(late, unixInterval(run.Start, run.End))
	}
	return late, err
}

// ScheduledThrough returns the end of the last interval of a DAG that a scheduler
// has queued. It is zero if none has, or if the DAG is paused.
func (e *Engine) ScheduledThrough(ctx context.Context, name string) (time.Time, error) {
	cursors, err := e.state.Cursors(ctx)
	if cursor := cursors[name]; cursor.Through > 0 && !cursor.Paused {
		return time.Unix(cursor.Through, 0), err
	}
	return time.Time{}, err
}
