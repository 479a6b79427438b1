// Package lint stands in for the linter until that exists. It finds nothing.
package lint

import (
	"patchbay/internal/catalog"
	"patchbay/internal/workflow"
)

const Error = "error"

type Finding struct {
	Severity, Node, Message string
	Unfinished              bool
}
type Options struct{}
type Report struct{ Findings []Finding }

func Workflow(*workflow.Workflow, *catalog.Catalog, Options) *Report { return &Report{} }
func Introduced(_, _ *Report, _ map[string]string) []Finding         { return nil }
