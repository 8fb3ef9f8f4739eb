// Command sprocket is the whole platform in one binary.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // networks' zones must not depend on the machine

	"github.com/spf13/cobra"

	"example.com/sprocket/cmd/internal/serve"
)

// Exit codes.
const (
	exitFailure = 1
	exitMisuse  = 2
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	var app app
	cmd, err := rootCommand(&app).ExecuteContextC(ctx)
	err = errors.Join(err, app.close())
	switch {
	case err == nil:
		return 0
	case !app.started || errors.As(err, new(misuseError)):
		fmt.Fprintf(os.Stderr, "sprocket: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return exitMisuse
	default:
		fmt.Fprintf(os.Stderr, "sprocket: %v\n", err)
		return exitFailure
	}
}

func rootCommand(app *app) *cobra.Command {
	root := group("sprocket", "A self-hosted video ad platform around a batch pipeline")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&app.homeDir, "home", cmp.Or(os.Getenv("SPROCKET_HOME"), "./sprocket-data"),
		"folder of the installation (or SPROCKET_HOME)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		app.started = err == nil
		return err
	}
	root.AddCommand(demoCommand(app), catalogCommand(app), logsCommand(app), backfillCommand(app), sqlCommand(app), explainCommand(app), keysCommand(app))
	root.AddCommand(schedulerCommand(app), dagsCommand(app), runCommand(app), runsCommand(app))
	root.AddCommand(serve.Command(&app.homeDir), upCommand(app))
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

// misuseError is a fault in the command line that the flag parser cannot see.
type misuseError struct{ error }

func misusef(format string, args ...any) error {
	return misuseError{fmt.Errorf(format, args...)}
}
