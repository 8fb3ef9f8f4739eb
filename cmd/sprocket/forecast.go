package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/forecast"
)

func forecastCommand(app *app) *cobra.Command {
	return group("forecast", "Look 90 days ahead: traffic, booked lines and what is left to sell",
		trafficCommand(app), deliveryCommand(app), availsCommand(app), seedCommand(app), adjustCommand(app))
}

// readForecast prints what a function reads of the latest forecast, and then what users must know of it.
func (a *app) readForecast(cmd *cobra.Command, network int64, show func(*forecast.Reader) error) error {
	if err := a.openHome(); err != nil {
		return err
	}
	if err := a.checkNetwork(cmd.Context(), network); err != nil {
		return err
	}
	reader, err := forecast.Open(cmd.Context(), a.node)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := show(reader); err != nil {
		return err
	}
	if network == forecast.AllNetworks {
		for _, short := range slices.Sorted(maps.Keys(reader.Short)) {
			cmd.PrintErrf("Network %d is left out: it has too little history.\n", short)
		}
	}
	cmd.PrintErrln(reader.Note(network))
	return nil
}

func deliveryCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delivery",
		Short: "Say what each booked line item will deliver, and who takes its supply",
		Long: `Say what each booked line item will deliver and earn in the next 90 days, by how
much it will fall short, and which lines take its supply. Goal, delivered,
projected and shortfall count billable events.

It reads the forecast that 'sprocket run forecast' made last.`,
		Example: `  sprocket forecast delivery --network 1
  sprocket forecast delivery --line 42 --daily`,
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd)
	network := cmd.Flags().Int64("network", 0, "only the line items that the network with this `ID` sells")
	line := cmd.Flags().Int64("line", 0, "only the line item with this `ID`")
	daily := cmd.Flags().Bool("daily", false, "a row for each line item and day")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return app.readForecast(cmd, *network, func(reader *forecast.Reader) error {
			header, list := "#network_id #line_item_id line_item priority end #goal #delivered #projected #shortfall #gross_revenue #revenue supply_taken_by", lineRows
			if *daily {
				header, list = "#network_id #line_item_id date #served #impressions #billable #gross_revenue #revenue", lineDayRows
			}
			rows, err := list(cmd.Context(), reader, *network, *line)
			if err != nil {
				return err
			}
			if len(rows) == 0 && *line != 0 {
				return fmt.Errorf("the forecast as of %v has no line item %d: it covers those that were booked by then to run in its %d days",
					reader.AsOf, *line, forecast.Horizon)
			}
			return printRows(cmd.OutOrStdout(), *format, header, rows)
		})
	}
	return cmd
}

func lineRows(ctx context.Context, reader *forecast.Reader, network, line int64) (rows [][]printer.Cell, _ error) {
	lines, err := reader.Lines(ctx, network, line)
	for _, l := range lines {
		var goal string
		if l.Goal > 0 {
			goal = strconv.FormatInt(l.Goal, 10)
		}
		rows = append(rows, cellsOf(l.Network, l.ID, l.Name, l.Priority, l.End, goal, l.Delivered, l.Projected, l.Shortfall, l.Gross, l.Revenue, takers(l.Rivals)))
	}
	return rows, err
}

// takers names the greatest rivals, with the requests that each takes.
func takers(rivals []forecast.Rival) string {
	const shown = 3
	var names []string
	for _, rival := range rivals[:min(len(rivals), shown)] {
		name := fmt.Sprint("line ", rival.ID)
		if rival.ID == 0 {
			name = "other networks"
		}
		names = append(names, fmt.Sprintf("%s (%d)", name, rival.Taken))
	}
	return strings.Join(names, "; ")
}

func lineDayRows(ctx context.Context, reader *forecast.Reader, network, line int64) (rows [][]printer.Cell, _ error) {
	days, err := reader.Days(ctx, network, line)
	for _, d := range days {
		rows = append(rows, cellsOf(d.Network, d.Line, d.Date, d.Served, d.Impressions, d.Billable, d.Gross, d.Revenue))
	}
	return rows, err
}
