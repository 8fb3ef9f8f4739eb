package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/sprocket/cmd/internal/serve"
	"example.com/sprocket/console"
	"example.com/sprocket/console/account"
	"example.com/sprocket/dags"
	"example.com/sprocket/internal/config"
)

const consoleAddressUsage = "`host:port` of the console (default console.listen, or 127.0.0.1:8070)"

func consoleCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Serve the web console and its JSON API",
		Long:  "Serve the web console and its JSON API until interrupted. Until there is an\noperator, it prints a link by which to become the first.",
		Args:  cobra.NoArgs,
	}
	address := serve.AddressFlag(cmd, "listen", consoleAddressUsage)
	cmd.RunE = app.withPipeline(app.createHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
		serveConsole, err := app.openConsole(cmd.Context(), cmd.ErrOrStderr(), pipeline, *address)
		if err != nil {
			return err
		}
		return serveConsole(cmd.Context())
	})
	return cmd
}

// openConsole takes the console's address and says how to get in. The function
// that it returns serves until its context ends.
func (a *app) openConsole(ctx context.Context, progress io.Writer, pipeline *dags.Pipeline, address string) (_ func(context.Context) error, err error) {
	home := console.Home{Config: a.config, Store: a.files, Pipeline: pipeline, Log: newLog(progress)}
	if home.Catalog, err = a.catalog(ctx); err != nil {
		return nil, err
	}
	if home.Reports, err = a.reporter(ctx); err != nil {
		return nil, err
	}
	if home.Access, err = a.access(ctx); err != nil {
		return nil, err
	}
	listener, err := listenForConsole(ctx, progress, address, a.config.Console)
	if err != nil {
		return nil, fmt.Errorf("console: %w", err)
	}
	invitation, err := home.Access.FirstWayIn(ctx)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	home.Config.Console.Listen = listener.Addr().String()
	origin := home.Config.Console.Origin()
	fmt.Fprintf(progress, "The console is at %s/\n", origin)
	if invitation != "" {
		fmt.Fprintf(progress, "To log in for the first time, as admin, open this link. It works once.\n  %s\n", account.InvitationURL(origin, invitation))
	}
	return func(ctx context.Context) error {
		ctx, stop := context.WithCancel(ctx)
		var follower sync.WaitGroup
		defer follower.Wait()
		defer stop()
		follower.Go(func() { a.follow(ctx, home.Log) })
		follower.Go(func() { pipeline.Watch(ctx, home.Log) }) // which outlives a scheduler
		c := console.New(home)
		return errors.Join(c.Serve(ctx, listener), c.Close())
	}, nil
}

// listenForConsole takes any free port if the usual one is taken, unless a
// choice of address or a proxy says that someone counts on it.
func listenForConsole(ctx context.Context, progress io.Writer, address string, settings config.Console) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(address, settings.Listen))
	if !errors.Is(err, syscall.EADDRINUSE) || address != "" || settings.Listen != config.UsualConsole || settings.PublicURL != "" {
		return listener, err
	}
	fmt.Fprintf(progress, "%s is taken, so the console has another port.\n", settings.Listen)
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}
