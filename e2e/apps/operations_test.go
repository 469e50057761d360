//go:build apps

package apps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func outputOf(t *testing.T, input string, command ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	process := exec.Command(command[0], command[1:]...)
	process.Stdin, process.Stderr = strings.NewReader(input), &complaints
	output, err := process.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", command, err, output, &complaints)
	}
	return string(output)
}

// awaitPage polls another process until its page has a text.
func awaitPage(t *testing.T, url, text string) string {
	t.Helper()
	var body []byte
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.Get(url); err == nil {
			body, _ = io.ReadAll(response.Body)
			response.Body.Close()
			if strings.Contains(string(body), text) {
				return string(body)
			}
		}
	}
	t.Fatalf("%s never had %q:\n%s", url, text, body)
	return ""
}

func TestPrometheusScrapesAServerAndAlertsOnAnIncident(t *testing.T) {
	t.Parallel()
	promtool := testbed.PrometheusProgram(t, "promtool")
	rules, _ := filepath.Abs("../../deploy/prometheus-rules.yml")
	outputOf(t, "", promtool, "check", "rules", "--lint-fatal", rules)
	outputOf(t, "", promtool, "test", "rules", "../../deploy/prometheus-rules.test.yml")

	b := harness.New(t)
	server, site := harness.Serve(b.With("BELAY_METRICS_TOKEN=for-scrapes")), harness.NewPurchase(b)
	b.OK("open", site.Origin, "--allow", site.Origin)
	b.Want(op.StatusDenied, "open", "http://127.0.0.2:1/")
	page := server.Ask("GET /metrics", "for-scrapes", "").Raw + "\n"
	outputOf(t, page, promtool, "check", "metrics")
	source, _ := os.ReadFile(rules)
	for _, series := range regexp.MustCompile(`belay_\w+(\{kind="\w+"\})?`).FindAllString(string(source), -1) {
		if !regexp.MustCompile(`\n` + regexp.QuoteMeta(series) + `[ {]`).MatchString(page) {
			t.Errorf("a rule reads %s, which is not served", series)
		}
	}

	address := testbed.ReservePort(t).Addr()
	prometheus := exec.Command(
		testbed.PrometheusProgram(t, "prometheus"),
		"--web.listen-address",
		address,
		"--storage.tsdb.path",
		t.TempDir(),
		"--config.file",
		b.Write("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - {job_name: belay, scheme: https, tls_config: {ca_file: %q}, authorization: {credentials: for-scrapes},
  static_configs: [{targets: [%q]}]}
`, rules, server.CA, strings.TrimPrefix(server.URL, "https://"))),
	)
	if err := prometheus.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { prometheus.Process.Kill(); prometheus.Wait() }()
	firing := awaitPage(t, "http://"+address+"/api/v1/alerts", "BelayDomainPolicyHit")
	if strings.Count(firing, `"state":"firing"`) != 1 {
		t.Errorf("the alerts are %s", firing)
	}
}

func TestTheCollectorsParserReadsBothEncodings(t *testing.T) {
	t.Parallel()
	parser := filepath.Join(t.TempDir(), "otlp")
	outputOf(t, "", "go", "build", "-C", "testdata/otlp", "-o", parser)
	for _, protocol := range []string{"", "http/json"} {
		exports := make(chan [2]string, 1)
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			exports <- [2]string{r.Header.Get("Content-Type"), string(body)}
		}))
		defer collector.Close()
		b, began := harness.New(t), time.Now()
		server := harness.Serve(
			b.With("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
				"OTEL_SERVICE_NAME=büro", "OTEL_BSP_SCHEDULE_DELAY=600000"),
		)
		token, _ := os.ReadFile(filepath.Join(b.Home, "operator.token"))
		server.Ask("POST /v1/snapshot", strings.TrimSpace(string(token)), "", "Traceparent",
			"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
		if err := server.Stop(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		export := <-exports
		parsed := outputOf(t, export[1], parser, export[0])
		for _, want := range []string{
			`{"key":"service.name","value":{"stringValue":"büro"}}`, `"scope":{"name":"belay"}`, `"traceId":"0af7651916cd43dd8448eb211c80319c"`, `"parentSpanId":"b7ad6b7169203331"`,
			`"name":"snapshot","kind":2`, `{"key":"belay.caller","value":{"stringValue":"operator"}}`, `"status":{"code":2}`,
		} {
			if !strings.Contains(parsed, want) {
				t.Errorf("%s: the collector did not find %s in %s", export[0], want, parsed)
			}
		}
		var times struct {
			ResourceSpans []struct {
				ScopeSpans []struct {
					Spans []struct {
						Start int64 `json:"startTimeUnixNano,string"`
						End   int64 `json:"endTimeUnixNano,string"`
					}
				}
			}
		}
		json.Unmarshal([]byte(parsed), &times)
		span := times.ResourceSpans[0].ScopeSpans[0].Spans[0]
		if span.Start < began.UnixNano() || span.End <= span.Start || span.End > time.Now().UnixNano() {
			t.Errorf("%s: the span's times are %+v", export[0], span)
		}
	}
}

func TestAWorkerIsReadyOnlyWithItsDatabaseAndUntilItDrains(t *testing.T) {
	t.Parallel()
	postgres := testbed.Postgres(t)
	b, address := harness.New(t).With("BELAY_DATABASE_URL="+postgres.NewDatabase(t)), testbed.ReservePort(t).Addr()
	site := harness.NewPurchase(b)
	worker := b.Worker("--listen", address, "--slots", "3")
	awaitPage(t, "http://"+address+"/readyz", "database ok\npolicy ok\naccepting ok\n")
	awaitPage(t, "http://"+address+"/metrics", "belay_worker_slots 3\n")
	b.Want(op.StatusDenied, "open", "http://"+address+"/metrics")

	postgres.Stop(testbed.Fast)
	awaitPage(t, "http://"+address+"/readyz", "database failed")
	page := awaitPage(t, "http://"+address+"/metrics", `belay_ready{check="database"} 0`)
	if strings.Contains(page, "belay_alerts_open") {
		t.Errorf("with no database, the metrics claim:\n%s", page)
	}
	if err := postgres.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	awaitPage(t, "http://"+address+"/readyz", "database ok")

	site.SetDelay(time.Minute)
	site.Arm(demo.SlowReply, 1)
	b.Operator().Enqueue(site.Queued(b, ""), b.Rows("A", 1), "--approve")
	awaitPage(t, "http://"+address+"/metrics", "belay_queue_jobs{state=\"running\"} 1\n")
	worker.Process.Signal(syscall.SIGTERM)
	awaitPage(t, "http://"+address+"/readyz", "accepting failed")
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	for _, name := range []string{"belay.service", "belay-worker.service"} {
		source, err := os.ReadFile("../../deploy/" + name)
		unit := filepath.Join(t.TempDir(), name)
		if err != nil ||
			os.WriteFile(unit, bytes.ReplaceAll(source, []byte("/usr/local/bin/belay"), []byte(self)), 0o644) != nil {
			t.Fatal(err)
		}
		// It exits 0 for a setting that it ignores, and only says so.
		output, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput()
		if err != nil || strings.Contains(string(output), name) {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}
