package tools

import "patchbay/internal/tool"

// getNodeTool declares get_node.
func getNodeTool() *tool.Tool { return nil }
