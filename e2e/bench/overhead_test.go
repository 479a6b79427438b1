//go:build e2e

package bench

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"patchbay/e2e/lab"
)

// BenchmarkOverhead alternates direct calls of a webhook with calls of its tool, with n8n idle between them.
func BenchmarkOverhead(b *testing.B) {
	const pause, arguments = 200 * time.Millisecond, `{"name":"a"}`
	n, name := lab.Shared(b), lab.Unique("quick")
	id := n.Create(b, definition("Quick", []string{
		webhook(name, "lastNode"), node("Answer", "set", 3.4, 1, assignments("name", "={{ $json.body.name }}")),
	}, inSequence("Request", "Answer")))
	n.API(b, http.MethodPut, "/workflows/"+id+"/tags", "["+n.API(b, http.MethodPost, "/tags", `{"name":"`+name+`"}`).Pick("id").String()+"]")
	n.Publish(b, id)
	c := server(patchbay).stdio(b, n.Env("PATCHBAY_EXPOSE=tag:"+name)...)

	var direct, asTool []time.Duration
	for range 101 {
		time.Sleep(pause)
		asTool = append(asTool, c.call("n8n_workflow_quick", arguments).took)
		time.Sleep(pause)
		start := time.Now()
		response, err := http.Post(n.URL+"/webhook/"+name, "application/json", strings.NewReader(arguments))
		if err != nil {
			b.Fatal(err)
		}
		lab.Must(io.ReadAll(response.Body))(b)
		response.Body.Close()
		direct = append(direct, time.Since(start))
	}
	tableHeader("Direct call of a webhook", "As a tool, stdio", "Added", "Goal")
	tableRow(figure(middle(direct), " ms"), figure(middle(asTool), " ms"), figure(middle(asTool)-middle(direct), " ms"), "5 ms")
}
