// Package policy decides where a session may go and which of its writes may
// leave. Every decision is a pure function of a Scope and carries a typed
// reason. The package never resolves a name, opens a file or keeps state, and
// what it cannot judge it refuses or holds.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/yamlfile"
)

// Version is the newest format of policy.yaml that Parse reads.
const Version = 1

// DefaultTenant is the tenant of a session that names none.
const DefaultTenant = "default"

// Mode says whether the policy is enforced or only reported.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Report  Mode = "report"
)

// Automation is what a site's terms allow.
type Automation string

// The settings of automation.
const (
	AutomationAllowed   Automation = "allowed"
	AutomationRobots    Automation = "robots"
	AutomationForbidden Automation = "forbidden"
)

// Policy is the operator's policy.yaml, the ceiling for every session. It is not changed once parsed.
type Policy struct {
	Mode Mode `yaml:"mode"`
	// Allow is nil when the file sets no ceiling: public sites, loopback, and what a trusted task names.
	Allow   Patterns          `yaml:"allow"`
	Remote  Patterns          `yaml:"remote"`
	Sites   []Site            `yaml:"sites"`
	Tenants map[string]Tenant `yaml:"tenants"`
	Files   struct {
		UploadFrom []string      `yaml:"upload_from"` // nil: the working folder
		MaxSize    yamlfile.Size `yaml:"max_size"`
		Clamd      string        `yaml:"clamd"`
	} `yaml:"files"`
	Approvals struct {
		Expire time.Duration `yaml:"expire"`
	} `yaml:"approvals"`
	Logins struct {
		Lifetime time.Duration `yaml:"lifetime"`
	} `yaml:"logins"`
	Tripwire struct {
		Denials int `yaml:"denials"` // 0: denials never trip it
	} `yaml:"tripwire"`
	Recovery struct {
		Wait time.Duration `yaml:"wait"` // until a lost request can no longer land
	} `yaml:"recovery"`
	Trace struct {
		Retention time.Duration `yaml:"retention"`
		Sample    float64       `yaml:"sample"` // the share of good runs that keep full evidence
		Bodies    bool          `yaml:"bodies"`
	} `yaml:"trace"`
	Queue struct {
		Slots     int           `yaml:"slots"`      // runs at once, in each process that works the queue
		ParkAfter time.Duration `yaml:"park_after"` // how long a run keeps its browser while it waits for approval
	} `yaml:"queue"`
	Sessions struct {
		Idle       time.Duration `yaml:"idle"`        // until one that is not used loses its browser
		PerTenant  int           `yaml:"per_tenant"`  // open at once in one process, outside the queue
		PerBrowser int           `yaml:"per_browser"` // how many a browser serves before it is replaced
	} `yaml:"sessions"`
	TrustCA []string `yaml:"trust_ca"` // PEM files
	PAC     string   `yaml:"pac"`      // a proxy auto-config file
	Webhook *Webhook `yaml:"webhook"`
}

// Site is what the operator says about some origins.
type Site struct {
	Origin       Pattern    `yaml:"origin"`
	Automation   Automation `yaml:"automation"`
	ClearedBy    string     `yaml:"cleared_by"`
	InPage       *bool      `yaml:"in_page"`
	TerminateTLS *bool      `yaml:"end_tls"`
	ClientCert   string     `yaml:"client_cert"` // the name of a secret
	// Permissions is nil if the entry says nothing of them.
	Permissions []Permission `yaml:"permissions"`
	Writes      []Rule       `yaml:"writes"`
	Limits      Limits       `yaml:"limits"`
}

// Tenant narrows the policy for one tenant's sessions.
type Tenant struct {
	Allow  Patterns `yaml:"allow"`
	Sites  []Site   `yaml:"sites"`
	Limits Limits   `yaml:"limits"`
}

// Default returns the policy in force when there is no file.
func Default() *Policy {
	p := &Policy{Mode: Enforce}
	p.Files.MaxSize = 100 << 20
	p.Approvals.Expire = 30 * time.Minute
	p.Logins.Lifetime = 7 * 24 * time.Hour
	p.Tripwire.Denials = 20
	p.Recovery.Wait = 2 * time.Minute
	p.Trace.Retention = 30 * 24 * time.Hour
	p.Queue.Slots, p.Queue.ParkAfter = 4, 30*time.Second
	p.Sessions.Idle, p.Sessions.PerTenant, p.Sessions.PerBrowser = 2*time.Hour, 200, 250
	return p
}

