package policy

import "strings"

// Party names who learns what is typed on a page, or owns what is read there:
// its site, or its origin if that is a loopback one listed as remote.
func (s Scope) Party(url string) string {
	origin, err := ParseOrigin(strings.TrimPrefix(url, "blob:"))
	switch {
	case err != nil:
		return ""
	case s.Policy != nil && s.Policy.Remote.Match(origin):
		return origin.String()
	}
	return origin.Site()
}

// Transfer judges giving one origin what was read while signed in to another.
func (s Scope) Transfer(from, to Origin) Ruling {
	if s.trusted() && s.Task.Allow.Match(from) && s.Task.Allow.Match(to) {
		return Ruling{Verdict: Allow, Reason: ReasonRule, Message: "a trusted task names both origins"}
	}
	held := Ruling{
		Verdict: Approve,
		Reason:  ReasonTransfer,
		Message: "it has text that was read while signed in to " + from.String(),
	}
	if s.Policy == nil {
		return held
	}
	return s.combine(held, Ruling{}, Request{})
}
