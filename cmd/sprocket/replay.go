package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/replay"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
)

const mostReplayed = 2_000_000

func replayCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Decide logged requests again with this binary, and show how the decisions differ",
		Long: `Decide logged requests again with this binary, and show how the decisions differ.

Run a new binary's replay on the home before upgrading: it changes no format there.
Luck, pacing and frequency caps make no difference. It exits 1 if any difference
has no other cause than the binary.`,
		Example: "  ./new/sprocket replay --from 2027-06-01 --limit 500000 --by line",
		Args:    cobra.NoArgs,
	}
	choice := replay.Choice{From: time.Unix(0, 0), Before: time.Now()}
	optionalCell(cmd, &choice.From, startOfTime, "from", "the first UTC date or `TIME` of requests (default the earliest)")
	optionalCell(cmd, &choice.Before, endOfTime, "to", "the last UTC date of requests, or the `TIME` before which they came (default now)")
	cmd.Flags().IntVar(&choice.Limit, "limit", 100_000, "replay the latest `N` of them")
	by := cmd.Flags().String("by", "kind", "sum by `kind` of difference, or by line")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *by != "kind" && *by != "line":
			return misusef("--by %q is not kind or line", *by)
		case choice.Limit < 1 || choice.Limit > mostReplayed:
			return misusef("--limit must be from 1 to %d", mostReplayed)
		case !choice.From.Before(choice.Before):
			return misusef("--from must be before --to")
		}
		report, err := app.replay(cmd.Context(), choice)
		if err != nil {
			return err
		}
		differ := report.Differ
		fmt.Fprintf(cmd.ErrOrStderr(), "Replayed %s from %s to %s.\nThose that differ: %d by the binary, %d by the catalog, %d by rates, %d imported.\n",
			counted(report.Requests, "request"), report.First.Format(time.RFC3339), report.Last.Format(time.RFC3339),
			differ[replay.Binary], differ[replay.Catalog], differ[replay.Rates], differ[replay.Import])
		if err = printReplay(cmd.OutOrStdout(), *format, report, *by == "line"); err == nil && differ[replay.Binary] > 0 {
			err = fmt.Errorf("this binary decides %s otherwise", counted(differ[replay.Binary], "request"))
		}
		return err
	}
	return cmd
}

func startOfTime(c sheet.Cell) (time.Time, error) { return dateOrTime(c, 0) }
func endOfTime(c sheet.Cell) (time.Time, error)   { return dateOrTime(c, 1) }

// dateOrTime takes a date as the start of that day or a later one.
func dateOrTime(c sheet.Cell, days int) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, c.Text()); err == nil {
		return date.AddDate(0, 0, days), nil
	}
	return c.Time()
}

// replay migrates no database, since the binary that runs the home could not open it afterwards.
func (a *app) replay(ctx context.Context, choice replay.Choice) (*replay.Report, error) {
	if err := a.readSettings(); err != nil {
		return nil, err
	}
	catalogDB, stateDB := sqldb.CatalogOf(a.config), sqldb.StateOf(a.config)
	catalogDB.AsItIs, stateDB.AsItIs = true, true
	source, err := catalog.Open(ctx, catalogDB)
	if errors.Is(err, sqldb.ErrOlder) {
		return nil, fmt.Errorf("%w: restore a backup into another home, and replay there", err)
	}
	if err != nil {
		return nil, err
	}
	defer source.Close()
	index, err := arrivals.Open(ctx, stateDB, a.files)
	if errors.Is(err, sqldb.ErrOlder) { // then index the journal anew, elsewhere
		var scratch *store.Scratch
		if scratch, err = store.NewScratch(a.config.Home.Temp()); err == nil {
			defer scratch.Close()
			index, err = arrivals.Open(ctx, sqldb.Source{File: filepath.Join(scratch.Path, "index.db")}, a.files)
		}
	}
	if err != nil {
		return nil, err
	}
	defer index.Close()
	return replay.Job{Catalog: source, Files: a.files, Index: index, Temp: a.config.Home.Temp()}.Run(ctx, choice)
}

func printReplay(out io.Writer, format printer.Format, report *replay.Report, byLine bool) error {
	sums, header := report.ByKind(), "cause kind #requests"
	if byLine {
		sums, header = report.ByLine(), "cause kind #requests #line_item_id #lost #gained"
	}
	rows := make([][]printer.Cell, len(sums))
	for i, s := range sums {
		rows[i] = printer.Row(string(s.Cause), string(s.Kind), fmt.Sprint(s.Requests))
		if byLine {
			rows[i] = append(rows[i], printer.Row(fmt.Sprint(s.LineItem), fmt.Sprint(s.Lost), fmt.Sprint(s.Gained))...)
		}
		e := s.Example
		rows[i] = append(rows[i], printer.Row(e.Time.Format(time.RFC3339), e.Query, fmt.Sprint(e.Position), e.Logged, e.Replayed)...)
	}
	return printRows(out, format, header+" example_time example_request #position logged replayed", rows)
}