// Parse reads a policy file. What the file leaves out is as in Default.
func Parse(name string, data []byte) (*Policy, error) {
	p := Default()
	root, err := yamlfile.Load(name, data, Version, p)
	if err != nil {
		return nil, err
	}
	for _, setting := range []struct {
		section, name, want string
		ok                  bool
	}{
		{"approvals", "expire", "more than 0", p.Approvals.Expire > 0},
		{"logins", "lifetime", "more than 0", p.Logins.Lifetime > 0},
		{"files", "max_size", "more than 0", p.Files.MaxSize > 0},
		{"trace", "retention", "more than 0", p.Trace.Retention > 0},
		{"queue", "slots", fmt.Sprint("from 1 to ", MaxSlots), p.Queue.Slots > 0 && p.Queue.Slots <= MaxSlots},
		{"sessions", "idle", "more than 0", p.Sessions.Idle > 0},
		{"sessions", "per_tenant", "more than 0", p.Sessions.PerTenant > 0},
		{"sessions", "per_browser", "more than 0", p.Sessions.PerBrowser > 0},
		{"trace", "sample", "from 0 to 1", p.Trace.Sample <= 1},
	} {
		if !setting.ok {
			return nil, root.Get(setting.section).Get(setting.name).Errorf("%s must be %s", setting.name, setting.want)
		}
	}
	for _, remote := range p.Remote {
		if remote.class != Loopback && remote.origin.Class() != Loopback {
			return nil, root.Get("remote").Errorf("remote lists loopback origins only, and %s is not one", remote)
		}
	}
	for _, allowed := range p.Allow {
		if class := allowed.origin.Class(); allowed.class == "" && class.Forbidden() {
			return nil, root.Get("allow").Errorf("%s is a %s address, which is never reachable", allowed, class)
		}
	}
	return p, nil
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (s *Site) UnmarshalNode(n *yamlfile.Node) error {
	type plain Site
	if err := n.Decode((*plain)(s)); err != nil {
		return err
	}
	if n.Get("origin") == nil {
		return n.Errorf("this site has no origin").WithHint("Add origin: https://host")
	}
	if s.ClientCert != "" && s.TerminateTLS != nil && !*s.TerminateTLS {
		return n.Get("client_cert").Errorf("client_cert needs end_tls, as it is belay's proxy that presents the certificate").
			WithHint("Remove one of the two")
	}
	for _, rule := range s.Writes {
		if err := rule.Validate(); err != nil {
			return err
		}
		if rule.Step != "" {
			return (&yamlfile.Node{File: rule.File, Line: rule.Line}).Errorf("only a task has steps").
				WithHint("The policy's rules may have let, check and show")
		}
	}
	return nil
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (m *Mode) UnmarshalNode(n *yamlfile.Node) error { return oneOf(n, "mode", m, Enforce, Report) }

// UnmarshalNode implements yamlfile.Unmarshaler.
func (a *Automation) UnmarshalNode(n *yamlfile.Node) error {
	return oneOf(n, "automation", a, AutomationAllowed, AutomationForbidden, AutomationRobots)
}

func oneOf[T ~string](n *yamlfile.Node, name string, v *T, choices ...T) error {
	*v = T(strings.ToLower(n.Text))
	if slices.Contains(choices, *v) {
		return nil
	}
	known := make([]string, len(choices))
	for i, choice := range choices {
		known[i] = string(choice)
	}
	return n.Unknown("value of "+name, known)
}

// CheckTenant refuses a tenant that a policy with tenants does not list.
func (p *Policy) CheckTenant(name string) error {
	if _, ok := p.tenant(name); !ok {
		return unlistedTenant(name).Err()
	}
	return nil
}

func unlistedTenant(name string) Decision {
	return refuse(ReasonTenant,
		"Pass --tenant with a listed name, or have the operator add it to tenants in policy.yaml",
		"the policy does not list the tenant %s", op.Quote(tenantName(name)))
}

func (p *Policy) tenant(name string) (Tenant, bool) {
	t, ok := p.Tenants[tenantName(name)]
	return t, ok || p.Tenants == nil
}

func tenantName(name string) string {
	return cmp.Or(name, DefaultTenant)
}
