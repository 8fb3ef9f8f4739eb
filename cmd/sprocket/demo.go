package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/fixtures/demo"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/report"
)

func demoCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run the pipeline over a sample week and print a report",
		Long: `Make up a week of five video networks, run the pipeline over it, and print a
report. Its line items are live and pushed, so 'sprocket up' then serves them,
and prints a link to the console. The home must be empty, or the demo's from an earlier run.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return app.demo(cmd) },
	}
}

func (a *app) demo(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if err := a.createHome(); err != nil {
		return err
	}
	a.config.Forecast.SampleSize = 4000 // enough for so few lines, and quick
	catalog, err := a.catalog(ctx)
	if err != nil {
		return err
	}
	week, err := demo.Open(ctx, a.config.Home, catalog, a.files, time.Now())
	if errors.Is(err, demo.ErrHomeInUse) {
		return fmt.Errorf("%s %w; give the demo a home of its own, as in --home sprocket-demo", a.homeDir, err)
	} else if err != nil {
		return err
	}
	cmd.PrintErrf("%s holds a made-up catalog of %s, %s and %s.\n", a.homeDir,
		counted(int64(len(week.Networks)), "network"), counted(int64(week.Sites), "site"), counted(int64(week.Videos), "video"))

	var dates backfillOptions
	from, to := week.Period.Dates()
	if err := errors.Join(dates.from.Set(from), dates.to.Set(to)); err != nil {
		return err
	}
	if !week.Has(demo.OnTime) {
		records, err := week.Import(ctx)
		if err != nil {
			return err
		}
		cmd.PrintErrf("\nImported a week of logs: %s, with retries, robots and all.\n", counted(records, "record"))
	}
	if err := a.backfill(ctx, cmd.ErrOrStderr(), dates); err != nil {
		return err
	}
	if !week.Has(demo.Late) {
		records, err := week.Import(ctx)
		if err != nil {
			return err
		}
		cmd.PrintErrf("\nOne server's log for %s UTC comes days late: %s. Only what they touch is redone.\n",
			week.Outage.Start.Format("2006-01-02 15:04"), counted(records, "record"))
		if err := a.backfill(ctx, cmd.ErrOrStderr(), dates); err != nil {
			return err
		}
	}

	if err := a.demoForecast(ctx, table.DateOf(week.Period.End)); err != nil {
		return err
	}
	if err := a.push(ctx); err != nil {
		return err
	}

	out := cmd.OutOrStdout()
	for _, example := range demoReports {
		fmt.Fprintf(out, "\n%s\n", example.title)
		example.From, example.To = table.DateOf(dates.from.Time), table.DateOf(dates.to.Time)
		if err := a.report(ctx, out, cmd.ErrOrStderr(), example.Request, report.Table); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "\nWhat became of every record")
	if err := a.query(ctx, out, printer.Table, demoLedger); err != nil {
		return err
	}
	fmt.Fprintf(out, demoNextSteps, "--home "+shellWord(a.homeDir), from, a.config.Serve.Listen, week.SampleQuery(), to)
	return nil
}

func (a *app) demoForecast(ctx context.Context, asOf table.Date) error {
	pipeline, err := a.pipeline(ctx)
	if err != nil {
		return err
	}
	target, err := pipeline.ForecastTarget(asOf)
	if err != nil {
		return err
	}
	outcome, err := pipeline.Run(ctx, scheduler.Request{Targets: []scheduler.Step{target}})
	return summarize(io.Discard, outcome, 0, err)
}

var demoReports = []struct {
	title string
	report.Request
}{
	{"Harborlight Studios' week, on its own clock", report.Request{
		Network: 1, By: []report.Dimension{report.Day}, Totals: true,
		Measures: []report.Measure{report.Requests, report.FillRate, report.Impressions, report.Reach, report.Revenue, report.ECPM},
	}},
	{"Who sold the ads that it earned from", report.Request{
		Network: 1, By: []report.Dimension{report.Seller}, Sort: report.Revenue,
		Measures: []report.Measure{report.Impressions, report.CompletionRate, report.Revenue},
	}},
}

const demoLedger = `
	SELECT (hour AT TIME ZONE 'UTC')::DATE AS utc_date, sum(records) AS records, sum(counted) AS counted,
		sum(duplicates) AS duplicates, sum(expired) AS expired, sum(invalid) AS invalid
	FROM ledger GROUP BY ALL ORDER BY ALL`

const demoNextSteps = `
To see it all in the web console, run this and open the link that it prints
(in a checkout, sprocket is 'go run ./cmd/sprocket'):
  sprocket %[1]s up

That also serves this catalog's ads. Try next, in another terminal:
  curl 'http://%[3]s/vast?%[4]s'
  sprocket %[1]s explain '%[4]s'
  sprocket %[1]s report --network 2 --from %[2]s --to %[5]s --by series --sort revenue --limit 5
  sprocket %[1]s sql "DESCRIBE delivery"
  sprocket %[1]s forecast delivery --network 1
  sprocket %[1]s catalog export demo-catalog
  sprocket %[1]s backfill --from %[2]s --dry-run

Before you load data of your own, delete this home or choose another with --home.
`

// shellWord quotes text for a POSIX shell, if it needs it.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
