package tools

import "patchbay/internal/tool"

// searchTemplatesTool declares search_templates.
func searchTemplatesTool() *tool.Tool { return nil }
