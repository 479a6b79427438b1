package runner

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"patchbay/internal/workflow"
)

// Listening asks n8n, without starting a run, whether a published workflow's Webhook nodes are
// registered. It counts those that are, and reports whether one is not yet. The rest cannot be told.
func (r *Runner) Listening(ctx context.Context, published *workflow.Workflow) (registered int, pending bool) {
	for _, trigger := range Triggers(published) {
		if trigger.Node.Type() != workflow.TypeWebhook || trigger.Path == "" || len(trigger.Params) > 0 {
			continue
		}
		switch r.preflight(ctx, trigger) {
		case http.StatusNoContent:
			registered++
		case http.StatusInternalServerError: // n8n's answer for a path that it does not know
			pending = true
		}
	}
	return registered, pending
}

func (r *Runner) preflight(ctx context.Context, trigger Trigger) (status int) {
	req, err := http.NewRequestWithContext(ctx, http.MethodOptions, r.webhookURL(strings.Split(trigger.Path, "/")), nil)
	if err != nil {
		return 0
	}
	reply, err := r.Client.SendKeyless(req)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

// webhookURL returns the address of a path below the root at which n8n takes webhooks.
func (r *Runner) webhookURL(segments []string) string {
	parts := []string{strings.TrimSuffix(strings.TrimRight(cmp.Or(r.Config.N8N.WebhookURL, r.Client.BaseURL()), "/"), "/webhook")}
	for _, segment := range segments {
		parts = append(parts, url.PathEscape(segment))
	}
	return strings.Join(parts, "/")
}
