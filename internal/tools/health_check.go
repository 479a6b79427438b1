package tools

import "patchbay/internal/tool"

// healthCheckTool declares n8n_health_check.
func healthCheckTool() *tool.Tool { return nil }
