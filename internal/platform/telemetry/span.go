package telemetry

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"strings"
	"time"
)

type (
	traceID [16]byte
	spanID  [8]byte
	spanKey struct{}
)

func (id traceID) String() string { return hex.EncodeToString(id[:]) }
func (id spanID) String() string  { return hex.EncodeToString(id[:]) }

// spanContext is what a span passes to its children.
type spanContext struct {
	trace   traceID
	span    spanID
	sampled bool
	local   bool // it began in this process
}

type attribute struct{ name, value string }

type span struct {
	spanContext
	parent     spanID
	nested     bool
	name       string
	start      time.Time
	took       time.Duration
	failed     bool
	attributes []attribute
}

func (parent spanContext) child(e *exporter) spanContext {
	c, isRoot := spanContext{trace: parent.trace, sampled: parent.sampled, local: true}, parent.trace == traceID{}
	_, _ = rand.Read(c.span[:]) // it never fails
	if isRoot {
		_, _ = rand.Read(c.trace[:])
	}
	if e != nil && (isRoot || !e.followParent) {
		const random = 1 << 56 // the last seven bytes of an id are the random ones
		c.sampled = binary.BigEndian.Uint64(c.trace[8:])%random < uint64(e.ratio*random)
	}
	return c
}

// Continue makes the calls of each request part of the trace that its traceparent header names.
func Continue(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if parent, ok := parseTraceparent(r.Header.Values("Traceparent")); ok {
			r = r.WithContext(context.WithValue(r.Context(), spanKey{}, parent))
		}
		next.ServeHTTP(w, r)
	})
}

// Within makes the calls of ctx part of the trace that from is in, though they outlive it.
func Within(ctx, from context.Context) context.Context {
	return context.WithValue(ctx, spanKey{}, from.Value(spanKey{}))
}

// parseTraceparent follows W3C Trace Context: a header that is not right begins a new trace.
func parseTraceparent(headers []string) (c spanContext, ok bool) {
	if len(headers) != 1 {
		return c, false
	}
	parts := strings.SplitN(headers[0], "-", 5)
	var version, flags [1]byte
	for i, into := range [][]byte{version[:], c.trace[:], c.span[:], flags[:]} {
		if i >= len(parts) || len(parts[i]) != 2*len(into) || parts[i] != strings.ToLower(parts[i]) {
			return c, false
		}
		if _, err := hex.Decode(into, []byte(parts[i])); err != nil {
			return c, false
		}
	}
	c.sampled = flags[0]&1 == 1
	return c, version[0] != 0xff && (version[0] > 0 || len(parts) == 4) && c.trace != traceID{} && c.span != spanID{}
}
