package tools

import "patchbay/internal/tool"

// auditInstanceTool declares n8n_audit_instance.
func auditInstanceTool() *tool.Tool { return nil }
