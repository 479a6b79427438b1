//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"patchbay/e2e/lab"
)

func serveModules(t *testing.T) string {
	t.Helper()
	return lab.Must(lab.NPM("http-clients-1",
		"@modelcontextprotocol/conformance@0.1.16", "@modelcontextprotocol/sdk@1.32.2", "oidc-provider@9.13.3"))(t)
}

func serveScript(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	command := lab.Must(lab.NodeCommand("node", args...))(t)
	command.Env = append(command.Env, "NODE_PATH="+serveModules(t))
	return command
}

// serveConfig returns the variable that names a config file with this text.
func serveConfig(t *testing.T, yaml string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "patchbay.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return "PATCHBAY_CONFIG=" + path
}

// serveProxy is a reverse proxy that keeps the Host header and asks target where each request goes.
func serveProxy(t *testing.T, transport http.RoundTripper, target func(*http.Request) string) string {
	t.Helper()
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		to, _ := url.Parse(target(r.Out))
		r.SetURL(to)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	return proxy.URL
}

func serveTenant(instanceURL, key string) lab.Headers {
	return lab.Headers{"x-n8n-url": instanceURL, "x-n8n-key": key}
}

func serveCall(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments)
}

// serveWebhook is a workflow that answers {"answer":42} after that many seconds. note is its sticky note.
func serveWebhook(name string, seconds int, note string) string {
	return fmt.Sprintf(`{"name":%[1]q,"nodes":[
		{"name":"Hook","type":"n8n-nodes-base.webhook","typeVersion":2,"position":[0,0],"webhookId":%[1]q,
			"parameters":{"path":%[1]q,"httpMethod":"POST","responseMode":"lastNode"}},
		{"name":"Wait","type":"n8n-nodes-base.wait","typeVersion":1.1,"position":[200,0],"parameters":{"amount":%[2]d}},
		{"name":"Answer","type":"n8n-nodes-base.set","typeVersion":3.4,"position":[400,0],
			"parameters":{"mode":"raw","jsonOutput":"{\"answer\":42}"}},
		{"name":"Note","type":"n8n-nodes-base.stickyNote","typeVersion":1,"position":[0,300],"parameters":{"content":%[3]q}}],
		"connections":{"Hook":{"main":[[{"node":"Wait","type":"main","index":0}]]},"Wait":{"main":[[{"node":"Answer","type":"main","index":0}]]}}}`,
		name, seconds, note)
}

// serveExpose publishes a workflow under a tag of its own, and returns its id and the variable that exposes it.
func serveExpose(t *testing.T, n *lab.N8N, workflow string) (id, expose string) {
	t.Helper()
	id = n.Create(t, workflow)
	tag := lab.Unique("serve")
	tagID := n.API(t, http.MethodPost, "/tags", fmt.Sprintf(`{"name":%q}`, tag)).Get("id").Str()
	n.API(t, http.MethodPut, "/workflows/"+id+"/tags", fmt.Sprintf(`[{"id":%q}]`, tagID))
	n.Publish(t, id)
	return id, "PATCHBAY_EXPOSE=tag:" + tag
}

func serveToolName(workflowName string) string {
	return "n8n_workflow_" + strings.ReplaceAll(workflowName, "-", "_")
}
