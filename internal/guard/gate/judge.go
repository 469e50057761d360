package gate

import (
	"crypto/sha256"
	"net/url"
	"path"
	"slices"
	"strings"

	"belay/internal/guard/ledger"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
	"belay/internal/state/trace"
)

// ruling is the policy's answer about a write, with the names by which the ledger knows it.
type ruling struct {
	policy.Ruling
	origin policy.Origin
	target string // method, origin and path
	// operations are the names of those that write. There are none if one has no name.
	operations []string
	digest     string // of what an approval covers
	exact      string // of the very bytes, whatever a rule ignores
	once       bool
	onceKeys   []string
	commits    bool // if it is guarded, it takes the run's key
}

// judge asks the policy about a write that action caused. With no verb, the page did.
func (g *Gate) judge(r *Request, action Action, controlApproved bool) ruling {
	scope := g.Scope()
	request := policyRequest(r, action)
	request.Control.Approved, request.Facts = controlApproved, g.facts(action)
	j := ruling{Ruling: scope.Write(request)}
	j.origin, _ = policy.ParseOrigin(r.URL)
	mayBeRead := func(o policy.Judged) bool { return o.Verdict != policy.Read && o.ReadName != "" }
	if j.Reason != policy.ReasonOwnApp && slices.ContainsFunc(j.Operations, mayBeRead) {
		request.KnownReads = g.knownReads(j.origin)
	}
	if len(request.KnownReads) > 0 {
		j.Ruling = scope.Write(request)
	}
	j.operations = g.redactAll(j.WriteNames())
	j.target = g.redact(r.Method + " " + j.origin.String() + normalPath(r.URL))
	body := sha256.Sum256(r.Body)
	j.digest = g.gates.digest(j.Digest)
	j.exact = g.gates.digest(r.Method, withoutFragment(r.URL), string(body[:]), j.Fields.Digest(nil))
	j.once, j.onceKeys = j.Once(), g.scopedOnceKeys(j.OnceKeys)
	// A task that marks no write as once may commit with any that is approved.
	j.commits = scope.Task != nil &&
		(j.once || !slices.ContainsFunc(scope.Task.Rules, func(rule policy.Rule) bool { return rule.Once.On }))
	return j
}

func policyRequest(r *Request, action Action) policy.Request {
	request := policy.Request{
		Method: r.Method, URL: r.URL, Header: r.Header, Body: r.Body, Incomplete: r.BodyIncomplete,
		Navigation: r.Kind == Page || r.Kind == Frame, Files: action.Files,
		Cause: causeOf(action), Control: action.Control.forPolicy(), Risk: policy.Risk(action.Risk),
	}
	if request.Navigation { // a script's requests are UTF-8
		request.Charset = action.Charset
	}
	return request
}

func (c Control) forPolicy() policy.Control {
	return policy.Control{Role: c.Role, Name: c.Name, Matches: c.Matches}
}

func causeOf(a Action) policy.Cause {
	switch {
	case a.Verb == "", a.loads() && a.Risk == "":
		return policy.CausePage
	case a.Verb == "fill", a.Verb == "type", a.Verb == "hover", a.Verb == "scroll":
		return policy.CauseTyping
	}
	return policy.CauseAction
}

// scopedOnceKeys says among what a write is once: all runs of a task and key,
// or else one run, or else one session.
func (g *Gate) scopedOnceKeys(keys []string) []string {
	among := []string{"session", g.owner.Session}
	switch {
	case g.config.Key != "":
		among = []string{"key", g.config.Task, g.config.Key}
	case g.owner.Run != "":
		among = []string{"run", g.owner.Run}
	}
	var scoped []string
	for _, key := range keys {
		scoped = append(scoped, g.gates.digest(append(slices.Clip(among), key)...))
	}
	return scoped
}

// normalPath folds the spellings that servers commonly take for one path.
func normalPath(rawURL string) string {
	segments := strings.Split(fields.Unescape(rawPath(rawURL)), "/")
	for i := range segments {
		segments[i], _, _ = strings.Cut(segments[i], ";")
	}
	return (&url.URL{Path: path.Clean("/" + strings.Join(segments, "/"))}).EscapedPath()
}

func rawPath(rawURL string) string {
	rawURL, _, _ = strings.Cut(withoutFragment(rawURL), "?")
	_, rest, _ := strings.Cut(rawURL, "://")
	_, path, _ := strings.Cut(rest, "/")
	return "/" + path
}

// isAnalytics judges a request that may not be sent at all, and so has no ruling of its own.
func isAnalytics(r *Request, action Action) bool {
	const anywhere = "https://site.example" // judged, never reached
	request := policyRequest(r, action)
	request.URL = anywhere + rawPath(r.URL)
	return policy.Scope{Policy: policy.Default()}.Write(request).Analytics
}

// notable reports whether something marks the write as one that matters, other
// than that nothing is known about it.
func (j ruling) notable() bool {
	return j.once ||
		j.Verdict != policy.Read && j.Verdict != policy.Allow && (j.Rule != nil || j.Reason == policy.ReasonRisky)
}

// shape is what a page's heartbeats have in common: all but counters, times and ids.
func (w *write) shape() string {
	parts := append([]string{w.target}, w.operations...)
	for _, f := range w.Fields.Leaves() {
		parts = append(parts, f.Path)
		if !strings.ContainsAny(f.Value, "0123456789") {
			parts = append(parts, f.Value)
		}
	}
	return w.gate.gates.digest(parts...)
}

func (w *write) decision() *trace.Decision {
	g := w.gate
	decision := &trace.Decision{
		Subject: ledger.Named(g.subject(w.Method, w.URL), g.redactAll(w.labels())),
		Verdict: string(w.Verdict),
		Code:    string(w.Reason),
		Reason:  g.redact(w.Message),
	}
	if w.Reported != "" && w.Verdict == policy.Allow {
		decision.Verdict = reportedAs(w.Reported)
	}
	return decision
}
