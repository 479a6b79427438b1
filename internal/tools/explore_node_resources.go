package tools

import "patchbay/internal/tool"

// exploreNodeResourcesTool declares n8n_explore_node_resources.
func exploreNodeResourcesTool() *tool.Tool { return nil }
