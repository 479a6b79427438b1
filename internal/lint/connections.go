package lint

import (
	"slices"
	"strconv"
	"strings"

	"patchbay/internal/catalog"
	"patchbay/internal/jsontree"
	"patchbay/internal/patch"
	"patchbay/internal/workflow"
)

var (
	invalidConnection = &Rule{Code: "INVALID_CONNECTION", Family: Connections,
		Doc: "Connections have the shape `{\"Source\": {\"main\": [[{\"node\", \"type\", \"index\"}]]}}`, with one inner array for each output."}
	unknownSource = &Rule{Code: "UNKNOWN_CONNECTION_SOURCE", Family: Connections,
		Doc: "`connections` is keyed by something that is no node's name, such as an id. n8n refuses to save."}
	unknownTarget = &Rule{Code: "UNKNOWN_CONNECTION_TARGET", Family: Connections,
		Doc: "A connection leads to a node that does not exist. n8n refuses to save."}
	wrongConnectionType = &Rule{Code: "WRONG_CONNECTION_TYPE", Family: Connections,
		Doc: "The source has no output of the connection's type, or the target no such input. n8n ignores the connection."}
	noSuchOutput = &Rule{Code: "OUTPUT_OUT_OF_RANGE", Family: Connections,
		Doc: "A connection leaves an output that the node lacks, so the branch never runs. An error output needs `onError`."}
	noSuchInput = &Rule{Code: "INPUT_OUT_OF_RANGE", Family: Connections,
		Doc: "A connection reaches an input that the node lacks, so its items are lost."}
	duplicateConnection = &Rule{Code: "DUPLICATE_CONNECTION", Family: Connections, Severity: Warning,
		Doc: "The same connection is listed twice, which runs its target twice."}

	connectionRules = []*Rule{invalidConnection, unknownSource, unknownTarget, wrongConnectionType, noSuchOutput, noSuchInput, duplicateConnection}
)

// link is an edge with its place and its ends, either of which may be nil.
type link struct {
	workflow.Edge
	at       place
	from, to *node
}

func checkConnections(p *pass) {
	root := p.at("connections")
	for _, source := range p.workflow.Connections().Members() {
		at := root.member(source)
		at.node = p.node(source.Key)
		links := readLinks(p, at, source)
		if at.node == nil {
			reportSource(p, at, links)
			p.summary.InvalidConnections += len(links)
			continue
		}
		checkLinks(p, links)
	}
}

// readLinks reports what has the wrong shape, and returns the rest.
func readLinks(p *pass, source place, ports jsontree.Member) []link {
	const shape = `{"main": [[{"node": "Next", "type": "main", "index": 0}]]}`
	malformed := func(at place) {
		p.add(invalidConnection, at, "%s does not fit the shape %s.", excerpt(at.value), shape)
		p.summary.InvalidConnections++
	}
	if !ports.Value.Is(jsontree.Object) {
		malformed(source)
	}
	var links []link
	for _, port := range ports.Value.Members() {
		if !port.Value.Is(jsontree.Array) {
			malformed(source.member(port))
		}
		for output, targets := range port.Value.Items() {
			at := source.member(port).index(output)
			if !targets.Absent() && !targets.Is(jsontree.Array) {
				malformed(at)
			}
			for i, target := range targets.Items() {
				index := target.Get("index")
				edge := workflow.Edge{From: ports.Key, Type: port.Key, Output: output, To: target.Get("node").Str(), InputType: target.Get("type").Str(), Input: index.Int()}
				if edge.To == "" || edge.InputType == "" || !index.Is(jsontree.Number) || edge.Input < 0 {
					malformed(at.index(i))
					continue
				}
				own := at.index(i)
				own.path = slices.Clone(own.path)
				links = append(links, link{edge, own, source.node, p.node(edge.To)})
			}
		}
	}
	return links
}

