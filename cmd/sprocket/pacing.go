package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/printer"
)

func pacingCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pacing",
		Short: "List line items' goals, what they have delivered, and which are at risk",
		Long: `List line items' goals, what they have delivered, and which are at risk.

The counts are those that the ad servers pace on: the warehouse's, and the
servers' own for the time since. They are of each line's billable event.`,
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd)
	network := cmd.Flags().Int64("network", 0, "only the lines that the network with this `ID` sells")
	at := cmd.Flags().String("at", "", "the `TIME` by which to judge today's counts (default now)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		now, err := timeOrNow(*at)
		if err != nil {
			return misusef("%w", err)
		}
		if err := app.openHome(); err != nil {
			return err
		}
		job, err := app.pushJob(cmd.Context())
		if err != nil {
			return err
		}
		var sellers []int64
		if *network != 0 {
			sellers = append(sellers, *network)
		}
		preview, err := job.PreviewGoals(cmd.Context(), sellers...)
		if err != nil {
			return err
		}
		defer preview.Release()
		report, err := feedback.Report(cmd.Context(), app.files, preview, now)
		if err != nil {
			return err
		}
		rows := make([][]printer.Cell, len(report))
		for i, p := range report {
			rows[i] = progressRow(p)
		}
		return printRows(cmd.OutOrStdout(), *format, "#line_item_id #network_id status pacing event #goal #delivered #expected #daily_goal #today warning", rows)
	}
	return cmd
}

func progressRow(p decision.Progress) []printer.Cell {
	number := func(n int64, applies bool) printer.Cell {
		if !applies {
			return nil
		}
		return new(strconv.FormatInt(n, 10))
	}
	pacing, guaranteed := "ceiling", p.Priority == ad.Guaranteed
	if guaranteed {
		pacing = p.Pacing.String()
	}
	return []printer.Cell{
		number(p.LineItem, true), number(p.Seller, true), textCell(p.Stage), textCell(pacing), textCell(p.Model.BilledEvent().String()),
		number(p.Goal, p.Goal > 0), number(p.Delivered, true), number(p.Expected, guaranteed),
		number(p.DailyGoal, p.DailyGoal > 0), number(p.Today, true), textCell(p.Warning),
	}
}
