package tools

import "patchbay/internal/tool"

// testWorkflowTool declares n8n_test_workflow.
func testWorkflowTool() *tool.Tool { return nil }
