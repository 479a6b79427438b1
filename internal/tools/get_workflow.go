package tools

import "patchbay/internal/tool"

// getWorkflowTool declares n8n_get_workflow.
func getWorkflowTool() *tool.Tool { return nil }
