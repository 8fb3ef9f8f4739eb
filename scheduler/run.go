package scheduler

import (
	"context"
	"errors"
	"io"

	"example.com/sprocket/scheduler/internal/flow"
	"example.com/sprocket/scheduler/internal/state"
)

// Run brings a request's targets up to date. Failures of jobs are in the report,
// and stop only what depends on them. The error says that the run was cut short,
// by its context or by a fault in the run state; finished parts are kept, and
// the report covers them.
func (e *Engine) Run(ctx context.Context, request Request) (Report, error) {
	g, err := e.expand(ctx, request.Targets)
	if err != nil {
		return Report{}, err
	}
	nodes, steps := g.rank()
	if request.Log == nil {
		request.Log = io.Discard
	}
	r := &run{
		Engine: e, request: request, nodes: nodes, meter: newMeter(g),
		// Enough that the next steps are leased by the time workers come free.
		machine: flow.New(steps, 2*cap(e.workers)),
		replies: make(chan reply),
		leased:  map[*node]*work{}, reports: map[*node]Report{}, wantScratch: map[*node]bool{},
	}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.drive(ctx)
	r.endTurn(ctx)
	return r.report(), r.err(ctx)
}

// run drives the machine for one request. Its own goroutine owns all of it, and
// hands each action that can block to another.
type run struct {
	*Engine
	request Request
	abort   context.CancelCauseFunc

	nodes    []*node // by id
	machine  *flow.Machine
	meter    *meter
	replies  chan reply
	underWay int

	leased      map[*node]*work
	wantScratch map[*node]bool
	reports     map[*node]Report
	turn        *state.Lease
	fault       error // the first in the run state
}

// reply is what an action's goroutine sends back.
type reply struct {
	event flow.Event // nil if the action was cut short
	node  *node      // whose action it was, if any
	fault error      // in the run state

	costs       []int64 // with Surveyed and Leased
	work        *work   // with Leased
	lostScratch bool    // with Outdated
	result      settlement
	report      *Report
	turn        *state.Lease // with TurnTaken
}

func (r *run) drive(ctx context.Context) {
	cancelled := ctx.Done()
	for {
		if cancelled != nil && ctx.Err() != nil {
			cancelled = nil
			r.machine.Stop()
		}
		for action := r.machine.Next(); action != nil; action = r.machine.Next() {
			r.dispatch(ctx, action)
		}
		r.tell()
		var workers chan<- struct{}
		if r.machine.WantsWorker() {
			workers = r.workers
		} else if r.underWay == 0 {
			return
		}
		select {
		case workers <- struct{}{}:
			r.start(r.machine.Start())
		case answer := <-r.replies:
			r.underWay--
			r.receive(answer)
		case <-cancelled:
		}
	}
}

func (r *run) spawn(action func() reply) {
	r.underWay++
	go func() { r.replies <- action() }()
}

func (r *run) dispatch(ctx context.Context, action flow.Action) {
	switch a := action.(type) {
	case flow.Prepare:
		n := r.nodes[a.Step]
		all, options := n.inputs(), planOptions{force: r.request.Force, scratch: r.wantScratch[n]}
		r.spawn(func() reply { return r.prepare(ctx, n, all, options, a.Survey) })
	case flow.Await:
		r.spawn(func() reply {
			if _, err := r.awaitFree(ctx, r.nodes[a.Step].step.key()); err != nil {
				return cutShort(ctx, err)
			}
			return reply{event: flow.Again(a)}
		})
	case flow.Commit:
		w := r.leased[r.nodes[a.Step]]
		delete(r.leased, w.node)
		r.spawn(func() reply { return r.commit(ctx, w) })
	case flow.Forget:
		r.nodes[a.Step].result.Result = nil
	case flow.TakeTurn:
		r.spawn(func() reply { return r.takeTurn(ctx) })
	case flow.EndTurn:
		r.endTurn(ctx)
	}
}

// start runs an attempt on a worker that has been taken for it.
func (r *run) start(attempt flow.Attempt) {
	w := r.leased[r.nodes[attempt.Step]]
	r.spawn(func() reply {
		defer func() { <-r.workers }()
		failed := r.attempt(w, w.stale[attempt.Part], r.request.Log)
		return reply{node: w.node, event: flow.Ended{Attempt: attempt, Failed: failed}}
	})
}

func (r *run) receive(answer reply) {
	r.fail(answer.fault)
	n := answer.node
	if answer.report != nil {
		r.reports[n] = *answer.report
	}
	switch e := answer.event.(type) {
	case nil:
		return
	case flow.Surveyed:
		r.meter.expect(n, answer.costs)
	case flow.Leased:
		r.leased[n] = answer.work
		r.meter.expect(n, answer.costs)
	case flow.Ended:
		if !e.Failed {
			r.meter.advance(n, r.leased[n].stale[e.Part].Cost)
		}
	case flow.Outdated:
		for _, up := range e.Upstream {
			r.wantScratch[r.nodes[up]] = r.wantScratch[r.nodes[up]] || answer.lostScratch
		}
	case flow.Finished:
		n.result = answer.result
		r.meter.expect(n, nil)
	case flow.TurnTaken:
		r.turn = answer.turn
	}
	r.machine.Handle(answer.event)
}

// fail ends the run on a fault in the run state.
func (r *run) fail(fault error) {
	if fault != nil && r.fault == nil {
		r.fault = fault
		r.abort(fault)
	}
}

// turnKey is the lease that stands for the turn. No DAG has an empty name.
var turnKey = state.Key{Task: "turn"}

func (e *Engine) takeTurn(ctx context.Context) reply {
	for {
		record, err := e.awaitFree(ctx, turnKey)
		if err != nil {
			return cutShort(ctx, err)
		}
		lease, err := e.state.Claim(ctx, turnKey, record, nil, func() {})
		if err == nil {
			return reply{event: flow.TurnTaken{}, turn: lease}
		}
		if !errors.Is(err, state.ErrSuperseded) {
			return reply{fault: err}
		}
	}
}

func (r *run) endTurn(ctx context.Context) {
	if r.turn != nil {
		r.fail(r.turn.Release(ctx))
		r.turn = nil
	}
}

func (r *run) tell() {
	if r.request.Progress == nil {
		return
	}
	p := Progress{Steps: len(r.nodes), Settled: r.machine.Settled(), Waiting: r.machine.Excluded(), Done: r.meter.done}
	if p.Total = p.Done; p.Settled < p.Steps {
		p.Total = r.meter.total()
	}
	r.request.Progress(p)
}

func (r *run) report() (total Report) {
	for _, n := range r.nodes {
		if outcome, ok := r.machine.Outcome(n.id); ok && outcome == flow.Blocked {
			total.Blocked++
		}
		report := r.reports[n]
		total.Ran += report.Ran
		total.UpToDate += report.UpToDate
		total.Failures = append(total.Failures, report.Failures...)
		total.Warnings = append(total.Warnings, report.Warnings...)
	}
	return total
}

func (r *run) err(ctx context.Context) error {
	if r.fault != nil || r.machine.Settled() == len(r.nodes) {
		return r.fault
	}
	return context.Cause(ctx)
}
