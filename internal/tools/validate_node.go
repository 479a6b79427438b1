package tools

import "patchbay/internal/tool"

// validateNodeTool declares validate_node.
func validateNodeTool() *tool.Tool { return nil }
