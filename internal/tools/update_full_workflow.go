package tools

import "patchbay/internal/tool"

// updateFullWorkflowTool declares n8n_update_full_workflow.
func updateFullWorkflowTool() *tool.Tool { return nil }
