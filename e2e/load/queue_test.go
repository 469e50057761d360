//go:build apps

package load

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// TestQueue uses the store's own queue, with -in-flight jobs running on full workers and as many again waiting.
func TestQueue(t *testing.T) {
	db, ctx := newDatabase(t), t.Context()
	stores := make([]*store.Store, *clients)
	for i := range stores {
		stores[i] = db.openStore()
	}
	const rounds, fills = 24, 20
	db.submit(2**inFlight + rounds*fills)
	// These leases never run out, so that the test's pace does not change what it measures.
	db.exec(fmt.Sprintf(`UPDATE jobs SET state = 'running', worker = 'w' || (id - 1) / %d, lease = 1e15 WHERE id <= %d;
		INSERT INTO workers SELECT worker, count(*), 1e15 FROM jobs WHERE state = 'running' GROUP BY worker;
		ANALYZE`, policy.MaxSlots, *inFlight))

	var mu sync.Mutex
	var turns []store.Attempt
	dispatch := func(ctx context.Context, c int) error {
		round, err := stores[c].Dispatch(ctx,
			func(board *store.Board) []store.QueuedJob { return board.Ready[:min(fills, board.Free)] })
		mu.Lock()
		defer mu.Unlock()
		turns = append(turns, round.Attempts...)
		return err
	}
	full := db.measure(rounds, func() { db.share(rounds, dispatch) })
	if len(turns) > 0 {
		t.Fatalf("%d jobs were dispatched to full workers", len(turns))
	}
	report("a round of dispatch with no slot free: %.1f ms of CPU; %.0f a second", full.cpuMillis, full.perSecond)

	db.exec(fmt.Sprintf(`INSERT INTO workers VALUES ('free', %d, 1e15)`, rounds*fills))
	giving := db.measure(rounds, func() { db.share(rounds, dispatch) })
	if len(turns) != rounds*fills {
		t.Fatalf("%d rounds dispatched %d jobs", rounds, len(turns))
	}
	report("a round that fills %d slots: %.1f ms of CPU; %.0f a second", fills, giving.cpuMillis, giving.perSecond)

	leases := make([]*store.Lease, *clients)
	for c := range leases {
		var err error
		_, leases[c], err = stores[c].BeginAttempt(ctx, turns[len(turns)-1-c], "free")
		db.check(err)
	}
	renewal := db.measure(*runs, func() {
		db.share(*runs, func(ctx context.Context, c int) error { return stores[c].Renew(ctx, leases[c]) })
	})
	report("a lease's renewal: %.2f ms of CPU, %.1f KB of log; %.0f a second", renewal.cpuMillis, renewal.logKB,
		renewal.perSecond)
}
