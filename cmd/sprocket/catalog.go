package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/warehouse/catalog"
)

// catalog opens the catalog of the home, which must be open itself, at most once.
func (a *app) catalog(ctx context.Context) (*catalog.Catalog, error) {
	for _, part := range a.opened {
		if c, ok := part.(*catalog.Catalog); ok {
			return c, nil
		}
	}
	c, err := catalog.Open(ctx, sqldb.Source{DSN: a.config.Catalog.MySQL, File: a.config.Home.Catalog()})
	if err != nil {
		return nil, err
	}
	a.opened = append(a.opened, c)
	return c, nil
}

func catalogCommand(app *app) *cobra.Command {
	return group("catalog", "Load, save and archive networks, sites, videos, agreements and ads",
		catalogImportCommand(app), catalogExportCommand(app), catalogRemoveCommand(app))
}

func catalogImportCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "import PATH...",
		Short: "Add or replace rows from catalog files or folders, all or nothing",
		Long: `Add or replace rows from catalog files or folders, all or nothing.

A file is named after its table: networks.csv, sites.csv, videos.csv,
agreements.csv, line_items.csv, creatives.csv, renditions.csv or trackers.csv.
Rows are matched by id; sites and videos without one, by key.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := app.createHome(); err != nil {
				return err
			}
			return app.changeCatalog(cmd, func(c *catalog.Catalog) (catalog.Summary, error) {
				return c.Import(cmd.Context(), paths...)
			})
		},
	}
}

func catalogExportCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "export DIR",
		Short: "Write the live rows to a CSV file for each table",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := app.openHome(); err != nil {
				return err
			}
			c, err := app.catalog(cmd.Context())
			if err != nil {
				return err
			}
			return c.Export(cmd.Context(), args[0])
		},
	}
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
	for _, path := range summary.Skipped {
		fmt.Fprintf(cmd.ErrOrStderr(), "skipped %s, which is not a catalog file\n", path)
	}
	for _, tally := range summary.Tables {
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", tally.Table, describeTally(tally))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "catalog revision %d\n", summary.Revision)
	// Before the names, which can wait; and even if nothing changed, as the last push may have failed.
	pushErr := a.pushChange(cmd.Context(), cmd.ErrOrStderr())
	if !summary.Changed() {
		return pushErr
	}
	if err := a.publishNames(cmd.Context()); err != nil {
		return errors.Join(pushErr, fmt.Errorf("the catalog was changed, but the warehouse shows the old names until the next 'sprocket backfill': %w", err))
	}
	return pushErr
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
