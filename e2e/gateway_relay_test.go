//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"patchbay/e2e/lab"
	"patchbay/internal/jsontree"
)

const gatewayTraceID = "4bf92f3577b34da6a3ce929d0e0e4736"

// mcpClient is n8n's MCP Client node, with a credential that holds our token and forwards those headers of the webhook.
func (g *gatewayLab) mcpClient(url, tool string, forward ...string) *jsontree.Value {
	headers := []map[string]string{{"name": "Authorization", "value": "Bearer " + lab.Token}}
	for _, name := range forward {
		headers = append(headers, map[string]string{"name": name, "value": "={{ $('Hook').first().json.headers['" + name + "'] ?? '' }}"})
	}
	credential := g.API(g.tb, http.MethodPost, "/credentials", map[string]any{
		"name": lab.Unique("patchbay"), "type": "httpMultipleHeadersAuth", "data": map[string]any{"headers": map[string]any{"values": headers}},
	})
	node := gatewayNode("Client", "@n8n/n8n-nodes-langchain.mcpClient", 1, fmt.Sprintf(`{"endpointUrl":%q,"authentication":"multipleHeadersAuth",
		"tool":{"__rl":true,"mode":"id","value":%q},"inputMode":"json","jsonInput":"{\"timeout_ms\":240000}","options":{"timeout":300000}}`, url, tool))
	node.EnsureObject("credentials").Set("httpMultipleHeadersAuth", credential.Pick("id", "name"))
	return node
}

var gatewayForwarded = []string{"traceparent", "x-correlation-id", "x-patchbay-deadline", "x-patchbay-chain"}

func TestGatewayTracesThroughTheRelay(t *testing.T) {
	t.Parallel()
	g := newGatewayLab(t)
	server := lab.Serve(t, g.env(g.configFile("relay:\n  local: {command: %q, args: [%q], tools: [context]}",
		lab.Must(lab.Node())(t), lab.Must(filepath.Abs("testdata/relayed.mjs"))(t)))...)
	g.expose("Outer", gatewayHook(), g.mcpClient(server.URL+"/mcp/relay/local", "context", gatewayForwarded...))
	c := server.Dial(t, "/mcp", lab.Headers{"traceparent": "00-" + gatewayTraceID + "-00f067aa0ba902b7-01", "X-Patchbay-Deadline": "100000"})
	reply := c.OK("n8n_workflow_outer", `{"correlation_id":"agent-7","timeout_ms":500000}`)
	seen := reply.Get("result", "content").Index(0).Get("text")
	gatewayWant(t, seen, "meta.x-patchbay-chain", `"n8n_workflow_outer,relay:local/context"`)
	gatewayWant(t, seen, "meta.x-correlation-id", `"agent-7"`)
	if left, _ := strconv.Atoi(seen.Get("meta", "x-patchbay-deadline").Str()); left <= 0 || left > 100_000 {
		t.Errorf("the relayed server has %d ms", left)
	}
	row := c.OK("n8n_run", `{"action":"list","correlation_id":"agent-7"}`).Get("data", "runs").Index(0)
	execution := g.API(t, http.MethodGet, "/executions/"+row.Get("executionId").Str()+"?includeData=true", nil)
	for hop, value := range map[string]*jsontree.Value{"run": row.Get("traceId"), "execution": execution, "relayed server": seen.Get("meta", "traceparent")} {
		if !strings.Contains(value.String(), gatewayTraceID) {
			t.Errorf("the %s is not in the caller's trace", hop)
		}
	}
	for _, secret := range []string{g.APIKey, g.MCPToken, lab.Token} {
		if strings.Contains(execution.String(), secret) {
			t.Error("a secret reached the workflow or the relayed server's environment")
		}
	}
	if status, _, _ := server.Send("/mcp/relay/local", `{}`, lab.Headers{"Authorization": ""}); status != http.StatusUnauthorized {
		t.Errorf("without a token the relay answers %d", status)
	}
}

// Not parallel: the loop fills an n8n worker.
func TestGatewayStopsARealCycle(t *testing.T) {
	g := newGatewayLab(t)
	server := lab.Serve(t, g.env()...)
	g.expose("Ping", gatewayHook(), g.mcpClient(server.URL+"/mcp", "n8n_workflow_pong", gatewayForwarded...))
	g.expose("Pong", gatewayHook(), g.mcpClient(server.URL+"/mcp", "n8n_workflow_ping", gatewayForwarded...))
	g.expose("Blind", gatewayHook(), g.mcpClient(server.URL+"/mcp", "n8n_workflow_blind"))
	c, total := server.Dial(t, "/mcp", nil), 0
	for _, loop := range []struct {
		tool, code string
		runs       int
	}{{"n8n_workflow_ping", "CYCLE_DETECTED", 2}, {"n8n_workflow_blind", "RATE_LIMITED", 10}} {
		if reply := c.Call(loop.tool, `{"timeout_ms":300000}`); !strings.Contains(reply.Raw, loop.code) && !reply.Get("truncated").Bool() {
			t.Errorf("%s: got %s", loop.tool, reply.Raw)
		}
		total += loop.runs
		if list := c.OK("n8n_run", `{"action":"list"}`); list.Get("data", "runs").Len() != total || strings.Contains(list.Raw, "pending") {
			t.Errorf("%s should end after %d runs: %s", loop.tool, loop.runs, list.Raw)
		}
	}
}
