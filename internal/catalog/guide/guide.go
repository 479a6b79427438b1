// Package guide holds the guides that tools_documentation serves beside the tools' own help.
package guide

import (
	"embed"
	"strings"
)

//go:embed *.md
var pages embed.FS

// Topics returns the names of the guides.
func Topics() []string {
	return []string{"expressions_guide", "javascript_code_node_guide", "python_code_node_guide", "ai_agents_guide"}
}

// Text returns a whole guide as Markdown.
func Text(topic string) (text string, ok bool) {
	page, err := pages.ReadFile(topic + ".md")
	return string(page), err == nil
}

// Essentials returns the part of a guide before its first section, which stands alone.
func Essentials(topic string) (text string, ok bool) {
	text, ok = Text(topic)
	text, _, _ = strings.Cut(text, "\n## ")
	return text, ok
}
