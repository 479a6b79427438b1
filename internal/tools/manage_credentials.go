package tools

import "patchbay/internal/tool"

// manageCredentialsTool declares n8n_manage_credentials.
func manageCredentialsTool() *tool.Tool { return nil }
