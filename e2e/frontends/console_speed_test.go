package frontends

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// BenchmarkConsole loads a page in a real browser, until its content is drawn. It takes
// turns between a small store and a large one, so that a busy machine slows both alike.
func BenchmarkConsole(b *testing.B) {
	var people []*harness.Person
	for _, size := range []struct{ runs, steps int }{{10, 10}, {10_000, 1_000}} {
		belay := harness.New(b)
		records, err := store.Open(home.Dir(belay.Home).Database())
		for i := 0; i < size.runs && err == nil; i++ {
			_, err = records.CreateRun(b.Context(), store.Run{
				Tenant:     "default",
				Session:    "s",
				Task:       fmt.Sprint("task-", i%3),
				Key:        fmt.Sprint("K-", i),
				Site:       "http://127.0.0.1:8766",
				State:      "failed",
				TaskSource: strings.Repeat("#", 1000),
			})
		}
		for i := 0; i < size.steps && err == nil; i++ {
			step := trace.Step{
				Verb:    "click",
				Locator: `button "Save"`,
				Seen:    strings.Repeat("x ", 300),
				Status:  op.StatusOK,
			}
			err = trace.New(records, b.TempDir()).
				Record(b.Context(), trace.For("default", "", "r1"), step, strings.Clone)
		}
		if err != nil || records.Close() != nil {
			b.Fatal(err)
		}
		people = append(people, harness.NewPerson(belay))
	}
	for _, page := range [][3]string{
		{"list", "/runs", "td"}, {"key", "/runs?key=K-1&task=task-1", "td"},
		{"no-match", "/runs?state=failed&task=none", ".empty"}, {"trace", "/runs/default/r1", ".seq"},
	} {
		b.Run(page[0], func(b *testing.B) {
			var times [2][]float64
			for b.Loop() {
				for i, person := range people {
					start := time.Now()
					person.Go(page[1]).Until(fmt.Sprintf("document.querySelector(%q)?.offsetWidth", page[2]), nil)
					times[i] = append(times[i], time.Since(start).Seconds()*1000)
				}
			}
			small, large := slices.Sorted(slices.Values(times[0]))[b.N/2], slices.Sorted(slices.Values(times[1]))[b.N/2]
			b.ReportMetric(small, "small-ms")
			b.ReportMetric(large, "large-ms")
			b.ReportMetric(large/small, "ratio")
		})
	}
}
