package n8n

// ExecutionsAfter returns the cursor of the page that follows an execution, for a caller that cuts a page short.
func ExecutionsAfter(id string, limit int) string {
	return executionCursor{LastID: id, Limit: limit}.String()
}
