package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/shards"
)

func shardsCommand(app *app) *cobra.Command {
	return group("shards", "See the warehouse's shards, move networks between them, hold one or roll it back",
		shardsListCommand(app), shardsNetworksCommand(app), shardsAddCommand(app), shardsMoveCommand(app),
		shardsHoldCommand(app), shardsBackCommand(app), shardsReleaseCommand(app))
}

// withShards makes a command's body of a function whose arguments are all numbers.
func (a *app) withShards(open func() error, body func(*cobra.Command, shards.Keeper, []int64) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		numbers := make([]int64, len(args))
		for i, arg := range args {
			if numbers[i], err = strconv.ParseInt(arg, 10, 64); err != nil {
				return misusef("%q is not a number, as in 'sprocket shards %s'", arg, cmd.Use)
			}
		}
		if err := open(); err != nil {
			return err
		}
		source, err := a.catalog(cmd.Context())
		if err != nil {
			return err
		}
		return body(cmd, shards.Keeper{Config: a.config, Files: a.files, Catalog: source}, numbers)
	}
}

func shardsListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the shards, with their size and growth", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = app.withShards(app.openHome, func(cmd *cobra.Command, keeper shards.Keeper, _ []int64) error {
		list, err := keeper.List(cmd.Context(), time.Now())
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, s := range list {
			row := printer.Row(fmt.Sprint(s.Number), string(s.State), fmt.Sprint(s.Networks), fmt.Sprint(s.Days),
				fmt.Sprint(s.Rows), fmt.Sprint(s.Bytes), fmt.Sprint(s.Growth))
			dates := make([]printer.Cell, 2)
			if s.Days > 0 {
				dates = printer.Row(s.First.String(), s.Last.String())
			}
			rows = append(rows, append(append(row, dates...), timeCell(s.Loaded, time.UTC), timeCell(s.HeldSince, time.UTC)))
		}
		return printRows(cmd.OutOrStdout(), *format, "#shard state #networks #days #rows #bytes #bytes_per_day first last loaded held_since", rows)
	})
	return cmd
}

func shardsNetworksCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "networks", Short: "List the networks, with the shard of each", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = app.withShards(app.openHome, func(cmd *cobra.Command, keeper shards.Keeper, _ []int64) error {
		networks, err := keeper.Networks(cmd.Context())
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, n := range networks {
			var to printer.Cell
			if n.Moving() {
				to = new(fmt.Sprint(n.BelongsIn))
			}
			rows = append(rows, append(printer.Row(fmt.Sprint(n.ID), n.Name, fmt.Sprint(n.Shard)), to))
		}
		return printRows(cmd.OutOrStdout(), *format, "#network_id network #shard #moving_to", rows)
	})
	return cmd
}

func shardsAddCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "add",
		Short: "Add an empty shard, and move no network",
		Args:  cobra.NoArgs,
		RunE: app.withShards(app.createHome, func(cmd *cobra.Command, keeper shards.Keeper, _ []int64) error {
			shard, err := keeper.Add(cmd.Context())
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "added shard %d: fill it with 'sprocket shards move NETWORK %[1]d'\n", shard)
			}
			return err
		}),
	}
}

func shardsMoveCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "move NETWORK SHARD",
		Short: "Move a network, with its history, to a shard",
		Long:  "Move a network, with its history, to a shard. Reports stay right meanwhile.\nIf this is interrupted, the next load finishes it.",
		Args:  cobra.ExactArgs(2),
		RunE: app.withShards(app.openHome, func(cmd *cobra.Command, keeper shards.Keeper, args []int64) error {
			if err := keeper.Move(cmd.Context(), args[0], int(args[1])); err != nil {
				return err
			}
			return app.loadOwed(cmd.Context(), cmd.OutOrStdout(), fmt.Sprintf("network %d is in shard %d", args[0], args[1]))
		}),
	}
}

func shardsHoldCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "hold SHARD",
		Short: "Keep a shard as it is, while the others go on loading",
		Args:  cobra.ExactArgs(1),
		RunE: app.withShards(app.openHome, func(cmd *cobra.Command, keeper shards.Keeper, args []int64) error {
			err := keeper.Hold(cmd.Context(), int(args[0]), time.Now())
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "shard %d is held until 'sprocket shards release %[1]d'\n", args[0])
			}
			return err
		}),
	}
}

func shardsBackCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "back SHARD",
		Short: "Undo a shard's last load, and hold it there",
		Args:  cobra.ExactArgs(1),
		RunE: app.withShards(app.openHome, func(cmd *cobra.Command, keeper shards.Keeper, args []int64) error {
			if err := keeper.RollBack(cmd.Context(), int(args[0]), time.Now()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "shard %d is rolled back, and held until 'sprocket shards release %[1]d'\n", args[0])
			return query.RefreshFile(cmd.Context(), app.node)
		}),
	}
}

func shardsReleaseCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "release SHARD",
		Short: "Bring a held shard up to date, and load it again from now on",
		Args:  cobra.ExactArgs(1),
		RunE: app.withShards(app.openHome, func(cmd *cobra.Command, keeper shards.Keeper, args []int64) error {
			if err := keeper.Release(cmd.Context(), int(args[0])); err != nil {
				return err
			}
			return app.loadOwed(cmd.Context(), cmd.OutOrStdout(), fmt.Sprintf("shard %d is up to date", args[0]))
		}),
	}
}

// loadOwed does what any load would have to, and then says that it is done.
func (a *app) loadOwed(ctx context.Context, out io.Writer, done string) error {
	pipeline, err := a.pipeline(ctx)
	if err != nil {
		return err
	}
	progress := newProgress(os.Stderr)
	targets, _, err := pipeline.NameTargets(ctx)
	if err != nil {
		return err
	}
	report, err := pipeline.Run(ctx, scheduler.Request{Targets: targets, Progress: progress.show})
	if err = progress.finish(os.Stderr, report, err); err == nil {
		fmt.Fprintln(out, done)
	}
	return err
}
