package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/flow"
	"example.com/sprocket/scheduler/internal/state"
)

// The longest pauses between looks at what another process may change.
const (
	leasePause = 200 * time.Millisecond
	idlePause  = time.Second
)

// poll returns when a condition holds, looking ever more seldom.
func poll(ctx context.Context, longest time.Duration, holds func() (bool, error)) error {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, longest) {
		if ok, err := holds(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// awaitFree returns a record as soon as no living holder has its lease.
func (e *Engine) awaitFree(ctx context.Context, key state.Key, pause time.Duration) (record state.Record, _ error) {
	err := poll(ctx, pause, func() (_ bool, err error) {
		record, err = e.state.Get(ctx, key)
		return !record.Busy, err
	})
	return record, err
}

// acquire takes a lease that stands for a right, once it is free.
func (e *Engine) acquire(ctx context.Context, key state.Key, pause time.Duration, lost func()) (*state.Lease, error) {
	for {
		record, err := e.awaitFree(ctx, key, pause)
		if err != nil {
			return nil, err
		}
		if lease, err := e.state.Claim(ctx, key, record, nil, lost); !errors.Is(err, state.ErrSuperseded) {
			return lease, err
		}
	}
}

// busy has a step wait, holding nothing, and then be planned again.
func busy(ctx context.Context, n *node, wait func() error) reply {
	return reply{node: n, event: flow.Busy{Step: n.id}, wait: func() reply {
		if err := wait(); err != nil {
			return cutShort(ctx, err)
		}
		return reply{event: flow.Again{Step: n.id}}
	}}
}

// claimWhenReady leases a step once the pause before its retry has passed, its
// file has come and its pool has a slot.
func (r *run) claimWhenReady(ctx context.Context, p *plan, in preparation) reply {
	n := p.node
	if f := p.nextRetry(); f != nil && !f.RetryAt.Equal(n.history.paused) {
		// No longer than the pause itself, should the clock have gone back.
		pause := min(f.RetryAt.Sub(r.now()), f.pause(n.task))
		fmt.Fprintf(r.request.Log, "%v failed, and is tried again in %v: %s\n", n.step, max(pause, 0).Round(time.Second), f.Error)
		return busy(ctx, n, func() error {
			passed, err := r.sleep(ctx, p, pause, func() bool { return false })
			if passed {
				n.history.paused = f.RetryAt
			}
			return err
		})
	}
	if left := n.patience(); left > 0 {
		return busy(ctx, n, func() error {
			_, err := r.sleep(ctx, p, left, func() bool { return n.patience() <= 0 })
			return err
		})
	}
	if n.task.Pool == "" || in.slot != nil {
		return r.claim(ctx, p)
	}
	slot, err := r.pools[n.task.Pool].Enter(ctx, r.request.run.place(n.task))
	if err != nil {
		return reply{fault: err}
	}
	select {
	case <-slot.Granted():
		return withSlot(ctx, slot, r.claim(ctx, p))
	default:
	}
	// The slot never goes back to the machine unused, which might keep it from the
	// very steps that this one comes to wait for.
	return reply{node: n, event: flow.Busy{Step: n.id}, wait: func() reply {
		if err := slot.Wait(ctx); err != nil {
			return withSlot(ctx, slot, cutShort(ctx, err))
		}
		in.slot = slot
		return withSlot(ctx, slot, r.prepare(ctx, in))
	}}
}

// withSlot gives a slot to the work that an answer holds, or else back.
func withSlot(ctx context.Context, slot *state.Ticket, answer reply) reply {
	if answer.work != nil {
		answer.work.slot = slot
	} else {
		answer.fault = errors.Join(answer.fault, slot.Leave(ctx))
	}
	return answer
}

func leave(ctx context.Context, slot *state.Ticket) error {
	if slot == nil {
		return nil
	}
	return slot.Leave(ctx)
}

// sleep waits for some time, and reports whether it all passed. It wakes early if
// a condition holds, or if someone else acts on the step.
func (e *Engine) sleep(ctx context.Context, p *plan, length time.Duration, wake func() bool) (passed bool, _ error) {
	timed, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	err := poll(timed, idlePause, func() (bool, error) {
		now, err := e.state.Get(ctx, p.node.step.key())
		return now.Version != p.record.Version || now.Status != p.record.Status || wake(), err
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return true, nil
	}
	return false, err
}

// defaultPatience is the timeout of a wait for a file that sets none. Waits count
// toward a DAG's concurrency, so an endless one would in time stop it.
const defaultPatience = 24 * time.Hour

// patience returns how much longer a step may wait for its file, or zero if it
// has none to wait for. When that runs out, its attempt fails.
func (n *node) patience() time.Duration {
	if n.task.Kind != dag.WaitFor || arrived(n.task.Task, n.step.Interval) == nil {
		return 0
	}
	if n.history.lookingSince.IsZero() {
		n.history.lookingSince = time.Now()
	}
	return cmp.Or(n.task.Timeout, defaultPatience) - time.Since(n.history.lookingSince)
}
