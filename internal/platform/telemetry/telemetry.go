// Package telemetry tells operators how a server is doing: health and readiness,
// Prometheus metrics, OpenTelemetry spans and JSON logs. It must never be given a
// secret, an argument or a page's text, and never holds up a call.
package telemetry

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"belay/internal/op"
)

// Recorder observes the calls of one process. A nil Recorder observes nothing.
type Recorder struct {
	log      *slog.Logger
	version  string
	known    map[string]bool // the operations
	metrics  processMetrics
	tracer   trace.Tracer
	exporter *exporter // nil unless spans are wanted
}

// New reads the OTEL_ variables and BELAY_LOG through getenv. Logs are JSON lines on logs.
func New(getenv func(string) string, version string, logs io.Writer) (*Recorder, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(getenv("BELAY_LOG"), "info"))); err != nil {
		return nil, badSetting("BELAY_LOG", "must be debug, info, warn or error")
	}
	r := &Recorder{
		log:     slog.New(slog.NewJSONHandler(logs, &slog.HandlerOptions{Level: level})),
		version: version,
		known:   map[string]bool{},
		metrics: newProcessMetrics(),
	}
	for _, spec := range op.All() {
		r.known[spec.Name] = true
	}
	settings, err := readSettings(getenv, version)
	if err != nil {
		return nil, err
	}
	// A span that goes nowhere still gives the log its ids.
	options := []sdktrace.TracerProviderOption{sdktrace.WithSampler(sdktrace.NeverSample())}
	if settings != nil {
		r.exporter, err = newExporter(settings, r.log)
		if err != nil {
			return nil, err
		}
		options = []sdktrace.TracerProviderOption{
			sdktrace.WithSampler(settings.sampler),
			sdktrace.WithResource(settings.resource),
			sdktrace.WithSpanProcessor(r.exporter),
		}
	}
	r.tracer = sdktrace.NewTracerProvider(options...).Tracer("belay")
	return r, nil
}

// Logger is for the process to make its default.
func (r *Recorder) Logger() *slog.Logger { return r.log }

// Close sends the spans that are left.
func (r *Recorder) Close() {
	if r != nil && r.exporter != nil {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		_ = r.exporter.Shutdown(ctx) // what is left by then is lost
	}
}

// Call is all that is recorded of a call, besides its result's status, error code and ids.
type Call struct {
	Op, Tenant, Session, Caller string
}

// Begin starts a call's span. end records its result.
func (r *Recorder) Begin(ctx context.Context, call Call) (_ context.Context, end func(op.Result)) {
	if r == nil {
		return ctx, func(op.Result) {}
	}
	if !r.known[call.Op] {
		call.Op = "unknown" // a caller must not be able to invent series
	}
	kind := trace.SpanKindServer
	if parent := trace.SpanContextFromContext(ctx); parent.IsValid() && !parent.IsRemote() {
		kind = trace.SpanKindInternal
	}
	start := time.Now()
	ctx, span := r.tracer.Start(ctx, call.Op, trace.WithSpanKind(kind))
	return ctx, func(result op.Result) {
		took := time.Since(start)
		fields := fieldsOf(call, result)
		r.metrics.calls.WithLabelValues(call.Op, string(result.Status)).Inc()
		r.metrics.durations.WithLabelValues(call.Op, string(result.Status)).Observe(took.Seconds())
		endSpan(span, fields, result.Status)
		r.log.LogAttrs(ctx, levelOf(call, kind, result.Status), "call", append(fields,
			slog.Float64("ms", float64(took.Microseconds())/1000),
			slog.String("trace_id", span.SpanContext().TraceID().String()),
			slog.String("span_id", span.SpanContext().SpanID().String()),
		)...)
	}
}

func endSpan(span trace.Span, fields []slog.Attr, status op.Status) {
	for _, field := range fields {
		span.SetAttributes(attribute.String("belay."+field.Key, field.Value.String()))
	}
	if status == op.StatusFailed || status == op.StatusUnknown {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// fieldsOf leaves out an error's message and a result's text, which quote pages.
func fieldsOf(call Call, result op.Result) (list []slog.Attr) {
	add := func(name, value string) {
		if value != "" {
			list = append(list, slog.String(name, validUTF8(op.Clip(value, 100))))
		}
	}
	add("op", call.Op)
	add("status", string(result.Status))
	if result.Error != nil {
		add("code", result.Error.Code)
	}
	add("tenant", call.Tenant)
	add("session", call.Session)
	add("caller", call.Caller)
	add("run", result.Run)
	add("state", result.State)
	if result.Approval != nil {
		add("approval", result.Approval.ID)
	}
	return list
}

func levelOf(call Call, kind trace.SpanKind, status op.Status) slog.Level {
	switch {
	case status == op.StatusUnknown:
		return slog.LevelWarn
	case kind == trace.SpanKindInternal: // a helper's step
		return slog.LevelDebug
	case call.Op == "batch status" && status == op.StatusOK: // submit polls with it
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func badSetting(name, fault string) error {
	return op.Invalid("bad_setting", "%s %s", name, fault).
		WithHint("Correct it or unset it; docs/runbook.md lists the settings")
}
