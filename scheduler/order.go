package scheduler

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/scheduler/dag"
)

// Order is a person's request for runs of a DAG. What is missing or has failed in
// them is run, even if the DAG is paused.
type Order struct {
	DAG string
	// Intervals are those of the runs, in the order in which to start them.
	Intervals []Interval
	Reason    Reason
	// Force also redoes what has succeeded: all tasks, or else those named and, with
	// Downstream, those of the DAG that depend on them. It never reaches other DAGs.
	Force      bool
	Tasks      []string
	Downstream bool
	// Concurrency is how many runs are under way at once. If it is zero, the
	// DAG's own limit holds.
	Concurrency int
	// Progress and Log are as in [Request]. Of many runs, progress counts runs.
	Progress func(Progress)
	Log      io.Writer
}

// request returns the request for some of an order's runs.
func (o Order) request(l *library, intervals []Interval) (Request, error) {
	d, err := l.dag(o.DAG)
	if err != nil {
		return Request{}, err
	}
	s := &runScope{
		dag: d, runs: map[Interval]bool{}, reason: o.Reason, backlog: o.Reason == Backfill, retry: true, force: map[*task]bool{},
	}
	for _, interval := range intervals {
		s.runs[interval] = true
	}
	for _, name := range o.Tasks {
		if _, err := l.task(dag.ID{DAG: o.DAG, Task: name}); err != nil {
			return Request{}, err
		}
	}
	for _, t := range d.tasks {
		follows := o.Downstream && slices.ContainsFunc(t.needs, func(need *task) bool { return s.force[need] })
		s.force[t] = o.Force && (len(o.Tasks) == 0 || slices.Contains(o.Tasks, t.Name) || follows)
	}
	return Request{Progress: o.Progress, Log: o.Log, run: s}, nil
}

// whole returns one request for all of an order, that records nothing of its runs.
func (e *Engine) whole(ctx context.Context, l *library, order Order) (Request, error) {
	request, err := order.request(l, order.Intervals)
	if err != nil {
		return Request{}, err
	}
	if request.run.cursors, err = e.state.Cursors(ctx); err != nil {
		return Request{}, err
	}
	request.Targets, err = request.run.dag.targets(ctx, order.Intervals)
	return request, err
}

// DryRunDAG is [Engine.DryRun] for an order.
func (e *Engine) DryRunDAG(ctx context.Context, order Order) ([]Pending, error) {
	request, err := e.whole(ctx, e.library.Load(), order)
	if err != nil {
		return nil, err
	}
	return e.DryRun(ctx, request)
}

// RunDAG carries out an order in this process, beside any scheduler. Its results
// are as those of [Engine.Run].
func (e *Engine) RunDAG(ctx context.Context, order Order) (Report, error) {
	l := e.library.Load()
	all, err := order.request(l, order.Intervals)
	if err != nil {
		return Report{}, err
	}
	d := all.run.dag
	if d.shared || len(order.Intervals) <= 1 {
		ended, err := e.perform(ctx, l, all)
		return ended.Report, err
	}
	total, err := e.publishFor(ctx, l, order)
	if err != nil {
		return total, err
	}

	var mu sync.Mutex
	progress := Progress{Steps: len(order.Intervals) * len(d.tasks), Total: int64(len(order.Intervals))}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(order.Concurrency, d.Concurrency))
	for _, interval := range order.Intervals {
		inLine := make(chan struct{})
		letNextStart := sync.OnceFunc(func() { close(inLine) })
		group.Go(func() error {
			defer letNextStart()
			request, err := order.request(l, []Interval{interval})
			if err = cmp.Or(err, working.Err()); err != nil {
				return err
			}
			request.Progress, request.inLine = nil, letNextStart
			ended, err := e.perform(working, l, request)
			if errors.Is(err, ErrCancelled) { // which stops no other run
				ended.Failures, err = append(ended.Failures, Failure{Step: d.tasks[0].step(interval), Err: err}), nil
			}
			mu.Lock()
			defer mu.Unlock()
			total.add(ended.Report)
			if progress.Settled, progress.Done = progress.Settled+len(d.tasks), progress.Done+1; order.Progress != nil {
				order.Progress(progress)
			}
			return err
		})
		<-inLine // so that runs reach the workers in order
	}
	err = group.Wait()
	return total.distinct(), err
}

// publishFor does at one stroke the shared work that an order's runs need, which
// would otherwise be published once for each. They report what is still amiss.
func (e *Engine) publishFor(ctx context.Context, l *library, order Order) (Report, error) {
	if len(l.dags[order.DAG].foreign) == 0 {
		return Report{}, nil
	}
	request, err := e.whole(ctx, l, order)
	if err != nil {
		return Report{}, err
	}
	g, err := l.expand(ctx, request.Targets)
	if err != nil {
		return Report{}, err
	}
	request.Targets = nil
	for _, n := range g {
		if n.task.shared {
			request.Targets = append(request.Targets, n.step)
		}
	}
	report, err := e.serve(ctx, l, request)
	return Report{Ran: report.Ran, Warnings: report.Warnings}, err
}

// distinct tells once what several runs found in a step that they all need.
func (r Report) distinct() Report {
	r.Failures = distinct(r.Failures, func(f Failure) Warning { return Warning{Step: f.Step, Part: f.Part} })
	r.Warnings = distinct(r.Warnings, func(w Warning) Warning { return Warning{Step: w.Step, Part: w.Part, Text: w.Text} })
	r.Stale = distinct(r.Stale, func(s Step) Step { return s })
	r.Held = distinct(r.Held, func(h Hold) Step { return h.Step })
	return r
}

func distinct[T any, K comparable](items []T, key func(T) K) (kept []T) {
	seen := map[K]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k], kept = true, append(kept, item)
		}
	}
	return kept
}
