package policy

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Scope is what one session may do. It is a value: its methods return a new one
// and never change shared memory, so a copy is safe to read concurrently. It is
// stored as JSON, less Policy, which is set again on loading.
// With no Policy it refuses everything.
type Scope struct {
	Policy *Policy `json:"-"`

	Tenant string `json:"tenant,omitempty"`
	// Fences are the --allow lists given so far. An origin must pass every one.
	Fences   []Fence   `json:"fences,omitempty"`
	ReadOnly bool      `json:"read_only,omitempty"`
	Task     *Contract `json:"task,omitempty"`
	// Hosted says that a tenant's token started or trusts the task, which then opens no private address.
	Hosted bool `json:"hosted,omitempty"`
	// SigningIn opens the task's login origins.
	SigningIn bool `json:"signing_in,omitempty"`
	// Opened are the origins that the session was told to open.
	Opened []Origin `json:"opened,omitempty"`
}

// Fence is one list of reachable origins.
type Fence struct {
	Allow  Patterns `json:"allow"`
	Assets Patterns `json:"assets,omitempty"` // for GET subresources only
}

// Contract is the part of a task, with its inputs filled in, that decisions need.
type Contract struct {
	Name   string          `json:"name"`
	Allow  Patterns        `json:"allow"`
	Assets Patterns        `json:"assets,omitempty"`
	Login  Patterns        `json:"login,omitempty"`
	Rules  []Rule          `json:"rules,omitempty"`
	InPage bool            `json:"in_page,omitempty"`
	Inputs json.RawMessage `json:"inputs,omitempty"` // for expressions
	Names  NameSources     `json:"names,omitempty"`
	// Trusted says that the operator started the task or trusted its hash.
	Trusted bool `json:"trusted,omitempty"`
}

// Narrow adds the limits of --allow, --assets and --read-only. Earlier limits
// stay, so it never widens. Assets mean something only beside an allow list.
func (s Scope) Narrow(allow, assets Patterns, readOnly bool) Scope {
	s.ReadOnly = s.ReadOnly || readOnly
	known := slices.ContainsFunc(s.Fences, func(f Fence) bool {
		return slices.Equal(f.Allow, allow) && (len(assets) == 0 || slices.Equal(f.Assets, assets))
	})
	if len(allow) > 0 && !known {
		s.Fences = append(slices.Clip(s.Fences), Fence{allow, assets})
	}
	return s
}

// Open judges the open command. If it is allowed, the scope returned remembers
// the origin and must be in force before the page loads. If not, drop the scope
// that Narrow made for this command, so that a refusal changes nothing.
func (s Scope) Open(url string) (Scope, Decision) {
	d := s.Reach(Hop{URL: url, Via: ByOpen})
	if o, err := ParseOrigin(url); err == nil && d.Allowed && !slices.Contains(s.Opened, o) {
		s.Opened = append(slices.Clip(s.Opened), o)
	}
	return s, d
}

// Terms is what holds on one origin, all matching sites taken together.
type Terms struct {
	Automation   Automation
	ClearedBy    string
	InPage       bool // js --in-page may run
	TerminateTLS bool // the proxy may terminate TLS
	// ClientCert names the secret that holds the origin's client certificate.
	ClientCert  string
	Permissions []Permission
}

// Terms returns the strictest of what the policy and the tenant say about an origin.
func (s Scope) Terms(o Origin) Terms {
	t := Terms{Automation: AutomationAllowed, TerminateTLS: true}
	granted, refused := s.trusted() && s.Task.InPage && s.Task.Allow.Match(o), s.Policy == nil
	for _, site := range s.sites(o) {
		if site.Automation == AutomationForbidden ||
			site.Automation == AutomationRobots && t.Automation == AutomationAllowed {
			t.Automation = site.Automation
		}
		exact := site.Origin.Match(o)
		if site.InPage != nil {
			granted, refused = granted || *site.InPage && exact, refused || !*site.InPage
		}
		if exact {
			t.ClearedBy = cmp.Or(t.ClearedBy, site.ClearedBy)
			t.TerminateTLS = t.TerminateTLS && (site.TerminateTLS == nil || *site.TerminateTLS)
			t.ClientCert = cmp.Or(t.ClientCert, site.ClientCert)
			t.Permissions = bothGrant(t.Permissions, site.Permissions)
		}
	}
	t.InPage = granted && !refused
	return t
}

// bothGrant is what two lists have in common. A nil list says nothing.
func bothGrant(a, b []Permission) []Permission {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return slices.DeleteFunc(slices.Clone(a), func(p Permission) bool { return !slices.Contains(b, p) })
}

// IsClientCert reports whether the policy names a secret as some site's client certificate.
func (s Scope) IsClientCert(secret string) bool {
	return slices.ContainsFunc(s.allSites(), func(site Site) bool { return site.ClientCert == secret })
}

// allSites returns the tenant's sites, and then the policy's.
func (s Scope) allSites() []Site {
	if s.Policy == nil {
		return nil
	}
	tenant, _ := s.Policy.tenant(s.Tenant)
	return slices.Concat(tenant.Sites, s.Policy.Sites)
}

// sites returns the sites that match or resemble the origin.
func (s Scope) sites(o Origin) []Site {
	return slices.DeleteFunc(s.allSites(), func(site Site) bool {
		return !s.covers(Patterns{site.Origin}, o) && !site.Origin.resembles(o)
	})
}

func (s Scope) trusted() bool { return s.Task != nil && s.Task.Trusted }

// local reports whether the origin is the user's own app: loopback, and not listed as remote.
func (s Scope) local(o Origin) bool { return o.Class() == Loopback && !s.Policy.Remote.Match(o) }

// IsOwnApp is local, for an origin that does not even resemble a remote one.
func (s Scope) IsOwnApp(o Origin) bool {
	return s.Policy != nil && s.local(o) &&
		!slices.ContainsFunc(s.Policy.Remote, func(p Pattern) bool { return p.resembles(o) })
}

// covers is Match, with a remote origin counted as public too.
func (s Scope) covers(list Patterns, o Origin) bool {
	return list.Match(o) || slices.Contains(list, Pattern{class: Public}) && s.Policy.Remote.Match(o)
}

func (s Scope) taskFence() Fence {
	f := Fence{s.Task.Allow, s.Task.Assets}
	if s.SigningIn {
		f.Allow = slices.Concat(f.Allow, s.Task.Login)
	}
	return f
}

// fenceNames reports whether the task or an --allow list spells the origin out.
func (s Scope) fenceNames(o Origin) bool {
	names := func(f Fence) bool { return f.Allow.names(o) || f.Assets.names(o) }
	return s.Task != nil && names(s.taskFence()) || slices.ContainsFunc(s.Fences, names)
}

// operatorNames reports whether the policy or a trusted task spells the origin out.
func (s Scope) operatorNames(o Origin) bool {
	tenant, _ := s.Policy.tenant(s.Tenant)
	if s.Policy.Allow.names(o) || tenant.Allow.names(o) {
		return true
	}
	return s.trusted() && !s.Hosted && (s.taskFence().Allow.names(o) || s.Task.Assets.names(o))
}
