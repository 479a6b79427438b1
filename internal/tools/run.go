package tools

import "patchbay/internal/tool"

// runTool declares n8n_run.
func runTool() *tool.Tool { return nil }
