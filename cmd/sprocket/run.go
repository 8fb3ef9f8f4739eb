package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/scheduler"
)

func runCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run DAG",
		Short: "Run a DAG's latest interval now",
		Long: "Run the last interval of a DAG that has ended, with all that it needs, and wait for it.\n" +
			"Tasks that have already succeeded for that interval are left alone, unless --force is given.",
		Args: cobra.ExactArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "redo tasks that have succeeded too")
	cmd.RunE = app.withPipeline(app.createHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
		latest, err := pipeline.Latest(args[0])
		if err != nil {
			return err
		}
		// That time may have been run under an earlier schedule.
		run, err := pipeline.RunAt(cmd.Context(), args[0], latest.End.Add(-time.Second))
		if err != nil {
			return err
		}
		return runOne(cmd, pipeline, run.Interval, scheduler.Order{DAG: args[0], Reason: scheduler.Manual, Force: *force})
	})
	return cmd
}

// runOne carries out an order for one interval, showing what its tasks print.
func runOne(cmd *cobra.Command, pipeline *dags.Pipeline, interval scheduler.Interval, order scheduler.Order) error {
	fmt.Fprintf(os.Stderr, "Running %s for %v.\n", order.DAG, interval)
	order.Intervals, order.Log = []scheduler.Interval{interval}, os.Stderr
	return carryOut(cmd.Context(), cmd.OutOrStdout(), pipeline, order)
}

func retryCommand(app *app) *cobra.Command {
	return runsSubcommand(app, "retry", "Run what has failed, was cancelled or is missing in a run, and wait for it",
		func(cmd *cobra.Command, pipeline *dags.Pipeline, run scheduler.RunStatus) error {
			return runOne(cmd, pipeline, run.Interval, scheduler.Order{DAG: run.DAG, Reason: scheduler.Retry})
		})
}

func rerunCommand(app *app) *cobra.Command {
	order := scheduler.Order{Reason: scheduler.Rerun, Force: true}
	cmd := runsSubcommand(app, "rerun", "Redo a run, or some of its tasks, though they have succeeded",
		func(cmd *cobra.Command, pipeline *dags.Pipeline, run scheduler.RunStatus) error {
			order.DAG = run.DAG
			return runOne(cmd, pipeline, run.Interval, order)
		})
	cmd.Flags().StringSliceVar(&order.Tasks, "task", nil, "redo only these tasks")
	cmd.Flags().BoolVar(&order.Downstream, "downstream", false, "also redo the DAG's tasks that depend on them")
	return cmd
}

func cancelCommand(app *app) *cobra.Command {
	return runsSubcommand(app, "cancel", "Stop a run, wherever it is under way or queued",
		func(cmd *cobra.Command, pipeline *dags.Pipeline, run scheduler.RunStatus) error {
			if err := pipeline.Cancel(cmd.Context(), run.DAG, run.Interval); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Cancelled %s for %v.\n", run.DAG, run.Interval)
			return err
		})
}
