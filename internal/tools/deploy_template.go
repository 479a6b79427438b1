package tools

import "patchbay/internal/tool"

// deployTemplateTool declares n8n_deploy_template.
func deployTemplateTool() *tool.Tool { return nil }
