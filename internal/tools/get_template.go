package tools

import "patchbay/internal/tool"

// getTemplateTool declares get_template.
func getTemplateTool() *tool.Tool { return nil }
