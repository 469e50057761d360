// Package mcp serves an agent's tools over the Model Context Protocol, on
// standard streams or Streamable HTTP. Each connection is an agent of its own.
//
// It must never make an agent's call with the operator's rights, nor decide an
// approval on any word but that of the person whom the client has asked.
package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/client/wire"
	"belay/internal/front/tools"
	"belay/internal/op"
)

const (
	progressEvery = time.Second
	closeTimeout  = 10 * time.Second
)

// Config is what the operator has set for every connection.
type Config struct {
	// Daemon must have a binding. Any token of its is dropped.
	Daemon   wire.Client
	Base     op.Call
	Task     *tools.TaskFile
	Approver *Approver // nil unless the operator has switched elicitation on
}

type server struct {
	Config
	protocol *sdk.Server
	life     context.Context // when it ends, so does every call
	closing  sync.WaitGroup

	mu          sync.Mutex
	connections map[string]*connection // by the protocol's session id, which is "" on standard streams
}

// connection is one client, and the browser session that is its alone.
type connection struct {
	box       tools.Box
	life      context.Context
	end       context.CancelFunc
	dismissed sync.Map // approvals that the person was shown and left undecided
}

func newServer(ctx context.Context, config Config) *server {
	config.Daemon.Token = nil
	s := &server{Config: config, life: ctx, connections: map[string]*connection{}}
	instructions := `belay drives Chrome. Call help with no topic to learn it.`
	if config.Task != nil {
		instructions += fmt.Sprintf(
			` You are bound to the task %s: see it with task do="task check", `+
				`and begin with do="start". Neither needs its name.`,
			op.Quote(config.Task.Path))
	}
	s.protocol = sdk.NewServer(&sdk.Implementation{Name: "belay", Version: wire.Version()}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
		// Later revisions have no connections, so there would be nothing for a browser session to belong to.
		SupportedProtocolVersions: []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"},
	})
	for _, tool := range tools.List() {
		var hints *sdk.ToolAnnotations // with none, the protocol has a tool be destructive and reach the open world
		if tool.ReadOnly || !tool.OpenWorld {
			hints = &sdk.ToolAnnotations{ReadOnlyHint: tool.ReadOnly}
		}
		if !tool.OpenWorld {
			hints.OpenWorldHint = new(false)
		}
		s.protocol.AddTool(
			&sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema, Annotations: hints},
			s.call)
	}
	return s
}

// ServeStdio serves one client until it closes standard input, or ctx ends.
func ServeStdio(ctx context.Context, config Config) error {
	s := newServer(ctx, config)
	defer s.closing.Wait()
	if err := s.protocol.Run(ctx, stdio{}); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return op.Failed("connection_lost", "the MCP connection broke: %s", op.Quote(op.Clip(err.Error(), 200))).
			WithHint("Send one JSON-RPC message a line")
	}
	return nil
}

// connectionOf makes a client's connection at its first call.
func (s *server) connectionOf(client *sdk.ServerSession) *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.connections[client.ID()]; c != nil {
		return c
	}
	id := strings.ToLower(rand.Text()[:10])
	daemon, binding := s.Daemon, *s.Daemon.Binding
	binding.Name = cmp.Or(binding.Name, id) // so it cannot name another connection's runs or approvals
	daemon.Binding = &binding
	c := &connection{box: tools.Box{Base: s.Base, Home: string(daemon.Home), Task: s.Task}}
	c.box.Base.Session = cmp.Or(s.Base.Session, "mcp") + "-" + id
	c.life, c.end = context.WithCancel(s.life)
	c.box.Do = func(ctx context.Context, call op.Call) op.Result {
		call.Timeout = cmp.Or(call.Timeout, s.Base.Timeout)
		result := daemon.Do(ctx, call)
		for s.Approver.decide(ctx, client, c, &result) {
			result = daemon.Do(ctx, call.With("wait", op.Args{"approval": result.Approval.ID}))
		}
		return result
	}
	s.connections[client.ID()] = c
	s.closing.Go(func() {
		_ = client.Wait() // however it ended
		c.end()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), closeTimeout)
		defer cancel()
		if _, err := daemon.Try(ctx, c.box.Base.With("close", nil)); err != nil && !errors.Is(err, wire.ErrNoDaemon) {
			slog.Warn("a session was not closed", "session", c.box.Base.Session, "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, client.ID())
	})
	return c
}

func (s *server) call(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	c := s.connectionOf(request.Session)
	ctx, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	defer reporting.Wait() // no progress may follow the result
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	if token := request.Params.GetProgressToken(); token != nil {
		reporting.Go(func() { reportProgress(ctx, request, token) })
	}
	output := c.box.Call(ctx, request.Params.Name, request.Params.Arguments)
	result := &sdk.CallToolResult{
		IsError: output.IsError(),
		Content: []sdk.Content{&sdk.TextContent{Text: output.Text}},
	}
	for _, image := range output.Images {
		result.Content = append(result.Content, &sdk.ImageContent{MIMEType: image.Type, Data: image.Data})
	}
	if output.Structured != nil {
		result.StructuredContent = output.Structured
	}
	return result, nil
}

// reportProgress tells a client that a long call is alive, which keeps most from timing it out.
func reportProgress(ctx context.Context, request *sdk.CallToolRequest, token any) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for ticks := 1; ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		message := fmt.Sprintf("%s has run for %s", request.Params.Name, time.Duration(ticks)*progressEvery)
		params := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(ticks), Message: message}
		if request.Session.NotifyProgress(ctx, params) != nil {
			return
		}
	}
}
