package tools

import "patchbay/internal/tool"

// listCatalogTool declares n8n_list_catalog.
func listCatalogTool() *tool.Tool { return nil }
