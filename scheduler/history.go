package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

// RunStatuses lists what [RunStatus.Status] may be.
var RunStatuses = []string{
	queued, running, string(agenda.Waiting), string(agenda.Success), string(agenda.Stale),
	string(agenda.Failed), string(agenda.Cancelled), string(agenda.Interrupted),
}

const queued, running = state.Queued, string(state.Running)

// RunStatus describes a run.
type RunStatus struct {
	DAG      string
	Interval Interval
	Status   string
	Reason   Reason
	// Started and Ended are of the last time that it did anything, or zero.
	Started, Ended time.Time
	Late           bool
	Note           string
}

func (e *Engine) describe(r agenda.Run) RunStatus {
	s := RunStatus{DAG: r.DAG, Interval: unixInterval(r.Start, r.End), Status: string(r.Status), Reason: r.Reason, Late: r.Late, Note: r.Note}
	if r.Started > 0 {
		s.Started = time.UnixMilli(r.Started)
	}
	if r.Ended > 0 {
		s.Ended = time.UnixMilli(r.Ended)
	}
	if r.Holder != "" && r.Status != agenda.Cancelled {
		s.Status, s.Ended, s.Note = running, time.Time{}, ""
	} else if r.Queued() && r.Due <= e.now().Unix() {
		s.Status, s.Reason = queued, r.Asked
	}
	return s
}

