package tools

import "patchbay/internal/tool"

// evaluationsTool declares n8n_evaluations.
func evaluationsTool() *tool.Tool { return nil }
