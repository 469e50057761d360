package policy

import (
	"slices"
	"strings"
	"sync"

	"belay/internal/rules/expr"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy/fields"
)

// Write decides what becomes of a write. It also refuses an origin that the
// session may not reach, but does not replace Reach, which knows the page.
func (s Scope) Write(r Request) Ruling {
	origin, ruling := s.writable(r.URL)
	if ruling.Verdict == Deny {
		return ruling
	}
	call := r.Read()
	_, _, rest := splitURL(r.URL)
	path, _, _ := strings.Cut(rest, "?")
	t := newTarget(origin, path, r.methods(call.Fields))
	if !slices.ContainsFunc(t.methods, IsWrite) {
		return Ruling{Verdict: Read, Reason: ReasonNotAWrite, Fields: call.Fields, Call: call}
	}
	call = call.WithRoute(t.path, t.methods)
	sites := s.sites(origin)
	shares, ok := call.Fields.Operations(s.selectors(sites, t))
	if !ok {
		call = call.TooLarge()
		shares = []fields.Set{call.Fields}
	}
	var ceiling, task Ruling
	operations := make([]Judged, len(call.Operations))
	foreseen, analytics := call.Fields.Unreadable == "", call.Fields.Unreadable == ""
	upkeep := analytics
	for _, subject := range subjects(call, shares, t, r.Control) {
		subject.scope = sync.OnceValue(func() expr.Scope {
			return s.expressionScope(r.Facts, call, subject.Operation, t.segments)
		})
		byDefault := sync.OnceValue(func() Ruling { return judgeByDefault(r, subject) })
		byPolicy, byTask := s.judge(sites, r, subject, byDefault)
		foreseen = foreseen && byTask.Foreseen
		ceiling, task = stricter(ceiling, byPolicy), stricter(task, byTask)
		analytics = analytics && byDefault().Reason == ReasonAnalytics
		upkeep = upkeep && byDefault().Reason == ReasonUpkeep
		if subject.operationIndex >= 0 {
			operations[subject.operationIndex].add(subject, s.combine(byPolicy, byTask, r))
		}
	}
	ruling = s.combine(denyRepeats(ceiling), denyRepeats(task), r)
	ruling.Fields, ruling.Call, ruling.Operations = call.Fields, call, operations
	ruling.Foreseen, ruling.Analytics, ruling.Upkeep = foreseen, analytics && ruling.Rule == nil, upkeep
	content := call.Fields.Digest(slices.Concat(ruling.Ignore, call.Counters))
	ruling.Digest = digest(strings.Join(t.methods, " "), origin.String(), t.path, content)
	return ruling
}

// subjects pairs each operation with each share of the fields that it belongs to. None of either is left out.
func subjects(call operation.Call, shares []fields.Set, t target, control Control) []subject {
	var all []subject
	placed := make([]bool, len(call.Operations))
	for i, share := range shares {
		before := len(all)
		for j, o := range call.Operations {
			if len(shares) == 1 || o.In(share) {
				all = append(all, subject{o, t, control, share, j, i, nil})
				placed[j] = true
			}
		}
		if len(all) == before {
			all = append(all, subject{operation.Operation{}, t, control, share, -1, i, nil})
		}
	}
	for j, o := range call.Operations {
		if !placed[j] {
			all = append(all, subject{o, t, control, call.Fields, j, len(shares), nil})
		}
	}
	return all
}

func (j *Judged) add(s subject, ruling Ruling) {
	if j.Verdict != "" && j.Verdict.rank() >= ruling.Verdict.rank() {
		return
	}
	*j = Judged{Operation: s.Operation, Verdict: ruling.Verdict}
	if ruling.Rule == nil && s.share.Unreadable == "" && ruling.Reason != ReasonDeclared {
		j.ReadName = s.readName()
	}
}

func (s Scope) writable(url string) (Origin, Ruling) {
	origin, err := ParseOrigin(url)
	d := s.admit(origin)
	if err != nil || d.AssetsOnly {
		d = s.Reach(Hop{URL: url, Via: ByOpen})
	}
	if err != nil && d.Allowed {
		d = refuse(ReasonScheme, noRemedy, "only http and https URLs take writes")
	}
	if !d.Allowed {
		return origin, Ruling{Verdict: Deny, Reason: d.Reason, Message: d.Message, Remedy: d.Remedy}
	}
	return origin, Ruling{}
}

func (s Scope) rules(sites []Site) []Rule {
	var rules []Rule
	for _, site := range sites {
		rules = append(rules, site.Writes...)
	}
	if s.Task != nil {
		rules = append(rules, s.Task.Rules...)
	}
	return rules
}

// selectors returns the when paths of the rules for this target. Their arrays are the batches.
func (s Scope) selectors(sites []Site, t target) []string {
	var paths []string
	for _, rule := range s.rules(sites) {
		if len(rule.When) == 0 || len(rule.Operation) > 0 {
			continue
		}
		if route, err := parseRoute(rule.Request); err == nil && route.match(t) == no {
			continue
		}
		for _, c := range rule.When {
			paths = append(paths, c.Field)
		}
	}
	return paths
}

// denyRepeats denies a batch of which two parts take the same once key.
func denyRepeats(batch Ruling) Ruling {
	takers := map[string]int{}
	for _, use := range batch.uses {
		if by, taken := takers[use.key]; taken && by != use.by {
			return stricter(batch, Ruling{
				Verdict: Deny, Reason: ReasonOnce, Rule: use.rule,
				Message: "the batch repeats an operation that may happen only once", Remedy: "Send it once",
			})
		}
		takers[use.key] = use.by
	}
	return batch
}

