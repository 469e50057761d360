// Package alerts says which results need whoever is on call, and announces alerts,
// approvals and handoffs to the operator's webhook. It must never announce a
// request's fields, nor a link that signs anyone in.
package alerts

import (
	"slices"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// The kinds of alert.
const (
	LoginExpired      = "login_expired"
	SiteChanged       = "site_changed"
	PossibleDuplicate = "possible_duplicate"
	QuarantineFailed  = "quarantine_failed"
	DomainPolicy      = "domain_policy"
)

// KindOf is the kind of alert that a result calls for, or "". byHelper says that a task's helper
// was at work: an agent that misses a control has only guessed, but a helper was written for the site.
func KindOf(result op.Result, byHelper bool) string {
	if len(result.Duplicates) > 0 {
		return PossibleDuplicate
	}
	if result.Error == nil {
		return ""
	}
	among := func(codes ...string) bool { return slices.Contains(codes, result.Error.Code) }
	switch {
	case result.Status == op.StatusUnknown && !among(op.CodeInternal, op.CodeInProgress, op.CodeNotListedYet),
		among(op.CodeAlreadySent, op.CodeAlreadyDone, op.CodeKeyTaken, op.CodeWriteUnsettled):
		return PossibleDuplicate
	case among(op.CodeLoginExpired, op.CodeLoginFailed, op.CodeSignedOut),
		result.Status == op.StatusWaiting && result.Approval != nil && result.Approval.Kind == op.LoginKind:
		return LoginExpired
	case among(op.CodeSecretMisdirected, op.CodeBlocked), slices.Contains([]policy.Reason{
		policy.ReasonOutsidePolicy, policy.ReasonOutsideAllow, policy.ReasonOutsideTask, policy.ReasonAssetsOnly,
		policy.ReasonPrivate, policy.ReasonLoopback, policy.ReasonForbiddenAddress, policy.ReasonOwnPort,
		policy.ReasonScheme, policy.ReasonSiteForbids,
	}, policy.Reason(result.Error.Code)):
		return DomainPolicy
	case byHelper && among(op.CodeNoMatch, op.CodeAmbiguous, op.CodeNoOption, op.CodeNotAField, op.CodeNotAToggle,
		op.CodeCovered, op.CodeHidden, op.CodeDisabled, op.CodeCheckFailed, op.CodeExpectation, op.CodePrecondition):
		return SiteChanged
	}
	return ""
}

// Title is an alert in a few words.
func Title(a store.Alert) string {
	return map[string]string{
		LoginExpired: "A login has expired", SiteChanged: "A site has changed", PossibleDuplicate: "Possible duplicate",
		QuarantineFailed: "A download failed quarantine", DomainPolicy: "The domain policy stopped a request",
	}[a.Kind]
}
