package tools

import "patchbay/internal/tool"

// searchNodesTool declares search_nodes.
func searchNodesTool() *tool.Tool { return nil }
