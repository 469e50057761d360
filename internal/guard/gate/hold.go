package gate

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

const (
	// maxHolds is how many approvals one session may have waiting.
	maxHolds = 50
	// maxCopies is how many requests with the same content wait behind one approval.
	maxCopies = 4
	// readPageTimeout bounds reading a page, which hangs while it navigates.
	readPageTimeout = 2 * time.Second
)

// hold is what waits in memory behind a stored approval: requests or an effect.
type hold struct {
	gate   *Gate
	view   op.Approval
	taken  atomic.Bool // it is being carried out, or is over
	flight atomic.Pointer[flight]
	expiry *time.Timer

	// The desk's lock guards these until the hold is taken.
	question
	writes []*write // all with the same content
	effect *pendingEffect
}

func (h *hold) waits() bool { return !h.taken.Load() }

// question is one piece of content on one page, to be put to a person.
type question struct {
	target, digest string
	origin         policy.Origin
	page           page // as it was before the action, which doing the action again reproduces
	pageAtHold     page // as the action left it, if it could be read
	background     bool // no step caused it
	describe       func(earlier []store.Approval) op.Approval
}

// page is a tab's URL and key fields at one moment.
type page struct {
	tab     int
	url     string
	fields  []op.Field
	version string // "" if the page could not be read
}

func (g *Gate) pageOf(tab int, url string, keyFields []op.Field) page {
	parts := []string{url}
	for _, f := range keyFields {
		parts = append(parts, f.Name, f.Value)
	}
	return page{tab: tab, url: url, fields: keyFields, version: g.desk.digest(parts...)[:16]}
}

func (g *Gate) readPage(ctx context.Context, tab int) page {
	if g.config.ReadPage == nil || tab == 0 {
		return page{}
	}
	ctx, cancel := context.WithTimeout(ctx, readPageTimeout)
	defer cancel()
	if url, keyFields, ok := g.config.ReadPage(ctx, tab); ok {
		return g.pageOf(tab, url, keyFields)
	}
	return page{}
}

// holdWrite sends a write under a grant for its content, or holds it for one.
func (g *Gate) holdWrite(ctx context.Context, w *write) error {
	if w.Analytics && w.Reason == policy.ReasonNoRule {
		return op.Denied("analytics_dropped", "%s looks like analytics and no rule of the task matches it", w.line()).
			WithHint("To let it pass, add a rule with then: read")
	}
	if g.Scope().ReadOnly {
		return readOnly(w.line())
	}
	g.endTLS(w.URL)
	q := w.question(ctx)
	granted, _, err := g.ask(ctx, q, func(h *hold) { h.attach(w) })
	if granted != "" {
		return w.sendNow(ctx, grant{spend: granted})
	}
	return err
}

func (w *write) question(ctx context.Context) question {
	g := w.gate
	q := question{target: w.target, digest: w.digest, origin: w.origin, background: w.step == nil}
	if w.Kind != Page {
		q.pageAtHold = g.readPage(ctx, w.Tab)
	}
	switch a := w.action; {
	case a.PageURL != "" && !a.loads() && (w.step != nil || a.PageURL == w.PageURL):
		q.page = g.pageOf(a.Tab, a.PageURL, a.KeyFields)
	case q.pageAtHold.version != "":
		q.page = q.pageAtHold
	default:
		q.page = g.pageOf(0, w.PageURL, nil)
	}
	if w.Kind == Page && q.page.tab == w.Tab {
		q.page.tab = 0 // it cannot be read until this navigation ends
	}
	q.describe = func(earlier []store.Approval) op.Approval { return w.describe(ctx, earlier) }
	return q
}

// attach adds a request to those that wait. Only the newest will be sent.
func (h *hold) attach(w *write) {
	h.writes = append(h.writes, w)
	if len(h.writes) > maxCopies {
		go h.writes[0].abort()
		h.writes = slices.Delete(h.writes, 0, 1)
	}
	decision := w.decision()
	decision.Reason = h.view.ID + ": " + decision.Reason
	h.gate.tell(event{step: w.step, held: h, decision: decision})
}

