package main

import (
	"cmp"
	"context"
	"sync"

	"github.com/spf13/cobra"

	"example.com/sprocket/cmd/internal/serve"
	"example.com/sprocket/dags"
)

// upCommand is serve, with the same flags, and a scheduler and a console beside it.
func upCommand(app *app) *cobra.Command {
	cmd := serve.Command(&app.homeDir)
	serveAds := cmd.RunE
	cmd.Use, cmd.Short = "up", "Run the scheduler, the ad server and the console in one process"
	cmd.Long = "Run the scheduler, the ad server and the console until interrupted. A home that\nhas never been pushed is pushed first."
	consoleAddress := serve.AddressFlag(cmd, "console", consoleAddressUsage)
	cmd.RunE = app.withPipeline(app.createHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
		ctx, stop := context.WithCancel(cmd.Context())
		var beside sync.WaitGroup
		defer beside.Wait()
		defer stop()

		if err := app.pushFirst(ctx, cmd.ErrOrStderr()); err != nil {
			return err
		}
		log := newLog(cmd.ErrOrStderr())
		if err := app.exposeAlerts(ctx, pipeline, log); err != nil {
			return err
		}
		app.config.Serve.Listen = cmp.Or(cmd.Flag("listen").Value.String(), app.config.Serve.Listen) // for sites' tags
		serveConsole, err := app.openConsole(ctx, cmd.ErrOrStderr(), pipeline, *consoleAddress)
		if err != nil {
			return err
		}
		beside.Go(func() {
			if err := serveConsole(ctx); err != nil {
				log.Error("the console has stopped", "error", err)
			}
		})
		// Unlike a scheduler alone, it gives back no memory when idle: requests would wait on that.
		beside.Go(func() { pipeline.Serve(ctx, log, func() {}) })
		return serveAds(cmd, args)
	})
	return cmd
}
