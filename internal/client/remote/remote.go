// Package remote makes a front end's calls through belay serve. It must never show a
// token to anyone but that server, repeat a call but under its first key, or let the server choose where a file goes.
package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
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

// sendWithRetries sends a message until it has an answer to it.
// Once a copy may have arrived, no refusal of a later copy says that nothing was done.
func (c *Client) sendWithRetries(ctx context.Context, m message) wire.Answer {
	var lost error
	for losses, refusals := 0, 0; ; {
		reply, mayHaveArrived, err := c.send(ctx, m)
		pause := time.Second
		switch code := reply.code(); {
		case err != nil && !mayHaveArrived && lost == nil:
			return wire.Answer{Result: op.Failure(c.unreachable(err))}
		case err != nil:
			lost = err
			pause = time.Duration(losses) * time.Second
			losses++
		case code == "idempotency_in_flight":
			lost = errors.New("it is still under way")
		case code == "too_many_requests" && refusals < maxRepeats:
			refusals++
		case lost != nil && m.key != "" && refusedBeforeKey(code) && !reply.replayed:
			return c.lost(m, lost)
		default:
			return reply.Answer
		}
		if losses <= maxRepeats {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil && lost == nil {
			return reply.Answer
		} else if ctx.Err() != nil || losses > maxRepeats {
			return c.lost(m, lost)
		}
	}
}

// refusedBeforeKey reports whether the server gives this error without looking up the idempotency key.
func refusedBeforeKey(code string) bool {
	switch code {
	case "too_many_requests", op.CodeBadToken, op.CodeUnknownWorkspace, op.CodeDatabaseUnavailable:
		return true
	}
	return false
}

func (c *Client) lost(m message, cause error) wire.Answer {
	if m.key == "" {
		return wire.Answer{
			Result: op.Failure(op.Failed("server_lost", "%s did not answer: %v", c.URL, cause).WithHint("Try again")),
		}
	}
	return wire.Answer{
		Result: op.Failure(
			op.Unknown("server_lost", "%s did not answer, so what the call did is not known: %v", c.URL, cause).
				WithHint("Do not repeat a write. Run belay status"),
		),
	}
}

func (c *Client) unreachable(err error) error {
	if worded, ok := errors.AsType[*op.Error](err); ok {
		return worded
	}
	hint := "Check BELAY_SERVER, and that belay serve runs there"
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		hint = "If it has a private authority, name that PEM file in BELAY_SERVER_CA"
	}
	return op.Failed("no_server", "%s cannot be reached, so nothing was done: %v", c.URL, err).WithHint("%s", hint)
}

type reply struct {
	wire.Answer
	replayed bool
}

func (r reply) code() string {
	if r.Error == nil {
		return ""
	}
	return r.Error.Code
}

// send makes one attempt. mayHaveArrived matters only with an error.
func (c *Client) send(ctx context.Context, m message) (r reply, mayHaveArrived bool, err error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx,
		&httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, m.method, c.URL+m.path, bytes.NewReader(m.body))
	if err != nil {
		return r, false, err
	}
	request.GetBody = nil // or the transport would repeat it unseen
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	if m.key != "" {
		request.Header.Set(wire.KeyHeader, m.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return r, connected.Load(), errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	var value json.RawMessage // kept as it is, so that columns keep their order and numbers their digits
	r.Value, r.replayed = &value, response.Header.Get("Idempotent-Replayed") != ""
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&r.Answer)
	known := r.Status == op.StatusOK || r.Error != nil && (r.Status.ExitCode() != 1 || r.Status == op.StatusFailed)
	switch status := response.StatusCode; {
	case status/100 == 3:
		return reply{}, false, op.Failed("no_server", "%s redirects elsewhere, and a token never follows", c.URL).
			WithHint("Set BELAY_SERVER to the server's own address")
	case (err != nil || !known) && status/100 == 4 && response.Header.Get("Content-Type") != "application/json":
		return reply{}, false, fmt.Errorf("something other than belay answered %d", status)
	case err != nil || !known:
		return reply{}, true, fmt.Errorf("its reply, with status %d, is not a whole result", status)
	}
	r.Value = value
	if len(value) == 0 {
		r.Value = nil
	}
	return r, true, nil
}
