package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func newRun(t testing.TB, s *Store, key string) Run {
	return must(s.CreateRun(t.Context(), Run{Tenant: "acme", Session: "s", Task: "buy", Key: key}))
}

func commitBy(r Run) Write {
	return Write{
		Owner:   Owner{r.Tenant, r.Session, r.ID},
		Attempt: r.Attempt,
		Method:  "POST",
		Target:  "POST /requests",
		Digest:  "d",
		Commits: true,
	}
}

func finish(r *Run) error {
	r.State, r.Receipt = RunDone, []byte(`{"number":"PR-1"}`)
	return nil
}

// winners runs try n times at once and counts the successes.
func winners(n int, try func(i int) error) int {
	var won atomic.Int32
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			if try(i) == nil {
				won.Add(1)
			}
		})
	}
	all.Wait()
	return int(won.Load())
}

func TestRacingRunsCommitAKeyOnce(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	stores := []*Store{openAt(t, path), openAt(t, path)} // no lock in common but the database's
	won := winners(8, func(i int) error {
		_, err := stores[i%2].Claim(ctx, commitBy(newRun(t, stores[i%2], "PO-1")))
		if err != nil && !errors.As(err, new(*KeyTakenError)) {
			t.Error(err)
		}
		return err
	})
	if won != 1 {
		t.Fatalf("%d runs claimed the key", won)
	}
	s := stores[0]
	if _, err := s.UpdateRun(ctx, "acme", newRun(t, s, "PO-1").ID, finish); !errors.As(err, new(*KeyTakenError)) {
		t.Errorf("another run finished on the key: %v", err)
	}
	holder := must(s.KeyHolder(ctx, "acme", "buy", "PO-1"))
	must(s.UpdateRun(ctx, "acme", holder.ID, finish))
	if _, err := s.UpdateRun(ctx, "acme", holder.ID, finish); !errors.Is(err, ErrRunDone) {
		t.Errorf("a done run changed: %v", err)
	}
	other := must(s.CreateRun(ctx, Run{Tenant: "other", Task: "buy", Key: "PO-1"}))
	must(s.Claim(ctx, commitBy(other)))
	if _, err := s.Run(ctx, "acme", other.ID); !errors.Is(err, ErrNotFound) {
		t.Errorf("read another tenant's run: %v", err)
	}
}

func TestOnlyFailedOrAbsentWritesFreeTheirKeys(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	for _, state := range []WriteState{Answered, Unknown, Failed, Committed, Absent} {
		for _, byRunKey := range []bool{true, false} {
			claim := func() (Write, error) {
				w := commitBy(newRun(t, s, string(state)))
				if !byRunKey {
					w.Commits = false
					return s.Claim(ctx, w, w.Run, string(state))
				}
				return s.Claim(ctx, w)
			}
			w := must(claim())
			if state == Committed || state == Absent {
				check(t, s.Resolve(ctx, w.ID, Outcome{State: Unknown}))
				check(t, s.Settle(ctx, "acme", w.ID, state == Committed, ""))
			} else {
				check(t, s.Resolve(ctx, w.ID, Outcome{State: state}))
			}
			if _, err := claim(); (err == nil) != (state == Failed || state == Absent) {
				t.Errorf("after %s (by run key: %v), a second claim gave %v", state, byRunKey, err)
			}
		}
	}
}

func TestApprovalIsDecidedOnceAndUsedOnce(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	owner := Owner{Tenant: "acme", Session: "s"}
	ask := func(life time.Duration) string {
		return must(s.CreateApproval(ctx, Approval{Owner: owner, Digest: "d", Expires: time.Now().Add(life)})).ID
	}
	id := ask(time.Hour)
	if won := winners(6, func(i int) error { return s.Decide(ctx, id, i%2 == 0, "ana", "") }); won != 1 || id != "a1" {
		t.Errorf("%s was decided %d times", id, won)
	}
	id = ask(time.Hour)
	claim := func(o Owner, digest string) error {
		_, err := s.Claim(ctx, Write{Owner: o, Approval: id, Digest: digest})
		return err
	}
	if err := claim(owner, "d"); !errors.Is(err, ErrNotGranted) {
		t.Errorf("claim before the decision: %v", err)
	}
	check(t, s.Decide(ctx, id, true, "ana", ""))
	for _, err := range []error{claim(owner, "other content"), claim(Owner{Tenant: "acme", Session: "other"}, "d")} {
		if !errors.Is(err, ErrNotGranted) {
			t.Errorf("claim of what was not approved: %v", err)
		}
	}
	if won := winners(6, func(int) error { return claim(owner, "d") }); won != 1 {
		t.Errorf("used %d times", won)
	}
	id = ask(-time.Second)
	err := s.Decide(ctx, id, true, "ana", "")
	if !errors.Is(err, ErrNotPending) || must(s.Approval(ctx, id)).State != Expired {
		t.Errorf("an expired approval: %v", err)
	}
	if pending := must(s.PendingApprovals(ctx, "")); len(pending) != 0 {
		t.Errorf("pending: %+v", pending)
	}
}

func TestSupersededAttemptCannotClaim(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	old := newRun(t, s, "")
	current := must(s.UpdateRun(ctx, "acme", old.ID, func(r *Run) error { r.Attempt++; return nil }))
	if _, err := s.Claim(ctx, commitBy(old)); !errors.Is(err, ErrStaleAttempt) {
		t.Errorf("old attempt: %v", err)
	}
	must(s.Claim(ctx, commitBy(current)))
}

// BenchmarkRuns shows that neither starting nor listing slows as runs pile up.
func BenchmarkRuns(b *testing.B) {
	for _, stored := range []int{100, 100_000} {
		ctx, s := b.Context(), openAt(b, newPath(b))
		must(s.exec(ctx, s.quick, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO runs (tenant, session, task, task_hash, task_source, trusted, business_key, inputs, state,
			created, updated)
			SELECT 'acme', 's', 'buy', '', '', FALSE, 'PO-' || i, '{}', 'done', i, i FROM n`, stored))
		b.Run(fmt.Sprintf("list/%d", stored), func(b *testing.B) {
			for b.Loop() {
				must(s.Runs(ctx, RunFilter{Tenant: "acme"}))
				must(s.Runs(ctx, RunFilter{Tenant: "acme", State: RunOpen}))
			}
		})
		b.Run(fmt.Sprintf("start/%d", stored), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				key := fmt.Sprint("new-", i)
				must(s.Runs(ctx, RunFilter{Tenant: "acme", Task: "buy", Key: key}))
				newRun(b, s, key)
			}
		})
	}
}

func BenchmarkClaim(b *testing.B) {
	ctx, s := b.Context(), openAt(b, newPath(b))
	for b.Loop() {
		check(b, s.Resolve(ctx, must(s.Claim(ctx, Write{Owner: Owner{Tenant: "acme"}})).ID, Outcome{State: Answered}))
	}
}
