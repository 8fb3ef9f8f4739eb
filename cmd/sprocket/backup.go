package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/sprocket/cmd/internal/relocate"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// placeFlags adds the flags that name a place for backups, and returns what opens it.
func placeFlags(cmd *cobra.Command, flag string) func(config.Config) (store.Store, error) {
	name := cmd.Flags().String(flag, "", "`place` of the backups: a folder, or s3://BUCKET/PREFIX")
	endpoint := cmd.Flags().String("endpoint", "", "`URL` of the bucket's server")
	return func(settings config.Config) (store.Store, error) {
		if *name == "" {
			return nil, misusef("--%s is missing", flag)
		}
		place, err := relocate.OpenPlace(settings, *name, *endpoint)
		if err != nil {
			return nil, misusef("--%s: %w", flag, err)
		}
		return place, nil
	}
}

func describeBackup(head relocate.Head) string {
	return fmt.Sprintf("%d of %s, with %s (%s)", head.Number, head.Time.Format(time.RFC3339), counted(head.Files, "file"), humanize.Bytes(uint64(head.Bytes)))
}

func backupCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup --to PLACE",
		Short: "Back up this home, even while it runs",
		Long: "Add a backup of the catalog, users, run state, store, DAG files and settings to a\n" +
			"folder or a bucket. Only what the place lacks is sent, and earlier backups stay.",
		Args: cobra.NoArgs,
	}
	openPlace := placeFlags(cmd, "to")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.readSettings(); err != nil {
			return err
		}
		place, err := openPlace(app.config)
		if err != nil {
			return err
		}
		head, sent, err := relocate.Backup(cmd.Context(), app.config, app.files, place, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Made backup %s. Sent %s.\n", describeBackup(head), humanize.Bytes(uint64(sent)))
		return nil
	}
	return cmd
}

func restoreCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore --from PLACE",
		Short: "Make a new home from a backup",
		Long: "Restore a backup into the home, which must be missing or empty, and verify every\n" +
			"byte. The result has its own SQLite databases and store, whatever the original had.",
		Args: cobra.NoArgs,
	}
	openPlace := placeFlags(cmd, "from")
	number := cmd.Flags().Uint32("backup", 0, "`number` of the backup (default the latest)")
	list := cmd.Flags().Bool("list", false, "list the place's backups, and restore none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := filepath.Abs(app.homeDir)
		if err != nil {
			return err
		}
		settings := config.Default(config.Home(dir))
		place, err := openPlace(settings)
		if err != nil {
			return err
		}
		if *list {
			return listBackups(cmd, place)
		}
		head, err := relocate.Restore(cmd.Context(), place, int64(*number), settings.Home, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Restored backup %s, verified.\n", describeBackup(head))
		return app.openHome() // which writes the views
	}
	return cmd
}

func listBackups(cmd *cobra.Command, place store.Store) error {
	heads, err := relocate.Backups(cmd.Context(), place)
	if err != nil {
		return err
	}
	number := func(n int64) printer.Cell { return new(strconv.FormatInt(n, 10)) }
	var rows [][]printer.Cell
	for _, head := range heads {
		rows = append(rows, []printer.Cell{number(head.Number), timeCell(head.Time, time.UTC), number(head.Files), number(head.Bytes)})
	}
	return printRows(cmd.OutOrStdout(), printer.Table, "#backup time #files #bytes", rows)
}
