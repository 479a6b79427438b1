package lintfile

import "patchbay/internal/workflow"

// Workflows returns the workflows that the file holds.
func (f *File) Workflows() []*workflow.Workflow { return f.workflows }
