package scheduler

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/scheduler/internal/flow"
	"example.com/sprocket/scheduler/internal/state"
)

// maxRemakes is how often a step has its upstream redone for scratch files
// before it concludes that they will never stay.
const maxRemakes = 3

// work is a plan that has its lease.
type work struct {
	*plan
	lease *state.Lease
	// ctx ends with the run, or when the lease is found taken.
	ctx    context.Context
	cancel context.CancelFunc
}

// prepare answers [flow.Prepare].
func (e *Engine) prepare(ctx context.Context, n *node, all inputs, options planOptions, survey bool) reply {
	record, err := e.record(ctx, n)
	if err != nil {
		return cutShort(ctx, err)
	}
	if record.Busy {
		return reply{event: flow.Busy{Step: n.id}}
	}
	replaced, err := e.recall(ctx, all)
	if err != nil {
		return cutShort(ctx, err)
	}
	if len(replaced) > 0 {
		return outdated(n, replaced)
	}
	p, err := e.plan(ctx, n, all, record, options)
	switch {
	case err != nil:
		return failed(ctx, n, Report{}, err)
	case !p.hasWork():
		return p.finished(record.Version)
	case survey:
		return reply{node: n, event: flow.Surveyed{Step: n.id}, costs: p.costs()}
	case len(p.stale) == 0:
		return e.claim(ctx, p)
	}
	lost, err := e.lostScratch(ctx, all)
	switch {
	case err != nil:
		return failed(ctx, n, p.report(), err)
	case len(lost) == 0:
		return e.claim(ctx, p)
	case n.history.remakes == maxRemakes:
		return failed(ctx, n, p.report(), errors.New("the scratch files that it needs keep going missing"))
	}
	n.history.remakes++
	answer := outdated(n, slices.Collect(maps.Keys(lost)))
	answer.lostScratch = true
	return answer
}

func (e *Engine) claim(ctx context.Context, p *plan) reply {
	n, w := p.node, &work{plan: p}
	w.ctx, w.cancel = context.WithCancel(ctx)
	var err error
	if w.lease, err = e.state.Claim(ctx, n.step.key(), p.record, p.inputs.basis(), w.cancel); err == nil {
		return reply{node: n, event: flow.Leased{Step: n.id, Costs: p.costs()}, costs: p.costs(), work: w}
	}
	w.cancel()
	if keys, ok := errors.AsType[state.OutdatedError](err); ok {
		return outdated(n, slices.DeleteFunc(slices.Clone(n.upstream), func(up *node) bool { return !keys[up.step.key()] }))
	}
	return refused(n, err)
}

// awaitFree returns a record as soon as no living holder has its lease.
func (e *Engine) awaitFree(ctx context.Context, key state.Key) (state.Record, error) {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if record, err := e.state.Get(ctx, key); err != nil || !record.Busy {
			return record, err
		}
		select {
		case <-ctx.Done():
			return state.Record{}, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// attempt tries a part once. One that is interrupted has not failed.
func (e *Engine) attempt(w *work, part *plannedPart, log io.Writer) (failed bool) {
	ctx, t := w.ctx, w.node.task
	if ctx.Err() != nil {
		return false
	}
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.Timeout)
		defer cancel()
	}
	output, err := e.executor.Execute(ctx, Attempt{
		Job: t.Job, Step: w.node.step, Part: part.Part, ID: strings.ToLower(rand.Text()), Reason: part.reason, Log: log,
	})
	if err == nil {
		output, err = asStored(output)
	}
	switch {
	case err == nil:
		part.result, part.err = &PartResult{part.Name, part.Fingerprint, output}, nil
	case w.ctx.Err() != nil:
		return false
	case ctx.Err() != nil:
		part.err = fmt.Errorf("timed out after %v: %w", t.Timeout, err)
	default:
		part.err = err
	}
	return err != nil
}

// commit answers [flow.Commit].
func (e *Engine) commit(ctx context.Context, w *work) reply {
	defer w.cancel()
	n := w.node
	publishErr, err := w.store()
	if err = errors.Join(err, w.lease.Release(ctx)); err != nil {
		return refused(n, err)
	}
	inputsLost := e.excuseFailures(ctx, w.plan)
	w.remember()
	answer := w.finished(w.lease.Version())
	switch {
	case w.ctx.Err() != nil || inputsLost:
		answer.event = flow.Again{Step: n.id}
	case publishErr != nil:
		return failed(ctx, n, *answer.report, fmt.Errorf("publish: %w", publishErr))
	}
	return answer
}

// store commits the step and, if it is a publisher's and was not interrupted,
// publishes it.
func (w *work) store() (publishErr, _ error) {
	encoded, err := json.Marshal(w.toStore())
	if err != nil {
		return nil, err
	}
	if !w.publishes() || w.ctx.Err() != nil {
		return nil, w.lease.Finish(w.ctx, encoded)
	}
	if err := w.lease.Commit(w.ctx, encoded); err != nil {
		return nil, err
	}
	_, publishErr = guard(func() (any, error) { return nil, w.node.task.publisher.Publish(w.ctx, w.result().Parts) })
	return publishErr, nil
}

// excuseFailures forgets a step's failures if scratch files were collected from
// under it, and reports whether it did.
func (e *Engine) excuseFailures(ctx context.Context, p *plan) bool {
	if !slices.ContainsFunc(p.stale, func(part *plannedPart) bool { return part.err != nil }) {
		return false
	}
	if lost, err := e.lostScratch(ctx, p.inputs); err != nil || len(lost) == 0 || p.node.history.remakes == maxRemakes {
		return false
	}
	for _, part := range p.stale {
		part.err = nil
	}
	return true
}

func (p *plan) finished(version int64) reply {
	result, report, outcome := p.result(), p.report(), flow.Complete
	if len(result.Failed) > 0 {
		outcome = flow.Partial
	}
	return reply{node: p.node, event: flow.Finished{Step: p.node.id, Outcome: outcome}, result: settlement{result, version}, report: &report}
}

// failed leaves a step without a result, unless the run was ending anyway.
func failed(ctx context.Context, n *node, report Report, err error) reply {
	if ctx.Err() != nil {
		return reply{}
	}
	report.Failures = append(report.Failures, Failure{Step: n.step, Err: err})
	return reply{node: n, event: flow.Finished{Step: n.id, Outcome: flow.Failed}, report: &report}
}

func outdated(n *node, upstream []*node) reply {
	return reply{node: n, event: flow.Outdated{Step: n.id, Upstream: ids(upstream)}}
}

// refused answers for a write that the run state did not make.
func refused(n *node, err error) reply {
	if errors.Is(err, state.ErrSuperseded) {
		return reply{event: flow.Again{Step: n.id}}
	}
	return reply{fault: err}
}

// cutShort answers for a read that failed, which is no fault once the run is
// ending.
func cutShort(ctx context.Context, err error) reply {
	if ctx.Err() != nil {
		return reply{}
	}
	return reply{fault: err}
}
