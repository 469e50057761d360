package gate

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

const (
	// maxHolds is how many approvals one session may have waiting.
	maxHolds = 50
	// maxCopies is how many requests with the same content wait behind one approval.
	maxCopies = 4
	// maxAlikeHolds is how many calls of one operation, made by the page itself, may wait at once.
	maxAlikeHolds = 10
	// The most that the bodies of held requests may weigh together: in one session, and in all.
	maxSessionHeldBytes, maxHeldBytes = 128 << 20, 512 << 20
)

// hold is what waits in memory behind a stored approval: requests or an effect. It is an approval.Held.
type hold struct {
	*approval.Hold
	gate     *Gate
	inflight atomic.Pointer[inflightWrite]

	// The owner's lock guards these until the hold is taken.
	question
	writes []*write // all with the same content
	effect *pendingEffect
}

// question is one piece of content on one page, to be put to a person.
type question struct {
	target, digest string
	operations     []string
	onceKeys       []string
	origin         policy.Origin
	page           page     // as it was before the action, which doing the action again reproduces
	pageAtHold     page     // as the action left it, if it could be read
	ticking        []string // fields that the approver was told change by themselves
	lastStep       *Step    // the latest that had acted when it was asked
	background     bool     // no step caused it
	describe       func(earlier []store.Approval) op.Approval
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
	if err := w.reserveBody(); err != nil {
		return err
	}
	if err := g.checkHandshake(ctx, w.line(), w.URL); err != nil {
		return err
	}
	g.terminateTLS(w.URL)
	granted, _, err := g.ask(ctx, w.question(ctx), func(h *hold) { h.attach(w) })
	if granted != "" {
		return w.sendNow(ctx, grant{spend: granted})
	}
	return err
}

// reserveBody counts a write's body against the limits, until it is sent or aborted.
func (w *write) reserveBody() error {
	g, size := w.gate, int64(len(w.Body))
	own, all := g.heldBytes.Add(size), g.gates.heldBytes.Add(size)
	release := sync.OnceFunc(func() {
		g.heldBytes.Add(-size)
		g.gates.heldBytes.Add(-size)
	})
	proceed, abort := w.Continue, w.Abort
	w.Continue = func(extra http.Header, answered func(int, http.Header, string)) error {
		release()
		return proceed(extra, answered)
	}
	w.Abort = func() error {
		release()
		return abort()
	}
	if own > maxSessionHeldBytes || all > maxHeldBytes {
		return op.Denied("too_many_holds", "%s cannot be held: the requests that wait are too large already", w.line()).
			WithHint("Wait for a person to decide on them")
	}
	return nil
}

