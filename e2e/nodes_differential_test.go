//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"patchbay/internal/catalog"
	"patchbay/internal/jsontree"
	"patchbay/internal/testkit"
	"patchbay/internal/workflow"
)

// Every type, version, resource and operation is tried with only its defaults
// and with random values; types whose ports vary get many more tries.
func TestNodesResolveAsN8NDoes(t *testing.T) {
	t.Parallel()
	random := nodesRandom{rand.New(rand.NewPCG(1, 2))}
	var nodes []*jsontree.Value
	for _, name := range catalog.Embedded().Names() {
		nodeType := catalog.Embedded().Type(name)
		for _, version := range nodeType.Versions {
			for _, op := range append(nodeType.Operations(version), catalog.Operation{}) {
				nodes = append(nodes, nodesNode(name, version, op.Parameters()))
				tries := 1
				if len(nodeType.Node(version, nil).PortParameters()) > 0 {
					tries = 12
				}
				for range tries {
					parameters := op.Parameters()
					random.fill(parameters, func() *catalog.Level { return nodeType.Node(version, parameters).Top() })
					node := nodesNode(name, version, parameters)
					if random.IntN(4) == 0 {
						node.Set("onError", jsontree.NewString("continueErrorOutput"))
					}
					nodes = append(nodes, node)
				}
			}
		}
	}
	nodesCompare(t, nodes)
}

func TestNodesOfRealWorkflowsResolveAsN8NDoes(t *testing.T) {
	var nodes []*jsontree.Value
	for _, sample := range testkit.Corpus(t) {
		for _, node := range sample.Workflow.Nodes() {
			if known := catalog.Embedded().Type(node.Type()); known != nil && known.Lists(node.Version()) && node.Parameters() != nil {
				nodes = append(nodes, node.Raw.Pick("type", "typeVersion", "parameters", "onError"))
			}
		}
	}
	nodesCompare(t, nodes)
}

func nodesNode(name string, version float64, parameters *jsontree.Value) *jsontree.Value {
	node := jsontree.NewObject()
	node.Set("type", jsontree.NewString(name))
	node.Set("typeVersion", jsontree.NewFloat(version))
	node.Set("parameters", parameters)
	return node
}

func nodesCompare(t *testing.T, nodes []*jsontree.Value) {
	t.Helper()
	var differing, unloadable, withIssues int
	for i, verdict := range nodesVerdicts(t, nodes) {
		if verdict.Get("error") != nil {
			unloadable++
			continue
		}
		withIssues += min(1, verdict.Get("issues").Len())
		if difference := nodesDifference(catalog.Embedded().Node(workflow.Node{Raw: nodes[i]}), verdict); difference != "" {
			if differing++; differing <= 20 {
				t.Errorf("%s\nin %s", difference, jsontree.Clip(nodes[i].String(), 1500))
			}
		}
	}
	t.Logf("%d nodes: %d with issues, %d that make n8n throw, %d that differ", len(nodes), withIssues, unloadable, differing)
	if unloadable*200 > len(nodes) {
		t.Error("n8n threw too often for the comparison to mean much")
	}
}

func nodesDifference(node *catalog.Node, verdict *jsontree.Value) string {
	if path, same := nodesSame(node.Parameters(), verdict.Get("parameters")); !same {
		return "parameters" + path
	}
	var issues, credentials []string
	for _, issue := range node.Issues() {
		issues = append(issues, strings.TrimSuffix(issue.Property.Name+"."+issue.Column, "."))
	}
	for _, use := range node.ActiveCredentials() {
		credentials = append(credentials, use.Name)
	}
	if difference := nodesSetDifference(issues, verdict.Get("issues")); difference != "" {
		return "issues: " + difference
	}
	undecided := slices.ContainsFunc([]string{"nodeCredentialType", "genericAuthType"}, func(name string) bool {
		return catalog.IsExpression(node.Parameters().Get(name))
	})
	if difference := nodesSetDifference(credentials, verdict.Get("credentials")); difference != "" && !undecided {
		return "credentials: " + difference
	}
	if ports, certain := node.Inputs(); certain && !nodesSamePorts(ports, verdict.Get("inputs"), true) {
		return fmt.Sprintf("inputs: ours %v, n8n's %s", ports, verdict.Get("inputs"))
	}
	if ports, certain := node.Outputs(); certain && !nodesSamePorts(ports, verdict.Get("outputs"), false) {
		return fmt.Sprintf("outputs: ours %v, n8n's %s", ports, verdict.Get("outputs"))
	}
	return ""
}

