package httpserver

import (
	"net/http"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"patchbay/internal/jsontree"
)

// refusal is shaped as a JSON-RPC error, which MCP clients show to their users.
type refusal struct {
	Version string    `json:"jsonrpc"`
	ID      *struct{} `json:"id"` // always null: a request is refused before it is decoded
	Error   problem   `json:"error"`
}

type problem struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func refuse(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, refusal{Version: "2.0", Error: problem{Code: jsonrpc.CodeInvalidRequest, Message: message}})
}

func refuseAsUnreadable(w http.ResponseWriter, message string) {
	writeJSON(w, http.StatusBadRequest, refusal{Version: "2.0", Error: problem{Code: jsonrpc.CodeParseError, Message: message}})
}

func writeJSON(w http.ResponseWriter, status int, reply any) {
	body, err := jsontree.Marshal(reply)
	if err != nil {
		http.Error(w, "the reply could not be encoded", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the client has gone
}
