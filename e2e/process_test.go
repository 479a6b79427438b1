//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"patchbay/e2e/lab"
)

func TestProcessDocumentsItselfBesideARealN8N(t *testing.T) {
	n := lab.Shared(t)
	client := lab.Connect(t, n.Env()...)
	if page := client.OK("tools_documentation", nil).Raw; !strings.Contains(page, "`tools_documentation`") {
		t.Errorf("the overview lacks the tools: %s", page)
	}
	if key := n.NewAPIKey(t, "workflow:read"); key == "" {
		t.Error("no key")
	}
}
