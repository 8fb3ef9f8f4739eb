package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/probe"
)

func probeCommand(app *app) *cobra.Command {
	return group("probe", "Follow a test ad from the ad servers to the warehouse",
		withProbes(app, &cobra.Command{
			Use:   "send",
			Short: "Ask each live ad server for the probe's ad, and fire its beacons",
		}, func(ctx context.Context, job probe.Job) ([]probe.Probe, error) {
			sent, err := job.Send(ctx, time.Now())
			if err == nil && len(sent) == 0 {
				err = errors.New("no ad server with a snapshot has posted an address that this machine can reach: start one, or set probe.urls")
			}
			if err == nil {
				fmt.Fprintln(os.Stderr, "Once the servers have shipped and the warehouse has run, see 'sprocket probe check'.")
			}
			return sent, err
		}),
		withProbes(app, &cobra.Command{
			Use:   "check",
			Short: "Look for each probe of the last day in the warehouse",
		}, func(ctx context.Context, job probe.Job) ([]probe.Probe, error) {
			history, err := job.Check(ctx, time.Now())
			return history.Probes, err
		}))
}

// withProbes completes a command that prints probes, and fails if any is in trouble.
func withProbes(app *app, cmd *cobra.Command, run func(context.Context, probe.Job) ([]probe.Probe, error)) *cobra.Command {
	format := formatFlag(cmd)
	cmd.Args = cobra.NoArgs
	cmd.RunE = app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
		probes, err := run(cmd.Context(), pipeline.Probe())
		if err != nil {
			return err
		}
		var troubled int64
		rows := make([][]printer.Cell, len(probes))
		for i, p := range probes {
			rows[i] = []printer.Cell{timeCell(p.Sent, time.UTC), textCell(p.Target), textCell(p.Transaction), textCell(p.State), textCell(p.Detail)}
			if p.State != probe.Waiting && p.State != probe.Counted {
				troubled++
			}
		}
		if err = printRows(cmd.OutOrStdout(), *format, "sent target transaction_id state detail", rows); err == nil && troubled > 0 {
			err = fmt.Errorf("%s failed, late or miscounted", counted(troubled, "probe"))
		}
		return err
	})
	return cmd
}
