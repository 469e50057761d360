package front

import (
	"bytes"
	"context"
	"net/http"
	"sync"

	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
)

// Exchange is one recorded request and its reply.
type Exchange struct {
	Method string `json:"method"`
	Target string `json:"target"`
	Writes int    `json:"writes_before"` // the same address shows something else after a write
	Reply
}

// Tape is a site's answers, in order.
type Tape struct {
	Exchanges []Exchange

	mu     sync.Mutex
	writes int
	played map[int]bool
}

func (t *Tape) count(r *Request) (before int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before = t.writes
	if policy.IsWrite(r.Method) {
		t.writes++
	}
	return before
}

// Record keeps what site answers, less its cookies and what hide takes out.
func (t *Tape) Record(site Answer, hide *redact.Redactor) Answer {
	return func(ctx context.Context, r *Request) Reply {
		before := t.count(r)
		reply := site(ctx, r)
		if ctx.Err() != nil { // the browser did not wait for it
			return reply
		}
		kept := Reply{Status: reply.Status, Header: reply.Header.Clone(), Body: reply.Body}
		kept.Header.Del("Set-Cookie")
		if len(hide.FindAll(string(kept.Body))) > 0 {
			kept.Body = []byte(hide.Text(string(kept.Body)))
		}
		for _, values := range kept.Header {
			for i := range values {
				if len(hide.FindAll(values[i])) > 0 {
					values[i] = hide.Text(values[i])
				}
			}
		}
		target := r.Target
		if len(hide.FindAll(target)) > 0 {
			target = hide.Text(target)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.Exchanges = append(t.Exchanges, Exchange{Method: r.Method, Target: target, Writes: before, Reply: kept})
		return reply
	}
}

// Play answers from the tape: with the next reply from the same time between
// writes, or else the nearest before it. A write is answered only once.
func (t *Tape) Play(_ context.Context, r *Request) Reply {
	now := t.count(r)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.played == nil {
		t.played = map[int]bool{}
	}
	found := -1
	for i, x := range t.Exchanges {
		if x.Method != r.Method || x.Target != r.Target || policy.IsWrite(r.Method) && t.played[i] {
			continue
		}
		if x.Writes <= now || found < 0 {
			found = i
		}
		if x.Writes == now && !t.played[i] {
			break
		}
	}
	if found < 0 {
		return Text(http.StatusGatewayTimeout, "The recording has no answer to this request.")
	}
	t.played[found] = true
	reply := t.Exchanges[found].Reply
	reply.Body = bytes.Clone(reply.Body)
	return reply
}
