//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"patchbay/e2e/lab"
)

// TestStoreSuiteOnPostgres runs the store's own tests, which without this variable use SQLite alone.
func TestStoreSuiteOnPostgres(t *testing.T) {
	suite := exec.Command("go", "test", "-count=1", "-v", "patchbay/internal/store")
	suite.Env = append(os.Environ(), "PATCHBAY_TEST_DATABASE_URL="+lab.Postgres(t).URL)
	if out := lab.Finish(t, suite); out.Status != 0 || !strings.Contains(out.Stdout, "/postgres") {
		t.Fatal(out.Stdout, out.Stderr)
	}
}
