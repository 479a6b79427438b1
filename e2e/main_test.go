//go:build e2e

// Package e2e drives the built binary, through real MCP clients, against a real n8n.
package e2e

import (
	"testing"

	"patchbay/e2e/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
