package scheduler

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/state"
)

const (
	// hookTask is the name under which a DAG's on_failure is among its attempts.
	hookTask    = "on_failure"
	hookTimeout = time.Minute
)

// alarmsFor returns what a DAG is owed, if anything, for a step that has failed
// for good, or for a late run, whose step names no task.
func alarmsFor(d *dag.DAG, step Step, reason Reason, cause error) []state.Alarm {
	if d.OnFailure == "" {
		return nil
	}
	return []state.Alarm{{Key: step.key(), ID: rand.Text(), Reason: string(reason), Cause: printable(cause.Error())}}
}

// sound runs a DAG's on_failure for alarms that are stored. That the hook itself fails is only recorded.
func (e *Engine) sound(ctx context.Context, d *dag.DAG, alarms ...state.Alarm) (faults error) {
	for _, alarm := range alarms {
		step := Step{alarm.DAG, alarm.Task, unixInterval(alarm.Start, alarm.End)}
		kind, why := "task", step.Task+" failed"
		if step.Task == "" {
			kind, why = "deadline", "late"
		}
		entry := newEntry(Step{d.Name, hookTask, step.Interval}, "", why, e.now())
		// Someone should hear of it now, so it may finish though all else stops.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), hookTimeout)
		_, err := e.command(limited, d, d.OnFailure, Attempt{Step: step, RunReason: Reason(alarm.Reason), Log: entry},
			"SPROCKET_FAILURE="+kind, "SPROCKET_ERROR="+alarm.Cause)
		cancel()
		entry.conclude(err)
		attempt, _ := entry.snapshot(true)
		faults = errors.Join(faults, e.state.Sounded(ctx, alarm, attempt))
	}
	return faults
}

// soundAside is sound on a goroutine of its own.
func (l *leader) soundAside(ctx context.Context, d *dag.DAG, alarms ...state.Alarm) {
	l.alerts++
	go func() {
		faults := l.sound(ctx, d, alarms...)
		l.ended <- func(context.Context) error {
			l.alerts--
			return faults
		}
	}()
}

// adoptAlarms sounds those that a process died with.
func (l *leader) adoptAlarms(ctx context.Context) error {
	adopted, err := l.state.AdoptAlarms(ctx)
	byDAG := map[*dag.DAG][]state.Alarm{}
	for _, alarm := range adopted {
		if d := l.library.Load().dags[alarm.DAG]; d != nil && d.OnFailure != "" {
			byDAG[d.DAG] = append(byDAG[d.DAG], alarm)
		} else {
			err = errors.Join(err, l.state.Sounded(ctx, alarm))
		}
	}
	for d, alarms := range byDAG {
		l.soundAside(ctx, d, alarms...)
	}
	return err
}
