// Command sprocket is the whole platform in one binary.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/sprocket/cmd/internal/cli"
	"example.com/sprocket/cmd/internal/serve"
)

func main() {
	cobra.EnableCommandSorting = false // help lists commands in the order of their use
	app := new(app)
	os.Exit(cli.Run(rootCommand(app), app.close))
}

func rootCommand(app *app) *cobra.Command {
	root := group("sprocket", "A self-hosted video ad platform around a batch pipeline")
	root.Long = root.Short + ".\n\nTo try it, run 'sprocket demo' and then 'sprocket up'. The manual begins at README.md."
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Getting started", demoCommand(app), upCommand(app))
	section("Loading data", catalogCommand(app), logsCommand(app), backfillCommand(app))
	section("Reports, billing and forecasts",
		reportCommand(app), sqlCommand(app), statementCommand(app), correctCommand(app), forecastCommand(app))
	section("Serving ads",
		serve.Command(&app.homeDir), explainCommand(app), pacingCommand(app), rolloutCommand(app), keysCommand(app))
	section("The console", consoleCommand(app), usersCommand(app), tokensCommand(app))
	section("Scheduling", schedulerCommand(app), dagsCommand(app), runCommand(app), runsCommand(app))
	section("Monitoring",
		statusCommand(app), alertsCommand(app), probeCommand(app), capacityCommand(app), queriesCommand(app), digestCommand(app))
	section("Upkeep", backupCommand(app), restoreCommand(app), retentionCommand(app), privacyCommand(app), replayCommand(app))
	section("Several machines",
		copyCommand(app), workerCommand(app), nodeCommand(app), shardsCommand(app), serve.DotCommand(), pusherCommand(app), datacentersCommand(app))
	cli.AddShared(root, &app.homeDir)
	return root
}

// group returns a command that only holds others.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: summary,
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return misusef("a command is missing") },
	}
	cmd.AddCommand(commands...)
	return cmd
}

func misusef(format string, args ...any) error {
	return cli.MisuseError{Err: fmt.Errorf(format, args...)}
}
