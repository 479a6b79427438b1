package tools

import "patchbay/internal/tool"

// executionsTool declares n8n_executions.
func executionsTool() *tool.Tool { return nil }
