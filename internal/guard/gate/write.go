package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// siteCheckTimeout bounds asking the site about a once write.
const siteCheckTimeout = time.Minute

// write is a paused request that may change something, with the ruling on it.
type write struct {
	*Request
	ruling
	gate    *Gate
	step    *Step          // the step that caused it; nil for the page's own doings
	action  Action         // what led to it, as far as is known
	follows *inflightWrite // the write whose 307 or 308 it obeys
	warning string         // for the approver

	approvedControl string // the approval of the control that caused it
}

// interceptWrite passes, holds or refuses a write that may reach its origin.
func (g *Gate) interceptWrite(r *Request) {
	step := g.acting(r)
	g.countDeciding(step, +1)
	attributed := sync.OnceFunc(func() { g.countDeciding(step, -1) })
	defer attributed()
	w := g.newWrite(r, step)
	g.countDeciding(w.step, +1)
	attributed()
	defer g.countDeciding(w.step, -1)
	defer w.follows.ledTo(nil)
	ctx, cancel := context.WithTimeout(g.ctx, siteCheckTimeout)
	defer cancel()
	err := w.admit(ctx)
	if errors.Is(err, errGone) {
		err = w.givenUp()
	}
	if err != nil {
		w.refuse(op.AsError(err))
	}
}

func (g *Gate) countDeciding(s *Step, change int) {
	if s == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s.deciding += change
	g.wakeLocked()
}

// newWrite finds what caused a request, and judges it.
func (g *Gate) newWrite(r *Request, step *Step) *write {
	g.recordAnswered()
	w := &write{Request: r, gate: g, step: step}
	w.findCause()
	w.ruling = g.judge(r, w.action, w.approvedControl != "")
	switch habit := g.recurs(w.shape(), step == nil); {
	case habit && r.Kind != Page && w.follows == nil:
		// The control that the agent worked says nothing about a page's
		// heartbeat, unless a rule joins the two.
		alone := g.judge(r, Action{Files: w.action.Files}, false)
		if !alone.notable() && (w.Rule == nil || w.Verdict == alone.Verdict && !w.once) {
			w.ruling, w.step, w.approvedControl = alone, nil, ""
		}
	case r.Kind == Beacon && !w.notable():
		w.step = nil
	}
	if w.Analytics || w.Upkeep && !w.notable() || w.step != nil && w.isBackground() {
		w.step = nil
	}
	if w.step != nil && w.Verdict != policy.Read {
		g.mu.Lock()
		defer g.mu.Unlock()
		w.step.wrote = true
	}
	return w
}

// isBackground reports whether a write is the page's own business, which decides no step's status.
// One that a rule guards always does.
func (w *write) isBackground() bool {
	return w.Rule == nil && !w.once && w.follows == nil && w.Background != nil && w.Background()
}

// findCause names the action behind a write: that of the write it follows, the
// step under way, or one that has just ended and has sent nothing yet.
func (w *write) findCause() {
	const late = 10 * time.Second
	g := w.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	w.follows = g.takeRedirected(w.RedirectedFrom)
	switch last := g.lastStep; {
	case w.follows != nil:
		w.step, w.action = w.follows.step, w.follows.action
	case w.step != nil:
		w.action, w.approvedControl = w.step.action, w.step.approval
	case last != nil && !last.wrote && time.Since(last.endedAt) < late:
		w.action = last.action
	case last != nil:
		w.action = Action{Files: last.action.Files}
		if last.action.PageURL == w.PageURL {
			w.action.Charset = last.action.Charset
		}
	}
}

// recurs counts the sightings of a kind of write outside steps, and reports
// whether there have been enough to call it the page's own habit.
func (g *Gate) recurs(shape string, outside bool) bool {
	const habit, maxShapes = 2, 500
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := g.sightings[shape]
	if outside && (seen > 0 || len(g.sightings) < maxShapes) {
		g.sightings[shape]++
	}
	return seen >= habit
}

// admit sends or holds the write, or says why not.
func (w *write) admit(ctx context.Context) error {
	g := w.gate
	if err := g.checkDecoded(w); err != nil {
		return err
	}
	if err := w.Err(); err != nil {
		return err
	}
	if w.Verdict == policy.Read {
		g.tell(event{decision: w.decision()})
		g.traffic.sent(w)
		g.passRead(w.Request, w.Ruling)
		return nil
	}
	if err := g.checkReading(w.line(), w.action); err != nil {
		return err
	}
	if w.continues() {
		w.once, w.onceKeys, w.commits = w.follows.once, nil, w.follows.commits
		w.Steps = w.follows.Steps
		return w.sendNow(ctx, grant{inherited: w.follows.approval})
	}
	if err := w.checkHistory(ctx); err != nil {
		return err
	}
	if w.Verdict == policy.Allow || w.approvedControl != "" && w.warning == "" || faults.Off("approval") {
		return w.sendNow(ctx, grant{inherited: w.approvedControl})
	}
	if covering := w.coveringApproval(ctx); covering != "" {
		return w.sendNow(ctx, grant{inherited: covering})
	}
	return g.holdWrite(ctx, w)
}

