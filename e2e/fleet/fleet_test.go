//go:build apps && faults

package fleet

import (
	"flag"
	"fmt"
	"syscall"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

var runs = flag.Int("runs", 16, "how many rows the batch under faults has")

func TestBatchOnThreeWorkersThroughKillsAPauseAndACrashOfTheDatabase(t *testing.T) {
	t.Parallel()
	r := newRig(t, "recovery: {wait: 3s}\nqueue: {slots: 2}")
	workers := []*worker{r.startWorker(), r.startWorker(), r.startWorker()}
	task := r.Queued(r.b, harness.SignsInByHelper)
	// The worst moment for a pause: the write is approved and claimed, and has not left.
	paused := workers[0]
	paused.arm("after-claim", "pause")
	workers[1].arm("after-send", "")
	r.Arm(demo.DroppedReply, 2)
	began := time.Now()
	id := r.b.Enqueue(task, r.b.Rows("R", *runs), "--approve")
	committed := func(share float64) {
		r.await("more records", func() bool { return float64(len(r.State().Requests)) >= share*float64(*runs) })
	}
	takeovers := make(chan time.Duration, 20)
	lost := 0
	lose := func(w *worker, state byte) {
		r.await("a worker lost", func() bool { return w.state() == state })
		lost++
		go func(since time.Time) {
			for r.jobsOf(w) != 0 && t.Context().Err() == nil {
				time.Sleep(100 * time.Millisecond)
			}
			takeovers <- time.Since(since)
		}(time.Now())
	}
	lose(paused, 'T')
	lose(workers[1], 'Z')
	workers[1] = r.startWorker()
	committed(0.25)
	if err := r.postgres.Restart(t.Context(), testbed.Immediate); err != nil {
		t.Fatal(err)
	}
	r.await("others finishing what the paused worker had", func() bool {
		return r.jobsOf(paused) == 0 && r.count(`jobs WHERE state <> 'ended' AND mishaps > 0`) == 0
	})
	paused.Process.Signal(syscall.SIGCONT)
	points := []string{"after-claim", "before-outcome", "before-claim", "after-approve", "after-send"}
	for i, point := range points[:min(len(points), *runs/100)] {
		committed(0.5 + 0.08*float64(i))
		w := &workers[1+i%2]
		(*w).arm(point, "")
		lose(*w, 'Z')
		*w = r.startWorker()
	}
	batch := r.b.AwaitBatch(id, harness.Ended)
	took := time.Since(began)

	// The worker that was paused must still be of use, which also gives a late write of its the time to arrive.
	for _, w := range workers[1:] {
		w.Process.Signal(syscall.SIGTERM)
		if w.Wait() != nil {
			t.Errorf("a worker did not drain: %v", w.ProcessState)
		}
	}
	r.CheckOnce(r.b, r.b.AwaitBatch(r.b.Enqueue(task, r.b.Rows("LATER", 1), "--approve"), harness.Ended))
	r.CheckOnce(r.b, batch)
	if len(r.State().Requests) != *runs+1 {
		t.Errorf("the site has %d records for %d rows", len(r.State().Requests), *runs+1)
	}
	var times []time.Duration
	for range lost {
		times = append(times, (<-takeovers).Round(100*time.Millisecond))
	}
	fmt.Printf(
		"%d rows in %s: %v. %d writes arrived, and %d were settled as absent. %d jobs met a mishap. Takeovers: %v\n",
		*runs, took.Round(time.Second), batch.Counts, r.Received()-1, r.count(`ledger WHERE state = 'absent'`),
		r.count(`jobs WHERE mishaps > 0`), times)
}

func TestDecisionReachesTheWorkerThatHoldsTheWriteOrAnyOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, "queue: {park_after: 10m}")
	task := r.Queued(r.b, "")
	id := r.b.Enqueue(task, r.b.Rows("D", 3))
	r.b.OK("batch", "status", id).Has("no worker is running")
	first := r.startWorker()
	rows := r.b.AwaitBatch(id, harness.Counts(op.RowWaiting, 3)).Rows
	r.b.OK("approve", rows[0].Approval)
	r.b.OK("reject", rows[1].Approval)
	r.b.AwaitBatch(id, func(b op.Batch) bool { return b.Counts["done"] == 1 && b.Counts["rejected"] == 1 })

	// Draining gives up the browser that waits, and keeps its approval.
	first.Process.Signal(syscall.SIGTERM)
	if first.Wait() != nil {
		t.Fatalf("the worker did not drain: %v", first.ProcessState)
	}
	r.b.OK("approve", rows[2].Approval)
	r.startWorker()
	batch := r.b.AwaitBatch(id, harness.Ended)
	got := fmt.Sprint(batch.Counts)
	if got != "map[done:2 rejected:1]" || r.Received() != 2 || batch.Rows[2].Run != rows[2].Run {
		t.Fatalf("%d writes arrived for %+v", r.Received(), batch)
	}
	r.b.OK("trace", "verify", rows[2].Run)
}
