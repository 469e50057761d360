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
	maxFields                       = 200
)

// traffic is what a session has reached and sent, for drafting a task. It is never stored.
type traffic struct {
	mu    sync.Mutex
	seen  draft.Traffic
	alike map[string]int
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
	if len(t.seen.Writes) == maxWrites || t.alike[w.target] == maxAlike {
		t.seen.Partial = true
		return
	}
	t.alike[w.target]++
	seen := draft.Write{
		Method:     w.Method,
		URL:        w.URL,
		Read:       w.Verdict == policy.Read,
		Tracking:   w.Analytics || w.Kind == Beacon,
		Unprompted: w.step == nil && w.Kind != Page,
	}
	if w.Fields.Unreadable == "" && len(w.Fields.Fields) <= maxFields {
		seen.Fields = w.Fields.Masked()
	}
	for i, f := range seen.Fields {
		if len(f.Value) > draft.MaxValue {
			seen.Fields[i].Value = draft.Withheld
		}
	}
	t.seen.Writes = append(t.seen.Writes, seen)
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
		w.URL, w.Fields = g.redact(w.URL), slices.Clone(w.Fields)
		for j, f := range w.Fields {
			w.Fields[j].Path, w.Fields[j].Value = g.redact(f.Path), g.redact(f.Value)
		}
	}
	return seen, g.opened
}
