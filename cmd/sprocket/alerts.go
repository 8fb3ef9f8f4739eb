package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/monitor/notify"
)

func alertsCommand(app *app) *cobra.Command {
	return group("alerts", "List and silence alerts, and try out where they go",
		bookCommand(app, "list", "List the open alerts as they were last checked", func(cmd *cobra.Command, format printer.Format, book monitor.Book) error {
			return printAlerts(cmd.OutOrStdout(), format, book, nil)
		}),
		bookCommand(app, "history", "List the latest firings and resolutions, newest first", printHistory),
		bookCommand(app, "silences", "List the silences in force", printSilences),
		silenceCommand(app), unsilenceCommand(app), alertsTestCommand(app))
}

func bookCommand(app *app, name, summary string, show func(*cobra.Command, printer.Format, monitor.Book) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.readSettings(); err != nil {
			return err
		}
		book, err := app.monitor(cmd.Context()).Book(cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, *format, book)
	}
	return cmd
}

func printHistory(cmd *cobra.Command, format printer.Format, book monitor.Book) error {
	var rows [][]printer.Cell
	for _, n := range slices.Backward(book.Notices) {
		rows = append(rows, append([]printer.Cell{timeCell(n.At, time.UTC)}, printer.Row(n.State, n.Priority.String(), n.Key, n.Message)...))
	}
	return printRows(cmd.OutOrStdout(), format, "at state priority alert message", rows)
}

func printSilences(cmd *cobra.Command, format printer.Format, book monitor.Book) error {
	var rows [][]printer.Cell
	for _, s := range book.Silences {
		if s.Until.After(time.Now()) {
			rows = append(rows, []printer.Cell{textCell(s.Of), timeCell(s.Until, time.UTC), textCell(s.Reason)})
		}
	}
	return printRows(cmd.OutOrStdout(), format, "alert until reason", rows)
}

var alertName = regexp.MustCompile(`^[a-z-]{1,50}(/.{1,300})?$`)

func silenceCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "silence ALERT --for DURATION",
		Short: "Keep an alert, or all of a kind, from being sent for a time",
		Long: "Keep an alert such as run-failed/billing, or all of a kind such as run-failed, from being sent\n" +
			"for a time. It need not be open yet. One that is open when the time is up fires then.",
		Args: cobra.ExactArgs(1),
	}
	length := cmd.Flags().Duration("for", 0, "how long, as in 30m or 48h")
	reason := cmd.Flags().String("reason", "", "why, for others to read")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !alertName.MatchString(args[0]) {
			return misusef("%q is not an alert such as run-failed/billing, or a kind such as run-failed", args[0])
		}
		if *length <= 0 {
			return misusef("--for must say how long, as in --for 2h")
		}
		if err := app.readSettings(); err != nil {
			return err
		}
		silence := monitor.Silence{Of: args[0], Until: time.Now().Add(*length).UTC(), Reason: *reason}
		book, err := app.monitor(cmd.Context()).Silence(cmd.Context(), silence)
		if err != nil {
			return err
		}
		covered := slices.DeleteFunc(book.Open(), func(a monitor.Alert) bool { return !silence.Covers(a.Finding) })
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Silenced %s until %s. That covers %s.\n",
			silence.Of, monitor.Time(silence.Until), counted(int64(len(covered)), "open alert"))
		return err
	}
	return cmd
}

func unsilenceCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "unsilence ALERT",
		Short: "End a silence early",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := app.readSettings(); err != nil {
				return err
			}
			return app.monitor(cmd.Context()).Unsilence(cmd.Context(), args[0])
		},
	}
}

func alertsTestCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "test",
		Short: "Send a test message to the webhook and by mail",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.readSettings(); err != nil {
				return err
			}
			channels := notify.Channels(app.config.Alerts)
			if len(channels) == 0 {
				return errors.New("alerts go nowhere: set alerts.webhook or alerts.mail in " + app.config.Home.Settings())
			}
			message := notify.Message{Kind: "test", Subject: "[Sprocket] Test", Text: "Alerts from " + config.Hostname() + " come this way. Nothing is wrong."}
			if err := notify.Send(cmd.Context(), channels, message); err != nil {
				return err
			}
			for _, channel := range channels {
				fmt.Fprintf(cmd.OutOrStdout(), "Sent by %s.\n", channel.Name())
			}
			return nil
		},
	}
}
