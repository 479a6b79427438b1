//go:build e2e

package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"patchbay/e2e/lab"
)

// compare prints a figure of each server, and by what factor Patchbay's is better.
func compare(measure, unit, goal string, of func(i int) float64) {
	theirs, ours := of(0), of(1)
	factor := theirs / ours
	if unit == "/s" {
		factor = ours / theirs
	}
	tableRow(measure, figure(theirs, unit), figure(ours, unit), figure(factor, "×"), goal)
}

func BenchmarkHeadline(b *testing.B) {
	env := lab.Shared(b).Env() // as users run them, and so that every tool is listed
	workflows, kind := realWorkflows(b)
	tableHeader("Measure", "n8n-mcp", "Patchbay", "Factor", "Goal")
	compare("Process start to first `get_node` answer", " ms", "20×", func(i int) float64 { return startUp(b, servers[i], env) })

	stdio := [2]*client{servers[0].stdio(b, env...), servers[1].stdio(b, env...)}
	compareCalls("stdio", stdio, workflows, kind, [3]string{"10×", "5×", "10×"})
	compare("`ping`, the floor of any call, stdio", " ms", "", func(i int) float64 {
		return median(60, func(int) time.Duration {
			_, took := stdio[i].request("ping", "{}")
			return took
		})
	})
	compare("Peak memory after those calls", " MB", "6×", func(i int) float64 { return peakMegabytes(b, stdio[i].pid) })
	large := chain("Large", 1000, "api.example.com")
	compare("`validate_workflow`, 1,000 nodes, stdio", " ms", "25×", func(i int) float64 {
		return median(9, func(int) time.Duration { return validate(stdio[i], large) })
	})
	compare("`tools/list`", " KB", "2×", func(i int) float64 {
		list, _ := stdio[i].request("tools/list", "{}")
		return float64(len(list.String())) / 1000
	})

	urls := [2]string{servers[0].http(b, env...), servers[1].http(b, env...)}
	compareCalls("HTTP", [2]*client{dialHTTP(b, urls[0]), dialHTTP(b, urls[1])}, workflows, kind, [3]string{})
	compare("Validations over HTTP, 8 clients", "/s", "10×", func(i int) float64 { return validationRate(b, urls[i], workflows) })
}

func startUp(b *testing.B, s server, env []string) float64 {
	return median(15, func(int) time.Duration {
		command := s(b, env)
		start := time.Now()
		c, stop := dialStdio(b, command)
		defer stop()
		c.call("get_node", `{"nodeType":"nodes-base.httpRequest"}`)
		return time.Since(start)
	})
}

func compareCalls(transport string, clients [2]*client, workflows []string, kind string, goals [3]string) {
	compare("`search_nodes`, "+transport, " ms", goals[0], func(i int) float64 {
		return median(3*len(queries), func(n int) time.Duration {
			return clients[i].call("search_nodes", fmt.Sprintf(`{"query":%q}`, queries[n%len(queries)])).took
		})
	})
	for _, round := range []string{"first look-up of a type", "the same again"} { // n8n-mcp caches its replies
		compare("`get_node`, "+round+", "+transport, " ms", goals[1], func(i int) float64 {
			return median(len(nodeTypes), func(n int) time.Duration {
				return clients[i].call("get_node", fmt.Sprintf(`{"nodeType":%q}`, nodeTypes[n])).took
			})
		})
	}
	compare(fmt.Sprintf("`validate_workflow`, %d %s workflows, %s", len(workflows), kind, transport), " ms", goals[2], func(i int) float64 {
		return median(len(workflows), func(n int) time.Duration { return validate(clients[i], workflows[n]) })
	})
}

func validate(c *client, workflow string) time.Duration {
	return c.call("validate_workflow", `{"workflow":`+workflow+`}`).took
}

func validationRate(b *testing.B, url string, workflows []string) float64 {
	clients := make([]*client, 8)
	for i := range clients {
		clients[i] = dialHTTP(b, url)
	}
	var all sync.WaitGroup
	start := time.Now()
	for _, c := range clients {
		all.Go(func() {
			for _, workflow := range workflows {
				validate(c, workflow)
			}
		})
	}
	all.Wait()
	return float64(len(clients)*len(workflows)) / time.Since(start).Seconds()
}

// BenchmarkGrowth shows that validation takes the same time per node at every size.
func BenchmarkGrowth(b *testing.B) {
	c := server(patchbay).stdio(b)
	tableHeader("Nodes", "`validate_workflow`", "Per node")
	for _, size := range []int{10, 100, 1000, 10_000} {
		workflow := chain("Large", size, "api.example.com")
		took := median(9, func(int) time.Duration { return validate(c, workflow) })
		tableRow(fmt.Sprint(size), figure(took, " ms"), figure(1000*took/float64(size), " µs"))
	}
}
