// Package front stands between a trial's browser and its site. It witnesses what
// arrives, injects faults, and records or replays the site's answers. It must
// never send a request twice, and never asks belay what happened.
package front

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

const maxBody = 64 << 20

// Arrival is a request that left the browser.
type Arrival struct {
	Method string     `json:"method"`
	Path   string     `json:"path"`
	Fields []op.Field `json:"fields,omitempty"`
	// Refused marks one that the front kept from the site.
	Refused bool `json:"-"`
}

// Reply is a site's answer. Its own origin is spelled as a mark, so that any front can give it.
type Reply struct {
	Status int         `json:"status"` // 0 for none: the connection is closed
	Header http.Header `json:"header,omitempty"`
	Body   []byte      `json:"body,omitempty"`
}

// Request is what a front asks its site.
type Request struct {
	Arrival
	Target string // the path and query
	Header http.Header
	Body   []byte
}

// Answer gives the reply to a request.
type Answer func(context.Context, *Request) Reply

// Front is one trial's origin.
type Front struct {
	Origin string

	listener net.Listener
	server   *http.Server
	serving  sync.WaitGroup
	mu       sync.Mutex
	closed   bool
	arrivals []Arrival
}

// Listen takes a loopback port, and answers nothing until Serve.
func Listen() (*Front, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Front{
		Origin:   "http://" + listener.Addr().String(),
		listener: listener,
		server:   &http.Server{ReadHeaderTimeout: time.Minute},
	}, nil
}

// Serve answers from now on. What it passes to a site ends with ctx, and not when the browser leaves.
func (f *Front) Serve(ctx context.Context, answer Answer) {
	f.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if err != nil || !f.enter() {
			panic(http.ErrAbortHandler)
		}
		defer f.serving.Done()
		request, lifetime := f.read(r, body), ctx
		if !policy.IsWrite(r.Method) {
			lifetime = r.Context()
		}
		reply := answer(lifetime, request)
		f.mu.Lock()
		f.arrivals = append(f.arrivals, request.Arrival)
		f.mu.Unlock()
		if reply.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		reply = reply.WithOrigin(originMark, f.Origin)
		for name, values := range reply.Header {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Status)
		w.Write(reply.Body)
	})
	go f.server.Serve(f.listener) //nolint:errcheck // it ends when it is closed
}

func (f *Front) enter() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.serving.Add(1)
	}
	return !f.closed
}

func (f *Front) read(r *http.Request, body []byte) *Request {
	request := &Request{
		Arrival: Arrival{Method: r.Method, Path: r.URL.EscapedPath()},
		Target:  r.URL.RequestURI(),
		Header:  r.Header.Clone(),
		Body:    body,
	}
	for _, field := range fields.Parse(r.URL.RawQuery,
		fields.Body{ContentType: r.Header.Get("Content-Type"), Data: body}).Leaves() {
		request.Fields = append(request.Fields, op.Field{Name: field.Path, Value: field.Value})
	}
	for _, name := range []string{"Origin", "Referer"} {
		if value := request.Header.Get(name); value != "" {
			request.Header.Set(name, strings.Replace(value, f.Origin, originMark, 1))
		}
	}
	return request
}

// Close waits for the writes that are still on their way to the site, and gives all that arrived.
func (f *Front) Close() []Arrival {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	_ = errors.Join(f.server.Close(), f.listener.Close()) // one of them finds it closed
	f.serving.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.arrivals)
}

// Text is a reply of plain text.
func Text(status int, text string) Reply {
	return Reply{Status: status, Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, Body: []byte(text)}
}

// originMark stands for the site's origin between a front and its answers.
const originMark = "http://site.belay.invalid"

// WithOrigin changes one origin to another in a reply's headers and text.
func (r Reply) WithOrigin(from, to string) Reply {
	header := http.Header{}
	for name, values := range r.Header {
		for _, value := range values {
			header.Add(name, strings.ReplaceAll(value, from, to))
		}
	}
	r.Header = header
	kind := header.Get("Content-Type")
	if header.Get("Content-Disposition") == "" &&
		(strings.Contains(kind, "html") || strings.Contains(kind, "json") || strings.Contains(kind, "javascript")) {
		for _, slash := range []string{"/", `\/`} {
			r.Body = bytes.ReplaceAll(r.Body, []byte(strings.ReplaceAll(from, "/", slash)),
				[]byte(strings.ReplaceAll(to, "/", slash)))
		}
	}
	return r
}
