package search

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"patchbay/internal/catalog"
)

// Options narrow a search.
type Options struct {
	Limit    int
	AllWords bool                   // a hit must match every word
	Fuzzy    bool                   // even a known word may be a typo
	Accept   func(name string) bool // nil accepts every type
}

// Hit is one type that matched.
type Hit struct {
	*catalog.Summary
	Relevance float32             // 1 for the best hit
	Matched   []catalog.Operation // the operations that fit the query best
	All       []catalog.Operation // of the type or, for a variant, of its original
}

type candidate struct {
	summary *catalog.Summary
	doc     *document
	score   float32
}

// Search returns the best hits in order, and how many types matched well enough to be one.
func (ix *Index) Search(text string, opts Options) (hits []Hit, total int) {
	q := ix.parse(text, opts.Fuzzy)
	found := ix.candidates(q, opts)
	if len(found) == 0 {
		return nil, 0
	}
	const noise = 0.3 // of the best score
	best := slices.MaxFunc(found, func(a, b candidate) int { return cmp.Compare(a.score, b.score) }).score
	found = slices.DeleteFunc(found, func(c candidate) bool { return c.score < best*noise })
	slices.SortFunc(found, func(a, b candidate) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(cmp.Compare(len(a.summary.Label), len(b.summary.Label)), strings.Compare(a.summary.Name, b.summary.Name))
	})
	hits = make([]Hit, min(len(found), opts.Limit))
	for i := range hits {
		c := found[i]
		hits[i] = Hit{c.summary, c.score / best, ix.matchOperations(q, c.doc), c.doc.Operations}
	}
	return hits, len(found)
}

func (ix *Index) candidates(q *query, opts Options) []candidate {
	t := ix.scratch.Get().(*tally)
	defer ix.scratch.Put(t)
	defer t.reset(q)
	t.addWords(ix, q)
	t.addPhrases(ix, q)

	found := make([]candidate, 0, 64)
	add := func(summary *catalog.Summary, doc *document, score float32, covered wordSet) {
		if opts.AllWords && bits.OnesCount32(uint32(covered)) < len(q.words) || opts.Accept != nil && !opts.Accept(summary.Name) {
			return
		}
		if q.spellsOut(summary) {
			score *= 10
		}
		found = append(found, candidate{summary, doc, score})
	}
	toolWords := q.places("tool", "tools", "hitl")
	for i, sums := range t.docs {
		if sums.covered == 0 {
			continue
		}
		doc := &ix.docs[i]
		score := q.score(doc, sums)
		add(doc.Summary, doc, score, sums.covered)
		for _, variant := range doc.variants {
			add(variant, doc, score*q.variantFactor(variant), sums.covered|toolWords)
		}
	}
	return found
}

func (q *query) places(wanted ...string) (set wordSet) {
	for i, word := range q.words {
		if slices.Contains(wanted, word) {
			set |= 1 << i
		}
	}
	return set
}

// spellsOut reports whether the query is the type's full or short name.
func (q *query) spellsOut(s *catalog.Summary) bool {
	return q.typeName != "" && strings.HasSuffix(strings.ToLower(s.Name), q.typeName)
}

func (q *query) variantFactor(variant *catalog.Summary) float32 {
	isApproval := strings.HasSuffix(variant.Name, "HitlTool")
	switch {
	case isApproval && q.wantsApproval:
		return askedVariant * askedVariant
	case isApproval:
		return unaskedVariant * unwantedKind
	case q.wantsTool:
		return askedVariant
	default:
		return unaskedVariant
	}
}

// matchOperations returns the few operations that share most with the query,
// apart from the words that name the type itself.
func (ix *Index) matchOperations(q *query, doc *document) []catalog.Operation {
	const most = 3
	var best float32
	var matched []catalog.Operation
	for i, terms := range doc.operations {
		var score float32
		var covered wordSet
		for _, r := range q.readings {
			if r.words&covered == 0 && slices.Contains(terms, r.term) && !slices.Contains(doc.label, r.term) {
				score += r.trust
				covered |= r.words
			}
		}
		if score > 0 {
			score -= float32(len(terms)) / 100 // of two that fit, the plainer
		}
		if score > best+0.1 {
			matched = matched[:0]
		}
		if score > 0 && score > best-0.1 {
			at := len(matched)
			if score > best {
				best, at = score, 0
			}
			matched = slices.Insert(matched, at, doc.Operations[i])
		}
	}
	return matched[:min(len(matched), most)]
}
