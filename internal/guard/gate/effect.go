package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Effect is something other than a request that needs a person.
type Effect struct {
	Kind      string // such as control, download or transfer
	Summary   string // such as `click button "Run"`, with page text quoted
	Reason    string // why it is held
	Fields    []op.Field
	Tab       int // if set, its page is read again before the effect
	PageURL   string
	KeyFields []op.Field
	// Control, if set, is the control that perform works. The writes of the step
	// that works it then need no second approval.
	Control Control

	onceKeys []string
	foreseen bool
	shown    []op.Shown
}

// pendingEffect is an effect with the means to carry it out.
type pendingEffect struct {
	Effect
	gate    *Gate
	digest  string
	origin  policy.Origin
	perform Performer
}

// cover is an approved control, waiting for the step that works it.
type cover struct {
	approval string
	effect   Effect
}

func (c *cover) covers(a Action) bool {
	want := c.effect.Control
	return (want.Role+want.Name != "" || len(want.Matches) > 0 && slices.Equal(a.Control.Matches, want.Matches)) &&
		a.Control.Role == want.Role && a.Control.Name == want.Name && a.PageURL == c.effect.PageURL
}

// Grant says that one effect is approved and claimed, and is being carried out.
type Grant struct{ digest string }

// Performer carries an effect out.
type Performer struct {
	// Now does it within the caller's own step.
	Now func(context.Context) op.Result
	// Later, if set, stands in for Now when a person has approved and that step is over.
	// If it asks for the same effect again, it passes the grant on as Granted.
	Later   func(context.Context, Grant) op.Result
	Granted Grant
}

func (p Performer) later(ctx context.Context, granted Grant) op.Result {
	if p.Later == nil {
		return p.Now(ctx)
	}
	return p.Later(ctx, granted)
}

// Hold has a person approve an effect. It returns a waiting result at once;
// approving then performs it, and Await gives the result. If the same effect on
// the same page is approved already, Hold performs it itself.
func (g *Gate) Hold(ctx context.Context, e Effect, perform Performer) op.Result {
	p := g.pending(e, perform)
	if p.isGranted() || faults.Off("approval") {
		return perform.Now(ctx)
	}
	if g.Scope().ReadOnly {
		return op.Failure(readOnly(p.line()))
	}
	if err := p.check(ctx); err != nil {
		return op.Failure(err)
	}
	if e.Kind == "control" { // the write that it leads to is guarded
		if err := g.checkHandshake(ctx, p.line(), e.PageURL); err != nil {
			return op.Failure(err)
		}
	}
	q := question{
		target: e.Kind + " " + p.origin.String(),
		digest: p.digest,
		origin: p.origin,
		page:   g.pageOf(e.Tab, e.PageURL, e.KeyFields),
	}
	q.describe = func(earlier []store.Approval) op.Approval {
		return op.Approval{
			Kind: e.Kind, Summary: p.line(), Reason: g.redact(e.Reason), Fields: g.masked(e.Fields),
			Warnings: append(repeatWarnings(earlier, p.digest), g.earlierWrites(ctx, ruling{target: p.line()})...),
			Foreseen: e.foreseen, Show: g.redactShown(e.shown),
		}
	}
	granted, h, err := g.ask(ctx, q, func(h *hold) { h.effect = p })
	switch {
	case err != nil:
		return op.Failure(err)
	case granted == "":
		return approval.PendingOutcome(h.View).Result
	}
	outcome, err := p.run(ctx, granted, perform.Now)
	if err != nil {
		return op.Failure(err)
	}
	g.gates.Approvals.Remember(granted, outcome)
	return outcome.Result
}

// Act applies the rules that name only a control, for effects that travel by
// GET or WebSocket. It runs perform, denies it, or holds it as Hold does.
func (g *Gate) Act(ctx context.Context, a Action, perform Performer) op.Result {
	if len(a.Control.Matches) == 0 || faults.Off("control") {
		return perform.Now(ctx)
	}
	ruling := g.Scope().Act(a.PageURL, a.Control.forPolicy(), g.facts(a))
	e := Effect{
		Kind:      "control",
		Summary:   a.summary(),
		Reason:    ruling.Message,
		Fields:    a.Input,
		Tab:       a.Tab,
		PageURL:   a.PageURL,
		KeyFields: a.KeyFields,
		Control:   a.Control,
		onceKeys:  g.scopedOnceKeys(ruling.OnceKeys),
		foreseen:  ruling.Foreseen,
		shown:     ruling.Shown,
	}
	if len(e.shown) == 0 {
		e.shown = shownByDefault(a)
	}
	p := g.pending(e, perform)
	if ruling.Rule != nil {
		g.tell(event{decision: &trace.Decision{
			Subject: p.line(),
			Verdict: string(ruling.Verdict),
			Code:    string(ruling.Reason),
			Reason:  g.redact(ruling.Message),
		}})
	}
	if err := ruling.Err(); err != nil {
		return op.Failure(g.redactError(op.AsError(err)))
	}
	if ruling.Verdict != policy.Read {
		if err := g.checkReading(p.line(), a); err != nil {
			return op.Failure(err)
		}
	}
	switch {
	case ruling.Verdict == policy.Approve:
		return g.Hold(ctx, e, perform)
	case ruling.Verdict == policy.Read, p.isGranted():
		return perform.Now(ctx)
	}
	outcome, err := p.run(ctx, "", perform.Now)
	if err != nil {
		return op.Failure(err)
	}
	return outcome.Result
}

