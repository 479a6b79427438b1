package tools

import "patchbay/internal/tool"

// updatePartialWorkflowTool declares n8n_update_partial_workflow.
func updatePartialWorkflowTool() *tool.Tool { return nil }
