package runner

import "context"

// Locate returns the id of a run's execution, or "" if n8n shows none. It reads no more of it than the mark.
func (r *Runner) Locate(ctx context.Context, handle Handle) (string, error) {
	return r.find(ctx, handle, 0)
}
