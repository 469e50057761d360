package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"belay/internal/browser/cdp"
)

// A call's reply has a line for its own method, and one for each that may travel with it.
const (
	ownLine = iota
	beforeLine
	afterLine
)

// followUp is a method that runs as soon as a call's own has ended, however that went.
type followUp struct {
	Method  string `json:"method"`
	Request args   `json:"request"`
}

// batchedCall is a method with no argument that travels in the next call to its document, and runs just before
// that. Each call costs about as much as a small method does. If anything else is sent first, it goes alone.
type batchedCall struct {
	world  *world
	method string
	sent   atomic.Pointer[batchReply]
}

// batchReply is the call that carried a batched call, and which line of its reply is the batched call's.
type batchReply struct {
	reply *cdp.Reply
	line  int
}

func (w *world) batch(method string) *batchedCall {
	r := &batchedCall{world: w, method: method}
	w.link.sendMu.Lock()
	defer w.link.sendMu.Unlock()
	w.link.flushBatch()
	w.link.waiting = r
	return r
}

func (l *link) flush() {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.flushBatch()
}

// flushBatch sends the batched call that waits, if one does. The caller holds l.sendMu.
func (l *link) flushBatch() {
	if r := l.waiting; r != nil {
		l.waiting = nil
		r.sent.Store(&batchReply{reply: r.world.post(r.method, nil, "", nil)})
	}
}

// send starts a method of the page script.
func (w *world) send(method string, request args) *cdp.Reply { return w.sendThen(method, request, nil) }

// sendThen is send with a follow-up, which may be nil.
func (w *world) sendThen(method string, request args, after *followUp) *cdp.Reply {
	l := w.link
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	r := l.waiting
	if r == nil || r.world != w {
		l.flushBatch()
		return w.post(method, request, "", after)
	}
	l.waiting = nil
	reply := w.post(method, request, r.method, after)
	r.sent.Store(&batchReply{reply, beforeLine})
	return reply
}

func (l *link) send(method string, params cdp.Params) *cdp.Reply {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.flushBatch()
	return l.context.browser.conn.Send(l.session, method, params)
}

// scriptCall is the arguments of the page script's call function. They are sent as one expression,
// since Chrome compiles each argument of Runtime.callFunctionOn as a script of its own.
type scriptCall []any

func (c scriptCall) MarshalText() ([]byte, error) {
	arguments, err := json.Marshal([]any(c))
	return fmt.Appendf(nil, "belay.call(...%s)", arguments), err
}

func (w *world) post(method string, request args, before string, after *followUp) *cdp.Reply {
	return w.link.context.browser.conn.Send(w.link.session, "Runtime.evaluate", cdp.Params{
		"expression":      scriptCall{method, request, before, after},
		"uniqueContextId": w.unique,
		"awaitPromise":    true,
		"returnByValue":   true,
	})
}

func (r *batchedCall) receive(ctx context.Context, result any) error {
	if r.sent.Load() == nil {
		r.world.link.flush()
	}
	sent := r.sent.Load()
	a, err := r.world.receiveLine(ctx, sent.reply, sent.line, hangTimeout)
	if err != nil {
		return err
	}
	return r.world.decode(a, result)
}
