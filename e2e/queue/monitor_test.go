package queue

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
)

func TestAServerTellsOfItselfAndNothingOfItsPages(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var spans string
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		spans += string(body)
	}))
	defer collector.Close()
	b := harness.New(t)
	site := batchExample(b)
	b.Operator().OK("daemon", "stop")
	server := harness.Serve(
		b.With("BELAY_METRICS_TOKEN=for-scrapes", "BELAY_LOG=debug", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL,
			"OTEL_EXPORTER_OTLP_PROTOCOL=http/json"),
	)
	answers := func(route, token string, status int, texts ...string) string {
		t.Helper()
		reply := server.Ask(route, token, "")
		for _, text := range append(texts, "") {
			if reply.HTTP != status || !strings.Contains(reply.Raw+"\n", text) {
				t.Fatalf("%s gives %d, want %d with %q:\n%s", route, reply.HTTP, status, text, reply.Raw)
			}
		}
		return reply.Raw
	}
	answers("GET /healthz", "", 200)
	answers("GET /readyz", "", 200, "database ok\n")
	tenants := server.Token("olga", "operator", "acme")
	for _, token := range []string{"", "guess", tenants} {
		answers("GET /metrics", token, 401)
	}
	answers("POST /v1/approvals", "for-scrapes", 401)

	b.Operator().OK("submit", site.Task, b.Rows("private", 1), "--approve")
	holdOne(b, site, "held")
	const trace = "0af7651916cd43dd8448eb211c80319c"
	server.Ask("POST /v1/approvals", tenants, "", "Traceparent", "00-"+trace+"-b7ad6b7169203331-01", "Idempotency-Key",
		"one-key-for-this-call")
	page := answers("GET /metrics", "for-scrapes", 200, "belay_runs{state=\"done\"} 1\n",
		"belay_runs{state=\"open\"} 1\n", "belay_approvals_waiting 1\n",
		"belay_calls_total{op=\"submit\",status=\"ok\"} 1\n", "belay_alerts_open{kind=\"possible_duplicate\"} 0\n",
		"belay_queue_jobs{state=\"queued\"} 0\n")

	b.Policy("version: 1\nalow: []")
	answers("GET /readyz", "", 503, "policy failed\n")
	answers("GET /healthz", "", 200)
	if err := server.Stop(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}

	mu.Lock()
	defer mu.Unlock()
	for _, want := range []string{`"traceId":"` + trace, `"parentSpanId":"b7ad6b7169203331"`, `"name":"run","kind":2`, `"name":"fill","kind":1`} {
		if !strings.Contains(spans, want) {
			t.Errorf("no span has %s:\n%s", want, spans)
		}
	}
	logs := server.Log.String()
	for line := range strings.Lines(logs) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is not JSON: %s", line)
		}
	}
	if !strings.Contains(logs, `"trace_id":"`+trace) || strings.Contains(page, "acme") {
		t.Errorf("the log lacks the trace, or the metrics name a tenant:\n%s\n%s", logs, page)
	}
	for _, private := range []string{demo.Password, tenants, "for-scrapes", "private-1", "monitor-27", "PR-"} {
		if strings.Contains(spans+logs+page, private) {
			t.Errorf("%q is in a span, the log or the metrics", private)
		}
	}
}
