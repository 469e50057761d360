package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"belay/internal/op"
)

// Channel is the way by which a request leaves the browser.
type Channel string

// The channels.
const (
	ByOpen        Channel = "open"     // the open command, or belay itself
	ByLink        Channel = "link"     // a link or popup that the agent's action followed
	ByRedirect    Channel = "redirect" // any other navigation of a tab: 3xx, refresh, script, form
	ByFrame       Channel = "frame"
	BySubresource Channel = "subresource" // also a socket
)

// Hop is one request to be judged by where it goes.
type Hop struct {
	URL    string
	Via    Channel
	Method string // GET if empty
	// From is the URL or origin of the page that asks, or of the reply that
	// redirected. It is empty where that is not known, as for a service worker.
	From string
}

const noRemedy = "No rule can allow this"

// Reach decides whether a request may go to its URL.
func (s Scope) Reach(h Hop) Decision {
	switch scheme, authority, _ := splitURL(h.URL); scheme {
	case "http", "https", "ws", "wss", "":
	case "about", "data", "blob":
		// These reach no network, but one that the agent wrote would run its code in a page.
		if scheme == "about" && (authority == "blank" || authority == "srcdoc") ||
			scheme != "about" && h.Via != ByOpen {
			return permit(ReasonAllowed)
		}
		fallthrough
	default:
		return refuse(ReasonScheme, "Use an http:// or https:// URL", "%s URLs are never reachable",
			op.Quote(scheme+":"))
	}
	to, err := ParseOrigin(h.URL)
	if err != nil {
		return refuse(ReasonBadURL, "Give a whole URL, such as https://example.com/", "this is not a URL: %v", err)
	}
	d := s.admit(to)
	if !d.Allowed {
		return d
	}
	if d.AssetsOnly && (h.Via != BySubresource || IsWrite(h.Method)) {
		return refuse(ReasonAssetsOnly, fmt.Sprintf("List %s under allow instead of assets", to),
			"%s is open for GET subresources only", to)
	}
	from, _ := ParseOrigin(strings.TrimPrefix(h.From, "blob:"))
	if course := s.course(h, from, to); course.Reason != ReasonAllowed && !d.Reported {
		d = s.waivable(course)
	}
	if d.Allowed && (h.Via == ByLink || h.Via == ByRedirect) {
		d.SiteChanged = from.Host != "" && from.Site() != to.Site()
	}
	d.Robots = d.Allowed && h.Via != BySubresource && s.Terms(to).Automation == AutomationRobots
	return d
}

// course applies the defaults that depend on the page that asks.
func (s Scope) course(h Hop, from, to Origin) Decision {
	if h.Via == ByOpen || from == to || s.fenceNames(to) {
		return permit(ReasonAllowed)
	}
	returning := (h.Via == ByLink || h.Via == ByRedirect) && slices.Contains(s.Opened, to)
	switch {
	case returning, s.local(to) && (s.local(from) || h.From == "" && s.openedLocal()):
	case s.local(to):
		return loopbackRefusal(to)
	case h.Via != ByLink || from.Site() == to.Site():
	case signInHop(h.URL):
		return permit(ReasonSignIn)
	default:
		return refuse(ReasonOtherSite, "To go there, use belay open with the link's URL",
			"the link leads to another site, %s, and was not followed", to)
	}
	return permit(ReasonAllowed)
}

func (s Scope) openedLocal() bool { return slices.ContainsFunc(s.Opened, s.local) }

func loopbackRefusal(to Origin) Decision {
	return refuse(ReasonLoopback, fmt.Sprintf("belay open %s, or name it with --allow", to),
		"a page that is not on loopback may not reach %s", to)
}

// signInHop recognises the first step of OAuth, OpenID Connect, SAML, WS-Federation and CAS.
func signInHop(rawURL string) bool {
	_, _, rest := splitURL(rawURL)
	path, query, _ := strings.Cut(rest, "?")
	q, _ := url.ParseQuery(query)
	return q.Has("client_id") &&
		(q.Has("redirect_uri") || q.Has("response_type") || strings.HasSuffix(path, "/authorize")) ||
		q.Has("SAMLRequest") || q.Get("wa") == "wsignin1.0" ||
		q.Has("service") && strings.HasSuffix(path, "/login")
}

// Connect decides what the proxy may do knowing only the origin: open it, open
// it for GET subresources (AssetsOnly), or refuse. Loopback stays shut until the
// session has opened or named a loopback origin.
func (s Scope) Connect(scheme, host string, port int) Decision {
	to, err := NewOrigin(scheme, host, port)
	if err != nil {
		return refuse(ReasonBadURL, "Give a whole URL, such as https://example.com/", "this is not an origin: %v", err)
	}
	d := s.admit(to)
	if d.Allowed && s.local(to) && !s.openedLocal() && !s.fenceNames(to) {
		shut := s.waivable(loopbackRefusal(to))
		shut.AssetsOnly = shut.Allowed && d.AssetsOnly
		return shut
	}
	return d
}

