package search

import (
	"os"
	"slices"
	"strings"
	"testing"

	"patchbay/internal/catalog"
	"patchbay/internal/catalog/glossary"
)

type labelled struct {
	Query  string   `json:"query"`
	Expect []string `json:"expect"`
}

func readQueries(t testing.TB, file string) (cases []labelled) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if text, keys, ok := strings.Cut(line, " | "); ok && !strings.HasPrefix(line, "#") {
			c := labelled{Query: text}
			for key := range strings.FieldsSeq(keys) {
				c.Expect = append(c.Expect, glossary.FullName(key))
			}
			cases = append(cases, c)
		}
	}
	return cases
}

func names(text string, opts Options) (found []string) {
	hits, _ := In(catalog.Embedded()).Search(text, opts)
	for _, hit := range hits {
		found = append(found, hit.Name)
	}
	return found
}

func checkAccuracy(t *testing.T, cases []labelled) {
	t.Helper()
	var first, amongFive int
	for _, c := range cases {
		found := names(c.Query, Options{Limit: 5})
		rank := slices.IndexFunc(found, func(name string) bool { return slices.Contains(c.Expect, name) })
		if rank == 0 {
			first++
		} else {
			t.Logf("%q: rank %d in %v", c.Query, rank+1, strings.ReplaceAll(strings.Join(found, " "), "n8n-nodes-", ""))
		}
		if rank >= 0 {
			amongFive++
		}
	}
	t.Logf("of %d queries, %d first and %d among five", len(cases), first, amongFive)
	if first*100 < len(cases)*90 || amongFive*100 < len(cases)*97 {
		t.Error("want 90% first and 97% among five")
	}
}

func TestAccuracy(t *testing.T) { checkAccuracy(t, readQueries(t, "testdata/queries.txt")) }

func BenchmarkSearch(b *testing.B) {
	cases, index := readQueries(b, "testdata/queries.txt"), In(catalog.Embedded())
	for i := 0; b.Loop(); i++ {
		index.Search(cases[i%len(cases)].Query, Options{Limit: 20})
	}
}

func BenchmarkBuild(b *testing.B) {
	for b.Loop() {
		build(catalog.Embedded().Summaries())
	}
}
