package telemetry

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"belay/internal/op"
)

func recorder(logs io.Writer, variables ...string) (*Recorder, error) {
	return New(func(name string) string {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		return ""
	}, "1.0", logs)
}

func get(h http.Handler, path string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	h.ServeHTTP(w, r)
	return w
}

type exported struct {
	ResourceSpans []struct {
		ScopeSpans []struct {
			Spans []struct {
				TraceID, SpanID, ParentSpanID, Name string
				Status                              struct{ Code int }
			}
		}
	}
}

const statusError = 2

const caller = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-0"

func TestSpansContinueTheCallersTraceAndHoldNoText(t *testing.T) {
	bodies := make(chan []byte, 1)
	collector := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		unpacked, err := gzip.NewReader(r.Body)
		if err != nil || r.URL.Path != "/base/v1/traces" || r.Header.Get("Api-Key") != "a b=" {
			t.Errorf("got %s with %v: %v", r.URL, r.Header, err)
			return
		}
		body, _ := io.ReadAll(unpacked)
		bodies <- body
	}))
	defer collector.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: collector.Certificate().Raw}),
		0o600)
	var logs bytes.Buffer
	r, err := recorder(&logs, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+"/base/",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_BSP_SCHEDULE_DELAY=600000",
		"OTEL_EXPORTER_OTLP_TRACES_HEADERS=api-key=a%20b=", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
		"OTEL_EXPORTER_OTLP_CERTIFICATE="+authority)
	if err != nil {
		t.Fatal(err)
	}
	api := Continue(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		ctx, end := r.Begin(request.Context(), Call{Op: "run", Tenant: "acme"})
		_, endStep := r.Begin(ctx, Call{Op: "click"})
		endStep(op.Failure(op.Failed("covered", "the page's words")))
		end(
			op.Result{
				Status:  op.StatusOK,
				Text:    "the page's words",
				Run:     "r7",
				Receipt: map[string]string{"n": "the page's words"},
			},
		)
	}))
	get(api, "/", "Traceparent", caller+"1")
	get(api, "/", "Traceparent", caller+"0") // the caller did not sample it
	r.Close()

	var got exported
	body := <-bodies
	if err := json.Unmarshal(body, &got); err != nil {
		t.Fatal(err)
	}
	spans := got.ResourceSpans[0].ScopeSpans[0].Spans
	if len(spans) != 2 || "00-"+spans[1].TraceID+"-"+spans[1].ParentSpanID+"-0" != caller ||
		spans[0].ParentSpanID != spans[1].SpanID ||
		spans[0].Name != "click" ||
		spans[0].Status.Code != statusError ||
		spans[1].Status.Code != 0 {
		t.Errorf("got %s", body)
	}
	var line struct {
		Msg, Op, Tenant, Run string
		Span                 string `json:"span_id"`
	}
	err = json.NewDecoder(bytes.NewReader(logs.Bytes())).Decode(&line)
	if err != nil || fmt.Sprint(line) != "{call run acme r7 "+spans[1].SpanID+"}" {
		t.Errorf("the log is %s", &logs)
	}
	if strings.Contains(string(body)+logs.String(), "words") {
		t.Errorf("a page's text is in %s%s", body, &logs)
	}
}

func TestACollectorThatFailsHoldsUpNoCall(t *testing.T) {
	release := make(chan struct{})
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer collector.Close()
	var logs bytes.Buffer
	r, _ := recorder(&logs, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+collector.URL, "BELAY_LOG=warn")
	for range 3 * maxQueued {
		_, end := r.Begin(t.Context(), Call{Op: "click"})
		end(op.OK(""))
	}
	close(release)
	r.Close()
	if r.exporter.dropped.Load() != 3*maxQueued || strings.Count(logs.String(), "\n") != 1 {
		t.Errorf("%d were counted as dropped, and the log is %s", r.exporter.dropped.Load(), &logs)
	}
}

func TestABusyCollectorIsTriedAgain(t *testing.T) {
	var tries atomic.Int32
	taken := make(chan struct{})
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			close(taken)
		}
	}))
	defer collector.Close()
	r, _ := recorder(io.Discard, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_BSP_SCHEDULE_DELAY=1")
	_, end := r.Begin(t.Context(), Call{Op: "click"})
	end(op.OK(""))
	<-taken
	r.Close()
	if r.exporter.dropped.Load() != 0 {
		t.Error("the span was dropped")
	}
}

