package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	checkTimeout   = 2 * time.Second
	measureTimeout = 8 * time.Second // within a scrape's usual 10
)

// Check is one condition of being ready for work.
type Check struct {
	Name string
	OK   bool
}

// Subject is the process that the endpoints describe.
type Subject struct {
	Checks  func(context.Context) []Check
	Measure func(context.Context, *Page)
	// MayScrape judges a request for the metrics. Health and readiness are open to all.
	MayScrape func(*http.Request) bool
}

// Paths are those that Handler answers.
func Paths() []string { return []string{"/healthz", "/readyz", "/metrics"} }

// Handler answers for health, readiness and metrics.
func (r *Recorder) Handler(subject Subject) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !slices.Contains(Paths(), request.URL.Path):
			http.Error(w, "Ask for /healthz, /readyz or /metrics.", http.StatusNotFound)
		case request.Method != http.MethodGet && request.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "Use GET.", http.StatusMethodNotAllowed)
		case request.URL.Path == "/healthz":
			fmt.Fprintln(w, "ok")
		case request.URL.Path == "/readyz":
			serveReadiness(w, request, subject)
		case !subject.MayScrape(request):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "The metrics need the bearer token in BELAY_METRICS_TOKEN.", http.StatusUnauthorized)
		default:
			r.serveMetrics(w, request, subject)
		}
	})
}

func (s Subject) check(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return s.Checks(ctx)
}

// serveReadiness names the checks and no cause, as anyone may ask.
func serveReadiness(w http.ResponseWriter, request *http.Request, subject Subject) {
	checks := subject.check(request.Context())
	if slices.ContainsFunc(checks, func(c Check) bool { return !c.OK }) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	for _, c := range checks {
		verdict := "failed"
		if c.OK {
			verdict = "ok"
		}
		fmt.Fprintln(w, c.Name, verdict)
	}
}

func (r *Recorder) serveMetrics(w http.ResponseWriter, request *http.Request, subject Subject) {
	ctx, cancel := context.WithTimeout(request.Context(), measureTimeout)
	defer cancel()
	page, passed := &Page{}, map[string]int{}
	for _, c := range subject.check(ctx) {
		passed[c.Name] = 0
		if c.OK {
			passed[c.Name] = 1
		}
	}
	page.AddBy("belay_ready", "1 for each check of /readyz that passes.", "check", passed)
	subject.Measure(ctx, page)
	page.AddBy("belay_build_info", "The build that is running.", "version", map[string]int{r.version: 1})
	if r.exporter != nil {
		dropped := r.exporter.dropped.Load()
		page.Add("belay_spans_dropped_total", "Spans that did not reach the collector.", float64(dropped))
	}
	measured := prometheus.NewRegistry()
	measured.MustRegister(page)
	options := promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(r.log.Handler(), slog.LevelWarn),
	}
	promhttp.HandlerFor(prometheus.Gatherers{measured, r.metrics.registry}, options).ServeHTTP(w, request)
}
