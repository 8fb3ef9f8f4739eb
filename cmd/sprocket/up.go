package main

import (
	"context"
	"log/slog"
	"sync"

	"github.com/spf13/cobra"

	"example.com/sprocket/cmd/internal/serve"
	"example.com/sprocket/dags"
)

// upCommand is serve, with the same flags, and a scheduler beside it.
func upCommand(app *app) *cobra.Command {
	cmd := serve.Command(&app.homeDir)
	serveAds := cmd.RunE
	cmd.Use, cmd.Short = "up", "Run the scheduler and the ad server in one process"
	cmd.Long = "Run the scheduler and the ad server until interrupted. A home that has never\nbeen pushed is pushed first."
	cmd.RunE = app.withPipeline(app.createHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
		ctx, stop := context.WithCancel(cmd.Context())
		var scheduling sync.WaitGroup
		defer scheduling.Wait()
		defer stop()

		if err := app.pushFirst(ctx, cmd.ErrOrStderr()); err != nil {
			return err
		}
		// Unlike a scheduler alone, it gives back no memory when idle: requests would wait on that.
		scheduling.Go(func() { pipeline.Serve(ctx, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)), func() {}) })
		return serveAds(cmd, args)
	})
	return cmd
}
