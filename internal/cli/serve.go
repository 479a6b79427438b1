package cli

import "github.com/spf13/cobra"

func (a *app) serveCommand() *cobra.Command { return &cobra.Command{Use: "serve"} }

// serveHTTP also runs for a bare `patchbay` with MCP_MODE=http.
func (a *app) serveHTTP(*cobra.Command, []string) error { return nil }
