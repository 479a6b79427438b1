package tools

import "patchbay/internal/tool"

// validateStoredWorkflowTool declares n8n_validate_workflow.
func validateStoredWorkflowTool() *tool.Tool { return nil }
