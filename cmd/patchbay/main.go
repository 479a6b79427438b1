// Command patchbay is an MCP server for n8n, with a command line over the same tools.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"patchbay/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
