package diagram

import "patchbay/internal/workflow"

// Mermaid draws the workflow as a flowchart.
func Mermaid(w *workflow.Workflow) string { return "flowchart LR\n%% " + w.ID() }
