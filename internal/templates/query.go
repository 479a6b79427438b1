package templates

import (
	"cmp"
	"slices"
	"strings"

	"patchbay/internal/workflow"
)

// Query selects templates. All the conditions that are set must hold.
type Query struct {
	Text     string
	Category string
	// Nodes are full node types. A template has all of them, or with AnyNode at least one.
	Nodes   []string
	AnyNode bool

	Offset int
	Limit  int
}

// Page is one stretch of the templates that match a query.
type Page struct {
	Items    []Summary
	Total    int
	Warnings []string
}

func (q Query) matchesNodes(s Summary) bool {
	found := 0
	for _, nodeType := range q.Nodes {
		if slices.Contains(s.Nodes, nodeType) {
			found++
		}
	}
	return found == len(q.Nodes) || q.AnyNode && found > 0
}

func (q Query) matchesCategory(s Summary) bool {
	return q.Category == "" || slices.ContainsFunc(s.Categories, func(name string) bool { return strings.EqualFold(name, q.Category) })
}

// TaskNodes returns node types of which a template for the task has at least
// one, or nil for an unknown task. The library itself has no notion of a task.
func TaskNodes(task string) []string {
	switch task {
	case "ai_automation":
		return prefixed(workflow.LangChainPrefix, "agent chainLlm openAi informationExtractor textClassifier")
	case "data_sync":
		return prefixed(workflow.BasePrefix, "compareDatasets googleSheets airtable notion postgres mySql")
	case "webhook_processing":
		return prefixed(workflow.BasePrefix, "webhook respondToWebhook")
	case "email_automation":
		return prefixed(workflow.BasePrefix, "gmail gmailTrigger emailSend emailReadImap microsoftOutlook")
	case "slack_integration":
		return prefixed(workflow.BasePrefix, "slack slackTrigger")
	case "data_transformation":
		return prefixed(workflow.BasePrefix, "code set aggregate splitOut summarize")
	case "file_processing":
		return prefixed(workflow.BasePrefix, "extractFromFile convertToFile readWriteFile compression googleDrive")
	case "scheduling":
		return prefixed(workflow.BasePrefix, "scheduleTrigger cron")
	case "api_integration":
		return prefixed(workflow.BasePrefix, "httpRequest graphql")
	case "database_operations":
		return prefixed(workflow.BasePrefix, "postgres mySql mongoDb microsoftSql supabase redis")
	}
	return nil
}

func prefixed(prefix, names string) []string {
	var types []string
	for name := range strings.FieldsSeq(names) {
		types = append(types, prefix+name)
	}
	return types
}

// NodeUse says in how many templates a node type occurs.
type NodeUse struct {
	Type      string `json:"type"`
	Templates int    `json:"templates"`
}

// CommonNodes returns up to limit node types, the most used first.
func CommonNodes(summaries []Summary, limit int) []NodeUse {
	counts := map[string]int{}
	for _, summary := range summaries {
		for _, nodeType := range summary.Nodes {
			counts[nodeType]++
		}
	}
	uses := make([]NodeUse, 0, len(counts))
	for nodeType, count := range counts {
		uses = append(uses, NodeUse{Type: nodeType, Templates: count})
	}
	slices.SortFunc(uses, func(a, b NodeUse) int {
		return cmp.Or(cmp.Compare(b.Templates, a.Templates), cmp.Compare(a.Type, b.Type))
	})
	return uses[:min(limit, len(uses))]
}
