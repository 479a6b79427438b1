package httpserver

import (
	"context"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// streamable serves stateless Streamable HTTP: each POST stands alone, so any replica can answer it.
type streamable struct {
	server       *Server
	events, json http.Handler
}

type mcpServerKey struct{}

func (s *Server) newStreamable() *streamable {
	handler := func(json bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(
			func(r *http.Request) *mcp.Server { return r.Context().Value(mcpServerKey{}).(*mcp.Server) },
			&mcp.StreamableHTTPOptions{
				Stateless: true, JSONResponse: json, PropagateRequestCancellation: true, MaxRequestBodyBytes: maxBodyBytes,
				DisableLocalhostProtection: true, // it would refuse a reverse proxy on the same host; site does the check
			})
	}
	return &streamable{server: s, events: handler(false), json: handler(true)}
}

func (h *streamable) serveTools(w http.ResponseWriter, r *http.Request, t *tenant) {
	h.serve(w, r, h.server.mcpServer(r, t).Server)
}

func (h *streamable) serve(w http.ResponseWriter, r *http.Request, server *mcp.Server) {
	if !screenBody(w, r) {
		return
	}
	if r.Header.Get("Mcp-Method") == "subscriptions/listen" {
		var stop func()
		r, stop = h.server.untilDrained(r)
		defer stop()
	}
	// A stream carries progress and keeps a long call alive. A client that does not ask for one gets plain JSON.
	handler := h.json
	if strings.Contains(strings.Join(r.Header.Values("Accept"), ","), "text/event-stream") {
		handler = h.events
		w.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	r.Header.Set("Accept", "application/json, text/event-stream") // the SDK insists on both
	handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), mcpServerKey{}, server)))
}
