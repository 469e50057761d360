//go:build apps

package load

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/internal/platform/home"
)

// ofTheQueue matches what a worker does by the clock, whatever its runs do. TestQueue measures that.
var ofTheQueue = regexp.MustCompile(`\b(meters|workers|river_leader|river_queue)\b|EXISTS \(SELECT 1 FROM jobs WHERE`)

// record has a real worker do the example's task, and keeps its statements of the second time.
func (db database) record() *recording {
	b := harness.New(db).With(home.DatabaseVariable + "=" + db.url)
	site := harness.NewPurchase(b)
	task := site.Queued(b, "")
	worker := b.With(home.DatabaseVariable + "=" + db.url + "&log_statement=all").Worker()
	purchase := func(key string) {
		batch := b.Operator().Enqueue(task, b.Write("rows.csv", "ref,quantity\n"+key+",2\n"), "--approve")
		site.CheckOnce(b, b.AwaitBatch(batch, harness.Ended))
	}
	purchase("FIRST")
	r := &recording{idsFrom: map[string]int64{}}
	for i, sequence := range db.texts(`SELECT sequencename FROM pg_sequences`) {
		from := firstID + int64(i)*idsPerTable
		r.idsFrom[strings.TrimSuffix(sequence, "_id_seq")] = from
		db.number(fmt.Sprintf(`SELECT setval('%s', %d)`, sequence, from))
	}
	before := len(db.server.Log())
	purchase(recordedKey)
	db.check(worker.Process.Signal(syscall.SIGTERM))
	db.check(worker.Wait())
	b.OK("daemon", "stop")
	r.units = slices.DeleteFunc(readLog(db.server.Log()[before:]), func(u *unit) bool { return u.has(ofTheQueue) })
	return r
}

// TestRuns replays every statement of one real queued run, many times over.
func TestRuns(t *testing.T) {
	db := newDatabase(t)
	r := db.record()
	db.submit(*inFlight + *runs)
	db.exec(`UPDATE jobs SET state = 'dispatched', turn = 1 WHERE state = 'queued'`)
	all := make([]client, *clients)
	for i := range all {
		var err error
		all[i], err = connect(t.Context(), db.url)
		db.check(err)
	}

	half, halfDone := len(r.units)/2, make(chan *runCopy, *inFlight+*clients)
	begin := func(ctx context.Context, c int) error {
		run := r.newCopy()
		defer func() { halfDone <- run }()
		return all[c].play(ctx, run, r.units[:half])
	}
	db.exec("ANALYZE") // as a server that had been running would have
	db.share(*inFlight, begin)
	db.exec("ANALYZE")
	each := db.measure(*runs, func() {
		db.share(*runs, func(ctx context.Context, c int) error {
			if err := begin(ctx, c); err != nil {
				return err
			}
			return all[c].play(ctx, <-halfDone, r.units[half:])
		})
	})

	// A replay that changed no rows would be fast, and mean nothing.
	done := db.number(
		`SELECT count(*)::float8 FROM jobs JOIN runs ON runs.id = jobs.run JOIN ledger ON ledger.run = runs.id
		WHERE jobs.state = 'ended' AND runs.state = 'done' AND ledger.state = 'committed' AND business_key LIKE 'KEY-%'`,
	)
	if int(done) != *runs {
		t.Errorf("%v of %d runs are done, with their jobs ended and their writes committed", done, *runs)
	}
	var statements, durable int
	for _, u := range r.units {
		statements += len(u.statements)
		if u.durable && u.has(changing) {
			durable++
		}
	}
	report(
		"a run: %d statements, at most %d commits that wait for the disk, %.1f ms of CPU, %.0f KB of log, %.0f KB stored; %.0f a second",
		statements, durable, each.cpuMillis, each.logKB, each.storedKB, each.perSecond)
	report("a connection: %.1f MB of its own", db.privateMB(all[0].conns[true].PID()))
}
