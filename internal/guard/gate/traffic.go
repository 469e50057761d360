package gate

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/platform/contain"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/task/draft"
)

// The bounds on what is remembered. Reads and what a page sends by itself have
// room of their own, so that they cannot crowd out the write that matters.
const (
	maxOrigins, maxWrites, maxAlike = 200, 200, 10
	maxReads, maxUnprompted         = 500, 100
	maxSelects                      = 200
)

// traffic is what a session has reached, sent and been told, for drafting a task. It is never stored.
type traffic struct {
	mu      sync.Mutex
	seen    draft.Traffic
	alike   map[string]int
	used    map[string]int // how many of seen.Writes are of each class
	replies draft.Replies
	// unanswered has, for a write's operations, their places in seen.Writes.
	unanswered map[*write]map[int]int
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
		t.alike, t.used, t.unanswered = map[string]int{}, map[string]int{}, map[*write]map[int]int{}
	}
	seen := draft.Write{
		Method:     w.Method,
		URL:        w.URL,
		At:         time.Now(),
		ByVerb:     w.Rule == nil && w.Reason != policy.ReasonKnownRead,
		Tracking:   w.Analytics || w.Kind == Beacon,
		Upkeep:     w.Upkeep && w.step == nil,
		Unprompted: w.step == nil && w.Kind != Page,
	}
	for i, o := range w.Operations {
		class, room, limit := "prompted", maxWrites, maxAlike
		if o.Verdict == policy.Read {
			class, room, limit = "read", maxReads, 1
		} else if w.step != nil && w.step.action.Aside { // a page that belay loaded for itself is no part of the job
			continue
		} else if seen.Unprompted {
			class, room, limit = "unprompted", maxUnprompted, 1
		}
		kind := class + " " + w.Method + " " + w.origin.String() + draft.Shape(rawPath(w.URL)) + " " + o.Name()
		if t.alike[kind] == limit || t.used[class] == room {
			t.seen.Partial = t.seen.Partial || limit > 1 || t.alike[kind] == 0 // one says all that a read's rule needs
			continue
		}
		t.alike[kind]++
		t.used[class]++
		if limit > 1 {
			if t.unanswered[w] == nil {
				t.unanswered[w] = map[int]int{}
			}
			t.unanswered[w][i] = len(t.seen.Writes)
		}
		t.seen.Writes = append(t.seen.Writes, seen.Of(o, w.Fields))
	}
}

// takeUnanswered gives the places of a write's operations, if they are remembered, and forgets the write.
func (t *traffic) takeUnanswered(w *write) map[int]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	places := t.unanswered[w]
	delete(t.unanswered, w)
	return places
}

func (t *traffic) answered(places map[int]int, outcomes []operation.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, at := range places {
		t.seen.Writes[at] = t.seen.Writes[at].Answered(outcomes[i])
	}
}

// rememberReply notes the reply to a write whose body nothing else needs. It is read now, as the
// page may leave at once, and only outside a run, where an example is made.
func (f *inflightWrite) rememberReply(status int, header http.Header) {
	defer contain.Panic("reading a reply", nil)
	g := f.gate
	places := g.traffic.takeUnanswered(f.write)
	if places == nil {
		return
	}
	reply := operation.Reply{Status: status, Header: header}
	kind, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	if g.Scope().Task == nil && (kind == "application/json" || strings.HasSuffix(kind, "+json")) {
		reply = g.readReply(f.Request, status, header)
	}
	g.traffic.answered(places, f.Call.Outcomes(reply))
}

// WritesSeen counts the writes, made for an action, that are remembered.
func (g *Gate) WritesSeen() int {
	g.traffic.mu.Lock()
	defer g.traffic.mu.Unlock()
	return g.traffic.used["prompted"]
}

// RememberReply notes what the site answered to a read.
func (g *Gate) RememberReply(r draft.Reply) {
	g.traffic.mu.Lock()
	defer g.traffic.mu.Unlock()
	g.traffic.replies.Add(r)
}

// RememberSelect notes the options that were chosen in a select.
func (g *Gate) RememberSelect(s draft.Select) {
	g.traffic.mu.Lock()
	defer g.traffic.mu.Unlock()
	selects := append(g.traffic.seen.Selects, s)
	g.traffic.seen.Selects = slices.Delete(selects, 0, max(0, len(selects)-maxSelects))
}

// Traffic is what the session has reached, sent and been told since it was opened, redacted.
func (g *Gate) Traffic() (seen draft.Traffic, since time.Time) {
	g.traffic.mu.Lock()
	defer g.traffic.mu.Unlock()
	seen = g.traffic.seen
	seen.First, seen.Last = g.redact(seen.First), g.redact(seen.Last)
	seen.Origins, seen.Assets = slices.Clone(seen.Origins), slices.Clone(seen.Assets)
	seen.Writes, seen.Selects = slices.Clone(seen.Writes), slices.Clone(seen.Selects)
	for i, w := range seen.Writes {
		seen.Writes[i] = w.Redacted(g.redact)
	}
	for i, s := range seen.Selects {
		seen.Selects[i] = s.Redacted(g.redact)
	}
	seen.Replies = g.traffic.replies.Redacted(g.redact)
	return seen, g.opened
}
