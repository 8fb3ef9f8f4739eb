package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/scheduler"
)

func (a *app) backfillDAG(ctx context.Context, out io.Writer, pipeline *dags.Pipeline, options backfillOptions) error {
	d, err := pipeline.DAG(options.dag)
	if err != nil {
		return err
	}
	order := scheduler.Order{DAG: d.Name, Reason: scheduler.Backfill, Force: options.force, Concurrency: options.concurrency}
	if order.Intervals, err = pipeline.Intervals(ctx, d.Name, options.from.Time, cmp.Or(options.to.Time, time.Now().In(d.Zone))); err != nil {
		return err
	}
	if len(order.Intervals) == 0 {
		fmt.Fprintf(os.Stderr, "No interval of %s that starts on those dates has ended.\n", d.Name)
	}
	if options.newestFirst {
		slices.Reverse(order.Intervals)
	}
	if !options.dryRun {
		return carryOut(ctx, out, pipeline, order)
	}
	pending, err := pipeline.DryRunDAG(ctx, order)
	if err != nil {
		return err
	}
	if options.newestFirst {
		slices.SortStableFunc(pending, func(a, b scheduler.Pending) int { return b.Step.Interval.Start.Compare(a.Step.Interval.Start) })
	}
	atOnce := min(a.config.Workers, len(order.Intervals), cmp.Or(options.concurrency, d.Concurrency))
	return a.printEstimates(out, options.format, pending, max(atOnce, 1))
}

// carryOut runs an order in this process, and tells how it went.
func carryOut(ctx context.Context, out io.Writer, pipeline *dags.Pipeline, order scheduler.Order) error {
	progress := newProgress(os.Stderr)
	if order.Log == nil {
		order.Progress = progress.show
	}
	report, err := pipeline.RunDAG(ctx, order)
	return progress.finish(out, report, err)
}

func (a *app) printEstimates(out io.Writer, format printer.Format, pending []scheduler.Pending, atOnce int) error {
	var (
		rows           [][]printer.Cell
		total          time.Duration
		byPool         = map[string]time.Duration{}
		tasks, unknown int64
	)
	for _, p := range pending {
		if rows = append(rows, append(pendingRow(p), secondsCell(p.Estimate))); strings.HasPrefix(p.Reason, scheduler.HeldPrefix) {
			continue
		}
		byPool[p.Pool] += p.Estimate
		if total, tasks = total+p.Estimate, tasks+1; p.Estimate == 0 {
			unknown++
		}
	}
	if err := printRows(out, format, pendingHeader+" #estimated_seconds", rows); err != nil {
		return err
	}
	total /= time.Duration(atOnce)
	for pool, size := range a.config.Scheduler.Pools {
		total = max(total, byPool[pool]/time.Duration(size))
	}
	estimate := fmt.Sprint("about ", total.Round(10*time.Millisecond))
	switch {
	case tasks == 0:
		fmt.Fprintln(os.Stderr, "Nothing would run.")
	case unknown == tasks:
		fmt.Fprintf(os.Stderr, "%s would run. There are no past runs to estimate the time from.\n", counted(tasks, "task"))
	case unknown > 0:
		fmt.Fprintf(os.Stderr, "%s would run, in %s, not counting %d with no past runs.\n", counted(tasks, "task"), estimate, unknown)
	default:
		fmt.Fprintf(os.Stderr, "%s would run, in %s.\n", counted(tasks, "task"), estimate)
	}
	return nil
}
