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
	app := new(app)
	root := group("sprocket", "A self-hosted video ad platform around a batch pipeline",
		demoCommand(app), catalogCommand(app), logsCommand(app), backfillCommand(app), sqlCommand(app), reportCommand(app),
		correctCommand(app), statementCommand(app), forecastCommand(app), shardsCommand(app), retentionCommand(app),
		consoleCommand(app), usersCommand(app), tokensCommand(app), nodeCommand(app), copyCommand(app), backupCommand(app), restoreCommand(app),
		schedulerCommand(app), workerCommand(app), dagsCommand(app), runCommand(app), runsCommand(app),
		capacityCommand(app), queriesCommand(app), digestCommand(app),
		pusherCommand(app), datacentersCommand(app), statusCommand(app), alertsCommand(app),
		serve.Command(&app.homeDir), serve.DotCommand(), upCommand(app), explainCommand(app), pacingCommand(app), keysCommand(app), rolloutCommand(app),
		probeCommand(app), replayCommand(app))
	os.Exit(cli.Run(root, &app.homeDir, app.close))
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
