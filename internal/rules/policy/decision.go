package policy

import (
	"fmt"

	"belay/internal/op"
)

// Reason is why a decision went as it did. It is also the code of a denial's error.
type Reason string

// Reasons about where a session may go.
const (
	ReasonAllowed          Reason = "allowed"
	ReasonAsset            Reason = "asset"
	ReasonSignIn           Reason = "sign_in"
	ReasonNoPolicy         Reason = "no_policy"
	ReasonBadURL           Reason = "bad_url"
	ReasonScheme           Reason = "scheme_forbidden"
	ReasonForbiddenAddress Reason = "address_forbidden"
	ReasonOwnPort          Reason = "own_port"
	ReasonTenant           Reason = "tenant_unlisted"
	ReasonOutsidePolicy    Reason = "outside_policy"
	ReasonOutsideAllow     Reason = "outside_allow"
	ReasonOutsideTask      Reason = "outside_task"
	ReasonAssetsOnly       Reason = "assets_only"
	ReasonPrivate          Reason = "private_address"
	ReasonLoopback         Reason = "loopback_from_public"
	ReasonOtherSite        Reason = "link_to_other_site"
	ReasonSiteForbids      Reason = "site_forbids"
)

// Reasons about writes.
const (
	ReasonNotAWrite    Reason = "not_a_write"
	ReasonRule         Reason = "rule"
	ReasonNoRule       Reason = "no_rule"
	ReasonRequire      Reason = "require_unmet"
	ReasonCheck        Reason = "check_unmet"
	ReasonOnce         Reason = "once_unmet"
	ReasonUnreadable   Reason = "unreadable_body"
	ReasonOwnApp       Reason = "own_app"
	ReasonHarmless     Reason = "harmless"
	ReasonAnalytics    Reason = "analytics"
	ReasonTransfer     Reason = "transfer"
	ReasonBackground   Reason = "background"
	ReasonUpkeep       Reason = "upkeep"
	ReasonKnownRead    Reason = "known_read"
	ReasonRisky        Reason = "risky"
	ReasonUnclassified Reason = "unclassified"
	ReasonDeclared     Reason = "declared_risk"
	ReasonReadOnly     Reason = "read_only"
	ReasonReportOnly   Reason = "report_only"
)

// Decision is the answer about reaching a place. Its zero value refuses.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  Reason `json:"reason"`
	Message string `json:"message,omitempty"`
	// Remedy names the rule or step that would allow what was refused.
	Remedy string `json:"remedy,omitempty"`
	// Reported marks a refusal that was waived because the policy's mode is report.
	Reported bool `json:"reported,omitempty"`
	// AssetsOnly, from Connect, limits the origin to GET subresources.
	AssetsOnly bool `json:"assets_only,omitempty"`
	// SiteChanged marks a navigation that leaves the page's site.
	SiteChanged bool `json:"site_changed,omitempty"`
	// Robots asks the caller to put the site's robots.txt to Scope.Robots first.
	Robots bool `json:"robots,omitempty"`
}

// Err returns nil if the decision allows, and otherwise an *op.Error.
func (d Decision) Err() error {
	switch {
	case d.Allowed:
		return nil
	case d.Reason == ReasonBadURL:
		return op.Invalid(string(d.Reason), "%s", d.Message).WithHint("%s", d.Remedy)
	}
	return op.Denied(string(d.Reason), "%s", d.Message).WithHint("%s", d.Remedy)
}

func permit(reason Reason) Decision { return Decision{Allowed: true, Reason: reason} }

func refuse(reason Reason, remedy, format string, args ...any) Decision {
	return Decision{Reason: reason, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

// waivable turns a refusal of the policy's into a report, in report mode.
func (s Scope) waivable(d Decision) Decision {
	if !d.Allowed && s.Policy.Mode == Report {
		d.Allowed, d.Reported = true, true
	}
	return d
}
