package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"belay/internal/op"
)

const (
	maxQueued = 2048
	// flushTimeout bounds what a collector that is down adds to a shutdown.
	flushTimeout = 3 * time.Second
)

// exporter is the SDK's batching exporter, with a count of the spans that are lost, which the SDK keeps to itself.
type exporter struct {
	sdktrace.SpanProcessor
	client  *http.Client
	queued  atomic.Int64
	dropped atomic.Int64
}

func newExporter(s *settings, log *slog.Logger) (*exporter, error) {
	e := &exporter{client: &http.Client{
		Timeout:   s.timeout,
		Transport: newTransport(s),
		// The headers may hold a key.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	otlp, err := otlptracehttp.New(context.Background(),
		otlptracehttp.WithEndpointURL(s.endpoint.Scheme+"://"+s.endpoint.Host),
		otlptracehttp.WithHTTPClient(e.client),
		otlptracehttp.WithTLSClientConfig(nil), // the client has it
		otlptracehttp.WithHeaders(s.headers),
		otlptracehttp.WithEncoding(s.encoding),
		otlptracehttp.WithCompression(otlptracehttp.NoCompression), // the transport does it
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{
			Enabled:         true,
			InitialInterval: time.Second,
			MaxInterval:     5 * time.Second,
			MaxElapsedTime:  30 * time.Second,
		}),
	)
	if err != nil {
		return nil, err
	}
	e.SpanProcessor = sdktrace.NewBatchSpanProcessor(&sender{SpanExporter: otlp, counts: e, log: log},
		sdktrace.WithMaxQueueSize(maxQueued), sdktrace.WithBatchTimeout(s.delay))
	return e, nil
}

// OnEnd queues a span, or drops it if the collector is too far behind.
func (e *exporter) OnEnd(span sdktrace.ReadOnlySpan) {
	if !span.SpanContext().IsSampled() {
		return
	}
	if e.queued.Add(1) > maxQueued {
		e.queued.Add(-1)
		e.dropped.Add(1)
		return
	}
	e.SpanProcessor.OnEnd(span)
}

// Shutdown sends the spans that are left.
func (e *exporter) Shutdown(ctx context.Context) error {
	defer e.client.CloseIdleConnections()
	return e.SpanProcessor.Shutdown(ctx)
}

// sender sends one batch at a time, and logs only the first loss of an outage.
type sender struct {
	sdktrace.SpanExporter
	counts  *exporter
	log     *slog.Logger
	failing bool
}

// ExportSpans returns no error, which the SDK would print outside the log.
func (s *sender) ExportSpans(ctx context.Context, batch []sdktrace.ReadOnlySpan) error {
	s.counts.queued.Add(-int64(len(batch)))
	err := s.SpanExporter.ExportSpans(ctx, batch)
	if err != nil {
		s.counts.dropped.Add(int64(len(batch)))
	}
	if err != nil && !s.failing {
		s.log.Warn("spans are being dropped", "error", op.Clip(err.Error(), 300))
	}
	s.failing = err != nil
	return nil
}
