package main

import (
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
)

func schedulerCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "scheduler",
		Short: "Run every DAG on its schedule, and restate what late data touches",
		Long: "Run the built-in DAGs and those in the home's dags folder, until interrupted.\n" +
			"Of several schedulers on one run state, one leads and the others stand by.",
		Args: cobra.NoArgs,
		RunE: app.withPipeline(app.createHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
			pipeline.Serve(cmd.Context(), slog.New(slog.NewTextHandler(os.Stderr, nil)), rest)
			return nil
		}),
	}
}

// rest gives back the memory that work has left behind.
func rest() {
	runtime.GC() // pools are emptied by the second collection
	debug.FreeOSMemory()
	unmapCode()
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
		defer pipeline.Close()
		return body(cmd, pipeline, args)
	}
}
