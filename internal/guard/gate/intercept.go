package gate

import (
	"cmp"
	"strings"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
	"belay/internal/state/trace"
)

// Intercept decides on one paused request. It may block, so each call needs
// its own goroutine. A held request is continued or aborted after it returns.
func (g *Gate) Intercept(r Request) {
	r.decideOnce()
	defer contain.Panic("judging a request", func() { g.denyUnjudged(&r) })
	if g.ctx.Err() != nil {
		r.abort()
		return
	}
	step := g.acting(&r)
	if err := g.checkSecrets(&r); err != nil {
		decision := &trace.Decision{
			Subject: g.subject(r.Method, r.URL),
			Verdict: string(policy.Deny),
			Code:    err.Code,
			Reason:  err.Message,
		}
		g.tell(event{step: step, denial: err, decision: decision})
		r.abort()
		return
	}
	d := g.Scope().Reach(hopOf(&r, step))
	if d.Allowed && d.Robots {
		d = g.askRobots(r.URL, d)
	}
	if !d.Allowed && !faults.Off("reach") {
		g.tellBlocked(&r, step, d)
		r.abort()
		return
	}
	if r.Kind == Page || d.Reported {
		g.tellReached(&r, step, d)
	}
	g.traffic.reached(&r)
	if r.isWrite() {
		g.interceptWrite(&r)
		return
	}
	g.passGet(&r)
}

// denyUnjudged keeps a request that breaks a parser or a rule from stopping every session.
func (g *Gate) denyUnjudged(r *Request) {
	why := op.Denied("not_judged", "a request was not sent, as belay failed while judging it").
		WithHint("The daemon's log has the details")
	if r.decided.Load() {
		why = op.Unknown(op.CodeInternal, "belay failed while it sent a request").WithHint("Look before you repeat it")
	}
	g.tell(event{step: g.acting(r), denial: why})
	r.abort()
}

func hopOf(r *Request, step *Step) policy.Hop {
	hop := policy.Hop{URL: r.URL, Method: r.Method, From: cmp.Or(r.RedirectedFrom, r.PageURL), Via: policy.ByRedirect}
	switch {
	case r.Kind == Frame:
		hop.Via = policy.ByFrame
	case r.Kind != Page:
		hop.Via = policy.BySubresource
	case step == nil || r.RedirectedFrom != "":
	case sameOrigin(r.URL, step.action.OpenURL) && !r.isWrite():
		hop.Via = policy.ByOpen
	case !step.action.loads() && !r.isWrite() && (step.action.Control.IsLink || r.Tab != step.action.Tab):
		hop.Via, hop.From = policy.ByLink, cmp.Or(step.action.PageURL, hop.From)
		if r.Tab == step.action.Tab && r.PageURL != "" {
			hop.From = r.PageURL
		}
	}
	return hop
}

func sameOrigin(a, b string) bool {
	first, err := policy.ParseOrigin(a)
	second, _ := policy.ParseOrigin(b)
	return err == nil && first == second
}

func (g *Gate) tellBlocked(r *Request, step *Step, d policy.Decision) {
	e := event{denial: g.redactError(op.AsError(d.Err()))}
	if r.Kind == Page {
		e.step = step
	} else {
		origin, _ := policy.ParseOrigin(r.URL)
		e.blocked = g.redact(cmp.Or(origin.String(), "a forbidden scheme"))
		if step != nil && !step.action.loads() && r.isWrite() && r.Kind != Beacon && !isAnalytics(r, step.action) {
			e.step = step
		}
	}
	if r.Kind == Page || r.Kind == Frame || r.isWrite() {
		e.decision = g.reachDecision(r.Method, r.URL, d)
	}
	g.tell(e)
}

func (g *Gate) tellReached(r *Request, step *Step, d policy.Decision) {
	origin, _ := policy.ParseOrigin(r.URL)
	e := event{decision: g.reachDecision(r.Method, r.URL, d)}
	if d.SiteChanged {
		e.siteChange = g.redact(origin.String())
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if step != nil && r.Kind == Page {
		step.navigated = append(step.navigated, origin.String())
	}
	g.tellLocked(e)
}

func (g *Gate) reachDecision(method, url string, d policy.Decision) *trace.Decision {
	origin, _ := policy.ParseOrigin(url)
	decision := &trace.Decision{
		Subject:   g.subject(method, url),
		Verdict:   string(policy.Deny),
		Code:      string(d.Reason),
		Reason:    g.redact(d.Message),
		ClearedBy: g.Scope().Terms(origin).ClearedBy,
	}
	switch {
	case d.Reported:
		decision.Verdict = reportedAs(policy.Deny)
	case d.Allowed:
		decision.Verdict = string(policy.Allow)
	}
	return decision
}

// reportedAs is the trace's verdict on what passed only because the policy's mode is report.
func reportedAs(verdict policy.Verdict) string {
	if verdict == policy.Approve {
		return "would hold"
	}
	return "would " + string(verdict)
}

func (g *Gate) subject(method, url string) string {
	url, _, _ = strings.Cut(withoutFragment(url), "?")
	return op.Clip(g.redact(method+" "+url), 300)
}
