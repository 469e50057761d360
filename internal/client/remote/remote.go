// Package remote makes a front end's calls through belay serve. It must never show a
// token to anyone but that server, repeat a call but under its first key, or let the server choose where a file goes.
package remote

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/platform/pack"
)

const (
	connectTimeout = 10 * time.Second
	// timeoutMargin is how much longer than a call's own limit its answer is waited for.
	timeoutMargin = 3 * time.Minute
	// maxRepeats bounds how often a call is sent again after a lost reply, and again after a 429.
	maxRepeats = 3
	maxAnswer  = 512 << 20
)

// Config names a server.
type Config struct {
	URL, Token string
	CA         string   // a PEM file, trusted in place of the system's authorities
	Home       home.Dir // the caller's own, from which nothing is uploaded
}

// Client calls one server.
type Client struct {
	Config
	http *http.Client
}

// New checks that the token can be sent safely. It connects to nothing.
func New(c Config) (*Client, error) {
	address, err := url.Parse(c.URL)
	c.URL, c.Token = strings.TrimSuffix(c.URL, "/"), strings.TrimSpace(c.Token)
	switch {
	case err != nil || address.Host == "" || c.URL != "https://"+address.Host && c.URL != "http://"+address.Host:
		return nil, op.Invalid("bad_server", "BELAY_SERVER is not the origin of a server").
			WithHint("Write it as https://belay.example:8750")
	case address.Scheme == "http" && !wire.IsLoopback(address.Hostname()):
		return nil, op.Invalid("bad_server", "BELAY_SERVER is plain HTTP to another machine, which would show the token to the network").
			WithHint("Use https")
	case c.Token == "":
		return nil, op.Denied(op.CodeBadToken, "BELAY_SERVER is set, and BELAY_TOKEN is not").
			WithHint("Ask the operator for a token")
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, op.Denied(op.CodeBadToken, "BELAY_TOKEN holds more than a token").
			WithHint("Use the first line that belay token create printed")
	}
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     time.Minute,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
	}
	if address.Scheme == "https" { // a proxy would read plain HTTP
		transport.Proxy = http.ProxyFromEnvironment
	}
	if c.CA != "" {
		data, _ := os.ReadFile(c.CA) // an unreadable file has no certificate
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(data) {
			return nil, op.Invalid("bad_file", "%s is not a readable PEM certificate", op.Quote(c.CA)).
				WithHint("Check BELAY_SERVER_CA")
		}
	}
	return &Client{
		c,
		&http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Do is a wire.Server.
func (c *Client) Do(ctx context.Context, call op.Call, binding *wire.Binding, vouching bool) op.Result {
	spec, _ := op.Lookup(call.Op)
	envelope := wire.Envelope{
		Session: call.Session,
		Tenant:  call.Tenant,
		Binding: binding,
		Vouch:   vouching && binding != nil,
	}
	if call.Timeout > 0 {
		envelope.Timeout = call.Timeout.String()
	}
	owner := call.Tenant
	if binding != nil {
		call.Dir = binding.Dir
		call.Workspace = binding.Workspace
		call.KeepFiles = binding.Dir != binding.Workspace
		owner = binding.Tenant
	}
	destination, err := c.prepare(ctx, spec, call, &envelope)
	if err != nil {
		return op.Failure(err)
	}
	var workspace pack.Pack
	if spec.Has(op.UsesWorkspace | op.NeedsWorkspace) {
		needs := spec.Has(op.NeedsWorkspace)
		workspace, err = pack.Read(call.Workspace)
		if err != nil && needs {
			return op.Failure(err)
		} else if err == nil {
			envelope.Workspace = workspace.Hash()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, spec.Limit(call)+timeoutMargin)
	defer cancel()
	answer := c.post(ctx, spec, call.Op, envelope)
	if op.HasCode(answer.Err(), op.CodeUnknownWorkspace) && workspace != nil {
		path := wire.WorkspacesPath + envelope.Workspace + "?tenant=" + url.QueryEscape(owner)
		put := c.sendWithRetries(ctx, message{method: http.MethodPut, path: path, body: workspace})
		if op.HasCode(put.Err(), op.CodeWrongRole) { // the call itself says what such a token may do
			envelope.Workspace = ""
		} else if put.Status != op.StatusOK {
			return op.Failure(put.Err())
		}
		answer = c.post(ctx, spec, call.Op, envelope)
	}
	return destination.saveFiles(answer)
}

// message is one request. One with no key is safe to send again.
type message struct {
	method, path, key string
	body              []byte
}

func (c *Client) post(ctx context.Context, spec op.Spec, name string, envelope wire.Envelope) wire.Answer {
	body, err := json.Marshal(envelope)
	if limit := wire.MaxBody(name); int64(len(body)) > limit {
		err = op.Invalid("body_too_large", "the request is larger than %d MB", limit>>20).WithHint("Send less at once")
	}
	if err != nil {
		return wire.Answer{Result: op.Failure(err)}
	}
	m := message{http.MethodPost, wire.PathOf(name), rand.Text(), body}
	if spec.Has(op.ReadsOnly) {
		m.key = ""
	}
	return c.sendWithRetries(ctx, m)
}
