package browser

import (
	"context"
	"sync/atomic"

	"belay/internal/browser/cdp"
)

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

// flushBatch sends the batched call that waits, if one does. The caller holds l.sendMu.
func (l *link) flushBatch() {
	if r := l.waiting; r != nil {
		l.waiting = nil
		r.sent.Store(&batchReply{reply: r.world.post(r.method, nil, "")})
	}
}

// send starts a method of the page script.
func (w *world) send(method string, request args) *cdp.Reply {
	l := w.link
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	r := l.waiting
	if r == nil || r.world != w {
		l.flushBatch()
		return w.post(method, request, "")
	}
	l.waiting = nil
	reply := w.post(method, request, r.method)
	r.sent.Store(&batchReply{reply, 1})
	return reply
}

func (l *link) send(method string, params cdp.Params) *cdp.Reply {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	l.flushBatch()
	return l.context.browser.conn.Send(l.session, method, params)
}

func (w *world) post(method string, request args, batched string) *cdp.Reply {
	return w.link.context.browser.conn.Send(w.link.session, "Runtime.callFunctionOn", cdp.Params{
		"functionDeclaration": "(...all) => belay.call(...all)",
		"uniqueContextId":     w.unique,
		"awaitPromise":        true,
		"returnByValue":       true,
		"arguments":           []cdp.Params{{"value": method}, {"value": request}, {"value": batched}},
	})
}

func (r *batchedCall) receive(ctx context.Context, result any) error {
	if l := r.world.link; r.sent.Load() == nil {
		l.sendMu.Lock()
		l.flushBatch()
		l.sendMu.Unlock()
	}
	sent := r.sent.Load()
	a, err := r.world.receiveLine(ctx, sent.reply, sent.line, hangTimeout)
	if err != nil {
		return err
	}
	return r.world.decode(a, result)
}
