package tools

import "patchbay/internal/tool"

// listWorkflowsTool declares n8n_list_workflows.
func listWorkflowsTool() *tool.Tool { return nil }
