package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

func runKey(dag string, interval Interval) agenda.Key {
	return agenda.Key{DAG: dag, Start: interval.Start.Unix(), End: interval.End.Unix()}
}

// targets returns the steps of the DAG's runs for some intervals.
func (d *boundDAG) targets(ctx context.Context, intervals []Interval) (targets []Step, _ error) {
	for _, t := range d.tasks {
		own := intervals
		if t.calendar != nil {
			own = nil
			for _, window := range union(slices.Clone(intervals)) {
				found, err := t.intervals(ctx, window)
				if err != nil {
					return nil, err
				}
				own = append(own, found...)
			}
		}
		for _, interval := range own {
			targets = append(targets, t.step(interval))
		}
	}
	return targets, nil
}

// runsEnded is what came of a request for runs.
type runsEnded struct {
	Report
	outcome agenda.Outcome
	news    bool
}

// perform makes the runs of a request's scope, and records how they ended. It is
// how every run is made, whoever asked for it and why.
func (e *Engine) perform(ctx context.Context, l *library, request Request) (runsEnded, error) {
	s, started := request.run, e.now()
	asks, err := e.begin(ctx, s, started)
	if err != nil || len(asks) == 0 {
		return runsEnded{}, err
	}
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go e.heedCancel(working, s, stop)

	var ended runsEnded
	if request.Targets, err = e.targetsOf(working, l, s); err == nil {
		ended.Report, err = e.serve(working, l, request)
	}
	ended.outcome = s.conclude(l, ended.Report, err, working.Err() != nil)
	ended.outcome.Started, ended.outcome.Ended = started, e.now()
	return ended, errors.Join(err, e.state.UpdateHastily(ctx, func(tx *state.Tx) {
		for key, count := range asks {
			tx.EditRun(key, func(r *agenda.Run) { ended.news = r.Finish(ended.outcome, count) || ended.news })
		}
	}))
}

// begin takes the runs up, and returns how often each had been asked for. It
// drops those that a scheduler wanted and that are no longer queued.
func (e *Engine) begin(ctx context.Context, s *runScope, now time.Time) (asks map[agenda.Key]int64, _ error) {
	asks = map[agenda.Key]int64{}
	err := e.state.UpdateHastily(ctx, func(tx *state.Tx) {
		for interval := range s.runs {
			tx.EditRun(runKey(s.dag.Name, interval), func(r *agenda.Run) {
				if !s.retry && !r.Queued() {
					delete(s.runs, interval)
					return
				}
				for _, t := range s.dag.tasks {
					if s.retry && r.Status != "" && !t.shared {
						tx.ReviveStep(t.step(interval).key())
					}
				}
				s.past = !s.retry && !s.dag.shared && r.Status.Done()
				r.Begin(tx.Holder, s.reason, now)
				asks[r.Key] = r.Asks
			})
		}
	})
	if err == nil && len(s.dag.foreign) > 0 {
		s.cursors, err = e.state.Cursors(ctx)
	}
	return asks, err
}

// RecordRuns notes that a request has just done all the work of some runs of a DAG.
// Those that have a record already, or are queued, stay as they are.
func (e *Engine) RecordRuns(ctx context.Context, name string, intervals []Interval, started time.Time) error {
	done := agenda.Outcome{Status: agenda.Success, Reason: Backfill, Started: started, Ended: e.now()}
	return e.state.UpdateHastily(ctx, func(tx *state.Tx) {
		for _, interval := range intervals {
			tx.EditRun(runKey(name, interval), func(r *agenda.Run) {
				if r.Status == "" && r.Asked == "" {
					r.Finish(done, r.Asks)
				}
			})
		}
	})
}

// targetsOf leaves out of a past run the tasks that were added since.
func (e *Engine) targetsOf(ctx context.Context, l *library, s *runScope) ([]Step, error) {
	targets, err := s.dag.targets(ctx, slices.Collect(maps.Keys(s.runs)))
	if err != nil || !s.past {
		return targets, err
	}
	var old []Step
	for _, step := range targets {
		record, err := e.state.Get(ctx, step.key())
		if err != nil {
			return nil, err
		}
		// A job that had nothing to do has no record either.
		if record.Version > 0 || l.byID[dag.ID{DAG: step.DAG, Task: step.Task}].Kind == dag.Job {
			old = append(old, step)
		}
	}
	return old, nil
}

// heedCancel stops a request when one of its runs is cancelled, by any process.
func (e *Engine) heedCancel(ctx context.Context, s *runScope, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(idlePause)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		intervals := slices.SortedFunc(maps.Keys(s.runs), Interval.compare)
		// If this fails, the next look may not.
		runs, _ := e.state.Cancelled(ctx, s.dag.Name, intervals[0].Start.Unix(), intervals[len(intervals)-1].Start.Unix())
		if slices.ContainsFunc(runs, func(r agenda.Run) bool { return s.runs[unixInterval(r.Start, r.End)] }) {
			stop(ErrCancelled)
		}
	}
}

// conclude sums a request up as the outcome of its runs.
func (s *runScope) conclude(l *library, report Report, err error, stopped bool) agenda.Outcome {
	o := agenda.Outcome{Status: agenda.Success, Reason: s.reason, Worked: s.worked.Load()}
	// Each case below is worse than those before it.
	say := func(status agenda.Status, note string) { o.Status, o.Note = status, note }
	for _, step := range slices.Backward(report.Stale) {
		if step.DAG == s.dag.Name {
			say(agenda.Stale, "the input of "+step.Task+" has changed since it ran")
		}
	}
	for _, hold := range report.Held {
		if hold.Until.IsZero() {
			say(agenda.Stale, hold.String())
		} else if o.Until.IsZero() || hold.Until.Before(o.Until) {
			o.Until = hold.Until
		}
	}
	for _, hold := range report.Held {
		if !o.Until.IsZero() && hold.Until.Equal(o.Until) {
			say(agenda.Waiting, hold.Why)
		}
	}
	for _, f := range slices.Backward(report.Failures) {
		o.Repairable = o.Repairable || l.dags[f.Step.DAG].shared
		if f.Step.DAG != s.dag.Name {
			say(agenda.Waiting, f.Error())
		}
	}
	for _, f := range slices.Backward(report.Failures) {
		if f.Step.DAG == s.dag.Name {
			say(agenda.Failed, fmt.Sprintf("%s: %v", f.Step.Task, f.Err))
		}
	}
	if err != nil && stopped {
		say(agenda.Interrupted, "")
	} else if err != nil {
		say(agenda.Failed, err.Error())
		o.Repairable = true
	}
	// Of a batch, only the run that was cancelled is: the others stay queued.
	cancelled := func(f Failure) bool { return f.Step.DAG == s.dag.Name && errors.Is(f, ErrCancelled) }
	if errors.Is(err, ErrCancelled) && len(s.runs) == 1 || slices.ContainsFunc(report.Failures, cancelled) {
		say(agenda.Cancelled, "")
	}
	return o
}
