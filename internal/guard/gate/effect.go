package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
}

// pendingEffect is an effect with the means to carry it out.
type pendingEffect struct {
	Effect
	gate    *Gate
	digest  string
	origin  policy.Origin
	perform func(context.Context) op.Result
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

// performing marks, in a context, the digest of an effect that is being carried out.
type performing string

// Hold has a person approve an effect. It returns a waiting result at once;
// approving then runs perform, whose result Await gives. If the same effect on
// the same page is approved already, Hold runs perform itself.
//
// When Hold is called again from inside perform, with its context, for the same
// effect, it does not ask again.
func (g *Gate) Hold(ctx context.Context, e Effect, perform func(context.Context) op.Result) op.Result {
	p := g.pending(e, perform)
	if ctx.Value(performing(p.digest)) != nil || faults.Off("approval") {
		return perform(ctx)
	}
	if g.Scope().ReadOnly {
		return op.Failure(readOnly(p.line()))
	}
	if err := p.check(ctx); err != nil {
		return op.Failure(err)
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
			Warnings: repeatWarnings(earlier, p.digest), Foreseen: e.foreseen,
		}
	}
	granted, h, err := g.ask(ctx, q, func(h *hold) { h.effect = p })
	switch {
	case err != nil:
		return op.Failure(err)
	case granted == "":
		return pendingOutcome(h.view).Result
	}
	outcome, err := p.run(ctx, granted)
	if err != nil {
		return op.Failure(err)
	}
	g.desk.deciding.Lock()
	defer g.desk.deciding.Unlock()
	g.desk.remember(granted, outcome)
	return outcome.Result
}

// Act applies the rules that name only a control, for effects that travel by
// GET or WebSocket. It runs perform, denies it, or holds it as Hold does.
func (g *Gate) Act(ctx context.Context, a Action, perform func(context.Context) op.Result) op.Result {
	if len(a.Control.Matches) == 0 || faults.Off("control") {
		return perform(ctx)
	}
	ruling := g.Scope().Act(a.PageURL, a.Control.forPolicy())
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
	}
	p := g.pending(e, perform)
	if ruling.Rule != nil {
		g.tell(
			event{
				decision: &trace.Decision{
					Subject: p.line(),
					Verdict: string(ruling.Verdict),
					Code:    string(ruling.Reason),
					Reason:  g.redact(ruling.Message),
				},
			},
		)
	}
	switch {
	case ruling.Err() != nil:
		return op.Failure(ruling.Err())
	case ruling.Verdict != policy.Read && g.checkReading(p.line()) != nil:
		return op.Failure(g.checkReading(p.line()))
	case ruling.Verdict == policy.Approve:
		return g.Hold(ctx, e, perform)
	case ruling.Verdict == policy.Read, ctx.Value(performing(p.digest)) != nil:
		return perform(ctx)
	}
	outcome, err := p.run(ctx, "")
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

func (g *Gate) pending(e Effect, perform func(context.Context) op.Result) *pendingEffect {
	parts := []string{e.Kind, e.Summary, e.PageURL}
	for _, f := range e.Fields {
		parts = append(parts, f.Name, f.Value)
	}
	origin, _ := policy.ParseOrigin(e.PageURL)
	return &pendingEffect{Effect: e, gate: g, digest: g.desk.digest(parts...), origin: origin, perform: perform}
}

func (p *pendingEffect) line() string { return p.gate.redact(cmp.Or(p.Summary, p.Kind)) }

func (p *pendingEffect) check(ctx context.Context) error {
	if err := p.gate.checkFrozen(p.origin); err != nil {
		return err
	}
	return p.gate.checkOnce(ctx, p.line(), p.digest, p.onceKeys)
}

// run spends the approval, if there is one, and performs the effect.
func (p *pendingEffect) run(ctx context.Context, approval string) (Outcome, error) {
	g := p.gate
	if err := p.check(ctx); err != nil {
		return Outcome{}, err
	}
	row, err := p.claim(ctx, approval)
	if err != nil {
		return Outcome{}, err
	}
	if approval != "" {
		defer g.coverControl(&cover{approval: approval, effect: p.Effect})()
	}
	result := p.perform(context.WithValue(ctx, performing(p.digest), true))
	if row.ID != "" {
		// No reply says what an effect did, so only a clean result is taken for one.
		outcome := store.Outcome{State: store.Unknown, Detail: "the action ended as " + string(result.Status)}
		if result.Status == op.StatusOK {
			outcome = store.Outcome{State: store.Answered}
		}
		if err := g.desk.store.Resolve(
			context.WithoutCancel(ctx), row.ID, outcome,
		); err != nil &&
			!errors.Is(err, store.ErrSettled) {
			result.Say("Its outcome could not be recorded: " + err.Error())
		}
	}
	return Outcome{Stage: Performed, Result: result}, nil
}

// claim puts a once effect in the ledger. Any other only spends its approval.
func (p *pendingEffect) claim(ctx context.Context, approval string) (row store.Write, err error) {
	g := p.gate
	switch {
	case len(p.onceKeys) > 0:
		if g.config.BeforeOnce != nil {
			if err := g.config.BeforeOnce(ctx); err != nil {
				return row, err
			}
		}
		row, err = g.desk.store.Claim(ctx, store.Write{
			Owner: g.owner, Attempt: g.config.Attempt, Approval: approval, Method: "CONTROL", URL: g.redact(p.PageURL),
			Target: p.line(), Digest: p.digest, Once: true, Commits: g.owner.Run != "",
		}, p.onceKeys...)
	case approval != "":
		err = g.desk.store.UseApproval(ctx, g.owner, approval, p.digest)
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
	if g.cover = c; g.step != nil && c.covers(g.step.action) {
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
