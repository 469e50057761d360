package telemetry

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"belay/internal/op"
)

// Page is one scrape, in Prometheus's text format. A name that ends in _total is a counter, and any other a gauge.
type Page struct{ text bytes.Buffer }

// Add writes a metric that has one value.
func (p *Page) Add(name, help string, value float64) {
	p.describe(name, help)
	p.sample(name, value)
}

// AddBy writes a metric with one label. Each of always is written even at zero, so that a rule can see it rise.
func (p *Page) AddBy(name, help, label string, counts map[string]int, always ...string) {
	p.describe(name, help)
	for _, value := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(always), maps.Keys(counts))))) {
		p.sample(name, float64(counts[value]), label, value)
	}
}

func (p *Page) describe(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	p.describeAs(name, help, kind)
}

func (p *Page) describeAs(name, help, kind string) {
	fmt.Fprintf(&p.text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

// sample takes its labels as name, value, name, value.
func (p *Page) sample(name string, value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+escapeLabel(pair[1])+`"`)
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	p.text.WriteString(name + " " + strconv.FormatFloat(value, 'f', -1, 64) + "\n")
}

func escapeLabel(value string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`), "\n", `\n`)
}

// bucketEnds are in seconds, from a click to a run that waits for a person.
func bucketEnds() [10]float64 { return [...]float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120} }

type callKind struct {
	op     string
	status op.Status
}

type histogram struct {
	within [10]int
	count  int
	sum    time.Duration
}

type callMetrics struct {
	mu     sync.Mutex
	byKind map[callKind]histogram
}

func (c *callMetrics) observe(name string, status op.Status, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKind == nil {
		c.byKind = map[callKind]histogram{}
	}
	h := c.byKind[callKind{name, status}]
	h.count, h.sum = h.count+1, h.sum+took
	for i, end := range bucketEnds() {
		if took.Seconds() <= end {
			h.within[i]++
		}
	}
	c.byKind[callKind{name, status}] = h
}

func (c *callMetrics) write(p *Page) {
	c.mu.Lock()
	all := maps.Clone(c.byKind)
	c.mu.Unlock()
	kinds := slices.SortedFunc(maps.Keys(all),
		func(a, b callKind) int { return cmp.Or(cmp.Compare(a.op, b.op), cmp.Compare(a.status, b.status)) })
	const calls, duration = "belay_calls_total", "belay_call_duration_seconds"
	p.describe(calls, "Calls that this process has answered, with each step of a helper.")
	for _, kind := range kinds {
		p.sample(calls, float64(all[kind].count), "op", kind.op, "status", string(kind.status))
	}
	p.describeAs(duration, "How long those calls took.", "histogram")
	for _, kind := range kinds {
		h, labels := all[kind], []string{"op", kind.op, "status", string(kind.status)}
		for i, end := range bucketEnds() {
			p.sample(
				duration+"_bucket",
				float64(h.within[i]),
				append(labels, "le", strconv.FormatFloat(end, 'f', -1, 64))...)
		}
		p.sample(duration+"_bucket", float64(h.count), append(labels, "le", "+Inf")...)
		p.sample(duration+"_sum", h.sum.Seconds(), labels...)
		p.sample(duration+"_count", float64(h.count), labels...)
	}
}

// writeOwn writes what the process knows with no database.
func (r *Recorder) writeOwn(p *Page) {
	p.AddBy("belay_build_info", "The build that is running.", "version", map[string]int{r.version: 1})
	r.calls.write(p)
	if r.exporter != nil {
		p.Add("belay_spans_dropped_total", "Spans that did not reach the collector.",
			float64(r.exporter.dropped.Load()))
	}
	p.Add("go_goroutines", "Number of goroutines that currently exist.", float64(runtime.NumGoroutine()))
	p.Add("process_start_time_seconds", "Start time of the process since unix epoch in seconds.",
		float64(r.started.Unix()))
	var size, resident int
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
			p.Add("process_resident_memory_bytes", "Resident memory of this process, without its browser.",
				float64(resident*os.Getpagesize()))
		}
	}
}
