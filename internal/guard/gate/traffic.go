package gate

import (
	"slices"
	"sync"
	"time"

	"belay/internal/rules/policy"
	"belay/internal/rules/task/draft"
)

// The bounds on what is remembered. A page's heartbeat must not crowd out the write that matters.
const (
	maxOrigins, maxWrites, maxAlike = 200, 200, 10
	maxReads                        = 500
)

// traffic is what a session has reached and sent, for drafting a task. It is never stored.
type traffic struct {
	mu    sync.Mutex
	seen  draft.Traffic
	alike map[string]int
	reads int // how many of seen.Writes are
}

func (t *traffic) reached(r *Request) {
	origin, err := policy.ParseOrigin(r.URL)
	if err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Kind == Page && !r.isWrite() {
		t.seen.Last = r.URL
		if t.seen.First == "" {
			t.seen.First = r.URL
		}
	}
	list := &t.seen.Origins
	if r.Kind == Subresource {
		list = &t.seen.Assets
	}
	if r.Kind != Beacon && !r.isWrite() && len(*list) < maxOrigins && !slices.Contains(*list, origin.String()) {
		*list = append(*list, origin.String())
	}
}

func (t *traffic) sent(w *write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alike == nil {
		t.alike = map[string]int{}
	}
	seen := draft.Write{
		Method:     w.Method,
		URL:        w.URL,
		Tracking:   w.Analytics || w.Kind == Beacon,
		Unprompted: w.step == nil && w.Kind != Page,
	}
	for _, o := range w.Operations {
		kind := w.target + " " + o.Name()
		isRead := o.Verdict == policy.Read
		switch {
		case isRead && t.alike[kind] > 0: // one says all that a rule needs
		case t.alike[kind] == maxAlike, isRead && t.reads == maxReads, len(t.seen.Writes)-t.reads == maxWrites:
			t.seen.Partial = true
		default:
			t.alike[kind]++
			t.seen.Writes = append(t.seen.Writes, seen.Of(o, w.Fields))
			if isRead {
				t.reads++
			}
		}
	}
}

// Traffic is what the session has reached and sent since it was opened, redacted.
func (g *Gate) Traffic() (seen draft.Traffic, since time.Time) {
	g.traffic.mu.Lock()
	defer g.traffic.mu.Unlock()
	seen = g.traffic.seen
	seen.First, seen.Last = g.redact(seen.First), g.redact(seen.Last)
	seen.Origins, seen.Assets = slices.Clone(seen.Origins), slices.Clone(seen.Assets)
	seen.Writes = slices.Clone(seen.Writes)
	for i := range seen.Writes {
		w := &seen.Writes[i]
		w.URL, w.Operations, w.Fields = g.redact(w.URL), g.redactAll(w.Operations), slices.Clone(w.Fields)
		for j, f := range w.Fields {
			w.Fields[j].Path, w.Fields[j].Value = g.redact(f.Path), g.redact(f.Value)
		}
	}
	return seen, g.opened
}
