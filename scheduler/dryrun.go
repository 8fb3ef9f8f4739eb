package scheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/scheduler/internal/state"
)

// DryRun returns what [Engine.Run] would do and why, each step after those that
// it depends on. It runs and writes nothing, and waits for no lease.
func (e *Engine) DryRun(ctx context.Context, request Request) ([]Pending, error) {
	g, err := e.library.Load().expand(ctx, request.Targets)
	if err != nil {
		return nil, err
	}
	d := dryRun{Engine: e, request: request, pending: map[*node][]Pending{}, changing: map[*node]bool{}}
	for _, n := range g {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := d.visit(ctx, n); err != nil {
			return nil, Failure{Step: n.step, Err: err}
		}
	}
	var rows []Pending
	typical := map[*task]time.Duration{}
	for _, n := range g {
		if _, known := typical[n.task]; !known && len(d.pending[n]) > 0 {
			if typical[n.task], err = e.state.Typical(ctx, n.step.DAG, n.step.Task); err != nil {
				return nil, err
			}
		}
		for _, row := range d.pending[n] {
			row.Estimate, row.Pool = typical[n.task], n.task.Pool
			rows = append(rows, row)
		}
	}
	return rows, nil
}

type dryRun struct {
	*Engine
	request  Request
	pending  map[*node][]Pending
	changing map[*node]bool // steps whose results cannot be foreseen
}

func (d dryRun) visit(ctx context.Context, n *node) error {
	record, err := d.record(ctx, n)
	if err != nil {
		return err
	}
	options := d.request.options(n)
	if options.retry && record.Status == state.Cancelled {
		record.Status = "" // as a real run would begin by making it
	}
	if n.task.once() && record.Version > 0 && len(record.Failures) == 0 && !options.force {
		parts, err := decodeParts(record.Result) // whatever its input, it keeps its result
		if n.result.Result = newResult(n.step, parts, nil); err != nil || len(parts) > 0 {
			return err
		}
	}
	if reason := d.behind(n, record, options); reason != "" {
		d.changing[n] = true
		d.add(n, "", reason)
		return nil
	}
	p, err := d.plan(ctx, n, n.inputs(), record, options)
	if err != nil {
		return err
	}
	n.result = settlement{Result: p.result()}
	if hold := d.request.run.hold(p, d.now()); hold != nil {
		d.changing[n] = true
		d.add(n, "", HeldPrefix+hold.Why)
		return nil
	}
	for _, part := range p.parts {
		switch {
		case part.reason != "":
			d.add(n, part.Name, part.reason)
		case part.err != nil:
			d.add(n, part.Name, HeldPrefix+"it is "+string(record.Status)+" until it is retried")
		case p.publishes():
			d.add(n, part.Name, reasonUnpublished)
		}
	}
	if n.task.publisher == nil { // a publisher stops planning what is live, which changes nothing
		for _, name := range p.dropped() {
			d.add(n, name, reasonDropped)
		}
	}
	d.changing[n] = len(d.pending[n]) > 0
	if len(p.stale) == 0 {
		return nil
	}
	return d.remakeScratch(ctx, n)
}

// behind gives the reason for a step that cannot be planned yet.
func (d dryRun) behind(n *node, record state.Record, options planOptions) string {
	changing := slices.DeleteFunc(slices.Clone(n.upstream), func(up *node) bool { return !d.changing[up] })
	switch {
	case len(changing) == 0:
		return ""
	case options.force:
		return reasonForced
	case !n.task.shared && record.Version == 0:
		return reasonNeverRun
	case !n.task.shared && len(record.Failures) > 0 && options.retry:
		return reasonFailed
	case len(changing) == 1:
		return fmt.Sprintf("if %v changes", changing[0].step)
	}
	return fmt.Sprintf("if %v or %d more change", changing[0].step, len(changing)-1)
}

// remakeScratch adds the parts that would be redone so that a step can run.
func (d dryRun) remakeScratch(ctx context.Context, n *node) error {
	lost, err := d.lostScratch(ctx, n.inputs())
	if err != nil {
		return err
	}
	for up, parts := range lost {
		if len(d.pending[up]) > 0 {
			continue
		}
		for _, part := range parts {
			d.add(up, part, reasonOutputMissing)
		}
		if err := d.remakeScratch(ctx, up); err != nil {
			return err
		}
	}
	return nil
}

func (d dryRun) add(n *node, part, reason string) {
	d.pending[n] = append(d.pending[n], Pending{Step: n.step, Part: part, Reason: reason})
}
