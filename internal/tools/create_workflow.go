package tools

import "patchbay/internal/tool"

// createWorkflowTool declares n8n_create_workflow.
func createWorkflowTool() *tool.Tool { return nil }
