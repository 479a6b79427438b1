//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"patchbay/e2e/lab"
)

const nodesCustomType = `{"nodeType":"CUSTOM.greenhouse"}`

func nodesCheckCustomTypeIsKnown(t *testing.T, client *lab.Client) {
	t.Helper()
	if hit := client.OK("search_nodes", `{"query":"water the seedlings","source":"community"}`).Get("results").Index(0); hit.Get("nodeType").Str() != "CUSTOM.greenhouse" || !hit.Get("isCommunity").Bool() {
		t.Errorf("search finds %s", hit)
	}
	reply := client.OK("get_node", nodesCustomType)
	if bed := reply.Get("requiredProperties").Index(0); reply.Get("version").Int() != 2 || bed.Get("description").Str() != "The bed to water" {
		t.Errorf("get_node gives %s", reply.Raw)
	}
	if builtIn := client.OK("get_node", `{"nodeType":"limit"}`); builtIn.Get("commonProperties").Index(0).Get("description") == nil {
		t.Errorf("a built-in type lacks the instance's descriptions: %s", builtIn.Raw)
	}
	if verdict := client.Call("validate_node", `{"nodeType":"CUSTOM.greenhouse","config":{}}`); verdict.Get("valid").Bool() || !strings.Contains(verdict.Raw, "bed") {
		t.Errorf("validation misses the required parameter: %s", verdict.Raw)
	}
}

func TestNodesSyncByLogin(t *testing.T) {
	t.Parallel()
	n8n, data := lab.Fresh(t, nodesCustomExtension()), t.TempDir()
	env := n8n.Env("PATCHBAY_DATA_DIR=" + data)
	client := lab.Connect(t, env...)

	if asked := client.OK("get_node", nodesCustomType); asked.Get("backend").Str() != "official-mcp" || !strings.Contains(asked.Get("definitions").Str(), "bed") {
		t.Errorf("before the sync, the instance should be asked: %s", asked.Raw)
	}
	if typo := client.Fails("NOT_FOUND", "get_node", `{"nodeType":"nodes-base.slak"}`); !strings.Contains(typo.Get("hint").Str(), "n8n-nodes-base.slack") {
		t.Errorf("a type that neither knows: %s", typo.Raw)
	}

	refused := lab.Run(t, append(n8n.Env("PATCHBAY_N8N_EMAIL="+lab.OwnerEmail), "PATCHBAY_N8N_PASSWORD=Mistyped-1"), "catalog", "sync")
	if refused.Status != 1 || !strings.Contains(refused.Stderr, "401") || strings.Contains(refused.Stderr, "Mistyped") {
		t.Errorf("a wrong password gives %+v", refused)
	}
	prompted := lab.Command(t, env, "catalog", "sync")
	prompted.Stdin = strings.NewReader(lab.OwnerEmail + "\n" + lab.OwnerPassword + "\n")
	if out := lab.Finish(t, prompted); out.Status != 0 || !strings.Contains(out.Stdout, "1 of them community") || !strings.Contains(out.Stdout, lab.N8NVersion) {
		t.Fatalf("sync gives %+v", out)
	}

	nodesCheckCustomTypeIsKnown(t, client) // the running server has picked it up
	lab.Connect(t, "PATCHBAY_DATA_DIR="+data).Fails("NOT_FOUND", "get_node", nodesCustomType)
	folder := os.DirFS(data)
	err := fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(folder, path); strings.Contains(string(content), lab.OwnerPassword) {
			t.Errorf("%s holds the password", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestNodesSyncFromFile(t *testing.T) {
	t.Parallel()
	env := []string{"PATCHBAY_DATA_DIR=" + t.TempDir()}
	if out := lab.Run(t, env, "catalog", "sync", "--from", lab.Must(nodesExport())(t)); out.Status != 0 {
		t.Fatalf("sync gives %+v", out)
	}
	if out := lab.Run(t, env, "catalog", "sync", "--from", "testdata/nodes/oracle.js"); out.Status != 1 || !strings.Contains(out.Stderr, "oracle.js") {
		t.Errorf("a file that is no export gives %+v", out)
	}
	client := lab.Connect(t, env...)
	nodesCheckCustomTypeIsKnown(t, client) // the failed sync has cost nothing

	if out := lab.Run(t, env, "catalog", "reset"); out.Status != 0 {
		t.Fatalf("reset gives %+v", out)
	}
	client.Fails("NOT_FOUND", "get_node", nodesCustomType)
}
