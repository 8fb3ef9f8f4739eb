package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/warehouse/catalog"
)

// catalog returns the catalog of the home, which must be open itself.
func (a *app) catalog(ctx context.Context) (*catalog.Catalog, error) {
	if a.config.Datacenter.IsSet() && a.config.Catalog.MySQL == "" {
		return nil, errOnlyReplica
	}
	return openOnce(a, func() (*catalog.Catalog, error) { return catalog.Open(ctx, sqldb.CatalogOf(a.config)) })
}

// checkNetwork fails unless there is a network with an id, or that is 0 for none in particular.
func (a *app) checkNetwork(ctx context.Context, id int64) error {
	source, err := a.catalog(ctx)
	if err != nil || id == 0 {
		return err
	}
	_, found, err := source.Network(ctx, id)
	if err == nil && !found {
		err = fmt.Errorf("there is no network %d", id)
	}
	return err
}

func catalogCommand(app *app) *cobra.Command {
	return group("catalog", "Import, export and archive networks, sites, videos, agreements and ads",
		catalogImportCommand(app), catalogExportCommand(app), catalogRemoveCommand(app))
}

func catalogImportCommand(app *app) *cobra.Command {
	var dryRun bool
	command := &cobra.Command{
		Use:   "import PATH...",
		Short: "Add or replace rows from catalog files, workbooks or folders, all or nothing",
		Long: `Add or replace rows from catalog files, workbooks or folders, all or nothing.

A file is named after its table: networks.csv, sites.csv, videos.csv,
agreements.csv, line_items.csv, creatives.csv, renditions.csv or trackers.csv.
So is each sheet of an xlsx workbook that holds several tables.
Rows are matched by id; sites and videos without one, by key.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if dryRun {
				return app.previewImport(cmd, paths)
			}
			if err := app.createHome(); err != nil {
				return err
			}
			return app.changeCatalog(cmd, func(c *catalog.Catalog) (catalog.Summary, error) {
				return c.Import(cmd.Context(), paths...)
			})
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "check the files and show what would change, without changing it")
	return command
}

func (a *app) previewImport(cmd *cobra.Command, paths []string) error {
	// A first import may be tried before there is a home, and must not leave one.
	if _, err := os.Stat(a.homeDir); errors.Is(err, fs.ErrNotExist) {
		if a.homeDir, err = os.MkdirTemp("", "sprocket-preview"); err != nil {
			return err
		}
		defer os.RemoveAll(a.homeDir)
		fmt.Fprintln(cmd.ErrOrStderr(), "there is no home yet, so this is against an empty catalog")
	}
	if err := a.createHome(); err != nil {
		return err
	}
	c, err := a.catalog(cmd.Context())
	if err != nil {
		return err
	}
	preview, err := c.Preview(cmd.Context(), paths...)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	for _, row := range preview.Rows {
		fmt.Fprintf(out, "%s %d, %s: %s\n", row.Table.Noun(), row.ID, sheet.Quote(row.Name), row.Action)
		for _, cell := range row.Changes {
			fmt.Fprintf(out, "  %s: %q -> %q\n", cell.Column, cell.From, cell.To)
		}
	}
	if more := preview.Unlisted(); more > 0 {
		fmt.Fprintf(out, "and %s more\n", humanize.Comma(more))
	}
	printSummary(cmd, preview.Summary)
	fmt.Fprintln(out, "dry run: nothing was imported")
	return nil
}

func catalogExportCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "export DIR|FILE.xlsx",
		Short: "Write the live rows to a CSV file for each table, or to a workbook",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := app.openHome(); err != nil {
				return err
			}
			c, err := app.catalog(cmd.Context())
			if err != nil {
				return err
			}
			if strings.EqualFold(filepath.Ext(args[0]), ".xlsx") {
				return app.exportWorkbook(cmd.Context(), c, args[0])
			}
			return c.Export(cmd.Context(), args[0])
		},
	}
}

func (a *app) exportWorkbook(ctx context.Context, c *catalog.Catalog, path string) error {
	out, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o666), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer out.Cleanup() //nolint:errcheck // nothing is left once it has replaced the file
	sheets, err := printer.NewTextSheets(out, a.config.Home.Temp())
	if err != nil {
		return err
	}
	defer sheets.Discard()
	if err := c.ExportSheets(ctx, sheets); err != nil {
		return err
	}
	if err := sheets.Close(); err != nil {
		return err
	}
	return out.CloseAtomicallyReplace()
}

func catalogRemoveCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "remove TABLE ID...",
		Short: "Archive rows: they stop serving and free their keys, and history keeps their names",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			table, err := catalog.ParseTable(args[0])
			if err != nil {
				return misusef("%w", err)
			}
			ids := make([]int64, len(args)-1)
			for i, arg := range args[1:] {
				// Digits alone: in a file, 1,200 is one id, but here it may be a list.
				if ids[i], err = strconv.ParseInt(arg, 10, 64); err != nil || ids[i] < 1 {
					return misusef("%s is not an id", sheet.Quote(arg))
				}
			}
			if err := app.openHome(); err != nil {
				return err
			}
			return app.changeCatalog(cmd, func(c *catalog.Catalog) (catalog.Summary, error) {
				return c.Remove(cmd.Context(), table, ids...)
			})
		},
	}
}

// changeCatalog makes a change and does all that follows one.
func (a *app) changeCatalog(cmd *cobra.Command, change func(*catalog.Catalog) (catalog.Summary, error)) error {
	c, err := a.catalog(cmd.Context())
	if err != nil {
		return err
	}
	summary, err := change(c)
	if err != nil {
		return err
	}
	printSummary(cmd, summary)
	fmt.Fprintf(cmd.OutOrStdout(), "catalog revision %d\n", summary.Revision)
	// Before the names, which can wait; and even if nothing changed, as the last push may have failed.
	pushErr := a.pushChange(cmd.Context(), cmd.ErrOrStderr())
	if !summary.Reported {
		return pushErr
	}
	if err := a.publishNames(cmd.Context()); err != nil {
		return errors.Join(pushErr, fmt.Errorf("the catalog was changed, but the warehouse shows the old names until the next 'sprocket backfill': %w", err))
	}
	return pushErr
}

func printSummary(cmd *cobra.Command, summary catalog.Summary) {
	for _, path := range summary.Skipped {
		fmt.Fprintf(cmd.ErrOrStderr(), "skipped %s, which is not a catalog file\n", path)
	}
	for _, tally := range summary.Tables {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", tally.Table, describeTally(tally))
	}
}

func describeTally(tally catalog.Tally) string {
	var parts []string
	add := func(count int64, what string) {
		if count > 0 {
			parts = append(parts, humanize.Comma(count)+" "+what)
		}
	}
	add(tally.Added, "added")
	add(tally.Changed, "changed")
	add(tally.Archived, "archived")
	add(tally.Unchanged, "unchanged")
	return cmp.Or(strings.Join(parts, ", "), "no rows")
}
