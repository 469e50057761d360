package wire

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"sync"

	"belay/internal/op"
	"belay/internal/platform/accept"
)

// RelayVariable names the address of a Relay, for a process that may not reach the daemon's socket.
const RelayVariable = "BELAY_RELAY"

// MaxRequest is the size of the largest request, in bytes.
const MaxRequest = 16 << 20

// Binding is what holds for every session of one agent. The front end that stands
// between that agent and the daemon sends it with each call, so it outlives any daemon.
//
// A bound caller is never the operator. The operator's token beside a binding
// says only that the operator made it, and so trusts its task.
type Binding struct {
	// Name tells agents apart. Equal bindings are one agent, and share their sessions.
	Name     string   `json:"name,omitempty"`
	Task     string   `json:"task,omitempty"`   // the hash of the only task that it may start
	Inputs   string   `json:"inputs,omitempty"` // beside Task, the hash of the only inputs that it may start it with
	Allow    []string `json:"allow,omitempty"`
	Assets   []string `json:"assets,omitempty"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Tenant   string   `json:"tenant,omitempty"`
	// Dir and Workspace replace those of each call. They are absolute, and hold no link.
	Dir       string `json:"dir,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// Relay makes the calls that arrive on listener as c's own, until listener is
// closed. Of a request it takes the call alone: never a token, settings or a binding.
func (c Client) Relay(ctx context.Context, listener net.Listener) { RelayTo(ctx, listener, c.Do) }

// RelayTo is Relay, with each call made by do.
func RelayTo(ctx context.Context, listener net.Listener, do func(context.Context, op.Call) op.Result) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		conn, err := accept.Retrying(listener).Accept()
		if err != nil {
			return
		}
		calls.Go(func() { relay(ctx, conn, do) })
	}
}

func relay(ctx context.Context, conn net.Conn, do func(context.Context, op.Call) op.Result) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	var request struct{ Call op.Call }
	decoder := json.NewDecoder(io.LimitReader(conn, MaxRequest))
	decoder.UseNumber()
	reply := Reply{
		Result: op.Failure(op.Invalid("bad_request", "the call is not JSON of at most %d MB", MaxRequest>>20)),
	}
	if decoder.Decode(&request) == nil {
		go func() { // a caller that has gone wants no more done
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		reply.Result = do(ctx, request.Call)
	}
	_ = json.NewEncoder(conn).Encode(reply) // there is nobody else to tell
}
