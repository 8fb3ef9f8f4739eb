package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

// DAGStatus describes a DAG.
type DAGStatus struct {
	Name string
	// DAG is nil if it has Faults.
	DAG    *dag.DAG
	Faults error
	Paused bool
}

// DAGs describes every DAG, in order of name.
func (e *Engine) DAGs(ctx context.Context) (all []DAGStatus, _ error) {
	cursors, err := e.state.Cursors(ctx)
	if err != nil {
		return nil, err
	}
	l := e.library.Load()
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(l.dags)), maps.Keys(l.faults)))) {
		status := DAGStatus{Name: name, Faults: l.faults[name], Paused: cursors[name].Paused}
		if d := l.dags[name]; d != nil {
			status.DAG = d.DAG
		}
		all = append(all, status)
	}
	return all, nil
}

// DAG returns the definition of a DAG that is sound.
func (e *Engine) DAG(name string) (*dag.DAG, error) {
	d, err := e.library.Load().dag(name)
	if err != nil {
		return nil, err
	}
	return d.DAG, nil
}

// SetPaused pauses or resumes a DAG. Nothing starts its tasks while it is paused,
// but for an [Order] of its own runs. Runs that are under way finish.
func (e *Engine) SetPaused(ctx context.Context, name string, paused bool) error {
	l := e.library.Load()
	if _, err := l.dag(name); err != nil && l.faults[name] == nil {
		return err
	}
	return e.state.Update(ctx, func(tx *state.Tx) {
		tx.EditCursor(name, func(c *agenda.Cursor) { c.Paused = paused })
		tx.EditQueued(func(r *agenda.Run) {
			if !paused && (r.Due > 0 || r.Holder != "") { // it may be waiting for this
				r.Ask(r.Asked)
			}
		})
	})
}

// Cancel stops a run that has not finished, in whichever process has it. Its
// unfinished tasks stay cancelled until it is ordered again.
func (e *Engine) Cancel(ctx context.Context, name string, interval Interval) error {
	d, err := e.library.Load().dag(name)
	if err != nil {
		return err
	}
	var refusal error
	err = e.state.Update(ctx, func(tx *state.Tx) {
		tx.EditRun(runKey(name, interval), func(r *agenda.Run) {
			if r.Holder == "" && !r.Queued() && r.Status != "" && r.Status != agenda.Interrupted {
				refusal = fmt.Errorf("%s %v has already ended: its status is %s", name, interval, r.Status)
				return
			}
			r.Cancel()
			for _, t := range d.tasks {
				if !t.shared {
					tx.CancelStep(t.step(interval).key())
				}
			}
		})
	})
	return cmp.Or(err, refusal)
}
