// Package pac runs a proxy auto-config file, in the sandbox: pages choose the names that it is asked about.
// It must never choose a direct connection for a file that has failed.
package pac

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
)

//go:embed script/functions.ts
var functions string

const (
	computeLimit = 3 * time.Second // for one run of the file
	maxLookups   = 20              // names that it may look up for one answer
	maxRunning   = 4               // sandboxes at once
	maxAnswers   = 1000
	answerTTL    = time.Minute
)

// Script is one file. It is safe for concurrent use.
type Script struct {
	// Resolve gives a name's IPv4 addresses.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)

	source  string
	running chan struct{}
	answers *lru.Cache[string, *answer] // by origin
}

type answer struct {
	asked   time.Time
	proxies func() ([]*url.URL, error) // runs the file once, for all who ask
}

// Load checks a file by asking it about one address, with no name looked up.
func Load(source string) (*Script, error) {
	s := &Script{source: source, running: make(chan struct{}, maxRunning)}
	s.answers, _ = lru.New[string, *answer](maxAnswers) // it fails only for a size below 1
	s.Resolve = func(context.Context, string) ([]netip.Addr, error) { return nil, nil }
	if _, err := s.run("https://site.example", "site.example"); err != nil {
		return nil, err
	}
	s.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	}
	return s, nil
}

// Proxies lists the proxies for an origin, the preferred one first. A nil one stands for DIRECT.
func (s *Script) Proxies(origin, host string) ([]*url.URL, error) {
	known, ok := s.answers.Get(origin)
	if !ok || time.Since(known.asked) > answerTTL {
		known = &answer{time.Now(), sync.OnceValues(func() ([]*url.URL, error) { return s.run(origin, host) })}
		s.answers.Add(origin, known)
	}
	proxies, err := known.proxies()
	if err != nil {
		s.answers.Remove(origin)
		return nil, fmt.Errorf("the policy's pac failed: %w", err)
	}
	return proxies, nil
}

func (s *Script) run(origin, host string) ([]*url.URL, error) {
	s.running <- struct{}{}
	defer func() { <-s.running }()
	ctx, cancel := context.WithTimeout(context.Background(), op.DefaultTimeout)
	defer cancel()
	process, err := sandbox.Start()
	if err != nil {
		return nil, err
	}
	defer process.Close()
	addresses := map[string]*netip.Addr{}
	for range maxLookups + 1 {
		question, _ := json.Marshal(map[string]any{ // plain values always encode
			"source": s.source, "url": origin + "/", "host": host, "myAddress": ownAddress(), "addresses": addresses,
		})
		value, err := process.Script(ctx, closedHost(), "pac.ts", functions+"\nfindProxy("+string(question)+")")
		if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
			return nil, errors.New(op.AsError(failure.Result.Err()).Message) // its place is in our own source
		}
		var found struct {
			Proxies string
			Resolve *string
		}
		if err := errors.Join(err, json.Unmarshal(value, &found)); err != nil {
			return nil, err
		}
		if found.Resolve == nil {
			return parse(found.Proxies)
		}
		addresses[*found.Resolve] = nil
		if resolved, _ := s.Resolve(ctx, *found.Resolve); len(resolved) > 0 { // the file is told null for a failure
			addresses[*found.Resolve] = new(resolved[0].Unmap())
		}
	}
	return nil, fmt.Errorf("it looks up more than %d names", maxLookups)
}

// closedHost lets the file reach nothing.
func closedHost() sandbox.Host {
	deadline := time.Now().Add(computeLimit)
	refusal := op.Denied("not_in_pac", "a proxy auto-config file cannot use the browser")
	return sandbox.Host{
		Do:     func(context.Context, op.Call, string) op.Result { return op.Failure(refusal) },
		Read:   func(string) ([]byte, error) { return nil, refusal },
		Log:    func(string) {},
		Forged: func(_, _ string) {},
		Left:   func() time.Duration { return time.Until(deadline) },
	}
}

// ownAddress is the machine's first IPv4 address that is not loopback.
func ownAddress() string {
	all, _ := net.InterfaceAddrs() // with none, it is loopback
	for _, each := range all {
		if network, ok := each.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return "127.0.0.1"
}

// parse reads an answer such as "PROXY a:8080; SOCKS5 b; DIRECT". Like Chrome, it passes over what it cannot use.
func parse(text string) (proxies []*url.URL, err error) {
	schemes := map[string]string{
		"PROXY": "http", "HTTP": "http", "HTTPS": "https", "SOCKS5": "socks5h", "SOCKS": "socks5h",
	}
	for entry := range strings.SplitSeq(text, ";") {
		words := strings.Fields(entry)
		if len(words) == 1 && strings.EqualFold(words[0], "DIRECT") {
			proxies = append(proxies, nil)
		}
		if len(words) != 2 || schemes[strings.ToUpper(words[0])] == "" {
			continue
		}
		proxy, err := url.Parse(schemes[strings.ToUpper(words[0])] + "://" + words[1])
		if err == nil && proxy.Hostname() != "" && proxy.Host == words[1] {
			proxies = append(proxies, proxy)
		}
	}
	if len(proxies) == 0 && strings.TrimSpace(text) != "" {
		return nil, fmt.Errorf("it answered %s, and belay knows only DIRECT, PROXY, HTTPS and SOCKS5",
			op.Quote(op.Clip(text, 100)))
	}
	return proxies, nil
}
