package policy

import (
	"slices"
	"strings"

	"belay/internal/rules/expr"
	"belay/internal/rules/operation"
)

// Controls returns the control locators of every rule of the session, on any
// origin, for the caller to test against the element that is acted on.
func (s Scope) Controls() []string { return s.controls(false) }

// Keys returns the controls that name a key in place of an element. KeyOf reads them.
func (s Scope) Keys() []string { return s.controls(true) }

func (s Scope) controls(keys bool) []string {
	var locators []string
	for _, rule := range s.rules(s.allSites()) {
		_, isKey := KeyOf(rule.Control)
		if rule.Control != "" && isKey == keys && !slices.Contains(locators, rule.Control) {
			locators = append(locators, rule.Control)
		}
	}
	return locators
}

// Act judges the rules that have only a control, before the action is taken.
// The URL is that of the document which holds the control. With no such rule
// the verdict is Read.
func (s Scope) Act(pageURL string, control Control, facts Facts) Ruling {
	if s.Policy == nil {
		_, ruling := s.writable(pageURL)
		return ruling
	}
	first := func(owner string, rules []Rule) Ruling {
		for _, rule := range rules {
			if rule.beforeAction() && slices.Contains(control.Matches, rule.Control) {
				scope := func() expr.Scope {
					return s.expressionScope(facts, operation.Call{}, operation.Operation{}, nil)
				}
				return rule.apply(owner, subject{scope: scope})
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
