package policy

import (
	"fmt"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// Write decides what becomes of a write. It also refuses an origin that the
// session may not reach, but does not replace Reach, which knows the page.
func (s Scope) Write(r Request) Ruling {
	origin, ruling := s.writable(r.URL)
	if ruling.Verdict == Deny {
		return ruling
	}
	_, _, rest := splitURL(r.URL)
	path, query, _ := strings.Cut(rest, "?")
	set := fields.Parse(query, fields.Body{
		ContentType: strings.Join(r.header("Content-Type"), ", "),
		Data:        r.Body,
		Incomplete:  r.Incomplete,
		Attached:    r.Attached,
	})
	t := newTarget(origin, path, r.methods(set))
	if !slices.ContainsFunc(t.methods, IsWrite) {
		return Ruling{Verdict: Read, Reason: ReasonNotAWrite, Fields: set}
	}
	sites := s.sites(origin)
	operations, ok := set.Operations(s.selectors(sites, t))
	if !ok {
		set.Unreadable = fmt.Sprintf("it is a batch of more than %d operations", fields.MaxOperations)
		operations = []fields.Set{set}
	}
	var ceiling, task Ruling
	foreseen := set.Unreadable == ""
	for _, operation := range operations {
		c, k := s.judge(sites, r, t, operation)
		foreseen = foreseen && k.Foreseen
		ceiling, task = joinOperation(ceiling, c), joinOperation(task, k)
	}
	ruling = s.combine(ceiling, task, r)
	ruling.Fields, ruling.Foreseen = set, foreseen
	ruling.Analytics = ruling.Rule == nil && set.Unreadable == "" && judgeByDefault(r, t, set).Reason == ReasonAnalytics
	ruling.Digest = digest(strings.Join(t.methods, " "), origin.String(), t.path, set.Digest(ruling.Ignore))
	return ruling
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
		if len(rule.When) == 0 {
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

func joinOperation(batch, next Ruling) Ruling {
	if slices.ContainsFunc(next.OnceKeys, func(key string) bool { return slices.Contains(batch.OnceKeys, key) }) {
		next = Ruling{
			Verdict: Deny, Reason: ReasonOnce, Rule: next.Rule,
			Message: "the batch repeats an operation that may happen only once", Remedy: "Send it once",
		}
	}
	return stricter(batch, next)
}

// judge returns the policy's and the task's rulings on one operation. Either may be no opinion.
func (s Scope) judge(sites []Site, r Request, t target, set fields.Set) (ceiling, task Ruling) {
	settled := false
	for _, site := range sites {
		ruling, matched := firstMatch(site.Writes, site.Origin.String(), r.Control, t, set)
		ceiling, settled = stricter(ceiling, ruling), settled || matched && s.covers(Patterns{site.Origin}, t.origin)
	}
	if s.Task != nil {
		var matched bool
		if task, matched = firstMatch(s.Task.Rules, "task "+s.Task.Name, r.Control, t, set); !matched {
			task = stricter(task,
				Ruling{Verdict: Approve, Reason: ReasonNoRule, Message: "no rule of the task matches it"})
		}
		task.Foreseen = matched
	}
	ownApp := s.local(t.origin) &&
		!slices.ContainsFunc(s.Policy.Remote, func(p Pattern) bool { return p.resembles(t.origin) })
	switch {
	case settled || s.trusted():
	case !ownApp:
		ceiling = stricter(ceiling, judgeByDefault(r, t, set))
	case s.Task == nil:
		ceiling = stricter(ceiling, Ruling{Verdict: Allow, Reason: ReasonOwnApp, Message: "writes to loopback pass"})
	}
	if set.Unreadable != "" {
		held := Ruling{
			Verdict: Approve,
			Reason:  ReasonUnreadable,
			Message: "its body cannot be read, as " + set.Unreadable,
		}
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

// firstMatch applies the first rule that matches, and every rule before it that perhaps does.
func firstMatch(rules []Rule, owner string, control Control, t target, set fields.Set) (ruling Ruling, matched bool) {
	for _, rule := range rules {
		fit := rule.match(t, control, set)
		switch {
		case fit == no:
		case rule.beforeAction() && rule.Then != Deny && (rule.Then != Approve || control.Approved):
			// Act has let the control be used and has claimed its once. Later rules still bind what it sends.
			if rule.Then == Approve {
				rule.Then = Allow
			}
			rule.Once = Once{}
			ruling, matched = stricter(ruling, rule.apply(owner, set)), true
		case fit == yes:
			return stricter(rule.apply(owner, set), ruling), true
		default:
			ruling = stricter(ruling, rule.apply(owner, set))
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
		ceiling.Verdict, ceiling.Reason, ceiling.Message = Allow, ReasonReportOnly, "the policy only reports: "+ceiling.Message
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
		ruling.Message, ruling.Remedy = "the session is read-only, and "+ruling.Message, "It needs a session opened without --read-only"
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

// Controls returns the control locators of every rule of the session, on any
// origin, for the caller to test against the element that is acted on.
func (s Scope) Controls() []string { return s.controls(false) }

// Keys returns the controls that name a key in place of an element. KeyOf reads them.
func (s Scope) Keys() []string { return s.controls(true) }

func (s Scope) controls(keys bool) []string {
	var sites []Site
	if s.Policy != nil {
		tenant, _ := s.Policy.tenant(s.Tenant)
		sites = slices.Concat(tenant.Sites, s.Policy.Sites)
	}
	var locators []string
	for _, rule := range s.rules(sites) {
		if _, isKey := KeyOf(
			rule.Control,
		); rule.Control != "" && isKey == keys &&
			!slices.Contains(locators, rule.Control) {
			locators = append(locators, rule.Control)
		}
	}
	return locators
}

// Act judges the rules that have only a control, before the action is taken.
// The URL is that of the document which holds the control. With no such rule
// the verdict is Read.
func (s Scope) Act(pageURL string, control Control) Ruling {
	if s.Policy == nil {
		_, ruling := s.writable(pageURL)
		return ruling
	}
	first := func(owner string, rules []Rule) Ruling {
		for _, rule := range rules {
			if rule.beforeAction() && slices.Contains(control.Matches, rule.Control) {
				return rule.apply(owner, fields.Set{})
			}
		}
		return Ruling{}
	}
	origin, _ := ParseOrigin(strings.TrimPrefix(pageURL, "blob:"))
	var ceiling, task Ruling
	for _, site := range s.sites(origin) {
		ceiling = stricter(ceiling, first(site.Origin.String(), site.Writes))
	}
	if s.Task != nil {
		task = first("task "+s.Task.Name, s.Task.Rules)
	}
	ruling := stricter(s.combine(ceiling, task, Request{}), Ruling{Verdict: Read, Reason: ReasonNoRule})
	ruling.Digest, ruling.Foreseen = digest(pageURL, control.Role, control.Name), task.Rule != nil
	return ruling
}