// nodesSame takes the catalog's stand-in for any text of n8n's.
func nodesSame(ours, theirs *jsontree.Value) (path string, same bool) {
	if jsontree.Equal(ours, theirs) || ours.Str() == catalog.Sample && theirs.Str() != "" {
		return "", true
	}
	if ours.Kind() != theirs.Kind() || ours.Len() == 0 || ours.Is(jsontree.Array) && ours.Len() != theirs.Len() {
		return fmt.Sprintf(": ours %s %s, n8n's %s %s", ours.Kind(), ours, theirs.Kind(), theirs), false
	}
	for i, item := range ours.Items() {
		if path, same := nodesSame(item, theirs.Index(i)); !same {
			return fmt.Sprintf("[%d]%s", i, path), false
		}
	}
	for _, key := range slices.Concat(ours.Keys(), theirs.Keys()) {
		if path, same := nodesSame(ours.Get(key), theirs.Get(key)); !same {
			return "." + key + path, false
		}
	}
	return "", true
}

func nodesSetDifference(ours []string, list *jsontree.Value) string {
	var theirs []string
	for _, item := range list.Items() {
		theirs = append(theirs, item.Str())
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	if slices.Equal(slices.Compact(ours), theirs) {
		return ""
	}
	return fmt.Sprintf("ours %v, n8n's %v", ours, theirs)
}

// nodesSamePorts leaves out whether tools are required: n8n's editor marks them so, but an agent runs without.
func nodesSamePorts(ours catalog.Ports, theirs *jsontree.Value, withLimits bool) bool {
	return slices.EqualFunc(ours, theirs.Items(), func(port catalog.Port, v *jsontree.Value) bool {
		sameLimits := port.Max == max(0, v.Get("maxConnections").Int()) && (port.Required == v.Get("required").Bool() || port.Type == catalog.AITool)
		return port.Type == v.Get("type").Str() && (sameLimits || !withLimits)
	})
}

type nodesRandom struct{ *rand.Rand }

// fill gives values to about half of the properties that show, and to a few that do not.
func (r nodesRandom) fill(values *jsontree.Value, levelOf func() *catalog.Level) {
	level := levelOf()
	for _, p := range level.Properties {
		wanted := r.IntN(50) == 0 && !p.Type.Nests() || level.Shows(p.Display) && r.IntN(2) == 0
		if wanted && values.Get(p.Name) == nil {
			values.Set(p.Name, r.value(level, p))
			level = levelOf()
		}
	}
}

func (r nodesRandom) object(levelOf func(*jsontree.Value) *catalog.Level) *jsontree.Value {
	object := jsontree.NewObject()
	r.fill(object, func() *catalog.Level { return levelOf(object) })
	return object
}

func (r nodesRandom) oneOf(choices ...string) *jsontree.Value {
	return jsontree.MustParse(choices[r.IntN(len(choices))])
}

func (r nodesRandom) listIf(multiple bool, item func() *jsontree.Value) *jsontree.Value {
	if !multiple {
		return item()
	}
	list := jsontree.NewArray()
	for range r.IntN(3) {
		list.Append(item())
	}
	return list
}

func (r nodesRandom) value(level *catalog.Level, p *catalog.Property) *jsontree.Value {
	if p.Type != catalog.FixedCollection {
		return r.listIf(p.Multiple || p.Type == catalog.MultiOptions, func() *jsontree.Value { return r.single(level, p) })
	}
	groups := jsontree.NewObject()
	for i, g := range p.Groups {
		groups.Set(g.Name, r.listIf(p.Multiple, func() *jsontree.Value {
			return r.object(func(row *jsontree.Value) *catalog.Level { return level.Row(&p.Groups[i], row) })
		}))
	}
	return groups
}

func (r nodesRandom) single(level *catalog.Level, p *catalog.Property) *jsontree.Value {
	switch {
	case p.Type == catalog.Collection:
		return r.object(func(v *jsontree.Value) *catalog.Level { return level.Collection(p, v) })
	case p.Type.IsLocator() && len(p.Modes) > 0:
		locator := jsontree.MustParse(`{"__rl":true}`)
		locator.Set("mode", jsontree.NewString(p.Modes[r.IntN(len(p.Modes))].Name))
		locator.Set("value", r.oneOf(`""`, `"C123abc"`, `12`, `"https://example.com/a"`, `"={{ 1 }}"`))
		return locator
	case p.Type == catalog.ResourceMapper:
		return r.oneOf(`{"mappingMode":"autoMapInputData","value":null,"schema":[]}`,
			`{"mappingMode":"defineBelow","value":{"n":"x","b":"1"},"schema":[{"id":"n","type":"number"},{"id":"b","type":"boolean"},{"id":"r","required":true}]}`)
	case p.Type == catalog.Filter:
		return r.oneOf(`{"conditions":[]}`, `{"conditions":[],"combinator":"or","options":{"version":2}}`)
	case r.IntN(25) == 0:
		return r.oneOf(`"={{ 2 }}"`, `""`)
	case len(p.Options) > 0:
		return p.Options[r.IntN(len(p.Options))].Value
	case p.Type == catalog.Boolean:
		return r.oneOf(`true`, `true`, `false`)
	case p.Type == catalog.Number:
		return r.oneOf(`0`, `1`, `3`)
	default:
		return r.oneOf(`""`, `"some text"`, `"a,b"`, `"12"`, `"[1]"`, `"{}"`, `null`)
	}
}