// Address decides whether an origin that Connect allowed may be dialled at an
// address that its name resolved to.
func (s Scope) Address(o Origin, addr netip.Addr) Decision {
	class := Classify(addr)
	if d := s.absolute(o, class); !d.Allowed {
		return d
	}
	switch {
	case o.Class() == Loopback && class != Loopback:
		return refuse(ReasonForbiddenAddress, noRemedy, "%s resolves to %s, which is not loopback", o, addr)
	case class == o.Class() || s.operatorNames(o):
		return permit(ReasonAllowed)
	}
	return s.waivable(refuse(ReasonPrivate, s.privateRemedy(o), "%s resolves to %s, a %s address", o, addr, class))
}

func (s Scope) privateRemedy(o Origin) string {
	if s.Hosted {
		return fmt.Sprintf("Whoever runs the server can add %s to allow in policy.yaml", o)
	}
	return fmt.Sprintf("The operator can add %s to allow in policy.yaml, or trust a task that names it", o)
}

// absolute applies the refusals that nothing waives.
func (s Scope) absolute(o Origin, class Class) Decision {
	if s.Policy == nil {
		return refuse(ReasonNoPolicy, "Run belay doctor", "no policy is loaded")
	}
	if _, ok := s.Policy.tenant(s.Tenant); !ok {
		return unlistedTenant(s.Tenant)
	}
	if class.Forbidden() {
		return refuse(ReasonForbiddenAddress, noRemedy, "%s is at a %s address, which is never reachable", o, class)
	}
	return permit(ReasonAllowed)
}

// admit applies all that depends on the origin alone.
func (s Scope) admit(o Origin) Decision {
	if d := s.absolute(o, o.Class()); !d.Allowed {
		return d
	}
	d := s.waivable(s.ceiling(o))
	if !d.Allowed {
		return d
	}
	passes := func(f Fence) bool {
		if s.covers(f.Allow, o) {
			return true
		}
		d.AssetsOnly = true
		return s.covers(f.Assets, o)
	}
	if s.Task != nil && !passes(s.taskFence()) {
		return refuse(ReasonOutsideTask,
			fmt.Sprintf("The task would need %s under allow, or under assets for images and scripts", o),
			"%s is not among the task's origins (%s)", o, s.Task.Allow)
	}
	for _, f := range s.Fences {
		if !passes(f) {
			return refuse(ReasonOutsideAllow,
				fmt.Sprintf("This session's list cannot be widened; a new session needs --allow %s", o),
				"%s is not among the session's origins (%s)", o, f.Allow)
		}
	}
	if d.AssetsOnly && !d.Reported {
		d.Reason = ReasonAsset
	}
	return d
}

func (s Scope) ceiling(o Origin) Decision {
	tenant, _ := s.Policy.tenant(s.Tenant)
	switch {
	case s.Terms(o).Automation == AutomationForbidden:
		return refuse(ReasonSiteForbids,
			"Do this by hand; only the operator can change automation for the site in policy.yaml",
			"the policy marks %s as forbidding automation", o)
	case s.Policy.Allow != nil && !s.covers(s.Policy.Allow, o):
		return refuse(ReasonOutsidePolicy, fmt.Sprintf("The operator can add %s to allow in policy.yaml", o),
			"the policy does not allow %s", o)
	case tenant.Allow != nil && !s.covers(tenant.Allow, o):
		return refuse(ReasonOutsidePolicy,
			fmt.Sprintf("The operator can add %s to this tenant's allow in policy.yaml", o),
			"the policy does not allow %s for the tenant %s", o, op.Quote(tenantName(s.Tenant)))
	case o.Class() == Private && !s.operatorNames(o):
		return refuse(ReasonPrivate, s.privateRemedy(o), "%s is a private address", o)
	}
	return permit(ReasonAllowed)
}

// Robots decides a URL by its site's reply to GET /robots.txt. Status 0 is no
// reply. A missing file allows; a site that cannot be asked does not.
func (s Scope) Robots(rawURL string, status int, body []byte) Decision {
	o, _ := ParseOrigin(rawURL)
	if d := s.absolute(o, o.Class()); !d.Allowed {
		return d
	}
	const remedy = "by hand, or have the operator clear the site and set automation: allowed in policy.yaml"
	_, _, target := splitURL(rawURL)
	switch {
	case status/100 == 4 && status != 429, status/100 == 2 && RobotsAllow(body, target):
		return permit(ReasonAllowed)
	case status/100 == 2:
		path, _, _ := strings.Cut(target, "?")
		return s.waivable(
			refuse(ReasonSiteForbids, "Do this "+remedy, "robots.txt of %s forbids %s", o, op.Quote(cmp.Or(path, "/"))),
		)
	}
	return s.waivable(
		refuse(ReasonSiteForbids, "Try again later, or do this "+remedy, "robots.txt of %s could not be read", o),
	)
}
