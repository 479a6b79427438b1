package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"patchbay/internal/catalog"
	"patchbay/internal/flow"
	"patchbay/internal/jsontree"
	"patchbay/internal/suggest"
	"patchbay/internal/workflow"
)

// maxSearches bounds the searches for a similar name among all nodes or all
// types, so that a workflow full of mistakes still takes linear time.
const maxSearches = 100

// pass is one check of one workflow, with the work that its rules share.
type pass struct {
	workflow *workflow.Workflow
	graph    *workflow.Graph // nil when a node is checked alone
	catalog  *catalog.Catalog
	options  Options
	nodes    []*node // as in graph.Nodes
	byID     map[string]*node
	order    *order
	flow     *flow.Flow
	findings []*Finding
	summary  Summary
	searches int
}

// node is a workflow's node with what the catalog says of it.
type node struct {
	workflow.Node
	index     int
	name      string
	shortType string
	spec      *catalog.Node // nil for an unknown type
	runs      bool          // it is neither disabled nor a sticky note
	ambiguous bool          // its name is missing or shared, so no operation can address it
}

func newNode(view workflow.Node, index int, nodeType *catalog.Type) *node {
	n := &node{Node: view, index: index, name: view.Name(), shortType: view.ShortType()}
	n.runs = view.Raw.Is(jsontree.Object) && !view.Disabled() && !view.IsStickyNote()
	if nodeType == nil {
		return n
	}
	// A version that is missing or refused has a finding of its own, and should cause no others.
	version := view.Version()
	if version == 0 {
		version = nodeType.DefaultVersion
	} else if !nodeType.Accepts(version) {
		version = nodeType.NearestVersion(version)
	}
	n.spec = nodeType.Node(version, view.Parameters())
	n.spec.ErrorOutput = view.Raw.Get("onError").Str() == "continueErrorOutput"
	return n
}

// node returns the node with that name, or nil.
func (p *pass) node(name string) *node {
	if i, ok := p.graph.Index(name); ok {
		return p.nodes[i]
	}
	return nil
}

func (p *pass) maySearch() bool {
	p.searches++
	return p.searches <= maxSearches
}

// nearestNode returns the name of the node that a wrong name may mean.
func (p *pass) nearestNode(name string) string {
	if !p.maySearch() {
		return ""
	}
	var names []string
	for _, n := range p.nodes {
		if !n.IsStickyNote() {
			names = append(names, n.name)
		}
	}
	return suggest.Nearest(name, names)
}

// place is where a finding belongs.
type place struct {
	node  *node // nil for the workflow itself
	path  jsontree.Path
	value *jsontree.Value // the last value on the path that exists
}

// at returns the place of a key of the node, or of the node itself.
func (n *node) at(keys ...string) place {
	here := place{node: n, value: n.Raw}
	for _, key := range keys {
		here = here.key(key)
	}
	return here
}

func (p *pass) at(key string) place { return place{value: p.workflow.Root}.key(key) }

func (at place) key(key string) place {
	return at.step(jsontree.Step{Key: key, Index: -1}, at.value.Get(key))
}

// member is key without the search.
func (at place) member(m jsontree.Member) place {
	return at.step(jsontree.Step{Key: m.Key, Index: -1}, m.Value)
}

func (at place) index(i int) place { return at.step(jsontree.Step{Index: i}, at.value.Index(i)) }

// step shares the path's array with its siblings, so a place is only valid
// until the next step from the same parent. That saves the walk its allocations.
func (at place) step(step jsontree.Step, value *jsontree.Value) place {
	if at.path == nil {
		at.path = make(jsontree.Path, 0, 8)
	}
	at.path = append(at.path, step)
	if value != nil {
		at.value = value
	}
	return at
}

// parent returns the path of the object or array around a place.
func (at place) parent() place {
	return place{node: at.node, path: slices.Clone(at.path[:len(at.path)-1])}
}

// name is the last key of the path.
func (at place) name() string {
	for i := len(at.path) - 1; i >= 0; i-- {
		if at.path[i].Index < 0 {
			return at.path[i].Key
		}
	}
	return ""
}

func (at place) String() string { return at.format(true) }

func (at place) format(withIndexes bool) string {
	var text strings.Builder
	for i, step := range at.path {
		switch {
		case step.Index >= 0 && withIndexes:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Index >= 0:
		case step.Key == "" || strings.ContainsAny(step.Key, ".["):
			text.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i > 0:
			text.WriteString("." + step.Key)
		default:
			text.WriteString(step.Key)
		}
	}
	return text.String()
}

// add records a finding.
func (p *pass) add(rule *Rule, at place, format string, args ...any) *Finding {
	const maxMessage = 600
	f := &Finding{
		Code: rule.Code, Severity: rule.Severity, Unfinished: rule.Unfinished, rule: rule,
		Path: at.String(), At: at.value, Message: jsontree.Clip(fmt.Sprintf(format, args...), maxMessage),
	}
	if len(at.path) == 0 || at.path[0].Key != "connections" { // that path holds a name, which a rename changes
		f.place = at.format(false)
	}
	if at.node != nil {
		f.Node = at.node.name
		f.repair.impossible = at.node.ambiguous
	}
	p.findings = append(p.findings, f)
	return f
}

// key names a node in a finding's subject, in a way that survives a rename.
func (n *node) key() string {
	if id := n.ID(); id != "" {
		return id
	}
	return n.name
}

// excerpt shows a value in a message.
func excerpt(value *jsontree.Value) string { return jsontree.Clip(value.String(), 60) }

// list shows the first of many names in a message.
func list(names []string) string {
	const most = 15
	if len(names) == 0 {
		return "none"
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// isBlank reports whether a value holds nothing that could be lost.
func isBlank(value *jsontree.Value) bool {
	switch value.Kind() {
	case jsontree.String:
		return value.Str() == "" || value.Str() == "="
	case jsontree.Array:
		for _, item := range value.Items() {
			if !isBlank(item) {
				return false
			}
		}
		return true
	case jsontree.Object:
		if value.Get("__rl") != nil {
			return isBlank(value.Get("value"))
		}
		for _, member := range value.Members() {
			if !isBlank(member.Value) {
				return false
			}
		}
		return true
	default:
		return value.Absent()
	}
}
