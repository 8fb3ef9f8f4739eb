package main

import (
	"bytes"
	"context"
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
)

func runsCommand(app *app) *cobra.Command {
	return group("runs", "Inspect, retry and cancel runs of DAGs",
		runsListCommand(app), showCommand(app), runLogsCommand(app), retryCommand(app), rerunCommand(app), cancelCommand(app))
}

func runsListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list [DAG]", Short: "List the latest runs, newest first", Args: cobra.MaximumNArgs(1)}
	statuses := strings.Join(scheduler.RunStatuses, ", ")
	status := cmd.Flags().String("status", "", "only runs that are one of: "+statuses)
	limit := cmd.Flags().Int("limit", 50, "how many")
	format := formatFlag(cmd)
	cmd.RunE = app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
		if *status != "" && !slices.Contains(scheduler.RunStatuses, *status) {
			return misusef("--status must be one of: %s", statuses)
		}
		if *limit < 1 {
			return misusef("--limit must be at least 1")
		}
		runs, err := pipeline.Runs(cmd.Context(), strings.Join(args, ""), *status, *limit)
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, run := range runs {
			zone := zoneOf(pipeline, run.DAG)
			rows = append(rows, []printer.Cell{
				&run.DAG, timeCell(run.Interval.Start, zone), timeCell(run.Interval.End, zone), &run.Status, textCell(run.Reason),
				timeCell(run.Started, zone), secondsCell(run.Ended.Sub(run.Started)), new(strconv.FormatBool(run.Late)), textCell(run.Note),
			})
		}
		return printRows(cmd.OutOrStdout(), *format, "dag start end status reason started #seconds #late note", rows)
	})
	return cmd
}

// zoneOf is the zone in which a DAG's times are shown, even once its file has gone.
func zoneOf(pipeline *dags.Pipeline, name string) *time.Location {
	if d, err := pipeline.DAG(name); err == nil {
		return d.Zone
	}
	return time.UTC
}

// runsSubcommand returns a command that acts on one run.
func runsSubcommand(app *app, verb, summary string, body func(*cobra.Command, *dags.Pipeline, scheduler.RunStatus) error) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " DAG [WHEN]",
		Short: summary,
		Long: summary + ".\n\nWHEN is any time in the run's interval, or the date on which it starts, in the DAG's zone.\n" +
			"Without it, the DAG's latest run is meant.",
		Args: cobra.RangeArgs(1, 2),
		RunE: app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, args []string) error {
			run, err := findRun(cmd.Context(), pipeline, args[0], strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			return body(cmd, pipeline, run)
		}),
	}
}

func findRun(ctx context.Context, pipeline *dags.Pipeline, name, when string) (none scheduler.RunStatus, _ error) {
	if when == "" {
		runs, err := pipeline.Runs(ctx, name, "", 1)
		if err == nil && len(runs) == 0 {
			err = fmt.Errorf("%s has no runs yet", name)
		}
		return append(runs, none)[0], err
	}
	instant, isDate, err := parseMoment(when, zoneOf(pipeline, name))
	if err != nil {
		return none, err
	}
	if isDate {
		date, _, _ := parseMoment(when, time.UTC) // the zone may have no midnight that day
		switch intervals, err := pipeline.Intervals(ctx, name, date, date); {
		case err != nil:
			return none, err
		case len(intervals) == 0:
			return none, fmt.Errorf("no interval of %s that starts on %s has ended", name, when)
		case len(intervals) > 1:
			return none, misusef("%d runs of %s start on %s: give a time, such as %[3]sT06:00", len(intervals), name, when)
		default:
			instant = intervals[0].Start
		}
	}
	return pipeline.RunAt(ctx, name, instant)
}

func showCommand(app *app) *cobra.Command {
	var format *printer.Format
	cmd := runsSubcommand(app, "show", "Show the tasks of a run", func(cmd *cobra.Command, pipeline *dags.Pipeline, run scheduler.RunStatus) error {
		steps, err := pipeline.Steps(cmd.Context(), run)
		if err != nil {
			return err
		}
		attempts, err := pipeline.Attempts(cmd.Context(), run)
		if err != nil {
			return err
		}
		zone := zoneOf(pipeline, run.DAG)
		var rows [][]printer.Cell
		for _, step := range steps {
			own := slices.DeleteFunc(slices.Clone(attempts), func(a scheduler.AttemptStatus) bool { return a.Step != step.Step })
			var last scheduler.AttemptStatus
			if len(own) > 0 {
				last = own[len(own)-1]
			}
			row := printer.Row(step.Step.Task, step.Step.Interval.String(), step.Status, strconv.Itoa(len(own)))
			rows = append(rows, append(row, timeCell(last.Started, zone), secondsCell(last.Took), textCell(step.Note)))
		}
		fmt.Fprintln(os.Stderr, joinFilled(": ", fmt.Sprintf("%s for %v", run.DAG, run.Interval), run.Status, run.Note))
		return printRows(cmd.OutOrStdout(), *format, "task interval status #attempts started #seconds note", rows)
	})
	format = formatFlag(cmd)
	return cmd
}

func joinFilled(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

func runLogsCommand(app *app) *cobra.Command {
	var (
		task   *string
		format *printer.Format
	)
	cmd := runsSubcommand(app, "logs", "Print each attempt of a run, with its log", func(cmd *cobra.Command, pipeline *dags.Pipeline, run scheduler.RunStatus) error {
		attempts, err := pipeline.Attempts(cmd.Context(), run)
		if err != nil {
			return err
		}
		attempts = slices.DeleteFunc(attempts, func(a scheduler.AttemptStatus) bool { return *task != "" && a.Step.Task != *task })
		if len(attempts) == 0 {
			fmt.Fprintf(os.Stderr, "No such attempts are kept of %s for %v.\n", run.DAG, run.Interval)
		}
		zone := zoneOf(pipeline, run.DAG)
		var rows [][]printer.Cell
		for _, a := range attempts {
			log, err := pipeline.Log(cmd.Context(), a)
			if err != nil {
				return err
			}
			if *format != printer.Table {
				rows = append(rows, []printer.Cell{
					&a.Step.Task, textCell(a.Part), &a.Reason, &a.Outcome, timeCell(a.Started, zone), secondsCell(a.Took), textCell(a.Error), new(string(log)),
				})
			} else if _, err := cmd.OutOrStdout().Write(headed(a, log, zone)); err != nil {
				return err
			}
		}
		if *format == printer.Table {
			return nil
		}
		return printRows(cmd.OutOrStdout(), *format, "task part reason outcome started #seconds error log", rows)
	})
	task, format = cmd.Flags().String("task", "", "only this task's attempts"), formatFlag(cmd)
	return cmd
}

// headed puts a line about an attempt before its log.
func headed(a scheduler.AttemptStatus, log []byte, zone *time.Location) []byte {
	if len(log) > 0 && !bytes.HasSuffix(log, []byte("\n")) {
		log = append(log, '\n')
	}
	return fmt.Appendf(nil, "== %s (%s) at %s, %v: %s\n%s", joinFilled(" ", a.Step.Task, a.Part), a.Reason,
		a.Started.In(zone).Format(time.RFC3339), a.Took.Round(time.Millisecond), joinFilled(": ", a.Outcome, a.Error), log)
}
