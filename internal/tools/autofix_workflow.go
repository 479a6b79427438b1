package tools

import "patchbay/internal/tool"

// autofixWorkflowTool declares n8n_autofix_workflow.
func autofixWorkflowTool() *tool.Tool { return nil }