func TestSettings(t *testing.T) {
	const on = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1"
	for _, off := range [][]string{
		nil, {"OTEL_SERVICE_NAME=x"}, {on, "OTEL_SDK_DISABLED=TRUE"}, {on, "OTEL_TRACES_EXPORTER=none"},
	} {
		if r, err := recorder(io.Discard, off...); err != nil || r.exporter != nil {
			t.Errorf("%q turns spans on, or gives %v", off, err)
		}
	}
	for _, wrong := range []string{
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=collector:4318",
		"OTEL_EXPORTER_OTLP_HEADERS=Bearer hunter2", "OTEL_EXPORTER_OTLP_HEADERS=a=hunter2%0A",
		"OTEL_EXPORTER_OTLP_TIMEOUT=10s", "OTEL_TRACES_SAMPLER_ARG=NaN", "OTEL_TRACES_EXPORTER=zipkin",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=absent.pem", "BELAY_LOG=loud",
	} {
		name, _, _ := strings.Cut(wrong, "=")
		_, err := recorder(io.Discard, on, "OTEL_TRACES_SAMPLER=traceidratio", wrong)
		if err == nil || !strings.HasPrefix(err.Error(), name+" ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", wrong, err)
		}
	}
}

func TestARatioKeepsThatShareOfTraces(t *testing.T) {
	variables := map[string]string{"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}
	sampler := (&environment{get: func(name string) string { return variables[name] }}).sampler()
	kept := 0
	for i := range 256 {
		result := sampler.ShouldSample(sdktrace.SamplingParameters{TraceID: trace.TraceID{0: 1, 8: byte(i)}})
		if result.Decision == sdktrace.RecordAndSample {
			kept++
		}
	}
	if kept != 64 {
		t.Errorf("%d of 256 were kept", kept)
	}
}

func TestEndpoints(t *testing.T) {
	r, _ := recorder(io.Discard)
	for _, name := range []string{"click", "click", "invented", "also invented"} {
		_, end := r.Begin(t.Context(), Call{Op: name})
		end(op.OK(""))
	}
	h := r.Handler(Subject{
		Checks: func(context.Context) []Check { return []Check{{"database", true}, {"policy", false}} },
		Measure: func(_ context.Context, p *Page) {
			p.AddBy("things", "Things.", "kind", map[string]int{"a\"\n": 3}, "none")
		},
		MayScrape: func(r *http.Request) bool { return r.Header.Get("Authorization") != "" },
	})
	for path, want := range map[string]string{
		"/healthz": "200 ok\n",
		"/readyz":  "503 database ok\npolicy failed\n",
		"/metrics": "401 The metrics need",
		"/other":   "404",
	} {
		if w := get(h, path); !strings.HasPrefix(fmt.Sprint(w.Code, " ", w.Body), want) {
			t.Errorf("%s gives %d %s", path, w.Code, w.Body)
		}
	}
	page := get(h, "/metrics", "Authorization", "Bearer x").Body.String()
	for _, want := range []string{
		`belay_ready{check="policy"} 0`, `things{kind="a\"\n"} 3`, `things{kind="none"} 0`, `belay_calls_total{op="unknown",status="ok"} 2`,
		`belay_call_duration_seconds_bucket{op="click",status="ok",le="120"} 2`,
	} {
		if !strings.Contains(page, want+"\n") {
			t.Errorf("%s is not in\n%s", want, page)
		}
	}
}

func FuzzTraceparent(f *testing.F) {
	for _, seed := range []string{
		caller + "1", caller + "1-more", "01" + caller[2:] + "1-more", "ff" + caller[2:] + "1",
		strings.ToUpper(caller) + "1", "00-" + strings.Repeat("0", 32) + caller[35:] + "1", "--",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		var c trace.SpanContext
		get(Continue(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			c = trace.SpanContextFromContext(r.Context())
		})), "/", "Traceparent", header)
		if !c.IsValid() {
			return
		}
		ids := "-" + c.TraceID().String() + "-" + c.SpanID().String() + "-"
		if header[2:53] != ids || header[:2] == "ff" || header[:2] == "00" &&
			len(strings.TrimSuffix(header, "-")) != 55 {
			t.Fatalf("%q was read as %+v", header, c)
		}
	})
}

func TestAKeyInTheEndpointIsSentAndNeverLogged(t *testing.T) {
	asked := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		asked <- user + " " + password + " " + r.RequestURI
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer collector.Close()
	var logs bytes.Buffer
	endpoint := strings.Replace(collector.URL, "//", "//me:hunter1@", 1) + "/hunter2?key=hunter3"
	r, _ := recorder(&logs, "OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint)
	_, end := r.Begin(t.Context(), Call{Op: "click", Session: "bad \xff byte"})
	end(op.OK(""))
	r.Close()
	if got := <-asked; got != "me hunter1 /hunter2/v1/traces?key=hunter3" {
		t.Errorf("the collector got %s", got)
	}
	if !strings.Contains(logs.String(), "spans are being dropped") || strings.Contains(logs.String(), "hunter") {
		t.Errorf("the log is %s", &logs)
	}
}

func BenchmarkCall(b *testing.B) {
	r, _ := recorder(io.Discard)
	for b.Loop() {
		_, end := r.Begin(b.Context(), Call{Op: "click", Tenant: "acme", Session: "s"})
		end(op.OK(""))
	}
}
