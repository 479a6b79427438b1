package testkit

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Golden fails the test unless the file holds got. With PATCHBAY_UPDATE set, as `make docs` does, it writes the file.
func Golden(tb testing.TB, path, got string) {
	tb.Helper()
	if os.Getenv("PATCHBAY_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		tb.Errorf("%s is out of date; run `make docs` (-file +now):\n%s", path, diff)
	}
}