func checkLinks(p *pass, links []link) {
	var seen map[workflow.Edge]bool
	if len(links) > 1 {
		seen = make(map[workflow.Edge]bool, len(links))
	}
	for _, l := range links {
		if seen[l.Edge] {
			p.add(duplicateConnection, l.at, "The connection to %q is listed twice.", l.To).redraw(FixDuplicateEdge, High, l.Edge, l.Edge)
			continue
		}
		if seen != nil {
			seen[l.Edge] = true
		}
		if f := checkLink(p, l); f == nil {
			p.summary.ValidConnections++
		} else {
			p.summary.InvalidConnections++
		}
	}
}

func checkLink(p *pass, l link) *Finding {
	if l.to == nil {
		return reportTarget(p, l)
	}
	f := checkOutput(p, l)
	if f == nil {
		f = checkInput(p, l)
	}
	if f != nil {
		f.about(l.to.key()).warning(l.from.Disabled() || l.to.Disabled())
	}
	return f
}

// meantNode finds the node that a wrong end of a connection stands for.
func (p *pass) meantNode(end string) (name string, confidence Confidence) {
	if n := p.byID[end]; n != nil {
		return n.name, High
	}
	name = p.nearestNode(end)
	return name, likeness(end, name)
}

func reportSource(p *pass, at place, links []link) {
	name, confidence := p.meantNode(at.name())
	f := p.add(unknownSource, at, "Connections are keyed by node name, and no node is named %q.", at.name()).about(at.name()).suggest(name)
	leadsNowhere := func(l link) bool { return l.to == nil && p.byID[l.To] == nil }
	if name == "" || slices.ContainsFunc(links, leadsNowhere) {
		return
	}
	f.Node = name
	var operations []patch.Operation
	for _, l := range links {
		moved := l.Edge
		moved.From = name
		operations = append(operations, redrawing(l.Edge, moved)...)
	}
	f.offer(repair{
		kind: FixConnectionName, confidence: confidence, field: "connections", operations: operations,
		before: jsontree.NewString(at.name()), after: jsontree.NewString(name),
	})
}

func reportTarget(p *pass, l link) *Finding {
	name, confidence := p.meantNode(l.To)
	f := p.add(unknownTarget, l.at, "The connection leads to %q, and no node has that name.", l.To).about(l.To).suggest(name)
	if name != "" {
		moved := l.Edge
		moved.To = name
		f.redraw(FixConnectionName, confidence, l.Edge, moved)
	}
	return f
}

func checkOutput(p *pass, l link) *Finding {
	if _, err := strconv.Atoi(l.Type); err == nil {
		return reportNumericType(p, l)
	}
	if l.from.spec == nil {
		if l.Type == workflow.Main || strings.HasPrefix(l.Type, "ai_") {
			return nil
		}
		return p.add(wrongConnectionType, l.at, `%q is no connection type: use "main", or an ai_ type.`, l.Type)
	}
	outputs, certain := l.from.spec.Outputs()
	count := outputs.Count(l.Type)
	switch {
	case !certain || l.Output < count:
		return nil
	case count == 0 && len(outputs) > 0 && (l.Type != workflow.Main || outputs[0].Type != workflow.Main):
		return reportOutputType(p, l, outputs)
	}
	f := p.add(noSuchOutput, l.at, "The connection to %q leaves output %d, but the node has %s, counted from 0.", l.To, l.Output, plural(count, "output"))
	if l.Type == workflow.Main && l.Output == count && count > 0 && !l.from.spec.ErrorOutput {
		f.Message += ` For an error output, set "onError" to "continueErrorOutput".`
		confidence := Medium
		if count > 1 || l.from.shortType == "switch" { // more likely a branch that was miscounted
			confidence = Low
		}
		f.fixAt(FixErrorOutput, confidence, "onError", l.from.Raw.Get("onError"), jsontree.NewString("continueErrorOutput"))
	}
	return f
}

// reportNumericType handles {"1": [[...]]}, written for the second of the main outputs.
func reportNumericType(p *pass, l link) *Finding {
	f := p.add(wrongConnectionType, l.at, `%q is no connection type: outputs are the entries of "main".`, l.Type)
	number, _ := strconv.Atoi(l.Type)
	meant := l.Edge
	meant.Type, meant.InputType, meant.Output = workflow.Main, workflow.Main, max(number, l.Output)
	// No operation can name this type, so removing the edge removes all between the two nodes.
	if p.maySearch() && !slices.ContainsFunc(p.graph.Out(l.From), func(e workflow.Edge) bool { return e.To == l.To && e != l.Edge }) {
		f.redraw(FixNumericKeys, High, l.Edge, meant)
	}
	return f
}

