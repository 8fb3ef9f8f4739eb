package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/warehouse/querylog"
)

func queriesCommand(app *app) *cobra.Command {
	var since time.Duration
	slowest := queryListCommand(app, "slowest", "List the slowest reports and SQL queries, each by its slowest run",
		func(ctx context.Context, book *querylog.Book, limit int) ([]querylog.Entry, error) {
			if since <= 0 {
				return nil, misusef("--since must be positive")
			}
			return book.Slowest(ctx, time.Now().Add(-since), time.Now(), limit)
		})
	slowest.Flags().DurationVar(&since, "since", querylog.KeptFor, "how far back to look")
	latest := queryListCommand(app, "latest", "List the last reports and SQL queries that were run",
		func(ctx context.Context, book *querylog.Book, limit int) ([]querylog.Entry, error) {
			return book.Latest(ctx, limit)
		})
	return group("queries", "See the log of reports and SQL queries, and their benchmark", slowest, latest, queryBenchmarkCommand(app))
}

func (a *app) queryLog(ctx context.Context) (*querylog.Book, error) {
	if err := a.readSettings(); err != nil {
		return nil, err
	}
	return openOnce(a, func() (*querylog.Book, error) { return querylog.Open(ctx, a.config) })
}

func queryListCommand(app *app, name, summary string, list func(context.Context, *querylog.Book, int) ([]querylog.Entry, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Args: cobra.NoArgs}
	format := formatFlag(cmd)
	limit := cmd.Flags().Int("limit", 20, "list at most `N`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *limit < 1 {
			return misusef("--limit must be at least 1")
		}
		book, err := app.queryLog(cmd.Context())
		if err != nil {
			return err
		}
		entries, err := list(cmd.Context(), book, *limit)
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, e := range entries {
			row := printer.Row(strconv.FormatInt(e.Rows, 10), string(e.Outcome), string(e.Source), string(e.Kind))
			rows = append(rows, slices.Concat([]printer.Cell{timeCell(e.At, time.UTC), secondsCell(e.Took)}, row, []printer.Cell{queryCell(e.Query, *format)}))
		}
		return printRows(cmd.OutOrStdout(), *format, "time #seconds #rows outcome source kind query", rows)
	}
	return cmd
}

// queryCell has a query's whole text, but in a table.
func queryCell(q querylog.Query, format printer.Format) printer.Cell {
	if format == printer.Table {
		return textCell(q.Brief())
	}
	return textCell(q.Text)
}

func queryBenchmarkCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "benchmark",
		Short: "Rank the queries of the latest benchmark, with the change since the one before",
		Long:  "Rank the queries that the query-benchmark DAG last replayed. As CSV or JSON, each has its whole text and its plan.",
		Args:  cobra.NoArgs,
	}
	format := formatFlag(cmd)
	plans := cmd.Flags().Bool("plans", false, "print each query's plan below the table")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		book, err := app.queryLog(cmd.Context())
		if err != nil {
			return err
		}
		results, err := book.Benchmark(cmd.Context())
		if err != nil {
			return err
		}
		if len(results) == 0 {
			cmd.PrintErrln("No query has been replayed yet: 'sprocket run query-benchmark --force' does that now.")
		} else {
			cmd.PrintErrf("Replayed at %s.\n", results[0].At.UTC().Format(time.RFC3339))
		}
		header, inTable := "#rank #seconds #best #before #change_percent #runs #rows standard query problem", *format == printer.Table
		if !inTable {
			header += " plan"
		}
		var rows [][]printer.Cell
		for i, r := range results {
			change, known := r.Change()
			row := []printer.Cell{
				new(strconv.Itoa(i + 1)), secondsCell(r.Median), secondsCell(r.Best), secondsCell(r.Before), decimalCell(100*change, 0, known),
				new(strconv.Itoa(r.Runs)), decimalCell(float64(r.Rows), 0, r.Runs > 0), textCell(r.Name), queryCell(r.Query, *format), textCell(r.Problem),
			}
			if !inTable {
				row = append(row, textCell(r.Plan))
			}
			rows = append(rows, row)
		}
		if err := printRows(cmd.OutOrStdout(), *format, header, rows); err != nil || !*plans || !inTable {
			return err
		}
		for i, r := range results {
			fmt.Fprintf(cmd.OutOrStdout(), "\n%d. %s\n%s", i+1, cmp.Or(r.Name, r.Brief()), r.Plan)
		}
		return nil
	}
	return cmd
}
