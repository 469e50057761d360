package egress

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Access is how much of a destination the browser may use.
type Access int

const (
	// Refused destinations see no connection.
	Refused Access = iota
	// ReadOnly destinations serve subresources: no write, socket or navigation.
	ReadOnly
	// Open destinations take any request.
	Open
)

// Destination is where the browser asks to go. Sockets count as the scheme
// that carries them: ws as http, wss as https.
type Destination struct {
	Scheme string // "http" or "https"
	Host   string // lower case, with no brackets
	Port   int
}

// Origin spells the destination as a browser does, with no default port.
func (d Destination) Origin() string {
	return d.Scheme + "://" + strings.TrimSuffix(d.address(), ":"+defaultPort(d.Scheme))
}

func (d Destination) address() string {
	return net.JoinHostPort(d.Host, strconv.Itoa(d.Port))
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

// destinationOf reads an origin or a whole URL.
func destinationOf(rawURL string) (Destination, bool) {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	return newDestination(strings.ToLower(scheme), rest[strings.LastIndexByte(rest, '@')+1:])
}

func newDestination(scheme, authority string) (Destination, bool) {
	switch scheme {
	case "http", "ws":
		scheme = "http"
	case "https", "wss":
		scheme = "https"
	default:
		return Destination{}, false
	}
	u := url.URL{Host: authority}
	portText := u.Port()
	if portText == "" {
		portText = defaultPort(scheme)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	host := strings.ToLower(u.Hostname())
	if err != nil || port == 0 || !validHost(host) {
		return Destination{}, false
	}
	return Destination{Scheme: scheme, Host: host, Port: int(port)}, true
}

// validHost accepts only what Chrome sends: an address in its usual form, or an
// ASCII name. Other spellings of an address (0x7f.1) mean different things to
// different resolvers.
func validHost(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Zone() == ""
	}
	name := strings.TrimSuffix(host, ".")
	last := name[strings.LastIndexByte(name, '.')+1:]
	hex, isHex := strings.CutPrefix(last, "0x")
	if strings.Trim(last, "0123456789") == "" || isHex && strings.Trim(hex, "0123456789abcdef") == "" {
		return false
	}
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// namesLoopback reports whether Chrome takes a name for loopback without asking anyone.
func namesLoopback(host string) bool {
	name := strings.TrimSuffix(host, ".")
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

func (d Destination) isLoopback() bool {
	if addr, err := netip.ParseAddr(d.Host); err == nil {
		return addr.Unmap().IsLoopback()
	}
	return namesLoopback(d.Host)
}
