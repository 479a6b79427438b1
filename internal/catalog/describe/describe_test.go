package describe

import (
	"slices"
	"strings"
	"testing"

	"patchbay/internal/catalog"
	"patchbay/internal/jsontree"
)

func choose(t testing.TB, name string, version float64, operation string) *Subject {
	t.Helper()
	s, err := Choose(catalog.Embedded(), catalog.Embedded().Find(name), version, "", operation)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func text(t testing.TB, reply any) string {
	t.Helper()
	data, err := jsontree.Marshal(reply)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryOperationHasASmallReplyAndAValidExample(t *testing.T) {
	var sizes []int
	over, cut := 0, 0
	for _, name := range catalog.Embedded().Names() {
		nodeType := catalog.Embedded().Type(name)
		for _, op := range operationsOrOne(nodeType, nodeType.DefaultVersion) {
			s, err := Choose(catalog.Embedded(), nodeType, 0, op.Resource, op.Name)
			if err != nil {
				t.Fatal(err)
			}
			info := s.Standard()
			size := len(text(t, info))
			sizes = append(sizes, size)
			if size > Budget {
				over++
				t.Logf("%s %s: %d bytes", name, op, size)
			}
			if info.Truncated {
				cut++
			}
			for _, issue := range nodeType.Node(s.Version, info.Example.Parameters).Issues() {
				t.Errorf("%s %s: %s in %s", name, op, issue.Message, info.Example.Parameters)
			}
			if strings.Contains(info.Example.Parameters.String(), catalog.Sample) {
				t.Errorf("%s %s: the example holds the stand-in for a sample", name, op)
			}
		}
	}
	slices.Sort(sizes)
	median := sizes[len(sizes)/2]
	t.Logf("%d operations: median %d bytes, largest %d, %d over the budget, %d cut", len(sizes), median, slices.Max(sizes), over, cut)
	if median > 2000 || over*100 > len(sizes) || slices.Max(sizes) > 16_000 {
		t.Error("the replies are too large")
	}
}
