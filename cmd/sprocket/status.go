package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/monitor"
)

func statusCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Check the home's health, and exit 1 while a P1 or P2 alert is open",
		Long: "Check the home's health now, and exit 1 while a P1 or P2 alert is open, even a silenced one.\n" +
			"It needs no scheduler. It also sends any alerts that have yet to go out.",
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		watcher, checks, err := app.checks(ctx)
		if err != nil {
			return err
		}
		book, err := watcher.Round(ctx, checks)
		if err != nil {
			return err
		}
		if err := printAlerts(cmd.OutOrStdout(), *format, book, checks); err != nil {
			return err
		}
		if err := watcher.Deliver(ctx, false); err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "sprocket: warning: %v\n", err)
		}
		if urgent := slices.DeleteFunc(book.Open(), func(a monitor.Alert) bool { return a.Priority > monitor.P2 }); len(urgent) > 0 {
			return fmt.Errorf("%s open", counted(int64(len(urgent)), "P1 or P2 alert"))
		}
		return nil
	}
	return cmd
}

// checks returns the home's monitor and quick checks: as many as can be had, if its databases are down.
func (a *app) checks(ctx context.Context) (*monitor.Monitor, []monitor.Check, error) {
	if err := a.readSettings(); err != nil {
		return nil, nil, err
	}
	opening, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	pipeline, cause := a.pipeline(opening)
	if errors.Is(cause, errOnlyReplica) {
		return nil, nil, cause
	} else if cause != nil {
		return a.monitor(ctx), dags.ChecksWithout(a.config, cause), ctx.Err()
	}
	return pipeline.Monitor, monitor.Quick(pipeline.Checks()), nil
}

func (a *app) monitor(ctx context.Context) *monitor.Monitor {
	watcher := dags.OpenMonitor(ctx, a.config)
	a.opened = append(a.opened, watcher)
	return watcher
}

const messageWidth = 50

// printAlerts prints the open alerts, and then those of some checks that have none.
func printAlerts(out io.Writer, format printer.Format, book monitor.Book, checks []monitor.Check) error {
	var rows [][]printer.Cell
	troubled := map[string]bool{}
	for _, a := range book.Open() {
		if troubled[a.Check] = true; format == printer.Table {
			a.Message = text.WrapSoft(a.Message, messageWidth)
		}
		rows = append(rows, append(printer.Row(a.Check, a.Priority.String(), a.Key()),
			timeCell(a.Since, time.UTC), timeCell(book.SilencedUntil(a.Finding, time.Now()), time.UTC), textCell(a.Message)))
	}
	for _, check := range checks {
		if !troubled[check.Name] {
			rows = append(rows, append(printer.Row(check.Name, "ok"), nil, nil, nil, nil))
		}
	}
	return printRows(out, format, "check status alert since silenced_until message", rows)
}