// continues reports whether the write is a guarded one moved by its own site
// to another path. To another origin it has a new recipient, and is judged anew.
func (w *write) continues() bool {
	f := w.follows
	return f != nil && f.guarded() && w.origin == f.origin && w.Method == f.Method &&
		withoutFragment(w.URL) != withoutFragment(f.URL) && slices.Equal(w.Body, f.Body)
}

// grant is the authority under which a write is sent.
type grant struct {
	spend     string // an approval that the claim uses up
	inherited string // an approval that is spent already, on what the write follows from
}

func (w *write) sendNow(ctx context.Context, by grant) error {
	_, err := w.send(ctx, by)
	return err
}

// errGone says that the page abandoned a write before it was claimed.
var errGone = errors.New("the page gave up the request")

// send claims the write in the ledger, and only then lets it go.
func (w *write) send(ctx context.Context, by grant) (*inflightWrite, error) {
	g := w.gate
	if w.once || by != (grant{}) {
		if err := g.checkHandshake(ctx, w.line(), w.URL); err != nil {
			return nil, err
		}
	}
	end, err := w.beginOnce(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	w.announce(ctx, by)
	f := &inflightWrite{
		write:    w,
		approval: by.spend + by.inherited,
		recorded: make(chan struct{}),
		heard:    make(chan struct{}),
		followed: make(chan *inflightWrite, 1),
	}
	if err := f.claim(ctx, by.spend); err != nil {
		return nil, err
	}
	decision := w.decision()
	if f.approval != "" {
		decision.Reason = "approved as " + f.approval
	}
	g.tell(event{decision: decision})
	w.follows.ledTo(f)
	g.rememberDraft(f)
	g.traffic.sent(w)
	f.launch()
	return f, nil
}

// announce tells the session of a guarded write, unless that only goes on from a redirect.
func (w *write) announce(ctx context.Context, by grant) {
	tell := w.gate.config.BeforeGuarded
	if tell == nil || w.follows != nil || !w.once && by == (grant{}) {
		return
	}
	leaving := Leaving{Tab: cmp.Or(w.Tab, w.action.Tab), Navigates: w.Kind == Page}
	for _, f := range w.Fields.Leaves() {
		leaving.Values = append(leaving.Values, f.Value)
	}
	tell(ctx, leaving)
}

func (f *inflightWrite) claim(ctx context.Context, spend string) error {
	g := f.gate
	g.claiming.Lock()
	defer g.claiming.Unlock()
	if f.isGone() || g.ctx.Err() != nil {
		return errGone
	}
	if err := f.checkClear(ctx, f.guarded()); err != nil {
		return err
	}
	f.row = store.Write{
		Owner:      g.owner,
		Attempt:    g.config.Attempt,
		Approval:   spend,
		Method:     f.Method,
		URL:        g.redact(f.URL),
		Target:     f.target,
		Operations: f.operations,
		Digest:     f.digest,
		Step:       f.stepName(),
		Once:       f.once,
		Commits:    f.commits && f.guarded(),
		Outcome:    store.Outcome{State: store.Claimed},
	}
	if !faults.Off("ledger") {
		faults.Crash("before-claim")
		row, err := g.gates.Store.Claim(ctx, f.row, f.onceKeys...)
		if err != nil {
			return claimError(g, f.line(), err)
		}
		f.row = row
		faults.Crash("after-claim")
		if f.guarded() && !g.terminateTLS(f.URL) {
			g.proxy.CutTunnels(f.URL)
		}
		if g.proxy.Sees(f.URL) && !faults.Off("ticket") {
			f.ticket = g.proxy.Issue()
		}
	}
	f.wanted = f.keeps() || g.givesNames(f.Request, f.Ruling)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inflight = append(g.inflight, f)
	if f.guarded() && f.row.ID != "" {
		g.guardedSent.Add(f.exact, f.row.ID)
		if last := g.lastStep; last != nil && len(last.guardedWrites) < maxHolds {
			last.guardedWrites = append(last.guardedWrites, f)
		}
	}
	return nil
}

// refuse aborts the write and tells the next report why.
func (w *write) refuse(why *op.Error) {
	why = w.gate.redactError(why)
	decision := w.decision()
	decision.Verdict, decision.Code, decision.Reason = string(policy.Deny), why.Code, why.Message
	w.gate.tell(event{step: w.step, denial: why, decision: decision, denied: w})
	w.abort()
}

// DenyWritesUntil refuses what the page writes by itself, until done is closed: a read helper may have set it off.
// A POST that a rule calls a read still passes.
func (g *Gate) DenyWritesUntil(done <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readers = slices.DeleteFunc(g.readers, wake.Closed)
	if !slices.Contains(g.readers, done) {
		g.readers = append(g.readers, done)
	}
}

// checkReading refuses what a read helper has caused, or may have.
func (g *Gate) checkReading(what string, cause Action) error {
	g.mu.Lock()
	g.readers = slices.DeleteFunc(g.readers, wake.Closed)
	reading := len(g.readers) > 0
	g.mu.Unlock()
	if !reading && !cause.ReadOnly {
		return nil
	}
	return op.Denied("read_helper", "%s was not sent: a read helper may send no write", what).
		WithHint("If it changes nothing, give it a rule with then: read")
}
