package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/jobs/monitor"
)

func schedulerCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "scheduler",
		Short: "Run every DAG on its schedule, and restate what late data touches",
		Long: "Run the built-in DAGs and those in the home's dags folder, until interrupted.\n" +
			"Of several schedulers on one run state, one leads and the others stand by.",
		Args: cobra.NoArgs,
		RunE: app.withPipeline(app.createHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
			log := newLog(os.Stderr)
			if err := app.exposeAlerts(cmd.Context(), pipeline, log); err != nil {
				return err
			}
			pipeline.Serve(cmd.Context(), log, rest)
			return nil
		}),
	}
}

// exposeAlerts answers Prometheus until the command ends, if the settings give an address.
func (a *app) exposeAlerts(ctx context.Context, pipeline *dags.Pipeline, log *slog.Logger) error {
	if a.config.Scheduler.MetricsListen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.config.Scheduler.MetricsListen)
	if err != nil {
		return fmt.Errorf("scheduler.metrics_listen: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", pipeline.Monitor.Metrics(monitor.Quick(pipeline.Checks())))
	server := &http.Server{Handler: routes, ReadTimeout: time.Minute}
	a.opened = append(a.opened, server)
	go func() { _ = server.Serve(listener) }() // which ends only by being closed
	log.Info("giving metrics of alerts", "address", listener.Addr().String())
	return nil
}

// rest gives back the memory that work has left behind.
func rest() {
	runtime.GC() // pools are emptied by the second collection
	debug.FreeOSMemory()
	unmapCode()
}
