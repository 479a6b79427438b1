package tools

import "patchbay/internal/tool"

// validateWorkflowTool declares validate_workflow.
func validateWorkflowTool() *tool.Tool { return nil }
