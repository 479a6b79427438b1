package lint

import (
	"testing"

	"patchbay/internal/catalog"
	"patchbay/internal/testkit"
)

// TestCorpus checks real workflows. Those that n8n accepts may still read a field that cannot exist.
func TestCorpus(t *testing.T) {
	for _, sample := range testkit.Corpus(t) {
		errors := Workflow(sample.Workflow, catalog.Embedded(), Options{}).Errors()
		if sample.Label == "flagged" && len(errors) == 0 {
			t.Errorf("%d: n8n objects, and there is no error", sample.ID)
		}
		for _, f := range errors {
			if sample.Label == "clean" && f.rule != unknownField {
				t.Errorf("%d: %s %s: %s", sample.ID, f.Node, f.Code, f.Message)
			}
		}
		for _, types := range [][]FixType{nil, {FixVersionMigration}} {
			fixed := fixAndCheck(t, sample.Workflow, FixOptions{Types: types})
			if types != nil && fixed.Report.Summary.ErrorCount > len(errors) {
				t.Errorf("%d: an upgrade adds errors: %+v", sample.ID, Introduced(&Report{Findings: errors}, &Report{Findings: fixed.Report.Errors()}, nil))
			}
		}
	}
}
