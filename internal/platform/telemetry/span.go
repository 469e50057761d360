package telemetry

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Continue makes the calls of each request part of the trace that its traceparent header names.
// A header that is wrong, or given twice, begins a new trace.
func Continue(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := propagation.MapCarrier{"traceparent": strings.Join(r.Header.Values("Traceparent"), ",")}
		next.ServeHTTP(w, r.WithContext(propagation.TraceContext{}.Extract(r.Context(), header)))
	})
}

// Within makes the calls of ctx part of the trace that from is in, though they outlive it.
func Within(ctx, from context.Context) context.Context {
	return trace.ContextWithSpanContext(ctx, trace.SpanContextFromContext(from))
}
