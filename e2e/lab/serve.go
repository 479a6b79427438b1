package lab

import (
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Token is the AUTH_TOKEN of a server that Serve started.
const Token = "lab-token-0123456789abcdef0123456789"

// Server is the built binary in HTTP mode.
type Server struct {
	*Process
	URL string // without a path
}

// Serve starts `patchbay serve` on a free port, as Command sets it up, and stops it after the test.
func Serve(tb testing.TB, env ...string) *Server {
	tb.Helper()
	command := Command(tb, append([]string{"PORT=0", "AUTH_TOKEN=" + Token}, env...), "serve")
	s := &Server{Process: Must(StartProcess(command, filepath.Join(tb.TempDir(), "log")))(tb)}
	tb.Cleanup(func() { s.Stop() })
	if err := s.AwaitLog("/mcp version="); err != nil {
		tb.Fatal(err)
	}
	s.URL = string(regexp.MustCompile(`url=(\S+)/mcp`).FindSubmatch(s.Log())[1])
	return s
}

// Headers go with every request, after Token's Authorization, which they may replace.
type Headers map[string]string

// RoundTrip adds the headers.
func (h Headers) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+Token)
	for name, value := range h {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// Dial connects to /mcp, /mcp/relay/NAME or /sse.
func (s *Server) Dial(tb testing.TB, path string, headers Headers) *Client {
	tb.Helper()
	client := &http.Client{Transport: headers}
	if path == "/sse" {
		return Dial(tb, &mcp.SSEClientTransport{Endpoint: s.URL + path, HTTPClient: client})
	}
	return Dial(tb, &mcp.StreamableClientTransport{Endpoint: s.URL + path, HTTPClient: client, MaxRetries: -1})
}

// Send makes one plain request: a POST of JSON, or a GET if body is "". It is safe in any goroutine.
func (s *Server) Send(path, body string, headers Headers) (status int, answer string, err error) {
	client := &http.Client{Transport: headers}
	var response *http.Response
	if body == "" {
		response, err = client.Get(s.URL + path)
	} else {
		response, err = client.Post(s.URL+path, "application/json", strings.NewReader(body))
	}
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
