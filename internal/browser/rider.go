package browser

import (
	"context"
	"sync/atomic"

	"belay/internal/browser/cdp"
)

// rider is a method with no argument that travels in the next call to its document, and runs just before
// that. Each call costs about as much as a small method does. If anything else is sent first, it goes alone.
type rider struct {
	world  *world
	method string
	sent   atomic.Pointer[passage]
}

// passage is the call that carried a rider, and which line of its reply is the rider's.
type passage struct {
	reply *cdp.Reply
	line  int
}

func (w *world) ride(method string) *rider {
	r := &rider{world: w, method: method}
	w.link.boarding.Lock()
	defer w.link.boarding.Unlock()
	w.link.sendRider()
	w.link.waiting = r
	return r
}

// sendRider sends the rider that waits, if one does. The caller holds l.boarding.
func (l *link) sendRider() {
	if r := l.waiting; r != nil {
		l.waiting = nil
		r.sent.Store(&passage{reply: r.world.post(r.method, nil, "")})
	}
}

// send starts a method of the page script.
func (w *world) send(method string, request args) *cdp.Reply {
	l := w.link
	l.boarding.Lock()
	defer l.boarding.Unlock()
	r := l.waiting
	if r == nil || r.world != w {
		l.sendRider()
		return w.post(method, request, "")
	}
	l.waiting = nil
	reply := w.post(method, request, r.method)
	r.sent.Store(&passage{reply, 1})
	return reply
}

func (l *link) send(method string, params cdp.Params) *cdp.Reply {
	l.boarding.Lock()
	defer l.boarding.Unlock()
	l.sendRider()
	return l.context.browser.conn.Send(l.session, method, params)
}

func (w *world) post(method string, request args, rider string) *cdp.Reply {
	return w.link.context.browser.conn.Send(w.link.session, "Runtime.callFunctionOn", cdp.Params{
		"functionDeclaration": "(...all) => belay.call(...all)",
		"uniqueContextId":     w.unique,
		"awaitPromise":        true,
		"returnByValue":       true,
		"arguments":           []cdp.Params{{"value": method}, {"value": request}, {"value": rider}},
	})
}

func (r *rider) receive(ctx context.Context, result any) error {
	if l := r.world.link; r.sent.Load() == nil {
		l.boarding.Lock()
		l.sendRider()
		l.boarding.Unlock()
	}
	sent := r.sent.Load()
	a, err := r.world.receiveLine(ctx, sent.reply, sent.line, hungAfter)
	if err != nil {
		return err
	}
	return r.world.decode(a, result)
}
