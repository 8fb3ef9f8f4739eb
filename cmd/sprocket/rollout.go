package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/datacenter"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

// rolloutCommand needs only the store, so that it works while the databases are down.
func rolloutCommand(app *app) *cobra.Command {
	return group("rollout", "See how snapshots reach the ad servers, or roll them back",
		rolloutStatusCommand(app), rolloutServersCommand(app), rolloutBackCommand(app), rolloutResumeCommand(app), rolloutForgetCommand(app))
}

// rollout also returns the store that it is in.
func (a *app) rollout(ctx context.Context) (rollout.Rollout, store.Store, error) {
	files, err := a.openSnapshots()
	if err != nil {
		return rollout.Rollout{}, nil, err
	}
	r, err := rollout.Read(ctx, files)
	return r, files, err
}

// datacentersToOrder returns none in a datacenter, where a command is for that one alone.
func (a *app) datacentersToOrder(ctx context.Context) ([]datacenter.Status, error) {
	if a.config.Datacenter.IsSet() {
		return nil, nil
	}
	return datacenter.NewBoard(a.files).Statuses(ctx)
}

func rolloutStatusCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show where each recent snapshot stands", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, files, err := app.rollout(cmd.Context())
		if err != nil {
			return err
		}
		live, err := snapshot.Live(cmd.Context(), files)
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, s := range r.Standings(live) {
			rows = append(rows, append(printer.Row(fmt.Sprint(s.Revision), string(s.State)), timeCell(s.Since, time.UTC), textCell(s.Detail)))
		}
		return printRows(cmd.OutOrStdout(), *format, "#revision state since detail", rows)
	}
	return cmd
}

func rolloutServersCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "servers", Short: "List the ad servers, with their snapshots and their counts since they started", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, files, err := app.rollout(cmd.Context())
		if err != nil {
			return err
		}
		servers, err := rollout.NewBoard(files).Servers(cmd.Context())
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, s := range servers {
			row := printer.Row(s.ID.Server(), r.Role(s, time.Now()), fmt.Sprint(s.Revision),
				fmt.Sprint(s.Requests), fmt.Sprint(s.Filled), fmt.Sprint(s.Errors), fmt.Sprint(s.Shed))
			rows = append(rows, append(row, timeCell(s.Seen, time.UTC), textCell(s.Problem)))
		}
		return printRows(cmd.OutOrStdout(), *format, "server role #revision #requests #filled #errors #shed seen problem", rows)
	}
	return cmd
}

func rolloutBackCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "back",
		Short: "Put all ad servers on the snapshot before, and keep them there",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			const until = "and take only pauses and removals until 'sprocket rollout resume'"
			ctx := cmd.Context()
			before, files, err := app.rollout(ctx)
			if err != nil {
				return err
			}
			datacenters, err := app.datacentersToOrder(ctx)
			if err != nil {
				return err
			}
			if len(datacenters) > 0 {
				revision, err := datacenter.OrderBack(ctx, files, datacenters)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "datacenters are told to go back to before revision %d, %s\n", revision, until)
				if len(before.Releases()) == 0 { // no ad server is outside them
					return nil
				}
			}
			r, err := rollout.Update(ctx, files, func(r rollout.Rollout, live snapshot.Release) (rollout.Rollout, error) {
				return r.Back(live, time.Now())
			})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "ad servers go back to revision %d, %s\n", r.Stable.Position().Revision, until)
			}
			return err
		},
	}
}

func rolloutResumeCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Try the latest snapshot again, after a rollback or a rejection", Args: cobra.NoArgs}
	force := cmd.Flags().Bool("force", false, "send it to all servers at once, without any check")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		files, err := app.openSnapshots()
		if err != nil {
			return err
		}
		datacenters, err := app.datacentersToOrder(cmd.Context())
		if len(datacenters) > 0 && err == nil {
			err = datacenter.OrderResume(cmd.Context(), files, *force)
		}
		if err != nil {
			return err
		}
		var revision uint32
		_, err = rollout.Update(cmd.Context(), files, func(r rollout.Rollout, live snapshot.Release) (rollout.Rollout, error) {
			if live.Number == 0 {
				return r, errors.New("there is no snapshot yet: make one with 'sprocket run push'")
			}
			if revision = live.Position().Revision; *force {
				return r.Force(live, time.Now()), nil
			}
			return r.Resume(), nil
		})
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "revision %d may go to the ad servers\n", revision)
		}
		return err
	}
	return cmd
}

func rolloutForgetCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget NAME@HOST",
		Short: "Give up a dead server and whatever logs it has not shipped",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := app.openSnapshots()
			if err != nil {
				return err
			}
			accounts, err := rollout.NewBoard(files).Forget(cmd.Context(), fleet.NewAccounts(app.files), args[0], time.Now())
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "forgot %s\n", args[0])
			for _, a := range accounts {
				if !a.Closed {
					fmt.Fprintf(cmd.OutOrStdout(), "nothing waits for what it logged after %s, which still counts if it is ever shipped\n", a.Until.Format(time.RFC3339))
				}
			}
			return nil
		},
	}
}
