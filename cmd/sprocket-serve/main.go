// Command sprocket-serve is `sprocket serve` and `sprocket dot` alone. It needs no cgo.
package main

import (
	"os"

	"example.com/sprocket/cmd/internal/cli"
	"example.com/sprocket/cmd/internal/serve"
)

func main() {
	var homeDir string
	cmd := serve.Command(&homeDir)
	cmd.Use = "sprocket-serve"
	cmd.AddCommand(serve.DotCommand())
	cli.AddShared(cmd, &homeDir)
	os.Exit(cli.Run(cmd, func() error { return nil }))
}
