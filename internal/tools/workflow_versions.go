package tools

import "patchbay/internal/tool"

// workflowVersionsTool declares n8n_workflow_versions.
func workflowVersionsTool() *tool.Tool { return nil }
