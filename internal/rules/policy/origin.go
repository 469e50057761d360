package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"belay/internal/op"
)

// Origin is a scheme, host and port in one spelling, so that == compares origins.
type Origin struct {
	Scheme string // http or https; ws and wss count as these
	Host   string // lower-case ASCII with no trailing dot, or an IP address with no brackets
	Port   int
}

// ParseOrigin returns the origin of an absolute http, https, ws or wss URL, read
// as a browser reads it. Its errors never repeat a password in the URL.
func ParseOrigin(rawURL string) (Origin, error) {
	scheme, authority, _ := splitURL(rawURL)
	host, port, err := splitAuthority(authority[strings.LastIndexByte(authority, '@')+1:])
	if err != nil {
		return Origin{}, err
	}
	return NewOrigin(scheme, host, port)
}

// NewOrigin normalises the parts of an origin. Port 0 is the scheme's default.
func NewOrigin(scheme, host string, port int) (Origin, error) {
	o := Origin{Port: port}
	switch strings.ToLower(scheme) {
	case "http", "ws":
		o.Scheme = "http"
	case "https", "wss":
		o.Scheme = "https"
	default:
		return Origin{}, errors.New("it must start with http:// or https://")
	}
	if port == 0 {
		o.Port = o.defaultPort()
	}
	var err error
	o.Host, err = normalHost(host)
	if err != nil {
		return Origin{}, err
	}
	return o, nil
}

// splitURL returns the lower-case scheme, the authority, and the path with its query.
func splitURL(rawURL string) (scheme, authority, rest string) {
	rawURL = strings.Map(func(r rune) rune {
		if r == '\t' || r == '\n' || r == '\r' {
			return -1
		}
		return r
	}, strings.TrimFunc(rawURL, func(r rune) bool { return r <= ' ' }))
	rawURL, _, _ = strings.Cut(rawURL, "#")
	scheme, rest, ok := strings.Cut(rawURL, ":")
	if !ok {
		return "", "", rawURL
	}
	rest = strings.TrimLeft(rest, `/\`)
	end := strings.IndexAny(rest, `/\?`)
	if end < 0 {
		end = len(rest)
	}
	return strings.ToLower(scheme), rest[:end], rest[end:]
}

func splitAuthority(authority string) (host string, port int, err error) {
	i := strings.LastIndexByte(authority, ':')
	if i < 0 || strings.HasSuffix(authority, "]") {
		return authority, 0, nil
	}
	if i == len(authority)-1 {
		return authority[:i], 0, nil
	}
	n, err := strconv.ParseUint(authority[i+1:], 10, 16)
	if err != nil || n == 0 {
		return "", 0, errors.New("its port must be from 1 to 65535")
	}
	return authority[:i], int(n), nil
}

func normalHost(host string) (string, error) {
	bad := func() error { return fmt.Errorf("%s is not a host name or address", op.Quote(host)) }
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"))
		if err != nil || addr.Zone() != "" {
			return "", bad()
		}
		return addr.Unmap().String(), nil
	}
	name, err := url.PathUnescape(host)
	if err == nil && strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		name, err = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(name)
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if err != nil || len(name) > 253 || strings.Contains("."+name+".", "..") ||
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", bad()
	}
	if last := name[strings.LastIndexByte(name, '.')+1:]; strings.Trim(last, "0123456789") != "" &&
		(!strings.HasPrefix(last, "0x") || strings.Trim(last[2:], "0123456789abcdef") != "") {
		return name, nil
	}
	addr, ok := parseIPv4(name)
	if !ok {
		return "", bad()
	}
	return addr.String(), nil
}

// parseIPv4 reads every form that browsers accept: one to four parts, each decimal, octal or hex.
func parseIPv4(host string) (netip.Addr, bool) {
	parts := strings.Split(host, ".")
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var ip [4]byte
	for i, part := range parts {
		base, width := 10, 1
		if hex, ok := strings.CutPrefix(part, "0x"); ok {
			base, part = 16, "0"+hex
		} else if part[0] == '0' {
			base = 8
		}
		if i == len(parts)-1 {
			width = 4 - i
		}
		n, err := strconv.ParseUint(part, base, 8*width)
		if err != nil {
			return netip.Addr{}, false
		}
		for j := i + width - 1; j >= i; j-- {
			ip[j], n = byte(n&0xff), n>>8
		}
	}
	return netip.AddrFrom4(ip), true
}

func (o Origin) defaultPort() int {
	if o.Scheme == "https" {
		return 443
	}
	return 80
}

// String spells the origin as browsers do, with no default port.
func (o Origin) String() string {
	if o == (Origin{}) {
		return ""
	}
	host := o.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if o.Port != o.defaultPort() {
		host += ":" + strconv.Itoa(o.Port)
	}
	return o.Scheme + "://" + host
}

// Site returns the registrable domain, or the host where there is none.
func (o Origin) Site() string {
	if _, err := netip.ParseAddr(o.Host); err != nil {
		if site, err := publicsuffix.EffectiveTLDPlusOne(o.Host); err == nil {
			return site
		}
	}
	return o.Host
}

// MarshalText implements encoding.TextMarshaler.
func (o Origin) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *Origin) UnmarshalText(text []byte) (err error) {
	*o = (Origin{})
	if len(text) > 0 {
		*o, err = ParseOrigin(string(text))
	}
	return err
}

// OriginOf is a URL's origin as text, or "" if it has none.
func OriginOf(url string) string {
	origin, err := ParseOrigin(url)
	if err != nil {
		return ""
	}
	return origin.String()
}
