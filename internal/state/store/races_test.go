package store

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// twoHandles have no lock in common but the database's, like two processes.
func twoHandles(t *testing.T) [2]*Store {
	path := newPath(t)
	return [2]*Store{openAt(t, path), openAt(t, path)}
}

func TestTwoHandlesDecideAndSpendOnce(t *testing.T) {
	ctx, both := t.Context(), twoHandles(t)
	owner := Owner{Tenant: "acme", Session: "s"}
	for round := range 10 {
		id := must(
			both[0].CreateApproval(ctx, Approval{Owner: owner, Digest: "d", Expires: time.Now().Add(time.Hour)}),
		).ID
		check(t, both[0].QueueAnnouncements(ctx, time.Time{}))
		due := must(both[0].NextAnnouncement(ctx))
		keys := []string{fmt.Sprint("x", round), fmt.Sprint("y", round)}
		for _, race := range []struct {
			refusal error
			try     func(s *Store, i int) error
		}{
			{ErrNotPending, func(s *Store, _ int) error { return s.Decide(ctx, id, true, "ana", "") }},
			{ErrNotGranted, func(s *Store, _ int) error {
				_, err := s.Claim(ctx, Write{Owner: owner, Approval: id, Digest: "d"})
				return err
			}},
			{ErrRepeated, func(s *Store, i int) error {
				_, err := s.Claim(ctx, Write{Owner: owner}, keys[i%2], keys[1-i%2])
				return err
			}},
			{ErrNotFound, func(s *Store, _ int) error {
				taken, err := s.TakeAnnouncement(ctx, due, time.Now().Add(time.Hour))
				if err == nil && !taken {
					return ErrNotFound
				}
				return err
			}},
		} {
			won := winners(6, func(i int) error {
				err := race.try(both[i%2], i)
				if err != nil && !errors.Is(err, race.refusal) {
					t.Errorf("want %v, got %v", race.refusal, err)
				}
				return err
			})
			if won != 1 {
				t.Fatalf("%d were spared %q", won, race.refusal)
			}
		}
	}
}

func TestNoClaimComesBetweenReadingTheLedgerAndSettling(t *testing.T) {
	ctx, both := t.Context(), twoHandles(t)
	for range 30 {
		r := newRun(t, both[0], "")
		var seen []Write
		var claimErr error
		var claiming sync.WaitGroup
		claiming.Go(func() { _, claimErr = both[1].Claim(ctx, commitBy(r)) })
		must(both[0].UpdateRun(ctx, r.Tenant, r.ID, func(row *Run) (err error) {
			row.Attempt++
			seen, err = both[0].Writes(ctx, commitBy(r).Owner)
			return err
		}))
		claiming.Wait()
		if len(seen) == 1 && claimErr != nil || len(seen) == 0 && !errors.Is(claimErr, ErrStaleAttempt) {
			t.Fatalf("the takeover saw %d writes, and the claim gave %v", len(seen), claimErr)
		}
	}
}

func TestAKeyHasOneHolderWhileItIsTakenAndFreed(t *testing.T) {
	ctx, both := t.Context(), twoHandles(t)
	runs := [2]Run{newRun(t, both[0], "PO-1"), newRun(t, both[0], "PO-1")}
	var claims atomic.Int32
	winners(6, func(i int) error {
		s, r := both[i%2], runs[i/3]
		for range 25 {
			w, err := s.Claim(ctx, commitBy(r))
			if errors.As(err, new(*KeyTakenError)) {
				continue
			}
			claims.Add(1)
			holder, holderErr := s.KeyHolder(ctx, r.Tenant, r.Task, r.Key)
			err = errors.Join(err, holderErr, s.Resolve(ctx, w.ID, Outcome{State: Failed}))
			if err != nil || holder.ID != r.ID {
				t.Errorf("%s had a standing claim while %q held the key: %v", r.ID, holder.ID, err)
				break
			}
		}
		return nil
	})
	if _, err := both[0].KeyHolder(ctx, "acme", "buy", "PO-1"); claims.Load() == 0 || !errors.Is(err, ErrNotFound) {
		t.Errorf("after %d failed writes the key is not free: %v", claims.Load(), err)
	}
}

// There are more writers than connections, and each reads from inside its transaction.
func TestTwoHandlesLoseNoUpdate(t *testing.T) {
	ctx, both := t.Context(), twoHandles(t)
	r := newRun(t, both[0], "")
	const writers = 24
	winners(writers, func(i int) error {
		s := both[i%2]
		_, err := s.UpdateRun(ctx, r.Tenant, r.ID, func(row *Run) error {
			row.Attempt++
			_, err := s.Writes(ctx, commitBy(r).Owner)
			return err
		})
		err = errors.Join(
			err,
			s.AppendStep(ctx, r.Tenant, r.ID,
				func(seq int, previous string) (Step, error) { return Step{seq, previous, strconv.Itoa(seq)}, nil }),
			s.Folder("f").Update(ctx, "count", func(old []byte) ([]byte, error) { return append(old, 0), nil }),
		)
		chain, steps, readErr := s.Steps(ctx, r.Tenant, r.ID)
		if err != nil || readErr != nil || chain.Length != len(steps) {
			t.Errorf("%v, %v; a head of %d on %d steps", err, readErr, chain.Length, len(steps))
		}
		return nil
	})
	steps := must(both[0].StepsBetween(ctx, r.Tenant, r.ID, 1, 99))
	for i := 1; i < len(steps); i++ {
		if steps[i].Body != steps[i-1].Hash {
			t.Errorf("step %d follows %q", i+1, steps[i].Body)
		}
	}
	attempts := must(both[0].Run(ctx, r.Tenant, r.ID)).Attempt - 1
	count := len(must(both[0].Folder("f").Read(ctx, "count")))
	if attempts != writers || count != writers || len(steps) != writers {
		t.Errorf("%d writers left %d attempts, a count of %d and %d steps", writers, attempts, count, len(steps))
	}
}