func reportOutputType(p *pass, l link, outputs catalog.Ports) *Finding {
	given := outputs[0].Type
	f := p.add(wrongConnectionType, l.at, "The connection to %q has the type %q, but the node's output is %q.", l.To, l.Type, given)
	if variant := p.catalog.Type(l.from.Type() + "Tool"); variant != nil && l.Type == catalog.AITool {
		f.suggest(variant.Name)
		if !p.order.hasMainEdges(l.from) {
			f.fixAt(FixToolVariant, High, "type", l.from.Raw.Get("type"), jsontree.NewString(variant.Name))
		}
		return f
	}
	f.Suggestion = given
	if l.to.spec == nil || given == workflow.Main && l.Type != "Main" {
		return f
	}
	if inputs, _ := l.to.spec.Inputs(); inputs.Count(given) > 0 {
		f.redraw(FixConnectionType, High, l.Edge, workflow.Edge{From: l.From, Type: given, To: l.To, InputType: given})
	}
	return f
}

func checkInput(p *pass, l link) *Finding {
	if l.InputType != l.Type {
		meant := l.Edge
		meant.InputType = l.Type
		return p.add(wrongConnectionType, l.at, "The connection to %q is listed under %q, but its type is %q.", l.To, l.Type, l.InputType).
			redraw(FixConnectionType, High, l.Edge, meant)
	}
	if l.to.spec == nil {
		return nil
	}
	inputs, certain := l.to.spec.Inputs()
	switch count := inputs.Count(l.Type); {
	case !certain || l.Input < count:
		return nil
	case count == 0:
		return p.add(wrongConnectionType, l.at, "%q has no %q input; it has: %s.%s", l.To, l.Type, list(portTypes(inputs)), switchForInput(l.to, l.Type))
	default:
		f := p.add(noSuchInput, l.at, "The connection reaches input %d of %q, which has %s, counted from 0.", l.Input, l.To, plural(count, "input"))
		if count == 1 {
			meant := l.Edge
			meant.Input = 0
			f.redraw(FixInputIndex, High, l.Edge, meant)
		}
		return f.warning(l.Type != workflow.Main) // n8n gathers sub-nodes from every index
	}
}

func portTypes(ports catalog.Ports) []string {
	types := make([]string, len(ports))
	for i, port := range ports {
		types[i] = port.Type
	}
	return slices.Compact(types)
}

// switchForInput names the boolean parameter that would give a node an input, if one does.
func switchForInput(n *node, portType string) string {
	for _, property := range n.spec.Properties {
		if property.Type != catalog.Boolean {
			continue
		}
		parameters := n.Parameters().Without()
		parameters.Set(property.Name, jsontree.NewBool(true))
		if inputs, _ := n.spec.Type.Node(n.spec.Version, parameters).Inputs(); inputs.Count(portType) > 0 {
			return " Set its " + strconv.Quote(property.Name) + " to true."
		}
	}
	return ""
}

// redraw offers to replace one edge with another.
func (f *Finding) redraw(kind FixType, confidence Confidence, old, meant workflow.Edge) *Finding {
	return f.offer(repair{
		kind: kind, confidence: confidence, field: "connections", operations: redrawing(old, meant),
		before: jsontree.NewString(old.String()), after: jsontree.NewString(meant.String()),
	})
}

func redrawing(old, meant workflow.Edge) []patch.Operation {
	remove := patch.Operation{Type: patch.RemoveConnection, Source: old.From, Target: old.To}
	if _, err := strconv.Atoi(old.Type); err != nil {
		remove.SourceOutput, remove.SourceIndex, remove.TargetIndex = old.Type, &old.Output, &old.Input
	}
	return []patch.Operation{remove, {
		Type: patch.AddConnection, Source: meant.From, Target: meant.To,
		SourceOutput: meant.Type, SourceIndex: &meant.Output, TargetIndex: &meant.Input,
	}}
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
