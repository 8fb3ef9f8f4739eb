package main

import (
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/jobs/erase"
)

func privacyCommand(app *app) *cobra.Command {
	return group("privacy", "Erase viewers", privacyEraseCommand(app), privacyResumeCommand(app), privacyListCommand(app))
}

const outOfReach = `Out of reach: backups, files that were imported or exported, and files of rejects.
Ad servers and other query nodes drop their copies when they next catch up.`

func privacyEraseCommand(app *app) *cobra.Command {
	var hashes, files []string
	var reason string
	cmd := &cobra.Command{
		Use:   "erase [VIEWER_ID...]",
		Short: "Remove viewers' hashes from all that is stored, and change no total",
		Long: `Put a random stand-in in the place of each viewer's hash, in logs, tables and
all else that is stored. No count, sum or reach changes. It cannot be undone.

` + outOfReach,
		Example: `  sprocket privacy erase 6d92078a-8246-4ba4-ae5b-76104861e7dc --reason "request 4711"
  sprocket privacy erase --hash 9f3c02ab51d7e640
  sprocket privacy erase --file requests.csv`,
		RunE: func(cmd *cobra.Command, ids []string) error {
			named := erase.Named{IDs: ids}
			for _, hash := range hashes {
				if err := named.AddHash(sheet.CellOf(hash)); err != nil {
					return misusef("--hash: %v", err)
				}
			}
			for _, path := range files {
				if err := readNamed(&named, path); err != nil {
					return err
				}
			}
			return app.erase(cmd, named, reason)
		},
	}
	cmd.Flags().StringSliceVar(&hashes, "hash", nil, "a viewer's `HASH`, as the column viewer_hash shows it")
	cmd.Flags().StringArrayVar(&files, "file", nil, "a CSV or xlsx `FILE` with the column viewer_id or viewer_hash")
	cmd.Flags().StringVar(&reason, "reason", "", "why, for 'privacy list' to show")
	return cmd
}

func readNamed(named *erase.Named, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return named.Read(file, path)
}

func (a *app) erase(cmd *cobra.Command, named erase.Named, reason string) error {
	if err := a.openHome(); err != nil {
		return err
	}
	source, err := a.catalog(cmd.Context())
	if err != nil {
		return err
	}
	key, err := source.ViewerKey(cmd.Context())
	if err != nil {
		return err
	}
	request, err := named.Request(key, localUser(), reason)
	if err != nil {
		return misusef("%v", err)
	}
	pipeline, err := a.pipeline(cmd.Context())
	if err != nil {
		return err
	}
	result, err := pipeline.Erase(cmd.Context(), request, time.Now())
	if err != nil {
		return fmt.Errorf("the erasure is not finished, so run it again: %w", err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "erased %s, of whom files held %d\n", counted(int64(result.Viewers), "viewer"), result.Found)
	printErased(cmd, result)
	cmd.PrintErrf("Until %s, housekeeping also erases them from logs that arrive.\n%s\n", result.Closes.Format(time.RFC3339), outOfReach)
	return nil
}

func printErased(cmd *cobra.Command, r erase.Result) {
	fmt.Fprintf(cmd.OutOrStdout(), "files replaced or deleted: %d of logs, %d of the warehouse, %d of forecasts\n", r.Logs, r.Warehouse, r.Forecast)
	for _, key := range r.Unsettled {
		cmd.PrintErrf("%s holds a hash, but a server may be shipping it: it is erased before the erasure closes\n", key)
	}
	for _, key := range r.Damaged {
		cmd.PrintErrf("%s is damaged, so not all of it could be searched\n", key)
	}
}

func privacyResumeCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Finish erasures and apply them to new logs, as housekeeping does every hour",
		Args:  cobra.NoArgs,
		RunE: app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
			result, err := pipeline.SweepErasures(cmd.Context(), time.Now())
			if err == nil {
				printErased(cmd, result)
			}
			return err
		}),
	}
}

func privacyListCommand(app *app) *cobra.Command {
	format := printer.Table
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the erasures",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.openHome(); err != nil {
				return err
			}
			erasures, err := erase.List(cmd.Context(), app.files)
			if err != nil {
				return err
			}
			var rows [][]printer.Cell
			for _, e := range erasures {
				rows = append(rows, []printer.Cell{
					timeCell(e.Time, time.UTC), textCell(e.Author), new(strconv.Itoa(e.Viewers)), textCell(string(e.Status)), timeCell(e.Closes, time.UTC), textCell(e.Reason),
				})
			}
			return printRows(cmd.OutOrStdout(), format, "time author #viewers status closes reason", rows)
		},
	}
	cmd.Flags().Var(&format, "format", "table, csv or json")
	return cmd
}
