package scheduler

import (
	"context"
	"fmt"
	"slices"
)

// DryRun returns what [Engine.Run] would do and why, each step after those that
// it depends on. It runs and writes nothing, and waits for no lease.
func (e *Engine) DryRun(ctx context.Context, request Request) ([]Pending, error) {
	g, err := e.expand(ctx, request.Targets)
	if err != nil {
		return nil, err
	}
	d := dryRun{Engine: e, force: request.Force, pending: map[*node][]Pending{}, changing: map[*node]bool{}}
	for _, n := range g {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := d.visit(ctx, n); err != nil {
			return nil, Failure{Step: n.step, Err: err}
		}
	}
	var rows []Pending
	for _, n := range g {
		rows = append(rows, d.pending[n]...)
	}
	return rows, nil
}

type dryRun struct {
	*Engine
	force    bool
	pending  map[*node][]Pending
	changing map[*node]bool // steps whose results cannot be foreseen
}

func (d dryRun) visit(ctx context.Context, n *node) error {
	if reason := d.behind(n); reason != "" {
		d.changing[n] = true
		d.add(n, "", reason)
		return nil
	}
	record, err := d.record(ctx, n)
	if err != nil {
		return err
	}
	p, err := d.plan(ctx, n, n.inputs(), record, planOptions{force: d.force})
	if err != nil {
		return err
	}
	n.result = settlement{Result: p.result()}
	for _, part := range p.parts {
		if part.reason != "" {
			d.add(n, part.Name, part.reason)
		} else if p.publishes() {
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
func (d dryRun) behind(n *node) string {
	changing := slices.DeleteFunc(slices.Clone(n.upstream), func(up *node) bool { return !d.changing[up] })
	switch {
	case len(changing) == 0:
		return ""
	case d.force:
		return reasonForced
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
	d.pending[n] = append(d.pending[n], Pending{n.step, part, reason})
}
