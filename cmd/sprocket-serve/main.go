// Command sprocket-serve is `sprocket serve` alone. It needs no cgo.
package main

import (
	"cmp"
	"context"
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

	var homeDir string
	failure := exitMisuse
	cmd := serve.Command(&homeDir)
	cmd.Use, cmd.SilenceErrors, cmd.SilenceUsage = "sprocket-serve", true, true
	cmd.PreRun = func(*cobra.Command, []string) { failure = exitFailure }
	cmd.Flags().StringVar(&homeDir, "home", cmp.Or(os.Getenv("SPROCKET_HOME"), "./sprocket-data"), "folder of the installation (or SPROCKET_HOME)")
	if err := cmd.ExecuteContext(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "sprocket-serve: %v\n", err)
		return failure
	}
	return 0
}
