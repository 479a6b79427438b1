package templates

import (
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/jsontree"
	"patchbay/internal/workflow"
)

// Repair is one change without which n8n would not take a template as it is.
type Repair struct {
	Type        string `json:"type"`
	Node        string `json:"node,omitempty"`
	Description string `json:"description"`
}

// The types of repair.
const (
	repairName       = "workflow-name"
	repairNode       = "node-removed"
	repairNodeName   = "node-name"
	repairNodeID     = "node-id"
	repairNodeField  = "node-field"
	repairPosition   = "node-position"
	repairConnection = "connection"
	repairSetting    = "setting"
	repairGroup      = "node-group"
)

const maxNameLength = 128 // in UTF-16 units, as JavaScript counts

type repairer struct {
	wf      *workflow.Workflow
	repairs []Repair
}

// Mend changes wf in place so that n8n saves it, and lists each change. What
// n8n accepts is left alone, however wrong: parameters and versions never change.
func Mend(wf *workflow.Workflow) []Repair {
	r := repairer{wf: wf}
	r.name()
	r.nodes()
	r.connections()
	r.settings()
	r.groups()
	return r.repairs
}

func (r *repairer) report(kind, node, format string, args ...any) {
	r.repairs = append(r.repairs, Repair{Type: kind, Node: node, Description: fmt.Sprintf(format, args...)})
}

func (r *repairer) name() {
	name, length := r.wf.Name(), 0
	for at, char := range name {
		if length++; char > 0xFFFF {
			length++
		}
		if length > maxNameLength {
			r.wf.Root.Set("name", jsontree.NewString(name[:at]))
			r.report(repairName, "", "Cut the name to n8n's limit of %d characters.", maxNameLength)
			return
		}
	}
}

func (r *repairer) settings() {
	settings := r.wf.Settings()
	if !settings.Absent() && !settings.Is(jsontree.Object) {
		r.report(repairSetting, "", "Removed settings, which were not an object.")
	}
	for _, change := range conform(r.wf.Root.EnsureObject("settings"), settingRule) {
		r.report(repairSetting, "", "%s", change)
	}
}

// groups takes the nodes that do not exist out of the canvas groups.
func (r *repairer) groups() {
	groups := r.wf.Root.Get("nodeGroups")
	if groups == nil {
		return
	}
	exists := map[string]bool{}
	for _, node := range r.wf.Nodes() {
		exists[node.ID()] = true
	}
	kept := jsontree.NewArray()
	for _, group := range groups.Items() {
		listed := group.Get("nodeIds").Items()
		members := slices.DeleteFunc(slices.Clone(listed), func(id *jsontree.Value) bool { return !exists[id.Str()] })
		if len(members) == 0 {
			r.report(repairGroup, "", "Removed the group %q, which has no nodes.", group.Get("name").Str())
			continue
		}
		if len(members) < len(listed) {
			r.report(repairGroup, "", "Took missing nodes out of the group %q.", group.Get("name").Str())
		}
		group.Set("nodeIds", jsontree.NewArray(members...))
		kept.Append(group)
	}
	r.wf.Root.Set("nodeGroups", kept)
}

// DropGroups removes the canvas groups, for when n8n has refused them. n8n's
// rules for a group's shape change between releases, so they are not restated here.
func DropGroups(wf *workflow.Workflow, refusal string) Repair {
	wf.Root.Delete("nodeGroups")
	return Repair{Type: repairGroup, Description: "Removed the canvas groups: " + refusal}
}

// rule is what the Public API takes for one key. The zero rule takes nothing.
type rule struct {
	kind   jsontree.Kind
	values []string // for a string, if only some are allowed
}

func settingRule(key string) rule {
	switch key {
	case "saveExecutionProgress", "saveManualExecutions", "availableInMCP":
		return rule{kind: jsontree.Bool}
	case "executionTimeout", "timeSavedPerExecution":
		return rule{kind: jsontree.Number}
	case "errorWorkflow", "timezone", "executionOrder", "callerIds", "credentialResolverId":
		return rule{kind: jsontree.String}
	case "customTelemetryTags":
		return rule{kind: jsontree.Array}
	case "saveDataErrorExecution", "saveDataSuccessExecution":
		return oneOf("all none")
	case "binaryMode":
		return oneOf("separate combined")
	case "callerPolicy":
		return oneOf("any none workflowsFromAList workflowsFromSameOwner")
	case "timeSavedMode":
		return oneOf("fixed dynamic")
	case "redactionPolicy":
		return oneOf("none non-manual manual-only all")
	}
	return rule{}
}

func oneOf(values string) rule { return rule{kind: jsontree.String, values: strings.Fields(values)} }

// conform converts or removes the members of object that break their rule, and describes each change.
func conform(object *jsontree.Value, ruleFor func(key string) rule) (changes []string) {
	var kept []jsontree.Member
	for _, member := range object.Members() {
		rule := ruleFor(member.Key)
		value := convert(member.Value, rule.kind)
		switch {
		case rule.kind == jsontree.Null:
			changes = append(changes, fmt.Sprintf("Removed %s, which n8n's API does not take.", member.Key))
			continue
		case value == nil || rule.values != nil && !slices.Contains(rule.values, value.Str()):
			changes = append(changes, fmt.Sprintf("Removed %s, which was %s.", member.Key, jsontree.Clip(member.Value.String(), 40)))
			continue
		case value != member.Value:
			changes = append(changes, fmt.Sprintf("Wrote %s as a %s.", member.Key, rule.kind))
		}
		kept = append(kept, jsontree.Member{Key: member.Key, Value: value})
	}
	object.Replace(jsontree.NewObject(kept...))
	return changes
}

// convert returns v if it has that kind, the same value in that kind if there is one, and else nil.
func convert(v *jsontree.Value, kind jsontree.Kind) *jsontree.Value {
	switch {
	case v.Is(kind):
		return v
	case kind == jsontree.String && v.Is(jsontree.Number):
		return jsontree.NewString(v.Text())
	case v.Is(jsontree.String):
		if parsed, err := jsontree.Parse([]byte(v.Str())); err == nil && parsed.Is(kind) {
			return parsed
		}
	}
	return nil
}
