package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/sprocket/warehouse/query"
)

func nodeCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Copy the warehouse's new files from S3 to this machine, and switch to them",
		Long: "Copy the new files of this node's shards from S3, verify them, and switch queries\n" +
			"and warehouse.duckdb to them. Questions are answered from the old files meanwhile.",
		Args: cobra.NoArgs,
	}
	follow := cmd.Flags().Bool("follow", false, "go on doing so until interrupted")
	verify := cmd.Flags().Bool("verify", false, "also check the files that are here, and replace any that is missing or damaged")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := app.openHome(); err != nil {
			return err
		}
		// A follower starts even while the store is down.
		if !*follow || *verify || !app.node.Copies() {
			result, err := app.node.Sync(ctx, *verify)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "At generation %d; copied %s, %s.\n", result.Number, counted(result.Files, "file"), humanize.Bytes(uint64(result.Bytes)))
		}
		if !*follow {
			return query.RefreshFile(ctx, app.node)
		}
		app.follow(ctx, newLog(cmd.ErrOrStderr()))
		return nil
	}
	return cmd
}

// follow keeps the node and its file of views up to date until the context ends.
func (a *app) follow(ctx context.Context, log *slog.Logger) {
	a.node.Follow(ctx, log, func(ctx context.Context) error { return query.RefreshFile(ctx, a.node) })
}
