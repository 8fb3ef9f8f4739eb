package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/dags"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/scheduler/temporal"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
)

func workerCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the built-in jobs that schedulers send through Temporal",
		Long: "Run tasks of the warehouse, push and forecast DAGs until interrupted, as many at once\n" +
			"as 'workers' in sprocket.yaml says. The home needs nothing but that file.",
		Args: cobra.NoArgs,
	}
	var worker temporal.Worker
	cmd.Flags().StringVar(&worker.Name, "name", config.Hostname(), "what tasks' logs call this worker")
	cmd.Flags().StringVar(&worker.Queue, "queue", config.DefaultQueue, "which of temporal.queues to take tasks from")
	cmd.Flags().DurationVar(&worker.Drain, "drain", 30*time.Second, "how long tasks may go on after a signal to stop")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.openHome(); err != nil {
			return err
		}
		return app.work(cmd.Context(), worker)
	}
	return cmd
}

func (a *app) work(ctx context.Context, worker temporal.Worker) error {
	if a.config.Temporal.Address == "" {
		return fmt.Errorf("a worker needs temporal.address in %s", a.config.Home.Settings())
	}
	if _, known := a.config.Temporal.Queues[worker.Queue]; !known && worker.Queue != config.DefaultQueue {
		return misusef("there is no queue %q under temporal.queues in %s", worker.Queue, a.config.Home.Settings())
	}
	source, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	jobs, err := dags.OpenWorker(ctx, a.config, a.files, source)
	if err != nil {
		return err
	}
	defer jobs.Close()
	worker.Jobs, worker.Slots = jobs, a.config.Workers
	return temporal.Work(ctx, a.cluster(source), worker)
}

// queues returns the way to the home's workers, or nil if it has none.
func (a *app) queues(source *catalog.Catalog) dags.Queues {
	if a.config.Temporal.Address == "" {
		return nil
	}
	executor := temporal.NewExecutor(a.cluster(source))
	a.opened = append(a.opened, executor)
	return executor
}

func (a *app) cluster(source *catalog.Catalog) temporal.Cluster {
	return temporal.Cluster{
		Settings: a.config.Temporal, Home: a.config.Home, Log: newLog(os.Stderr),
		Files: a.files, Parcels: path.Join(generation.Folder, "parcels"), // where housekeeping finds what is left
		Identify: func(ctx context.Context) (temporal.Identity, error) {
			installation, installationErr := dags.Installation(ctx, a.config.Store.S3, a.files, source)
			version, versionErr := version()
			return temporal.Identity{Installation: installation, Version: version}, errors.Join(installationErr, versionErr)
		},
	}
}

// version identifies this program's code: by its commit if it was built from a
// clean one, which holds for every kind of machine, and else by its own bytes.
func version() (string, error) {
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") && !strings.HasSuffix(build.Main.Version, "+dirty") {
		return build.Main.Version, nil
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer program.Close()
	hash := xxh3.New()
	_, err = io.Copy(hash, program)
	return fmt.Sprintf("build-%016x", hash.Sum64()), err
}
