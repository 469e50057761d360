package frontends

import (
	"database/sql"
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
		b.Run(page[0], func(b *testing.B) { compareLoads(b, people, page[1], page[2]) })
	}
}

// BenchmarkConsoleBatch is BenchmarkConsole for a batch of 30 rows and one of 10,000, whose last few rows failed.
func BenchmarkConsoleBatch(b *testing.B) {
	var people []*harness.Person
	for _, rows := range []int{30, 10_000} {
		belay := harness.New(b)
		storeEndedBatch(b, home.Dir(belay.Home).Database(), rows)
		people = append(people, harness.NewPerson(belay))
	}
	b.Run("batch", func(b *testing.B) { compareLoads(b, people, "/batches/default/b1", ".panel:not(.flush) td") })
	b.Run("failed", func(b *testing.B) { compareLoads(b, people, "/batches/default/b1?state=failed", "td") })
	b.Run("list", func(b *testing.B) { compareLoads(b, people, "/batches", "td") })
}

func compareLoads(b *testing.B, people []*harness.Person, page, drawn string) {
	var times [2][]float64
	for b.Loop() {
		for i, person := range people {
			start := time.Now()
			person.Go(page).Until(fmt.Sprintf("document.querySelector(%q)?.offsetWidth", drawn), nil)
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
	}
	small, large := slices.Sorted(slices.Values(times[0]))[b.N/2], slices.Sorted(slices.Values(times[1]))[b.N/2]
	b.ReportMetric(small, "small-ms")
	b.ReportMetric(large, "large-ms")
	b.ReportMetric(large/small, "ratio")
}

// storeEndedBatch submits rows, and ends each with a run as the queue would.
func storeEndedBatch(b *testing.B, path string, rows int) {
	sub := store.Submission{Batch: store.Batch{Tenant: "default", Task: "buy"}}
	for i := range rows {
		key := fmt.Sprint("K-", i)
		sub.Rows = append(sub.Rows, store.SubmittedRow{Number: i + 2, Key: key, Job: store.Job{BusinessID: key}})
	}
	records, err := store.Open(path)
	if err == nil {
		_, err = records.Submit(b.Context(), sub)
	}
	if err != nil || records.Close() != nil {
		b.Fatal(err)
	}
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(`INSERT INTO runs (id, tenant, session, task, task_hash, task_source, trusted, business_key,
			inputs, state, checkpoint, receipt, created, updated)
			SELECT id, tenant, 's', task, '', hex(zeroblob(500)), TRUE, business_id, '{}',
			iif(id > $1, 'failed', 'done'), hex(zeroblob(300)), '{"number": "PR-1"}', 1, 1 FROM jobs;
			UPDATE jobs SET state = 'ended', run = id, ended_as = iif(id > $1, 'failed', 'done')`, rows-3)
	}
	if err != nil || db.Close() != nil {
		b.Fatal(err)
	}
}