// judge returns the policy's and the task's rulings on one operation. Either may be no opinion.
func (s Scope) judge(sites []Site, r Request, o subject, byDefault func() Ruling) (ceiling, task Ruling) {
	origin, set := o.target.origin, o.share
	isKnownRead := slices.Contains(r.KnownReads, o.readName()) && !slices.Contains(o.target.methods[1:], "DELETE")
	settled := false
	for _, site := range sites {
		ruling, matched := firstMatch(site.Writes, site.Origin.String(), o)
		ceiling = stricter(ceiling, ruling)
		settled = settled || matched && s.covers(Patterns{site.Origin}, origin)
	}
	if s.Task != nil {
		var matched bool
		task, matched = firstMatch(s.Task.Rules, "task "+s.Task.Name, o)
		switch {
		case matched:
		case isKnownRead:
			task = stricter(task, knownRead(o.readName()))
		default:
			task = stricter(task,
				Ruling{Verdict: Approve, Reason: ReasonNoRule, Message: "no rule of the task matches it"})
		}
		task.Foreseen = matched || isKnownRead
	}
	switch {
	case settled || s.trusted():
	case isKnownRead:
		ceiling = stricter(ceiling, knownRead(o.readName()))
	case !s.IsOwnApp(origin):
		ceiling = stricter(ceiling, byDefault())
	case s.Task != nil:
	case o.speaksForItself() && byDefault().Verdict == Read, byDefault().Reason == ReasonUpkeep:
		ceiling = stricter(ceiling, byDefault())
	default:
		ceiling = stricter(ceiling, Ruling{Verdict: Allow, Reason: ReasonOwnApp, Message: "writes to loopback pass"})
	}
	if set.Unreadable != "" {
		held := unreadable(set)
		if s.Task != nil {
			task = stricter(held, task)
		}
		// The user's own app with no rule in play is the one case where no content could change the verdict.
		if ceiling.Verdict != "" && ceiling.Reason != ReasonOwnApp {
			ceiling = stricter(held, ceiling)
		}
	}
	return ceiling, task
}

func unreadable(set fields.Set) Ruling {
	return Ruling{Verdict: Approve, Reason: ReasonUnreadable, Message: "its body cannot be read, as " + set.Unreadable}
}

// firstMatch applies the first rule that matches, and every rule before it that perhaps does.
func firstMatch(rules []Rule, owner string, s subject) (ruling Ruling, matched bool) {
	for _, rule := range rules {
		fit := rule.match(s)
		switch {
		case fit == no:
		case len(rule.Operation) > 0 && s.share.Unreadable != "":
			ruling = stricter(ruling, unreadable(s.share))
		case rule.beforeAction() && rule.Then != Deny && (rule.Then != Approve || s.control.Approved):
			// Act has let the control be used and has claimed its once. Later rules still bind what it sends.
			if rule.Then == Approve {
				rule.Then = Allow
			}
			rule.Once = Once{}
			ruling, matched = stricter(ruling, rule.apply(owner, s)), true
		case fit == yes:
			return stricter(rule.apply(owner, s), ruling), true
		default:
			ruling = stricter(ruling, rule.apply(owner, s))
		}
	}
	return ruling, matched
}

// combine joins the policy's ruling, the task's and the agent's declared risk.
func (s Scope) combine(ceiling, task Ruling, r Request) Ruling {
	if !s.trusted() && ceiling.Verdict == Approve {
		// Leaving a field out would loosen an approval that the policy itself asks for.
		task.Ignore = slices.DeleteFunc(slices.Clone(task.Ignore), func(path string) bool { return !volatile(path) })
	}
	var reported Verdict
	if s.Policy.Mode == Report && !s.ReadOnly && ceiling.Verdict != "" && ceiling.Verdict.rank() > Allow.rank() {
		reported = ceiling.Verdict
		ceiling.Verdict, ceiling.Reason = Allow, ReasonReportOnly
		ceiling.Message = "the policy only reports: " + ceiling.Message
	}
	if s.trusted() && ceiling.Reason == ReasonRule { // the operator has read which steps share an approval
		ceiling.ApprovedWith = task.ApprovedWith
	}
	ruling := stricter(task, ceiling)
	if r.Cause != CausePage && r.Risk != "" && r.Risk != RiskRead {
		declared := Ruling{
			Verdict: Approve,
			Reason:  ReasonDeclared,
			Message: "the action was declared " + string(r.Risk),
			Ignore:  ruling.Ignore,
		}
		if r.Risk == RiskWrite {
			declared.Verdict = Allow
		}
		ruling = stricter(ruling, declared)
	}
	if s.ReadOnly && ruling.Verdict == Approve {
		ruling.Verdict, ruling.Reason = Deny, ReasonReadOnly
		ruling.Message = "the session is read-only, and " + ruling.Message
		ruling.Remedy = "It needs a session opened without --read-only"
	}
	ruling.Reported = reported
	return ruling
}

// volatile reports whether a field's name says that it changes with each loading of a form.
func volatile(path string) bool {
	name := strings.ToLower(fields.Field{Path: path}.Name())
	return slices.ContainsFunc(
		[]string{"csrf", "xsrf", "token", "nonce", "timestamp", "starttime", "viewstate", "eventvalidation"},
		func(part string) bool { return strings.Contains(name, part) })
}
