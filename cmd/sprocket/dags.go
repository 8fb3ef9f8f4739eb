package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

func dagsCommand(app *app) *cobra.Command {
	schema := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a DAG file, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(cmd.OutOrStdout(), dag.Schema)
			return err
		},
	}
	return group("dags", "List, check, pause and resume DAGs", dagsListCommand(app), dagsCheckCommand(app), dagsNextCommand(app),
		pauseCommand(app, "pause", "Start no more of a DAG's runs", true),
		pauseCommand(app, "resume", "Take a paused DAG up again, catching up as its file says", false), schema)
}

func dagsListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the DAGs, with their next and last runs", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
		all, err := pipeline.DAGs(cmd.Context())
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, status := range all {
			d := status.DAG
			if d == nil {
				fmt.Fprintln(os.Stderr, status.Faults)
				rows = append(rows, append(printer.Row(status.Name, "broken"), nil, nil, nil, nil, nil))
				continue
			}
			state, next := "active", d.NextRun(time.Now())
			if status.Paused {
				state, next = "paused", time.Time{}
			}
			runs, err := pipeline.Runs(cmd.Context(), d.Name, "", 1)
			if err != nil {
				return err
			}
			last := append(runs, scheduler.RunStatus{})[0]
			row := printer.Row(d.Name, state, d.Schedule.String(), d.Zone.String(), strconv.Itoa(len(d.Tasks)))
			rows = append(rows, append(row, timeCell(next, d.Zone), textCell(last.Status)))
		}
		return printRows(cmd.OutOrStdout(), *format, "dag state schedule timezone #tasks next_run last_run", rows)
	})
	return cmd
}

func dagsCheckCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Report every fault in the DAG files, by file and line",
		Args:  cobra.NoArgs,
		RunE: app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
			all, err := pipeline.DAGs(cmd.Context())
			if err != nil {
				return err
			}
			total := int64(len(all))
			broken := slices.DeleteFunc(all, func(d scheduler.DAGStatus) bool { return d.Faults == nil })
			for _, d := range broken {
				fmt.Fprintln(os.Stderr, d.Faults)
			}
			if len(broken) > 0 {
				return fmt.Errorf("%d of %s cannot run", len(broken), counted(total, "DAG"))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "No faults in %s.\n", counted(total, "DAG"))
			return err
		}),
	}
}

func dagsNextCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "next NAME",
		Short:   "Print a DAG's next firing times",
		Example: "  sprocket dags next billing --after 2026-03-07T00:00:00Z --count 3",
		Args:    cobra.ExactArgs(1),
	}
	after := cmd.Flags().String("after", "", "a time, or a date in the DAG's zone (default now)")
	count := cmd.Flags().Int("count", 5, "how many")
	cmd.RunE = app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
		if *count < 1 || *count > 100_000 {
			return misusef("--count must be from 1 to 100000")
		}
		d, err := pipeline.DAG(args[0])
		if err != nil {
			return err
		}
		t, _, err := parseMoment(cmp.Or(*after, time.Now().Format(time.RFC3339)), d.Zone)
		for i := 0; i < *count && err == nil; i++ {
			t = d.Schedule.Next(t)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), t.In(d.Zone).Format(time.RFC3339))
		}
		return err
	})
	return cmd
}

// parseMoment reads a time, or a date, which gives its midnight. Either is in a
// zone unless it says otherwise.
func parseMoment(text string, zone *time.Location) (_ time.Time, isDate bool, _ error) {
	text, _, _ = strings.Cut(text, "/") // of an interval as messages write it, the start
	for _, layout := range []string{
		time.DateOnly, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04",
	} {
		t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if err != nil {
			continue
		}
		if !strings.Contains(layout, "Z") {
			t = whenClockShows(t, zone)
		}
		return t, layout == time.DateOnly, nil
	}
	return time.Time{}, false, misusef("%q is not a date or a time, such as 2026-06-01 or 2026-06-01T06:00:00Z", text)
}

// whenClockShows returns when a zone's clock reaches a reading, given as UTC. If
// the clock skips it, that is the end of the gap, as it is for a schedule.
func whenClockShows(reading time.Time, zone *time.Location) time.Time {
	t := time.Date(reading.Year(), reading.Month(), reading.Day(), reading.Hour(), reading.Minute(), reading.Second(), 0, zone)
	_, offset := t.Zone()
	switch start, end := t.ZoneBounds(); cmp.Compare(t.Unix()+int64(offset), reading.Unix()) {
	case -1:
		return end
	case +1:
		return start
	}
	return t
}

func pauseCommand(app *app, verb, summary string, paused bool) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NAME",
		Short: summary,
		Args:  cobra.ExactArgs(1),
		RunE: app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
			if err := pipeline.SetPaused(cmd.Context(), args[0], paused); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s is %sd.\n", args[0], verb)
			return err
		}),
	}
}
