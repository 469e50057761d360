package store

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestATokenIsFoundByItsHashAndStaysRevoked(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	made := must(s.CreateToken(ctx, Token{Name: "dana", Tenant: "acme", Role: "approver", Expires: time.Now()}, "hash"))
	if _, err := s.TokenByHash(ctx, "other"); must(s.TokenByHash(ctx, "hash")) != made || !errors.Is(err, ErrNotFound) {
		t.Errorf("the wrong token was found: %v", err)
	}
	check(t, s.RevokeToken(ctx, made.ID))
	if !must(s.Token(ctx, made.ID)).Revoked || len(must(s.Tokens(ctx))) != 1 {
		t.Error("it is not on record as revoked")
	}
}

func TestARunsStartersOutlastItsSession(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	r := newRun(t, s, "k")
	check(t, s.AddStarter(ctx, Owner{r.Tenant, "first", r.ID}, "dana"))
	check(t, s.AddStarter(ctx, Owner{r.Tenant, "first", ""}, "erin"))
	check(t, s.ForgetStarters(ctx, r.Tenant, "first"))
	run := must(s.Starters(ctx, Owner{r.Tenant, "second", r.ID}))
	session := must(s.Starters(ctx, Owner{r.Tenant, "first", ""}))
	if !slices.Equal(run, []string{"dana"}) || session != nil {
		t.Errorf("the run has %v, and the session %v", run, session)
	}
	check(t, s.TrustTask(ctx, r.Tenant, r.TaskHash, r.Task, "fred"))
	if name := must(s.TrusterOf(ctx, r.Tenant, r.ID)); name != "fred" {
		t.Errorf("its task is trusted by %q", name)
	}
}

func TestOneOfRacingCallsGetsAKey(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	var calls sync.WaitGroup
	var winners atomic.Int64
	for range 8 {
		calls.Go(func() {
			if must(s.ClaimCall(ctx, "key", "digest")) == nil {
				winners.Add(1)
			}
		})
	}
	calls.Wait()
	check(t, s.AnswerCall(ctx, "key", "answer"))
	check(t, s.PruneCalls(ctx, time.Now().Add(-time.Hour)))
	first := must(s.ClaimCall(ctx, "key", "other"))
	if winners.Load() != 1 || *first != (KeyedCall{"digest", "answer"}) {
		t.Errorf("%d won, and the first is %v", winners.Load(), first)
	}
}
