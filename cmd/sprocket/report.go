package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"example.com/sprocket/warehouse/report"
)

func reportCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report --network ID --from DATE --to DATE [--by DIM,...]",
		Short: "Report on one network's delivery and revenue",
		Long: fmt.Sprintf("Report on one network's view of some of its own days. How fresh the data is goes to stderr.\n\nDimensions: %s\nMeasures: %s",
			wrapped(report.Dimensions(0)), wrapped(report.Measures())),
		Example: `  sprocket report --network 1 --from 2026-06-01 --to 2026-06-30 --by day
  sprocket report --network 1 --from 2026-06-01 --to 2026-06-30 --by video --where country=US,CA --sort revenue --limit 20
  sprocket report --network 1 --from 2026-06-01 --to 2026-06-30 --by campaign --measures reach,frequency --output june.xlsx`,
		Args: cobra.NoArgs,
	}
	options := periodOptions(cmd)
	options.add(cmd, "by", "DIM,...", "dimensions to group by")
	options.add(cmd, "where", "DIM=VALUE,...", "keep only these values, or with != all others; may be repeated")
	options.add(cmd, "measures", "NAME,...", "what to measure, or all (default the usual ones)")
	options.add(cmd, "sort", "MEASURE", "put the rows with most of it first")
	options.add(cmd, "limit", "N", "keep only so many rows")
	options.add(cmd, "totals", "bool", "add a row of totals (default in a table or xlsx)").NoOptDefVal = "true"
	format := report.Table
	cmd.Flags().Var(&format, "format", "how to write rows, if not as --output's extension says")
	output := cmd.Flags().StringP("output", "o", "", "write to this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *output != "" && !cmd.Flags().Changed("format") {
			var known bool
			if format, known = report.FormatOf(*output); !known {
				return misusef("give --format, or end --output in .csv, .json, .xlsx or .parquet")
			}
		}
		request := report.Request{Totals: format.ForPeople()}
		if err := request.Apply(url.Values(options)); err != nil {
			return misusef("--%v", err)
		}
		if err := request.Check(); err != nil {
			return misusef("%v", err)
		}
		if err := app.openHome(); err != nil {
			return err
		}
		return writeReport(cmd, *output, format == report.XLSX || format == report.Parquet, func(out io.Writer) error {
			return app.report(cmd.Context(), out, cmd.ErrOrStderr(), request, format)
		})
	}
	cmd.AddCommand(reportDuckDBCommand(app))
	return cmd
}

func reportDuckDBCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "duckdb --network ID --from DATE --to DATE --output FILE",
		Short:   "Write one network's own rows as a DuckDB file",
		Example: "  sprocket report duckdb --network 1 --from 2026-06-01 --to 2026-06-30 --output june.duckdb",
		Args:    cobra.NoArgs,
	}
	options := periodOptions(cmd)
	output := cmd.Flags().StringP("output", "o", "", "write to this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var request report.Request
		if err := request.Apply(url.Values(options)); err != nil {
			return misusef("--%v", err)
		}
		if err := app.openHome(); err != nil {
			return err
		}
		reporter, err := app.reporter(cmd.Context())
		if err != nil {
			return err
		}
		return writeReport(cmd, *output, true, func(out io.Writer) error {
			return reporter.WriteDuckDB(cmd.Context(), out, request.Network, request.From, request.To)
		})
	}
	return cmd
}

// reporter returns the reporter of the home, which must be open itself.
func (a *app) reporter(ctx context.Context) (*report.Reporter, error) {
	source, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	return openOnce(a, func() (*report.Reporter, error) { return report.Open(ctx, a.node, source) })
}

func (a *app) report(ctx context.Context, out, notes io.Writer, request report.Request, format report.Format) error {
	reporter, err := a.reporter(ctx)
	if err != nil {
		return err
	}
	r, err := reporter.Run(ctx, request)
	if err != nil {
		return err
	}
	if err := errors.Join(r.Write(ctx, out, format), r.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintln(notes, r.Freshness)
	return err
}

// writeReport is writeOutput that keeps binary formats from a terminal.
func writeReport(cmd *cobra.Command, path string, binary bool, write func(io.Writer) error) error {
	if path == "" && binary && term.IsTerminal(int(os.Stdout.Fd())) {
		return misusef("this format is not for a terminal: give --output")
	}
	return writeOutput(path, cmd.OutOrStdout(), write)
}

// reportOptions gathers flags for [report.Request.Apply].
type reportOptions url.Values

func periodOptions(cmd *cobra.Command) reportOptions {
	options := reportOptions{}
	options.add(cmd, "network", "ID", "whose view it is")
	options.add(cmd, "from", "DATE", "first date, on the network's clock")
	options.add(cmd, "to", "DATE", "last date")
	for _, name := range []string{"network", "from", "to"} {
		_ = cmd.MarkFlagRequired(name)
	}
	return options
}

func (o reportOptions) add(cmd *cobra.Command, name, kind, usage string) *pflag.Flag {
	return cmd.Flags().VarPF(reportOption{url.Values(o), name, kind}, name, "", usage)
}

type reportOption struct {
	options    url.Values
	name, kind string
}

func (reportOption) String() string { return "" }

func (o reportOption) Type() string { return o.kind }

func (o reportOption) Set(value string) error {
	if strings.TrimSpace(value) == "" { // as from a variable that is not set
		return errors.New("it is empty")
	}
	o.options.Add(o.name, value)
	return nil
}

func wrapped[T ~string](names []T) string {
	return "\n  " + strings.ReplaceAll(text.WrapSoft(strings.Trim(fmt.Sprint(names), "[]"), 100), "\n", "\n  ")
}
