package tools

// guide is a topic of tools_documentation that is not a tool.
type guide struct {
	topic, summary   string
	essentials, full string // Markdown
}

func guides() []guide { return nil }
