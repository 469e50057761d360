// Package cdp carries Chrome DevTools Protocol messages over a pipe or a
// WebSocket. It must never interpret them: callers decode the few fields they
// need, so that whatever Chrome adds is still delivered.
package cdp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// Transport moves whole messages. Write is never called concurrently.
type Transport interface {
	Read() ([]byte, error)
	Write(message []byte) error
	Close() error
}

// Params are a command's parameters.
type Params map[string]any

// Event is a message that Chrome sent unasked.
type Event struct {
	Session string
	Method  string
	Params  json.RawMessage
}

// InvalidParams is the Code of an Error about a parameter's value.
const InvalidParams = -32602

// Error is Chrome's refusal of a command.
type Error struct {
	Method  string `json:"-"`
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Method + ": " + e.Message }

var (
	// ErrClosed means that the connection ended before the reply.
	ErrClosed = errors.New("the connection to Chrome has closed")
	// ErrDetached means that the command's target went away before the reply.
	ErrDetached = errors.New("the target has closed")
)

// Conn is a connection to one browser.
type Conn struct {
	transport Transport
	writing   sync.Mutex
	closed    chan struct{}

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*Reply // nil once closed
}

// New makes a connection. Nothing is received until Listen runs.
func New(transport Transport) *Conn {
	return &Conn{transport: transport, closed: make(chan struct{}), pending: map[int64]*Reply{}}
}

// Listen receives until the connection ends. Events reach onEvent in order, and
// before any later reply, so onEvent may Send but must never wait for a reply.
func (c *Conn) Listen(onEvent func(Event)) {
	defer c.shut()
	for {
		data, err := c.transport.Read()
		if err != nil {
			return
		}
		var m struct {
			ID      int64           `json:"id"`
			Session string          `json:"sessionId"`
			Method  string          `json:"method"`
			Params  json.RawMessage `json:"params"`
			Result  json.RawMessage `json:"result"`
			Error   *Error          `json:"error"`
		}
		switch {
		case json.Unmarshal(data, &m) != nil:
			// One unreadable message must not end every session; its caller times out.
		case m.ID == 0:
			onEvent(Event{Session: m.Session, Method: m.Method, Params: m.Params})
		case m.Error != nil:
			c.finish(m.ID, nil, m.Error)
		default:
			c.finish(m.ID, m.Result, nil)
		}
	}
}

// Reply is the answer to a command, once it has come.
type Reply struct {
	session, method string
	done            chan struct{}
	result          json.RawMessage
	err             error
}

// Send issues a command without waiting, so that several can be in flight.
func (c *Conn) Send(session, method string, params Params) *Reply {
	reply := &Reply{session: session, method: method, done: make(chan struct{})}
	c.mu.Lock()
	if c.pending == nil {
		c.mu.Unlock()
		reply.err = ErrClosed
		close(reply.done)
		return reply
	}
	c.lastID++
	id := c.lastID
	c.pending[id] = reply
	c.mu.Unlock()

	data, err := json.Marshal(struct {
		ID      int64  `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  Params `json:"params,omitempty"`
	}{id, session, method, params})
	if err == nil {
		c.writing.Lock()
		if c.transport.Write(data) != nil {
			err = ErrClosed
		}
		c.writing.Unlock()
	}
	if err != nil {
		c.finish(id, nil, err)
	}
	return reply
}

// Call sends a command and decodes its reply into result, which may be nil.
func (c *Conn) Call(ctx context.Context, session, method string, params Params, result any) error {
	return c.Send(session, method, params).Wait(ctx, result)
}

// Done is closed when the reply has come.
func (r *Reply) Done() <-chan struct{} { return r.done }

// Wait decodes the reply into result, which may be nil.
func (r *Reply) Wait(ctx context.Context, result any) error {
	select {
	case <-r.done:
		return r.Decode(result)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Decode is Wait for a reply that is Done.
func (r *Reply) Decode(result any) error {
	if r.err != nil || result == nil {
		return r.err
	}
	if err := json.Unmarshal(r.result, result); err != nil {
		return fmt.Errorf("%s: %w", r.method, err)
	}
	return nil
}

// Abandon fails the commands of a session that has gone: Chrome never answers them.
func (c *Conn) Abandon(session string) {
	var ids []int64
	c.mu.Lock()
	for id, reply := range c.pending {
		if reply.session == session {
			ids = append(ids, id)
		}
	}
	c.mu.Unlock()
	for _, id := range ids {
		c.finish(id, nil, ErrDetached)
	}
}

// Closed is closed when the connection has ended.
func (c *Conn) Closed() <-chan struct{} { return c.closed }

// Close ends the connection.
func (c *Conn) Close() error { return c.transport.Close() }

func (c *Conn) finish(id int64, result json.RawMessage, err error) {
	c.mu.Lock()
	reply := c.pending[id]
	delete(c.pending, id)
	c.mu.Unlock()
	if reply == nil {
		return
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.Method = reply.method
	}
	reply.result, reply.err = result, err
	close(reply.done)
}

func (c *Conn) shut() {
	c.mu.Lock()
	pending := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, reply := range pending {
		reply.err = ErrClosed
		close(reply.done)
	}
	close(c.closed)
}
