package tools

import "patchbay/internal/tool"

// manageFoldersTool declares n8n_manage_folders.
func manageFoldersTool() *tool.Tool { return nil }
