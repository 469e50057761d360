package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A client of the revision 2026-07-28 begins with server/discover. The SDK would answer "unsupported
// version", which says that the server has left initialize behind. "No such method" has it fall back.
const (
	methodDiscover   = "server/discover"
	firstSessionless = "2026-07-28"
	maxDiscover      = 64 << 10
)

func asDiscover(message jsonrpc.Message) (refusal *jsonrpc.Response, ok bool) {
	request, ok := message.(*jsonrpc.Request)
	if !ok || request.Method != methodDiscover || !request.IsCall() {
		return nil, false
	}
	return &jsonrpc.Response{
		ID:    request.ID,
		Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found: begin with initialize"},
	}, true
}

// stdio is standard streams, with no server/discover.
type stdio struct{ sdk.Connection }

func (stdio) Connect(ctx context.Context) (sdk.Connection, error) {
	connection, err := (&sdk.StdioTransport{}).Connect(ctx)
	return stdio{connection}, err
}

func (s stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := s.Connection.Read(ctx)
		refusal, ok := asDiscover(message)
		if err != nil || !ok {
			return message, err
		}
		if err := s.Write(ctx, refusal); err != nil {
			return nil, err
		}
	}
}

// refuseSessionless answers a request of a revision that has no sessions, and reports whether it was one.
func refuseSessionless(w http.ResponseWriter, r *http.Request) bool {
	if r.Method != http.MethodPost || r.Header.Get("Mcp-Session-Id") != "" {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(r.Body, maxDiscover)) // the SDK meets any error again
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(head), r.Body))
	message, _ := jsonrpc.DecodeMessage(head)
	if refusal, ok := asDiscover(message); ok {
		data, _ := jsonrpc.EncodeMessage(refusal) // its id has just been decoded
		w.Header().Set("Content-Type", "application/json")
		w.Write(data)
		return true
	}
	if r.Header.Get("Mcp-Protocol-Version") < firstSessionless {
		return false
	}
	http.Error(w, "begin with initialize", http.StatusBadRequest)
	return true
}
