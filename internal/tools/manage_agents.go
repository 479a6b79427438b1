package tools

import "patchbay/internal/tool"

// manageAgentsTool declares n8n_manage_agents.
func manageAgentsTool() *tool.Tool { return nil }