func (w *write) question(ctx context.Context) question {
	g := w.gate
	q := question{target: w.target, digest: w.digest, onceKeys: w.onceKeys, origin: w.origin, background: w.step == nil}
	q.operations = w.operations
	if w.Kind != Page {
		q.pageAtHold = g.readPage(ctx, w.Tab)
	}
	a := w.action
	switch {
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
	decision.Reason = h.View.ID + ": " + decision.Reason
	h.gate.tell(event{step: w.step, held: h, decision: decision})
}

// ask returns an unused approval of the question, or else has attach join the
// hold that waits for one, making it if need be.
func (g *Gate) ask(ctx context.Context, q question, attach func(*hold)) (granted string, h *hold, err error) {
	locked := g.lockApprovals()
	defer locked.Unlock()
	if g.ctx.Err() != nil {
		return "", nil, errGone
	}
	earlier, err := g.gates.Store.ApprovalsFor(ctx, g.owner, q.target)
	if err != nil {
		return "", nil, err
	}
	var outdated []store.Approval
	alike := 0
	for _, a := range earlier {
		same, open := a.Digest == q.digest, a.State == store.Pending || a.State == store.Approved
		held := holdOf(locked.Hold(a.ID))
		switch {
		case same && open && held != nil && !held.Waits():
			return "", nil, op.Denied(op.CodeAlreadySent, "the same content is being sent under %s", a.ID).
				WithHint("belay wait --approval %s", a.ID)
		case same && open && a.PageVersion != q.page.version:
			outdated = append(outdated, a)
		case same && a.State == store.Approved:
			return a.ID, nil, nil
		case same && a.State == store.Pending:
			if held == nil || held.gate != g {
				held = g.register(locked, a, q)
			}
			held.pageAtHold = q.pageAtHold
			attach(held)
			return "", held, nil
		case q.background && a.State == store.Rejected && same:
			return "", nil, approval.RejectedError(a)
		case q.background && a.State == store.Pending && held != nil && held.background &&
			slices.Equal(held.operations, q.operations):
			alike++
			if len(q.operations) > 0 && alike < maxAlikeHolds {
				continue
			}
			return "", nil, op.Denied("background_write", "the page sent another write like the one that waits as %s",
				a.ID).
				WithHint("To let such writes pass, add a rule for them")
		}
	}
	h, err = g.create(ctx, locked, q, earlier)
	if err != nil {
		return "", nil, err
	}
	for _, a := range outdated {
		if err := locked.Supersede(ctx, a.ID, h.Hold); err != nil {
			return "", nil, err
		}
	}
	attach(h)
	return "", h, nil
}

func (g *Gate) lockApprovals() *approval.Locked { return g.gates.Approvals.Lock(g.owner) }

func holdOf(h *approval.Hold) *hold {
	if h == nil {
		return nil
	}
	return h.Held.(*hold)
}

// holds lists this gate's holds. Those of a run may belong to a session that it has left.
func (g *Gate) holds(locked *approval.Locked) (own []*hold) {
	for _, each := range locked.Holds() {
		if h := holdOf(each); h.gate == g {
			own = append(own, h)
		}
	}
	return own
}

// create stores a new approval.
func (g *Gate) create(
	ctx context.Context, locked *approval.Locked, q question, earlier []store.Approval,
) (*hold, error) {
	waiting, rules := g.holds(locked), g.Scope().Policy
	if len(waiting) >= maxHolds || rules == nil {
		count := op.Count(len(waiting), "approval")
		return nil, op.Denied("too_many_holds", "no more can be held: this session has %s waiting", count).
			WithHint("Wait for a person to decide on them")
	}
	view := q.describe(earlier)
	g.describePage(&view, q)
	for _, other := range waiting {
		if other.Waits() && other.digest != q.digest && other.sharesOnceKey(q) {
			view.Warnings = append(view.Warnings,
				other.View.ID+" waits for the same once-only write, with other content; only one of them can be sent")
		}
	}
	a, err := g.gates.Approvals.Create(ctx, approval.Request{
		Owner:       g.owner,
		Target:      q.target,
		Digest:      q.digest,
		PageVersion: q.page.version,
		View:        view,
		Lifetime:    rules.Approvals.Expire,
	})
	if err != nil {
		return nil, err
	}
	return g.register(locked, a, q), nil
}

func (q question) sharesOnceKey(other question) bool {
	return slices.ContainsFunc(q.onceKeys, func(key string) bool { return slices.Contains(other.onceKeys, key) })
}

func (g *Gate) register(locked *approval.Locked, a store.Approval, q question) *hold {
	q.lastStep = g.lastActed()
	h := &hold{gate: g, question: q}
	h.Hold = locked.Register(a, h)
	return h
}

// Drop implements approval.Held.
func (h *hold) Drop(why *op.Error) {
	for _, w := range h.writes {
		if why != nil {
			h.gate.tell(event{step: w.step, denial: why})
		}
		go w.abort() // the browser may be slow, and the owner is locked
	}
	h.writes = nil
}

// dropHolds aborts all that waits. The approvals stay as they are.
func (g *Gate) dropHolds() {
	locked := g.lockApprovals()
	defer locked.Unlock()
	for _, h := range g.holds(locked) {
		if h.Waits() {
			locked.Drop(h.Hold, nil)
		}
	}
}
