package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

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
	slot  *state.Ticket // of its task's pool, if it has one
	// ctx ends with the run, or when the step is found taken or cancelled.
	ctx    context.Context
	cancel context.CancelFunc
	diary  diary
}

// preparation is what it takes to prepare a step away from the run's goroutine.
type preparation struct {
	node    *node
	inputs  inputs
	options planOptions
	survey  bool
	slot    *state.Ticket // once it has one
}

// prepare answers [flow.Prepare].
func (r *run) prepare(ctx context.Context, in preparation) reply {
	n := in.node
	record, err := r.record(ctx, n)
	if err != nil {
		return cutShort(ctx, err)
	}
	if record.Busy {
		return busy(ctx, n, func() error { _, err := r.awaitFree(ctx, n.step.key(), leasePause); return err })
	}
	replaced, err := r.recall(ctx, in.inputs)
	if err != nil {
		return cutShort(ctx, err)
	}
	if len(replaced) > 0 {
		return outdated(n, replaced)
	}
	p, err := r.plan(ctx, n, in.inputs, record, in.options)
	if err != nil {
		return failed(ctx, n, Report{}, err)
	}
	switch hold := r.request.run.hold(p, r.now()); {
	case hold != nil:
		return reply{node: n, event: flow.Finished{Step: n.id, Outcome: flow.Failed}, report: &Report{Held: []Hold{*hold}}}
	case !p.hasWork():
		return p.finished(record.Version)
	case in.survey:
		return reply{node: n, event: flow.Surveyed{Step: n.id}, costs: p.costs()}
	case len(p.stale) == 0:
		return r.claim(ctx, p)
	}
	lost, err := r.lostScratch(ctx, in.inputs)
	switch {
	case err != nil:
		return failed(ctx, n, p.report(), err)
	case len(lost) == 0:
		return r.claimWhenReady(ctx, p, in)
	case n.history.remakes == maxRemakes:
		return failed(ctx, n, p.report(), errors.New("the scratch files that it needs keep going missing"))
	}
	n.history.remakes++
	answer := outdated(n, slices.Collect(maps.Keys(lost)))
	answer.lostScratch = true
	return answer
}

func (r *run) claim(ctx context.Context, p *plan) reply {
	n, w := p.node, &work{plan: p}
	w.ctx, w.cancel = context.WithCancel(ctx)
	var err error
	if w.lease, err = r.state.Claim(ctx, n.step.key(), p.record, p.inputs.basis(), w.cancel); err == nil {
		r.watch(w)
		return reply{node: n, event: flow.Leased{Step: n.id, Costs: p.costs()}, costs: p.costs(), work: w}
	}
	w.cancel()
	if keys, ok := errors.AsType[state.OutdatedError](err); ok {
		var replaced []*node
		for _, in := range p.inputs.decisive() {
			if keys[in.node.step.key()] {
				replaced = append(replaced, in.node)
			}
		}
		return outdated(n, replaced)
	}
	return refused(n, err)
}

// commit answers [flow.Commit].
func (r *run) commit(ctx context.Context, w *work) reply {
	defer w.cancel()
	n := w.node
	inputsLost := r.excuseFailures(ctx, w.plan)
	w.countFailures(r.now())
	status := w.status()
	var alarms []state.Alarm
	if status == state.Failed && len(w.stale) > 0 {
		alarms = alarmsFor(n.task.DAG, n.step, r.request.run.why(), w.report().Failures[0].Err)
	}
	publishErr, err := w.store(alarms)
	if err = errors.Join(err, w.lease.Release(ctx), leave(ctx, w.slot)); err != nil {
		return refused(n, err)
	}
	w.remember()
	answer := w.finished(w.lease.Version())
	answer.fault = r.sound(ctx, n.task.DAG, alarms...)
	switch {
	case w.ctx.Err() != nil || inputsLost || status == state.Retrying:
		answer.event = flow.Again{Step: n.id}
	case publishErr != nil:
		return failed(ctx, n, *answer.report, fmt.Errorf("publish: %w", publishErr))
	}
	return answer
}

// store commits the step and, if it is a publisher's and has tried all it will,
// publishes it.
func (w *work) store(alarms []state.Alarm) (publishErr, _ error) {
	c, err := w.toCommit()
	if c.Attempts, c.Alarms = w.diary.close(), alarms; err != nil {
		return nil, err
	}
	if !w.publishes() || w.ctx.Err() != nil || c.Status == state.Retrying {
		return nil, w.lease.Finish(w.ctx, c)
	}
	if err := w.lease.Commit(w.ctx, c); err != nil {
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
