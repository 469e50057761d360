// Package telemetry tells operators how a server is doing: health and readiness,
// Prometheus metrics, OpenTelemetry spans and JSON logs. It must never be given a
// secret, an argument or a page's text, and never holds up a call.
//
// It writes the wire formats itself, as the official libraries would add their start-up
// to every command. The tests read what it writes with Prometheus and the collector's parser.
package telemetry

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"belay/internal/op"
)

// Recorder observes the calls of one process. A nil Recorder observes nothing.
type Recorder struct {
	log      *slog.Logger
	version  string
	started  time.Time
	known    map[string]bool // the operations
	calls    callMetrics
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
		started: time.Now(),
	}
	r.known = map[string]bool{}
	for _, spec := range slices.Concat(op.Table(), op.Primitives(), op.Driving()) {
		r.known[spec.Name] = true
	}
	settings, err := readSettings(getenv, version)
	if settings != nil && err == nil {
		r.exporter = newExporter(*settings, r.log)
	}
	return r, err
}

// Logger is for the process to make its default.
func (r *Recorder) Logger() *slog.Logger { return r.log }

// Close sends the spans that are left.
func (r *Recorder) Close() {
	if r != nil && r.exporter != nil {
		r.exporter.close()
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
	parent, _ := ctx.Value(spanKey{}).(spanContext)
	s := span{
		spanContext: parent.child(r.exporter),
		parent:      parent.span,
		nested:      parent.local,
		name:        call.Op,
		start:       time.Now(),
	}
	return context.WithValue(ctx, spanKey{}, s.spanContext), func(result op.Result) {
		s.took, s.attributes = time.Since(s.start), attributesOf(call, result)
		s.failed = result.Status == op.StatusFailed || result.Status == op.StatusUnknown
		r.calls.observe(call.Op, result.Status, s.took)
		if s.sampled && r.exporter != nil {
			r.exporter.add(s)
		}
		r.logCall(ctx, s, result.Status)
	}
}

// attributesOf leaves out an error's message and a result's text, which quote pages.
func attributesOf(call Call, result op.Result) (list []attribute) {
	add := func(name, value string) {
		if value != "" {
			list = append(list, attribute{name, op.Clip(value, 100)})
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

func (r *Recorder) logCall(ctx context.Context, s span, status op.Status) {
	level := slog.LevelInfo
	if status == op.StatusUnknown {
		level = slog.LevelWarn
	} else if s.nested || s.name == "batch status" && status == op.StatusOK { // a helper's steps, and submit's polling
		level = slog.LevelDebug
	}
	if !r.log.Enabled(ctx, level) {
		return
	}
	var fields []slog.Attr
	for _, a := range s.attributes {
		fields = append(fields, slog.String(a.name, a.value))
	}
	r.log.LogAttrs(ctx, level, "call", append(
		fields,
		slog.Float64("ms", float64(s.took.Microseconds())/1000),
		slog.String("trace_id", s.trace.String()),
		slog.String("span_id", s.span.String()),
	)...)
}

func badSetting(name, fault string) error {
	return op.Invalid("bad_setting", "%s %s", name, fault).
		WithHint("Correct it or unset it; docs/operations.md lists the settings")
}