// Runs returns the latest runs, newest first: of one DAG unless its name is empty,
// and with one status unless that is.
func (e *Engine) Runs(ctx context.Context, name, status string, limit int) (runs []RunStatus, _ error) {
	cursors, err := e.state.Cursors(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.Collect(maps.Keys(cursors))
	if name != "" {
		names = []string{name}
		if _, known := cursors[name]; !known {
			_, err = e.library.Load().dag(name)
			return nil, err
		}
	}
	for _, name := range names {
		found := 0
		err := e.state.Runs(ctx, name, math.MaxInt64, agenda.Status(status), func(r agenda.Run) bool {
			if run := e.describe(r); status == "" || run.Status == status {
				runs, found = append(runs, run), found+1
			}
			return found < limit
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(runs, func(a, b RunStatus) int {
		return cmp.Or(b.Interval.End.Compare(a.Interval.End), cmp.Compare(a.DAG, b.DAG))
	})
	return runs[:min(len(runs), limit)], nil
}

// RunAt returns the run of a DAG whose interval holds an instant. If none is
// recorded it has no status, and its interval is the schedule's.
func (e *Engine) RunAt(ctx context.Context, name string, instant time.Time) (found RunStatus, _ error) {
	err := e.state.Runs(ctx, name, instant.Unix()+1, "", func(r agenda.Run) bool {
		if r.End > instant.Unix() {
			found = e.describe(r)
		}
		return false
	})
	if err != nil || found.DAG != "" {
		return found, err
	}
	d, err := e.library.Load().dag(name)
	if err != nil {
		return found, err
	}
	found = RunStatus{DAG: name, Interval: Interval{d.Schedule.Latest(instant), d.Schedule.Next(instant)}}
	if found.Interval.End.After(e.now()) {
		return found, fmt.Errorf("%s has no run for %v yet, as that interval has not ended", name, found.Interval)
	}
	return found, nil
}

// AttemptStatus describes an attempt.
type AttemptStatus struct {
	Step                             Step
	ID, Part, Reason, Outcome, Error string
	Started                          time.Time
	Took                             time.Duration
}

// Attempts returns those of a run that have not been pruned, oldest first.
func (e *Engine) Attempts(ctx context.Context, run RunStatus) (attempts []AttemptStatus, _ error) {
	stored, err := e.state.Attempts(ctx, run.DAG, run.Interval.Start.Unix(), run.Interval.End.Unix())
	type part struct {
		step state.Key
		name string
	}
	last := map[part]string{}
	for _, a := range stored {
		last[part{a.Key, a.Part}] = a.ID
	}
	for _, a := range stored {
		attempt := AttemptStatus{
			Step{a.DAG, a.Task, unixInterval(a.Start, a.End)}, a.ID, a.Part, a.Reason, string(a.Outcome), a.Error, time.UnixMilli(a.Started), a.Took,
		}
		if a.Outcome == state.Running {
			attempt.Took = e.now().Sub(attempt.Started)
		}
		// Steps that span many runs are shown for the time that this one was under way.
		// An interval that only a backfill has built has no such time, and shows each part's last attempt.
		during := !attempt.Started.Before(run.Started) && (run.Status == running || !attempt.Started.After(run.Ended)) ||
			run.Status == "" && last[part{a.Key, a.Part}] == a.ID
		if attempt.Step.Interval == run.Interval || during {
			attempts = append(attempts, attempt)
		}
	}
	return attempts, err
}

// Log returns what an attempt had to say.
func (e *Engine) Log(ctx context.Context, attempt AttemptStatus) ([]byte, error) {
	return e.state.Log(ctx, attempt.Step.key(), attempt.ID)
}

// StepStatus describes a step of a run.
type StepStatus struct {
	Step         Step
	Status, Note string
}

// Steps returns the steps of a run, each after those that it needs.
func (e *Engine) Steps(ctx context.Context, run RunStatus) ([]StepStatus, error) {
	return e.stepsOf(ctx, run, map[state.Key]state.Record{})
}

// StepsOfEach is [Engine.Steps] for several runs. It reads the steps that they share once.
func (e *Engine) StepsOfEach(ctx context.Context, runs []RunStatus) (steps [][]StepStatus, err error) {
	steps, known := make([][]StepStatus, len(runs)), map[state.Key]state.Record{}
	for i := 0; i < len(runs) && err == nil; i++ {
		steps[i], err = e.stepsOf(ctx, runs[i], known)
	}
	return steps, err
}

func (e *Engine) stepsOf(ctx context.Context, run RunStatus, known map[state.Key]state.Record) (steps []StepStatus, _ error) {
	l := e.library.Load()
	d, err := l.dag(run.DAG)
	if err != nil {
		return nil, err
	}
	targets, err := d.targets(ctx, []Interval{run.Interval})
	if err != nil {
		return nil, err
	}
	done := map[*task]bool{}
	for _, step := range targets {
		t := l.byID[dag.ID{DAG: step.DAG, Task: step.Task}]
		if t.publisher != nil {
			step.Interval = Always
		}
		record, read := known[step.key()]
		if !read {
			if record, err = e.state.Get(ctx, step.key()); err != nil {
				return nil, err
			}
			known[step.key()] = record
		}
		status, err := describeStep(t, step, record, run)
		if err != nil {
			return nil, err
		}
		blocker := slices.IndexFunc(t.needs, func(need *task) bool { return need.DAG == t.DAG && !done[need] })
		if status.Status == pending && blocker >= 0 {
			status.Note = "needs " + t.needs[blocker].Name
		}
		steps, done[t] = append(steps, status), record.Status == state.Success || record.Status == state.Stale || t.shared
	}
	markUnneeded(l, steps)
	return steps, nil
}

// markUnneeded finds the shared steps that have no record because they had nothing
// to do, which shows in a dependant that has succeeded for the same interval.
func markUnneeded(l *library, steps []StepStatus) {
	taskOf := func(s StepStatus) *task { return l.byID[dag.ID{DAG: s.Step.DAG, Task: s.Step.Task}] }
	for i, s := range steps {
		if s.Status == pending && taskOf(s).shared && slices.ContainsFunc(steps[i+1:], func(later StepStatus) bool {
			return later.Status == string(state.Success) && later.Step.Interval == s.Step.Interval && slices.Contains(taskOf(later).needs, taskOf(s))
		}) {
			steps[i].Status, steps[i].Note = string(state.Success), nothingToDo
		}
	}
}

const pending, nothingToDo = "pending", "nothing to do"

func describeStep(t *task, step Step, record state.Record, run RunStatus) (StepStatus, error) {
	s := StepStatus{Step: step, Status: cmp.Or(string(record.Status), pending)}
	failures, err := decodeFailures(record.Failures)
	switch {
	case record.Busy:
		s.Status = running
	case record.Status == state.Stale:
		s.Note = "its input has changed since it ran"
	case record.Status == "" && t.shared && run.Status == string(agenda.Success):
		s.Status, s.Note = run.Status, nothingToDo
	case record.Status == "" && t.Kind == dag.WaitFor:
		s.Note = "waits for " + pathOf(t.DAG, t.Body, step.Interval)
	case len(failures) > 0:
		f := failures[slices.Min(slices.Collect(maps.Keys(failures)))]
		if s.Note = f.Error; record.Status == state.Retrying && !f.final() {
			s.Note += "; next try at " + f.RetryAt.In(t.DAG.Zone).Format(time.RFC3339)
		}
	}
	return s, err
}
