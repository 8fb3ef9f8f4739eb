package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/retention"
)

func retentionCommand(app *app) *cobra.Command {
	return group("retention", "See what is kept, and delete what the settings let go", retentionShowCommand(app), retentionApplyCommand(app))
}

func retentionShowCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Show what is held of each kind, and what 'retention apply' would delete",
		Args:  cobra.NoArgs,
	}
	format := formatFlag(cmd)
	cmd.RunE = app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
		stocks, expiry, err := pipeline.Retention(cmd.Context(), time.Now())
		if err != nil {
			return err
		}
		if expiry.Waits != "" {
			cmd.PrintErrln("Some data is past its time, and stays for now:", expiry.Waits)
		}
		return printStocks(cmd.OutOrStdout(), *format, stocks)
	})
	return cmd
}

func printStocks(out io.Writer, format printer.Format, stocks []retention.Stock) error {
	var rows [][]printer.Cell
	for _, s := range stocks {
		date := func(of retention.Extent, date table.Date) printer.Cell {
			if of.Bytes == 0 {
				return nil
			}
			return new(date.String())
		}
		rows = append(rows, []printer.Cell{
			new(string(s.Kind)), new(s.Keep.String()), date(s.Held, s.Held.First), date(s.Held, s.Held.Last), new(strconv.FormatInt(s.Held.Bytes, 10)),
			date(s.Expiring, s.Expiring.Last), new(strconv.FormatInt(s.Expiring.Bytes, 10)),
		})
	}
	return printRows(out, format, "kind keep first_date last_date #bytes expires_through #expiring_bytes", rows)
}

func retentionApplyCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "apply",
		Short: "Expire what the settings let go, and collect garbage, as housekeeping does each hour",
		Args:  cobra.NoArgs,
		RunE: app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
			expiry, err := pipeline.Expire(cmd.Context(), time.Now())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), expiry)
			}
			if err == nil && expiry.Waits != "" {
				err = fmt.Errorf("some data is past its time, and stays for now: %s", expiry.Waits)
			}
			return errors.Join(err, pipeline.CollectGarbage(cmd.Context(), time.Now()))
		}),
	}
}

// reportSetAside tells of the records that some imports brought for frozen hours. They are stored, whatever fails here.
func reportSetAside(cmd *cobra.Command, app *app, numbers map[int64]bool) {
	if len(numbers) == 0 {
		return
	}
	imports, err := app.imports(cmd.Context())
	if err != nil {
		cmd.PrintErrln("sprocket: warning: cannot tell whether any records were set aside:", err)
	}
	for _, i := range imports {
		if numbers[i.Number] && i.SetAside > 0 {
			cmd.PrintErrf("sprocket: warning: %s: %s set aside and not counted, as the logs of their hours have expired\n", i.Name, counted(i.SetAside, "record"))
		}
	}
}

// noteExpired says what a backfill from a date cannot redo.
func noteExpired(ctx context.Context, pipeline *dags.Pipeline, from table.Date) error {
	kept, err := pipeline.Horizons(ctx)
	if kept.Logs != 0 && from <= kept.Logs {
		fmt.Fprintf(os.Stderr, "The logs before %s UTC have expired: those hours stay as they were counted.\n", kept.Logs)
	}
	if kept.Facts != 0 && from <= kept.Facts {
		fmt.Fprintln(os.Stderr, describeFixed(kept.Facts))
	}
	return err
}

func describeFixed(before table.Date) string {
	return fmt.Sprintf("The facts before %s UTC have expired: days that begin earlier stay as they were published.", before)
}
