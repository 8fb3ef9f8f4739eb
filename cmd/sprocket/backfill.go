package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/scheduler"
)

type backfillOptions struct {
	from, to    dateFlag
	dag         string
	dryRun      bool
	force       bool
	newestFirst bool
	concurrency int
	format      printer.Format // of a dry run
}

func backfillCommand(app *app) *cobra.Command {
	var options backfillOptions
	cmd := &cobra.Command{
		Use:   "backfill --from DATE [--to DATE]",
		Short: "Bring the tables up to date with the logs of some dates",
		Long: "Bring each network's reports for some dates, in its own zone, up to date with every log now stored.\n" +
			"Only work whose inputs have changed is done.\n\n" +
			"With --dag, run that DAG's intervals that start on those dates and have ended: the tasks that are\n" +
			"missing or have failed, or with --force all of them.",
		Example: "  sprocket backfill --from 2026-06-01\n  sprocket backfill --dag billing --from 2026-06-01 --newest-first --concurrency 4",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.Var(&options.from, "from", "first date")
	flags.Var(&options.to, "to", "last date (default today)")
	flags.StringVar(&options.dag, "dag", "", "run this DAG's intervals that start on those dates in its zone")
	flags.BoolVar(&options.dryRun, "dry-run", false, "list what would run and why")
	flags.BoolVar(&options.force, "force", false, "redo work that is up to date too")
	flags.BoolVar(&options.newestFirst, "newest-first", false, "with --dag, start with the last interval")
	flags.IntVar(&options.concurrency, "concurrency", 0, "with --dag, how many intervals at once (default the DAG's concurrency)")
	format := formatFlag(cmd)
	_ = cmd.MarkFlagRequired("from")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !options.to.IsZero() && options.to.Before(options.from.Time) {
			return misusef("--to %s is before --from %s", &options.to, &options.from)
		}
		if flags.Changed("concurrency") && options.concurrency < 1 {
			return misusef("--concurrency must be at least 1")
		}
		if (options.newestFirst || options.concurrency > 0) && cmp.Or(options.dag, dags.Warehouse) == dags.Warehouse {
			return misusef("--newest-first and --concurrency are for a --dag of your own: the warehouse is published all at once")
		}
		open := app.createHome
		if options.format = *format; options.dryRun {
			open = app.openHome
		}
		if err := open(); err != nil {
			return err
		}
		return app.backfill(cmd.Context(), cmd.OutOrStdout(), options)
	}
	return cmd
}

func (a *app) backfill(ctx context.Context, out io.Writer, options backfillOptions) error {
	progress := newProgress(os.Stderr)
	pipeline, err := a.pipeline(ctx)
	if err != nil {
		return err
	}
	if options.dag != "" {
		return a.backfillDAG(ctx, out, pipeline, options)
	}
	request := scheduler.Request{Force: options.force}
	from, to, err := options.dates(ctx, pipeline)
	if err != nil {
		return err
	}
	if err := noteExpired(ctx, pipeline, from); err != nil {
		return err
	}
	if options.dryRun {
		if request.Targets, err = pipeline.ReportTargets(ctx, from, to); err != nil {
			return err
		}
		return printDryRun(ctx, out, options.format, pipeline, request)
	}

	request.Progress = progress.show
	report, err := pipeline.Backfill(ctx, from, to, request)
	if err = progress.finish(out, report, err); ctx.Err() != nil {
		return err
	}
	// After a failure too, so that a disk full of garbage frees itself.
	return errors.Join(err, pipeline.CollectGarbage(ctx, time.Now()))
}

func (o backfillOptions) dates(ctx context.Context, pipeline *dags.Pipeline) (from, to table.Date, err error) {
	if from, to = table.DateOf(o.from.Time), table.DateOf(o.to.Time); !o.to.IsZero() {
		return from, to, nil
	}
	if to, err = pipeline.Today(ctx, time.Now()); err == nil && to < from {
		err = misusef("--from %s is after today", from)
	}
	return from, to, err
}

func printDryRun(ctx context.Context, out io.Writer, format printer.Format, pipeline *dags.Pipeline, request scheduler.Request) error {
	pending, err := pipeline.DryRun(ctx, request)
	if err != nil {
		return err
	}
	rows := make([][]printer.Cell, len(pending))
	for i, p := range pending {
		rows[i] = pendingRow(p)
	}
	return printRows(out, format, pendingHeader, rows)
}

const pendingHeader = "task interval part reason"

func pendingRow(p scheduler.Pending) []printer.Cell {
	return printer.Row(p.Step.DAG+"."+p.Step.Task, p.Step.Interval.String(), p.Part, p.Reason)
}
