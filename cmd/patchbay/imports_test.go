package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestImportsFlowOneWay(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9]+)` \\|").FindAllSubmatch(page, -1) {
		order = append(order, string(row[1]))
	}
	rank := func(path string) int { return slices.Index(order, strings.Split(path, "/")[2]) }

	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "patchbay/internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if rank(paths[0]) < 0 {
			t.Errorf("docs/architecture.md does not list %s", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, "patchbay/") && (!strings.HasPrefix(imported, "patchbay/internal/") || rank(imported) > rank(paths[0])) {
				t.Errorf("%s imports %s, which is not above it in docs/architecture.md", paths[0], imported)
			}
		}
	}
}
