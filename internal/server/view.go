package server

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"patchbay/internal/diagram"
)

const (
	viewURI       = "ui://patchbay/workflow"
	viewMIMEType  = "text/html;profile=mcp-app"
	viewExtension = "io.modelcontextprotocol/ui"
)

var viewLink = mcp.Meta{"ui": map[string]string{"resourceUri": viewURI}}

func (s *Server) noteViewer(capabilities *mcp.ClientCapabilities) {
	if capabilities != nil && capabilities.Extensions[viewExtension] != nil {
		s.hasViewer.Store(true)
	}
}

// viewData goes in _meta, which hosts pass to the view and not to the model.
func (s *Server) viewData(*diagram.Scene) mcp.Meta { return nil }
