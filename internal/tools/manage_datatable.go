package tools

import "patchbay/internal/tool"

// manageDatatableTool declares n8n_manage_datatable.
func manageDatatableTool() *tool.Tool { return nil }
