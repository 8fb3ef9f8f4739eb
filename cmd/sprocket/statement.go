package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/warehouse/statement"
)

func statementCommand(app *app) *cobra.Command {
	return group("statement", "Say who owes whom, for each network and month",
		statementPreviewCommand(app), statementCloseCommand(app), statementShowCommand(app),
		statementListCommand(app), statementCompareCommand(app))
}

// statementCall is a run of one of the statement commands.
type statementCall struct {
	books   *statement.Books
	network int64
	month   statement.Month
	args    []string
	out     io.Writer
	format  printer.Format
}

// withBooks completes a command that takes --network.
func withBooks(app *app, cmd *cobra.Command, call *statementCall, run func(context.Context) error) *cobra.Command {
	optionalCell(cmd, &call.network, sheet.Cell.ID, "network", "one network's `ID` (default every network)")
	format := formatFlag(cmd)
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := app.openHome(); err != nil {
			return err
		}
		source, err := app.catalog(cmd.Context())
		if err != nil {
			return err
		}
		call.books, call.args, call.out, call.format = statement.Open(app.config, app.files, source), args, cmd.OutOrStdout(), *format
		return run(cmd.Context())
	}
	return cmd
}

// withMonth completes a command that takes --month too.
func withMonth(app *app, cmd *cobra.Command, run func(context.Context, *statementCall) error) *cobra.Command {
	call := new(statementCall)
	cmd.Flags().Var(&call.month, "month", "the month, on each seller's clock")
	_ = cmd.MarkFlagRequired("month")
	return withBooks(app, cmd, call, func(ctx context.Context) error { return run(ctx, call) })
}

func statementPreviewCommand(app *app) *cobra.Command {
	return withMonth(app, &cobra.Command{
		Use:     "preview --month YYYY-MM [--network ID]",
		Short:   "Show what closing a month would state now",
		Example: "  sprocket statement preview --month 2026-06 --network 1",
	}, func(ctx context.Context, call *statementCall) error {
		statements, err := call.books.Preview(ctx, call.network, call.month)
		if err != nil {
			return err
		}
		return call.print(statements)
	})
}

func statementCloseCommand(app *app) *cobra.Command {
	return withMonth(app, &cobra.Command{
		Use:   "close --month YYYY-MM [--network ID]",
		Short: "Keep a month's statements for good",
		Long: "Keep a month's statements for good. What changes afterwards becomes an adjustment on the next.\n" +
			"It refuses while a day of the month is open in any network's zone, an ad server may hold logs of it,\n" +
			"or the warehouse is behind.",
	}, func(ctx context.Context, call *statementCall) error {
		pipeline, err := app.pipeline(ctx)
		if err != nil {
			return err
		}
		statements, err := call.books.Close(ctx, pipeline, statement.CloseRequest{Network: call.network, Month: call.month, By: localUser(), Now: time.Now()})
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Closed %s for %s.\n", call.month, counted(int64(len(statements)), "network"))
		return call.print(statements)
	})
}

func statementShowCommand(app *app) *cobra.Command {
	return withMonth(app, &cobra.Command{
		Use:   "show --month YYYY-MM [--network ID]",
		Short: "Show closed statements",
	}, func(ctx context.Context, call *statementCall) error {
		statements, err := call.books.Show(ctx, call.network, call.month)
		if err != nil {
			return err
		}
		if len(statements) == 0 {
			return fmt.Errorf("there is no closed statement for %s: see 'sprocket statement list' or 'preview'", call.month)
		}
		return call.print(statements)
	})
}

func statementListCommand(app *app) *cobra.Command {
	call := new(statementCall)
	cmd := &cobra.Command{
		Use:   "list [--month YYYY-MM] [--network ID]",
		Short: "List closed statements with their totals",
		Long: "List closed statements with their totals: those of a month, of a network, or of both.\n" +
			"With neither, list each network's latest.",
	}
	cmd.Flags().Var(&call.month, "month", "only this month's")
	return withBooks(app, cmd, call, func(ctx context.Context) error {
		list, err := call.list(ctx)
		if err != nil {
			return err
		}
		rows := make([][]printer.Cell, len(list))
		for i, s := range list {
			rows[i] = append(printer.Row(fmt.Sprint(s.Network), s.Month.String(), s.Closed.Format(time.RFC3339), s.By), totalCells(s.Totals)...)
		}
		return printRows(call.out, call.format, "#network_id month closed by "+totalsHeader, rows)
	})
}