// ask returns an unused approval of the question, or else has attach join the
// hold that waits for one, making it if need be.
func (g *Gate) ask(ctx context.Context, q question, attach func(*hold)) (granted string, h *hold, err error) {
	d := g.desk
	d.deciding.Lock()
	defer d.deciding.Unlock()
	if g.ctx.Err() != nil {
		return "", nil, errGone
	}
	earlier, err := d.store.ApprovalsFor(ctx, g.owner, q.target)
	if err != nil {
		return "", nil, err
	}
	var outdated []store.Approval
	for _, a := range earlier {
		same, open := a.Digest == q.digest, a.State == store.Pending || a.State == store.Approved
		held := d.holds[a.ID]
		switch {
		case same && open && held != nil && !held.waits():
			return "", nil, op.Denied("already_sent", "the same content is being sent under %s", a.ID).
				WithHint("belay wait --approval %s", a.ID)
		case same && open && a.PageVersion != q.page.version:
			outdated = append(outdated, a)
		case same && a.State == store.Approved:
			return a.ID, nil, nil
		case same && a.State == store.Pending:
			if held == nil || held.gate != g {
				held = g.register(a, q)
			}
			held.pageAtHold = q.pageAtHold
			attach(held)
			return "", held, nil
		case q.background && a.State == store.Rejected && same:
			return "", nil, rejected(a)
		case q.background && a.State == store.Pending && held != nil && held.background:
			return "", nil, op.Denied("background_write", "the page sent another write like the one that waits as %s", a.ID).
				WithHint("To let such writes pass, add a rule for them")
		}
	}
	if h, err = g.create(ctx, q, earlier); err != nil {
		return "", nil, err
	}
	for _, a := range outdated {
		if err := d.supersede(ctx, a.ID, h); err != nil {
			return "", nil, err
		}
	}
	attach(h)
	return "", h, nil
}

// create stores a new approval. It needs the desk's lock, as do register and supersede.
func (g *Gate) create(ctx context.Context, q question, earlier []store.Approval) (*hold, error) {
	waiting := 0
	for _, h := range g.desk.holds {
		if h.gate == g {
			waiting++
		}
	}
	rules := g.Scope().Policy
	if waiting >= maxHolds || rules == nil {
		return nil, op.Denied("too_many_holds", "no more can be held: this session has %s waiting", op.Count(waiting, "approval")).
			WithHint("Wait for a person to decide on them")
	}
	view := q.describe(earlier)
	g.describePage(&view, q)
	content, err := json.Marshal(view)
	if err != nil {
		return nil, err
	}
	a, err := g.desk.store.CreateApproval(ctx, store.Approval{
		Owner: g.owner, Target: q.target, Content: content, Digest: q.digest, PageVersion: q.page.version,
		Expires: time.Now().Add(rules.Approvals.Expire).UTC().Truncate(time.Millisecond),
	})
	if err != nil {
		return nil, err
	}
	return g.register(a, q), nil
}

func (g *Gate) register(a store.Approval, q question) *hold {
	d := g.desk
	h := &hold{gate: g, view: viewOf(a), question: q}
	if old := d.holds[a.ID]; old != nil { // the run has moved to this session
		d.drop(old, nil)
	}
	h.expiry = time.AfterFunc(time.Until(a.Expires), func() {
		d.deciding.Lock()
		defer d.deciding.Unlock()
		if h.waits() {
			d.drop(h, expired(a.ID))
		}
	})
	d.holds[a.ID] = h
	d.changes.Notify()
	return h
}

// supersede withdraws an approval whose page has changed, and points those who await it to its successor.
func (d *Desk) supersede(ctx context.Context, id string, successor *hold) error {
	if err := d.store.Withdraw(ctx, id, "the page changed, so it is now "+successor.view.ID); err != nil {
		return err
	}
	if old := d.holds[id]; old != nil && old.waits() {
		d.drop(old, nil)
	}
	d.remember(id, pendingOutcome(successor.view))
	return nil
}

// drop ends a hold and aborts its requests. It needs the desk's lock.
func (d *Desk) drop(h *hold, why *op.Error) {
	writes := h.writes
	h.writes = nil
	for _, w := range writes {
		if why != nil {
			h.gate.tell(event{step: w.step, denial: why})
		}
		go w.abort() // the browser may be slow, and the lock is everyone's
	}
	h.taken.Store(true)
	h.expiry.Stop()
	if d.holds[h.view.ID] == h {
		delete(d.holds, h.view.ID)
	}
	d.changes.Notify()
}

// dropHolds ends the waiting holds that match. Their approvals stay as they are.
func (d *Desk) dropHolds(match func(*hold) bool) {
	d.deciding.Lock()
	defer d.deciding.Unlock()
	for _, h := range d.holds {
		if h.waits() && match(h) {
			d.drop(h, nil)
		}
	}
}
