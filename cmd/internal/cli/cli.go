// Package cli is what both binaries do around their commands: the --home flag,
// the version, signals, and exit codes.
package cli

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
)

// Exit codes.
const (
	ExitFailure = 1
	ExitMisuse  = 2
)

// MisuseError is a fault in the command line that the flag parser cannot see.
type MisuseError struct{ Err error }

func (e MisuseError) Error() string { return e.Err.Error() }

// AddShared gives a root command the version and the flag --home, which sets homeDir.
func AddShared(root *cobra.Command, homeDir *string) {
	addVersion(root)
	root.PersistentFlags().StringVar(homeDir, "home", cmp.Or(os.Getenv("SPROCKET_HOME"), "./sprocket-data"),
		"folder of the installation (or SPROCKET_HOME)")
}

// Run runs the command line under a root command, then finish, and returns the exit code.
func Run(root *cobra.Command, finish func() error) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root.SilenceErrors, root.SilenceUsage = true, true
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch err = errors.Join(err, finish()); {
	case err == nil:
		return 0
	case !understood || errors.As(err, new(MisuseError)):
		fmt.Fprintf(os.Stderr, "%s: %v\nSee '%s --help'.\n", root.Name(), err, cmd.CommandPath())
		return ExitMisuse
	default:
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
		return ExitFailure
	}
}