func (a Action) summary() string {
	if a.Control.Role == "" {
		return a.Verb
	}
	return a.Verb + " " + a.Control.Role + " " + op.Quote(a.Control.Name)
}

func (g *Gate) pending(e Effect, perform Performer) *pendingEffect {
	parts := []string{e.Kind, e.Summary, e.PageURL}
	for _, f := range e.Fields {
		parts = append(parts, f.Name, f.Value)
	}
	origin, _ := policy.ParseOrigin(e.PageURL)
	return &pendingEffect{Effect: e, gate: g, digest: g.gates.digest(parts...), origin: origin, perform: perform}
}

func (p *pendingEffect) isGranted() bool { return p.perform.Granted.digest == p.digest }

func (p *pendingEffect) later(ctx context.Context) op.Result {
	return p.perform.later(ctx, Grant{p.digest})
}

func (p *pendingEffect) line() string { return p.gate.redact(cmp.Or(p.Summary, p.Kind)) }

func (p *pendingEffect) check(ctx context.Context) error {
	if err := p.gate.checkFrozen(p.origin); err != nil {
		return err
	}
	return p.gate.checkOnce(ctx, p.line(), p.onceKeys)
}

// run spends the approval, if there is one, and performs the effect.
func (p *pendingEffect) run(
	ctx context.Context, approvalID string, perform func(context.Context) op.Result,
) (approval.Outcome, error) {
	g := p.gate
	if err := p.check(ctx); err != nil {
		return approval.Outcome{}, err
	}
	row, err := p.claim(ctx, approvalID)
	if err != nil {
		return approval.Outcome{}, err
	}
	if approvalID != "" {
		defer g.coverControl(&cover{approval: approvalID, effect: p.Effect})()
	}
	result := perform(ctx)
	if row.ID != "" {
		// No reply says what an effect did, so only a clean result is taken for one.
		outcome := store.Outcome{State: store.Unknown, Detail: "the action ended as " + string(result.Status)}
		if result.Status == op.StatusOK {
			outcome = store.Outcome{State: store.Answered}
		}
		err := g.gates.Store.Resolve(context.WithoutCancel(ctx), row.ID, outcome)
		if err != nil && !errors.Is(err, store.ErrSettled) {
			result.Say("Its outcome could not be recorded: " + err.Error())
		}
	}
	return approval.Outcome{Stage: approval.Performed, Result: result}, nil
}

// claim puts a once effect in the ledger. Any other only spends its approval.
func (p *pendingEffect) claim(ctx context.Context, approvalID string) (row store.Write, err error) {
	g := p.gate
	switch {
	case len(p.onceKeys) > 0:
		if g.config.BeforeOnce != nil {
			if err := g.config.BeforeOnce(ctx); err != nil {
				return row, err
			}
		}
		row, err = g.gates.Store.Claim(ctx, store.Write{
			Owner: g.owner, Attempt: g.config.Attempt, Approval: approvalID,
			Method: "CONTROL", URL: g.redact(p.PageURL),
			Target: p.line(), Digest: p.digest, Once: true, Commits: g.owner.Run != "",
		}, p.onceKeys...)
	case approvalID != "":
		err = g.gates.Store.UseApproval(ctx, g.owner, approvalID, p.digest)
	}
	if err != nil {
		return row, claimError(g, p.line(), err)
	}
	return row, nil
}

// coverControl extends an approval to the one step that works its control,
// whether that has begun or begins before end is called.
func (g *Gate) coverControl(c *cover) (end func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cover = c
	if g.step != nil && c.covers(g.step.action) {
		g.step.approval, g.cover = c.approval, nil
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.cover == c {
			g.cover = nil
		}
	}
}
