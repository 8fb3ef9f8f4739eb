package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/rollup"
	"example.com/sprocket/warehouse/arrivals"
)

func logsListCommand(app *app) *cobra.Command {
	format := printer.Table
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the imports, withdrawn ones too",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			imports, err := app.imports(cmd.Context())
			if err != nil {
				return err
			}
			var rows [][]printer.Cell
			for _, one := range imports {
				rows = append(rows, importRow(one))
			}
			return printRows(cmd.OutOrStdout(), format, "#import imported file #records first_date last_date withdrawn reason #set_aside", rows)
		},
	}
	cmd.Flags().Var(&format, "format", "table, csv or json")
	return cmd
}

func (a *app) imports(ctx context.Context) ([]arrivals.Import, error) {
	index, err := a.openArrivals(ctx)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	if err := index.Sync(ctx); err != nil {
		return nil, err
	}
	return index.Imports(ctx)
}

func importRow(i arrivals.Import) []printer.Cell {
	first, last := datesOf([]adlog.Hour{i.First, i.Last}, 0)
	return []printer.Cell{
		new(strconv.FormatInt(i.Number, 10)), timeCell(i.Time, time.UTC), textCell(i.Name), new(strconv.FormatInt(i.Records, 10)),
		&first, &last, timeCell(i.Withdrawn, time.UTC), textCell(i.Reason), new(strconv.FormatInt(i.SetAside, 10)),
	}
}

// datesOf returns the UTC dates around some hours, which are in order, with a margin on each side.
func datesOf(hours []adlog.Hour, margin time.Duration) (first, last string) {
	return hours[0].Start().Time().Add(-margin).Format(time.DateOnly), hours[len(hours)-1].Start().Time().Add(margin).Format(time.DateOnly)
}

func logsWithdrawCommand(app *app) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "withdraw IMPORT...",
		Short: "Take back imports that were made in error",
		Long: `Take back imports, by the numbers that 'logs list' shows: all of them or none.
Reports restate when the scheduler or a backfill next runs. Importing a file
again afterwards counts. Ad servers' logs cannot be withdrawn.`,
		Example: `  sprocket logs withdraw 12 13 --reason "wrong time zone"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			numbers := make([]int64, len(args))
			for i, arg := range args {
				var err error
				if numbers[i], err = strconv.ParseInt(arg, 10, 64); err != nil || numbers[i] < 1 {
					return misusef("%q is not the number of an import: 'sprocket logs list' shows them", arg)
				}
			}
			index, err := app.openArrivals(cmd.Context())
			if err != nil {
				return err
			}
			defer index.Close()
			entry, err := index.Withdraw(cmd.Context(), numbers, reason)
			if err != nil {
				return fmt.Errorf("nothing was withdrawn: %w", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "withdrew %s\n", counted(int64(len(entry.Withdraws)), "import"))
			first, last := datesOf(entry.Hours(), rollup.MaxOffset)
			cmd.PrintErrf("A running scheduler restates the reports. Without one: sprocket backfill --from %s --to %s\n", first, last)
			return nil
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, for 'logs list' to show")
	return cmd
}
