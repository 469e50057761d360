package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
)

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
