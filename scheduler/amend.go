package scheduler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"example.com/sprocket/scheduler/internal/state"
)

// amendPatience bounds a wait for a step, which may itself be waiting for the worker of a job that waits.
const amendPatience = 15 * time.Minute

// ErrBusy says that a wait for another process was given up.
var ErrBusy = errors.New("another process is still at work")

func (e *Engine) acquireWithin(ctx context.Context, key state.Key, patience time.Duration, lost func()) (*state.Lease, error) {
	waiting, cancel := context.WithTimeoutCause(ctx, patience, ErrBusy)
	defer cancel()
	lease, err := e.acquire(waiting, key, leasePause, lost)
	if err != nil {
		err = cmp.Or(context.Cause(waiting), err)
	}
	return lease, err
}

// Exclusively calls do while no other process does so under the same name, or
// returns [ErrBusy] if one goes on for too long. Its context ends if that right is lost.
func (e *Engine) Exclusively(ctx context.Context, name string, patience time.Duration, do func(context.Context) error) error {
	held, lose := context.WithCancel(ctx)
	defer lose()
	lease, err := e.acquireWithin(ctx, state.Key{Task: name}, patience, lose)
	if err != nil {
		return err
	}
	return errors.Join(do(held), lease.Release(context.WithoutCancel(ctx)))
}

// Await returns once the steps of a DAG that are running now have ended, or else [ErrBusy].
func (e *Engine) Await(ctx context.Context, dag string) error {
	waiting, cancel := context.WithTimeoutCause(ctx, amendPatience, ErrBusy)
	defer cancel()
	keys, err := e.state.Leased(ctx, dag)
	for i := 0; i < len(keys) && err == nil; i++ {
		_, err = e.awaitFree(waiting, keys[i], leasePause)
	}
	if err != nil {
		return cmp.Or(context.Cause(waiting), err)
	}
	return nil
}

// Results returns what a task has committed for the steps that start within a window, in no set order.
func (e *Engine) Results(ctx context.Context, dag, task string, window Interval) (results []Result, _ error) {
	records, err := e.state.Read(ctx, state.Span{DAG: dag, Task: task, First: window.Start.Unix(), Last: window.End.Unix() - 1})
	if err != nil {
		return nil, err
	}
	for key, record := range records {
		parts, err := decodeParts(record.Result)
		if err != nil {
			return nil, err
		}
		interval := Interval{Start: time.Unix(key.Start, 0).UTC(), End: time.Unix(key.End, 0).UTC()}
		results = append(results, *newResult(Step{DAG: dag, Task: task, Interval: interval}, parts, nil))
	}
	return results, nil
}

// Amend lets edit change where a step's committed outputs lie, while the step cannot run. Their
// digests must stay, as nothing is redone; but what was planned from the old outputs is planned again.
func (e *Engine) Amend(ctx context.Context, step Step, edit func([]PartResult) error) (err error) {
	lease, err := e.acquireWithin(ctx, step.key(), amendPatience, func() {})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lease.Release(context.WithoutCancel(ctx))) }()
	record, err := e.state.Get(ctx, step.key())
	if err != nil {
		return err
	}
	parts, err := decodeParts(record.Result)
	if err == nil {
		err = edit(parts)
	}
	if err != nil {
		return err
	}
	result, err := json.Marshal(parts)
	if err != nil {
		return err
	}
	return lease.Commit(ctx, state.Commit{Result: result, Failures: record.Failures})
}
