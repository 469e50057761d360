package confine

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"belay/internal/browser/chrome"
	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/platform/accept"
	"belay/internal/rules/policy"
)

// maxBlocked is how many refused origins are remembered.
const maxBlocked = 20

// hosts are the origins that the operator has named.
type hosts policy.Patterns

func parseHosts(names []string) (named hosts, err error) {
	for _, name := range names {
		origin := name
		if !strings.Contains(name, "://") {
			origin = "https://" + name
		}
		pattern, err := policy.ParsePatterns(origin)
		if err != nil {
			return nil, err
		}
		if name == "public" || name == "loopback" || strings.HasSuffix(pattern[0].String(), ":*") {
			return nil, op.Invalid("bad_argument", "--host %s is too wide: it could cover the site or the browser",
				op.Quote(name)).
				WithHint("Name one host, such as api.example.com")
		}
		named = append(named, pattern...)
	}
	return named, nil
}

func (h hosts) judge(to egress.Destination) (egress.Access, error) {
	if origin, err := policy.NewOrigin(to.Scheme, to.Host, to.Port); err == nil && policy.Patterns(h).Match(origin) {
		return egress.Open, nil
	}
	return egress.Refused, errors.New("the operator has not named it with --host")
}

// judgeAddress lets a named host be private, as a company's own gateway is, but never pass for this machine.
func judgeAddress(to egress.Destination, address netip.Addr) error {
	origin, err := policy.NewOrigin(to.Scheme, to.Host, to.Port)
	class := policy.Classify(address)
	if err != nil || class.Forbidden() || (class == policy.Loopback) != (origin.Class() == policy.Loopback) {
		return errors.New("it resolves to an address that it may not have")
	}
	return nil
}

// proxy is the command's only way out.
type proxy struct {
	*egress.Proxy
	mu      sync.Mutex
	blocked []string
}

func startProxy(named hosts) (p *proxy, err error) {
	ports := &egress.OwnPorts{}
	if endpoint, err := chrome.Endpoint(os.Getenv("BELAY_CDP")); err == nil {
		port, _ := strconv.Atoi(endpoint.Port())
		ports.Add(port)
	}
	p = &proxy{}
	p.Proxy, err = egress.Start(
		egress.Config{
			Judge:        named.judge,
			JudgeAddress: judgeAddress,
			Blocked:      p.note,
			OwnPorts:     ports,
			Upstream:     egress.FromEnvironment(),
		},
	)
	return p, err
}

func (p *proxy) note(block egress.Block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if origin := block.Destination.Origin(); len(p.blocked) < maxBlocked && !slices.Contains(p.blocked, origin) {
		p.blocked = append(p.blocked, origin)
	}
}

func (p *proxy) refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.blocked)
}

// serve joins each connection made inside to the proxy, until listener is closed.
func (p *proxy) serve(listener net.Listener) {
	for {
		inside, err := accept.Retrying(listener).Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			outside, err := net.Dial("tcp", strings.TrimPrefix(p.URL(), "http://"))
			if err != nil {
				return
			}
			defer outside.Close()
			go func() {
				_, _ = io.Copy(outside, inside)
				_ = outside.(*net.TCPConn).CloseWrite()
			}()
			_, _ = io.Copy(inside, outside)
		}()
	}
}