func (c *statementCall) list(ctx context.Context) ([]statement.Summary, error) {
	if c.network != statement.All || c.month != 0 {
		return c.books.List(ctx, c.network, c.month)
	}
	latest, earlier, err := c.books.Latest(ctx)
	if earlier > 0 && err == nil {
		fmt.Fprintf(os.Stderr, "These are each network's latest. Give --month or --network for %s.\n", counted(int64(earlier), "earlier statement"))
	}
	return latest, err
}

const totalsHeader = "#sales #past_goal #receivable #payable #net #of_which_adjustments"

func totalCells(t statement.Totals) []printer.Cell {
	return printer.Row(t.Sales.Fixed(), t.PastGoal.Fixed(), t.Receivable.Fixed(), t.Payable.Fixed(), t.Net().Fixed(), t.Adjustments.Fixed())
}

func (c *statementCall) print(statements []statement.Statement) error {
	if c.format != printer.Table {
		return statement.Print(printer.New(c.out, c.format, statement.Columns), statements)
	}
	for i, s := range statements {
		if i > 0 {
			fmt.Fprintln(c.out)
		}
		if err := printStatement(c.out, s); err != nil {
			return err
		}
	}
	return nil
}

// printStatement lays a statement out for people.
func printStatement(out io.Writer, s statement.Statement) error {
	state := "preview"
	if !s.Closed.IsZero() {
		state = "closed " + s.Closed.Format(time.RFC3339)
	}
	fmt.Fprintf(out, "Statement of %s (network %d) for %s, %s\n", strconv.Quote(s.Name), s.Network, s.Month.Name(), state)
	if unstated := s.Unstated(); unstated != "" {
		fmt.Fprintf(out, "The adjustments include months that were not closed: %s.\n", unstated)
	}
	rows := make([][]printer.Cell, len(s.Lines))
	for i, l := range s.Lines {
		kind := string(l.Kind)
		if s.Adjusts(l) {
			kind += " adjustment"
		}
		var lineItem printer.Cell
		if l.LineItem != 0 {
			lineItem = new(fmt.Sprintf("%s (%d)", l.LineItemName, l.LineItem))
		}
		rows[i] = slices.Concat(printer.Row(kind, l.Party), []printer.Cell{lineItem},
			printer.Row(l.From, l.To, l.Zone, fmt.Sprint(l.Quantity), l.Unit(), l.Amount.Fixed()))
	}
	if err := printRows(out, printer.Table, "kind party line_item from to zone #quantity unit #amount", rows); err != nil {
		return err
	}
	return printRows(out, printer.Table, totalsHeader, [][]printer.Cell{totalCells(s.Totals())})
}

func statementCompareCommand(app *app) *cobra.Command {
	return withMonth(app, &cobra.Command{
		Use:   "compare FILE --month YYYY-MM [--network ID]",
		Short: "Compare a month with an advertiser's own counts, and flag gaps over 10%",
		Long: "Compare a month with an advertiser's own counts, and flag gaps over 10% of ours.\n" +
			"The file has line_item_id, any of impressions, clicks and completes, and optionally date.",
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, call *statementCall) error {
		file, err := os.Open(call.args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		gaps, err := call.books.Compare(ctx, call.network, call.month, file, call.args[0])
		if err != nil {
			return err
		}
		flagged := 0
		rows := make([][]printer.Cell, len(gaps))
		for i, gap := range gaps {
			rows[i] = append(printer.Row(fmt.Sprint(gap.LineItem), gap.Name, gap.Advertiser, gap.Measure, fmt.Sprint(gap.Ours), fmt.Sprint(gap.Theirs)),
				textCell(gap.Percent()), new(strconv.FormatBool(gap.Flagged())))
			if gap.Flagged() {
				flagged++
			}
		}
		fmt.Fprintf(os.Stderr, "Counts that differ by more than %d%%: %d of %d.\n", statement.Tolerance, flagged, len(gaps))
		return printRows(call.out, call.format, "#line_item_id line_item advertiser measure #ours #theirs #gap_percent #flagged", rows)
	})
}
