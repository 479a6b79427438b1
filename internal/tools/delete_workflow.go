package tools

import "patchbay/internal/tool"

// deleteWorkflowTool declares n8n_delete_workflow.
func deleteWorkflowTool() *tool.Tool { return nil }
