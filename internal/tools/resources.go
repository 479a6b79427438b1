package tools

import "patchbay/internal/tool"

func instanceResources() []*tool.Resource { return nil }
