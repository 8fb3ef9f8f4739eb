package operations

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

func backfillForm(r *web.Request, d *dag.DAG) ui.Form {
	path := "/dags/" + d.Name
	return ui.Form{
		Action: path + "/backfill", Post: true, Inline: true, Submit: "Backfill",
		Others: []ui.Button{{Text: "See what would run", URL: path + "/dry-run", Post: true}},
		Fields: []ui.Field{
			{Name: "from", Label: "From", Control: ui.Date, Required: true, Value: r.Value("from")},
			{Name: "to", Label: "To", Control: ui.Date, Value: r.Value("to")},
			{Name: "force", Label: "Redo", Control: ui.Select, Value: r.Value("force"), Options: []ui.Option{{Value: "false", Label: "What is due"}, {Value: "true", Label: "Everything"}}},
		},
	}
}

// backfill is the work of `sprocket backfill`: for the warehouse a request for
// each network's own dates, and for another DAG an order for its intervals.
type backfill struct {
	dag    *dag.DAG
	run    func(context.Context) (scheduler.Report, error)
	dryRun func(context.Context) ([]scheduler.Pending, error)
}

func (p pages) readBackfill(r *web.Request) (b backfill, err error) {
	if b.dag, err = p.dag(r); err != nil {
		return b, err
	}
	today := dag.DateOf(time.Now().In(b.dag.Zone))
	if b.dag.Name == dags.Warehouse {
		today = today.AddDate(0, 0, 1) // as it may be for a network
	}
	from, err := sheet.CellOf(r.Value("from")).Date()
	if err != nil {
		return b, web.InvalidField("from", err)
	}
	to, err := web.Parse(r, "to", sheet.Cell.Date, today)
	if err != nil {
		return b, err
	}
	if to.Before(from) {
		return b, web.InvalidField("from", errors.New("it is after the last date"))
	}
	force, err := web.Parse(r, "force", sheet.Cell.Bool, false)
	if err != nil {
		return b, err
	}
	if b.dag.Name == dags.Warehouse {
		first, last := table.DateOf(from), table.DateOf(to)
		b.run = func(ctx context.Context) (scheduler.Report, error) {
			return p.pipeline.Backfill(ctx, first, last, scheduler.Request{Force: force})
		}
		b.dryRun = func(ctx context.Context) ([]scheduler.Pending, error) {
			targets, err := p.pipeline.ReportTargets(ctx, first, last)
			if err != nil {
				return nil, err
			}
			return p.pipeline.DryRun(ctx, scheduler.Request{Targets: targets, Force: force})
		}
		return b, nil
	}
	order := scheduler.Order{DAG: b.dag.Name, Reason: scheduler.Backfill, Force: force}
	if order.Intervals, err = p.pipeline.Intervals(r.Context(), b.dag.Name, from, to); err == nil && len(order.Intervals) == 0 {
		err = web.InvalidField("from", errors.New("no interval that starts on those dates has ended"))
	}
	b.run = func(ctx context.Context) (scheduler.Report, error) { return p.pipeline.RunDAG(ctx, order) }
	b.dryRun = func(ctx context.Context) ([]scheduler.Pending, error) { return p.pipeline.DryRunDAG(ctx, order) }
	return b, err
}

func (p pages) backfill(r *web.Request) (receipt, error) {
	b, err := p.readBackfill(r)
	if err != nil {
		return receipt{}, err
	}
	p.start(b.dag, b.run)
	return receipt{"The backfill has started. Reload the page to follow it.", "/dags/" + b.dag.Name}, nil
}

type dryRun struct {
	Pending []pending `json:"pending"`
	dag     *dag.DAG
}

type pending struct {
	Task     string `json:"task"`
	Interval string `json:"interval"`
	Part     string `json:"part,omitzero"`
	Reason   string `json:"reason"`
	interval scheduler.Interval
}

func (p pages) dryRun(r *web.Request) (dryRun, error) {
	b, err := p.readBackfill(r)
	if err != nil {
		return dryRun{}, err
	}
	found, err := b.dryRun(r.Context())
	result := dryRun{make([]pending, len(found)), b.dag}
	for i, f := range found {
		result.Pending[i] = pending{f.Step.DAG + "." + f.Step.Task, f.Step.Interval.String(), f.Part, f.Reason, f.Step.Interval}
	}
	return result, err
}

func showDryRun(r *web.Request, result dryRun) ui.Page {
	const listed = 200
	work := ui.Table{Columns: ui.Header("Task", "Interval", "Why it would run"), Empty: ui.Empty{Title: "Nothing would run", Text: "Those dates are up to date."}}
	for _, p := range result.Pending[:min(len(result.Pending), listed)] {
		work.Rows = append(work.Rows, []ui.Cell{{Text: p.Task, Note: p.Part}, {Text: span(p.interval, result.dag.Zone)}, {Text: ui.Sentence(p.Reason)}})
	}
	if len(result.Pending) > listed {
		work.Note = fmt.Sprintf("The first %d of %s.", listed, ui.Count(int64(len(result.Pending))))
	}
	return ui.Page{
		Title: "What would run", Trail: trailTo(result.dag.Name),
		Body: []ui.Block{backfillForm(r, result.dag), work},
	}
}
