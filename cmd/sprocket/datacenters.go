package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/push"
)

func pusherCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pusher",
		Short: "Push a datacenter's replica of the catalog to its ad servers, until interrupted",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			own, err := app.openSnapshots()
			if err != nil {
				return err
			}
			settings := app.config
			if !settings.Datacenter.IsSet() || settings.Catalog.Replica == "" {
				return fmt.Errorf("%s needs datacenter.name and catalog.replica; elsewhere the scheduler pushes", settings.Home.Settings())
			}
			replica := sqldb.Source{DSN: settings.Catalog.Replica}
			log := newLog(cmd.ErrOrStderr())
			push.Pusher{Name: settings.Datacenter.Name, Replica: replica, Own: own, Central: app.files, Temp: settings.Home.Temp(), Log: log}.Run(cmd.Context())
			return nil
		},
	}
}

// openSnapshots opens the home, and returns the store that its ad servers follow.
// It makes no request, so that it works in a datacenter that is cut off.
func (a *app) openSnapshots() (store.Store, error) {
	if err := a.readSettings(); err != nil || !a.config.Datacenter.IsSet() {
		return a.files, err
	}
	return store.OpenDatacenter(a.config)
}

// A catalog made there would be pushed to the central store, in place of the real one.
var errOnlyReplica = errors.New("this home is a datacenter's, and has no catalog.mysql: run the command at the centre")

func datacentersCommand(app *app) *cobra.Command {
	return group("datacenters", "See the groups of ad servers that have their own replica and pusher",
		datacentersListCommand(app), datacentersForgetCommand(app))
}

func datacentersForgetCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget NAME",
		Short: "Stop waiting for the logs of a datacenter that is gone for good",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := app.readSettings(); err != nil {
				return err
			}
			return datacenter.NewBoard(app.files).Forget(cmd.Context(), args[0], time.Now())
		},
	}
}

func datacentersListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the datacenters, with their servers and how far each has come", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.readSettings(); err != nil {
			return err
		}
		statuses, err := datacenter.NewBoard(app.files).Statuses(cmd.Context())
		if err != nil {
			return err
		}
		central, err := snapshot.Live(cmd.Context(), app.files)
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, s := range statuses {
			row := printer.Row(s.Name, s.State(central.Position().Revision, time.Now()), fmt.Sprint(len(s.Alive())),
				fmt.Sprint(s.Replica), fmt.Sprint(s.Pushed), fmt.Sprint(s.Stable))
			rows = append(rows, append(row, timeCell(s.Seen, time.UTC), textCell(s.Problem)))
		}
		return printRows(cmd.OutOrStdout(), *format, "datacenter state #servers #replica #pushed #stable seen problem", rows)
	}
	return cmd
}
