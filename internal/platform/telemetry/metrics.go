package telemetry

import (
	"maps"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// Page holds what is measured for one scrape. A name that ends in _total is a counter, and any other a gauge.
type Page struct{ metrics []prometheus.Metric }

// Add gives a metric that has one value.
func (p *Page) Add(name, help string, value float64) { p.add(name, help, value, nil) }

// AddBy gives a metric with one label. Each of always is there even at zero, so that a rule can see it rise.
func (p *Page) AddBy(name, help, label string, counts map[string]int, always ...string) {
	all := map[string]int{}
	for _, value := range always {
		all[value] = 0
	}
	maps.Copy(all, counts)
	for value, count := range all {
		p.add(name, help, float64(count), prometheus.Labels{label: validUTF8(value)})
	}
}

func (p *Page) add(name, help string, value float64, labels prometheus.Labels) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	description := prometheus.NewDesc(name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(description, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	p.metrics = append(p.metrics, metric)
}

// Describe implements prometheus.Collector. A page's metrics are not known in advance.
func (p *Page) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (p *Page) Collect(metrics chan<- prometheus.Metric) {
	for _, metric := range p.metrics {
		metrics <- metric
	}
}

// processMetrics are those that the process keeps between scrapes.
type processMetrics struct {
	registry  *prometheus.Registry
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newProcessMetrics() processMetrics {
	labels := []string{"op", "status"}
	m := processMetrics{
		registry: prometheus.NewRegistry(),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "belay_calls_total",
			Help: "Calls that this process has answered, with each step of a helper.",
		}, labels),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "belay_call_duration_seconds",
			Help: "How long those calls took.",
			// From a click to a run that waits for a person.
			Buckets: []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120},
		}, labels),
	}
	m.registry.MustRegister(m.calls, m.durations,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// validUTF8 is for labels and attributes: one bad byte would lose a whole scrape or batch.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
