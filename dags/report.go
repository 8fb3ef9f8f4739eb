package dags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/warehouse/querylog"
	"example.com/sprocket/warehouse/report"
)

// reportOf returns what a report task asks for, but for its dates.
func reportOf(body, output string) (request report.Request, format report.Format, _ error) {
	options, err := url.ParseQuery(body)
	if err != nil {
		return request, format, err
	}
	if options.Has("from") || options.Has("to") {
		return request, format, errors.New("a report's dates are those of its run: remove from and to")
	}
	format, _ = report.FormatOf(output) // the DAG's parser has checked it
	request.Totals = format.ForPeople()
	if err := request.Apply(options); err != nil {
		return request, format, err
	}
	if request.Network == 0 {
		return request, format, errors.New("the report names no network")
	}
	return request, format, request.Check()
}

func checkReport(task *dag.Task) error {
	if !slices.ContainsFunc(task.Needs, func(need dag.Need) bool { return need.On == dag.ID{DAG: Warehouse, Task: loadTask} }) {
		return errors.New("a report would not wait for its data: add needs: [warehouse.load]")
	}
	_, _, err := reportOf(task.Body, task.Output)
	return err
}

// report does the work of a report task.
func (e *env) report(ctx context.Context, q scheduler.Query) (digest string, _ error) {
	request, format, err := reportOf(q.Text, q.Output)
	if err != nil {
		return "", err
	}
	reporter, err := report.Open(ctx, e.node, e.catalog)
	if err != nil {
		return "", err
	}
	defer reporter.Close()
	network, err := reporter.Network(ctx, request.Network)
	if err != nil {
		return "", err
	}
	if request.From, request.To, err = daysOf(q, network.Zone); err != nil {
		return "", err
	}
	result, err := reporter.Run(querylog.From(ctx, querylog.DAG), request)
	if err != nil {
		return "", err
	}
	defer result.Close()
	if err := writeOutput(ctx, q, result.Len(), func(out io.Writer) error { return result.Write(ctx, out, format) }); err != nil {
		return "", err
	}
	fmt.Fprintln(q.Log, result.Freshness)
	return result.Digest(ctx)
}

// daysOf returns the days that end within a run's interval. The run depends on
// the data from its first midnight on the DAG's clock, so that must be the network's.
func daysOf(q scheduler.Query, zone *time.Location) (from, to table.Date, _ error) {
	from, to = table.DateOf(q.Interval.Start.In(q.Zone)), table.DateOf(q.Interval.End.In(zone))-1
	read, _ := rollup.Day(from, q.Zone)
	if start, _ := rollup.Day(from, zone); !start.Equal(read) {
		return 0, 0, fmt.Errorf("a report is of whole days of its network: give the DAG timezone: %s", zone)
	}
	if to < from {
		return 0, 0, errors.New("a report is of whole days, and none ends in this run's interval: schedule it at most once a day")
	}
	return from, to, nil
}
