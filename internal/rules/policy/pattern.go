package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"belay/internal/op"
)

// Pattern is a set of origins: one origin, https://*.host, http://host:*,
// "public" or "loopback". The zero Pattern matches nothing.
type Pattern struct {
	class      Class // set for the two keywords
	origin     Origin
	subdomains bool
	anyPort    bool
}

// Patterns is a list of origins, as in allow and assets.
type Patterns []Pattern

// ParsePatterns reads origins given on a command line.
func ParsePatterns(texts ...string) (Patterns, error) {
	var list Patterns
	for _, text := range texts {
		var p Pattern
		if err := p.UnmarshalText([]byte(text)); err != nil {
			return nil, op.Invalid("bad_origin", "%v", err).
				WithHint("Write https://host, https://*.host, http://localhost:*, public or loopback")
		}
		list = append(list, p)
	}
	return list, nil
}

// Exactly returns the pattern that matches one origin.
func Exactly(o Origin) Pattern { return Pattern{origin: o} }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(data []byte) error {
	text := strings.TrimSpace(string(data))
	if class := Class(strings.ToLower(text)); class == Public || class == Loopback {
		*p = Pattern{class: class}
		return nil
	}
	if strings.Contains(text, "@") {
		return errors.New("an origin has no user name or password")
	}
	parsed, err := parsePattern(text)
	if err != nil {
		return fmt.Errorf("%s is not an origin: %w", op.Quote(text), err)
	}
	*p = parsed
	return nil
}

func parsePattern(text string) (p Pattern, err error) {
	scheme, authority, rest := splitURL(text)
	switch {
	case !strings.Contains(text, "://"):
		return p, errors.New("it must start with http:// or https://, or be public or loopback")
	case strings.ContainsAny(text, ", "):
		return p, errors.New("write several as a list, such as [https://a.example, https://b.example]")
	case rest != "" && rest != "/":
		return p, errors.New("leave out the path")
	}
	authority, p.subdomains = strings.CutPrefix(authority, "*.")
	authority, p.anyPort = strings.CutSuffix(authority, ":*")
	if p.origin, err = ParseOrigin(scheme + "://" + authority); err != nil {
		return p, err
	}
	if _, err := netip.ParseAddr(p.origin.Host); err == nil && p.subdomains {
		return p, errors.New("an address has no subdomains")
	}
	if p.anyPort {
		p.origin.Port = p.origin.defaultPort()
	}
	return p, nil
}

// MarshalText implements encoding.TextMarshaler.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p Pattern) String() string {
	if p.class != "" {
		return string(p.class)
	}
	text := p.origin.String()
	if p.subdomains {
		text = strings.Replace(text, "://", "://*.", 1)
	}
	if p.anyPort {
		text += ":*"
	}
	return text
}

// Match reports whether the origin is in the set. *.host does not match host itself.
func (p Pattern) Match(o Origin) bool {
	if p.class != "" {
		return p.class == o.Class()
	}
	return o.Host != "" && p.origin.Scheme == o.Scheme && p.matchHost(o) && (p.anyPort || p.origin.Port == o.Port)
}

func (p Pattern) matchHost(o Origin) bool {
	if p.subdomains {
		return strings.HasSuffix(o.Host, "."+p.origin.Host)
	}
	return o.Host == p.origin.Host
}

// resembles reports whether the origin may be the same server under another
// name: the other scheme, or another spelling of loopback. It is used only to tighten.
func (p Pattern) resembles(o Origin) bool {
	switch {
	case p.class != "":
		return false
	case p.origin.Class() == Loopback && o.Class() == Loopback && p.origin.Port == o.Port && !p.anyPort:
		return true
	}
	usualPorts := p.origin.Port == p.origin.defaultPort() && o.Port == o.defaultPort()
	return p.matchHost(o) && (p.anyPort || usualPorts || p.origin.Port == o.Port)
}

// Match reports whether any pattern matches the origin.
func (list Patterns) Match(o Origin) bool {
	return slices.ContainsFunc(list, func(p Pattern) bool { return p.Match(o) })
}

// names reports whether the list matches the origin other than by a keyword.
func (list Patterns) names(o Origin) bool {
	return slices.ContainsFunc(list, func(p Pattern) bool { return p.class == "" && p.Match(o) })
}

func (list Patterns) String() string {
	texts := make([]string, len(list))
	for i, p := range list {
		texts[i] = p.String()
	}
	return strings.Join(texts, ", ")
}
