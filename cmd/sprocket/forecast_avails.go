package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/forecast/avails"
)

func availsCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "avails --network ID --targeting EXPR --start DATE --end DATE",
		Short: "Say how much a new line item could have, and whom it would hurt",
		Long: `Say how many impressions a new line item could have on each day:

  matched     if nothing else were booked
  available   without hurting any booked line, though those may move to other supply
  possible    without hurting one of higher priority

It reads the forecast that 'sprocket run forecast' made last, the catalog as it
is now, and what the warehouse has counted as delivered.`,
		Example: `  sprocket forecast avails --network 1 --targeting 'country = US and genre = sports' --start 2027-07-01 --end 2027-07-31
  sprocket forecast avails --network 1 --targeting 'device = tv' --start 2027-07-01 --end 2027-07-31 --goal 500000 --lines`,
		Args: cobra.NoArgs,
	}
	format, flags := formatFlag(cmd), cmd.Flags()
	var form avails.Form
	network := flags.Int64("network", 0, "the `ID` of the network that would sell it")
	flags.StringVar(&form.Targeting, "targeting", "", "its targeting, an `EXPR` as in line_items.csv (default all that the network may sell)")
	flags.StringVar(&form.Start, "start", "", "its first `DATE`, on the network's clock")
	flags.StringVar(&form.End, "end", "", "its last `DATE`")
	flags.StringVar(&form.Priority, "priority", "guaranteed", "sponsorship, guaranteed, price or house")
	flags.StringVar(&form.Goal, "goal", "", "say whether `N` impressions fit, and what booked lines would lose")
	flags.StringVar(&form.Dayparts, "dayparts", "", "its dayparts, such as 'mon-fri 18:00-24:00'")
	flags.StringVar(&form.Cap, "frequency-cap", "", "its cap, such as 3/day")
	flags.StringVar(&form.Duration, "duration", "", "its creative's length in `SECONDS` (default one that fits any break)")
	byLine := flags.Bool("lines", false, "a row for each contending line item, not for each day")
	at := flags.String("at", "", "the `TIME` from which supply counts (default now)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *network <= 0 {
			return misusef("give --network, the id of the network that would sell it")
		}
		question, err := form.Question(*network)
		if err != nil {
			return misusef("%w", err)
		}
		now, err := timeOrNow(*at)
		if err != nil {
			return misusef("%w", err)
		}
		if err := app.openHome(); err != nil {
			return err
		}
		source, err := app.catalog(cmd.Context())
		if err != nil {
			return err
		}
		answer, err := avails.Desk{Catalog: source, Files: app.files, Temp: app.config.Home.Temp()}.Ask(cmd.Context(), question, now)
		if errors.Is(err, avails.ErrQuestion) {
			return misusef("%w", err)
		} else if err != nil {
			return err
		}
		show := printAvailDays
		if *byLine {
			show = printContenders
		}
		if err := show(cmd.OutOrStdout(), *format, answer); err != nil {
			return err
		}
		cmd.PrintErrf("In all: %d matched, %d available, %d possible.\n", answer.Total.Matched, answer.Total.Available, answer.Total.Possible)
		if question.Goal > 0 {
			cmd.PrintErrln(answer.Verdict(question.Goal))
		}
		cmd.PrintErrln(answer.Note)
		return nil
	}
	return cmd
}

func printAvailDays(out io.Writer, format printer.Format, answer *avails.Answer) error {
	rows := make([][]printer.Cell, len(answer.Days))
	for i, day := range answer.Days {
		rows[i] = cellsOf(day.Date, day.Matched, day.Available, day.Possible, contending(day.Contenders))
	}
	return printRows(out, format, "date #matched #available #possible contending", rows)
}

// contending names the greatest contenders, with what each wants and would lose.
func contending(contenders []avails.Contender) string {
	const shown = 5
	var names []string
	for _, c := range contenders[:min(len(contenders), shown)] {
		name, loss := c.Name, ""
		if c.ID != 0 {
			name = fmt.Sprint("line ", c.ID)
		}
		if c.Loses > 0 {
			loss = fmt.Sprint(", loses ", c.Loses)
		}
		names = append(names, fmt.Sprintf("%s (%d%s)", name, c.Overlap, loss))
	}
	if more := len(contenders) - shown; more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	return strings.Join(names, "; ")
}

func printContenders(out io.Writer, format printer.Format, answer *avails.Answer) error {
	rows := make([][]printer.Cell, len(answer.Total.Contenders))
	for i, c := range answer.Total.Contenders {
		if rows[i] = cellsOf(c.ID, c.Name, c.Overlap, c.Loses); c.ID == 0 {
			rows[i][0] = nil
		}
	}
	return printRows(out, format, "#line_item_id line_item #overlap #loses", rows)
}
