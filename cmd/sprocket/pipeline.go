package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// pipeline returns the DAGs of the home, which must be open itself.
func (a *app) pipeline(ctx context.Context) (*dags.Pipeline, error) {
	return openOnce(a, func() (*dags.Pipeline, error) {
		source, err := a.catalog(ctx)
		if err != nil {
			return nil, err
		}
		return dags.OpenOn(ctx, a.config, a.files, source, a.queues(source))
	})
}

// withPipeline makes a command's body of a function that needs the home's DAGs.
func (a *app) withPipeline(open func() error, body func(*cobra.Command, *dags.Pipeline, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := open(); err != nil {
			return err
		}
		pipeline, err := a.pipeline(cmd.Context())
		if err != nil {
			return err
		}
		return body(cmd, pipeline, args)
	}
}

// publishNames shows a change of the catalog in the tables, if any are loaded.
func (a *app) publishNames(ctx context.Context) error {
	live, err := generation.Live(ctx, a.files)
	if err != nil || live.Number == 0 { // and spare opening the run state
		return err
	}
	source, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	pipeline, err := dags.Open(ctx, a.config, a.files, source) // here, so that an edit waits for no worker
	if err != nil {
		return err
	}
	defer pipeline.Close()
	report, restates, err := pipeline.PublishNames(ctx)
	if restates {
		fmt.Fprintln(os.Stderr, "A network's settings have changed: the next backfill, or the scheduler, restates its history and shows any new names.")
		if live.Kept.Facts != 0 {
			fmt.Fprintln(os.Stderr, describeFixed(live.Kept.Facts))
		}
		return nil
	}
	return summarize(io.Discard, report, 0, err)
}

// summarize tells what a run did. It returns an error unless the run finished
// with nothing failed or held and no new warning.
func summarize(out io.Writer, report scheduler.Report, took time.Duration, runErr error) error {
	var newWarnings int64
	for _, warning := range report.Warnings {
		if fmt.Fprintf(os.Stderr, "sprocket: warning: %s\n", warning.Text); warning.New {
			newWarnings++
		}
	}
	const failuresShown = 10
	for _, failure := range report.Failures[:min(len(report.Failures), failuresShown)] {
		fmt.Fprintf(os.Stderr, "sprocket: %v\n", failure)
	}
	for _, hold := range report.Held[:min(len(report.Held), failuresShown)] {
		fmt.Fprintf(os.Stderr, "sprocket: cannot start %v\n", hold)
	}
	for _, step := range report.Stale[:min(len(report.Stale), failuresShown)] {
		fmt.Fprintf(os.Stderr, "sprocket: %v is stale: its input has changed, and 'sprocket runs rerun' would redo it\n", step)
	}
	fmt.Fprintf(out, "Ran %s in %s; %d up to date.\n", counted(int64(report.Ran), "task"), took.Round(10*time.Millisecond), report.UpToDate)

	switch {
	case errors.Is(runErr, context.Canceled):
		return errors.New("interrupted: finished work is kept, and the next run does the rest")
	case runErr != nil:
		return runErr
	case len(report.Failures) > 0:
		return fmt.Errorf("%s failed: finished work is kept, and the next run does the rest", counted(int64(len(report.Failures)), "task"))
	case len(report.Held) > 0:
		return fmt.Errorf("%s could not start yet", counted(int64(len(report.Held)), "task"))
	case newWarnings > 0:
		return fmt.Errorf("finished with %s", counted(newWarnings, "new warning"))
	}
	return nil
}
