package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"belay/internal/op"
)

func submitKeys(t *testing.T, s *Store, limit int, keys ...string) string {
	t.Helper()
	sub := Submission{
		Batch:   Batch{Tenant: "t", Task: "buy", TaskHash: "h", PackHash: "p"},
		Pack:    []byte("{}"),
		Limit:   limit,
		SignsIn: true,
	}
	for i, key := range keys {
		sub.Rows = append(
			sub.Rows,
			SubmittedRow{
				Number: i + 2,
				Key:    key,
				Job:    Job{BusinessID: key, Inputs: json.RawMessage(`{}`), InputsHash: key},
			},
		)
	}
	id, err := s.Submit(t.Context(), sub)
	check(t, err)
	return id
}

func dispatchAll(t *testing.T, s *Store) Dispatched {
	t.Helper()
	check(t, s.OfferSlots(t.Context(), "w", 10))
	round, err := s.Dispatch(t.Context(), func(b *Board) []QueuedJob { return b.Ready[:min(b.Free, len(b.Ready))] })
	check(t, err)
	return round
}

func statesOf(t *testing.T, s *Store, batch string) string {
	t.Helper()
	rows, err := s.BatchRows(t.Context(), batch)
	check(t, err)
	var states []string
	for _, row := range rows {
		states = append(states, row.State)
	}
	return fmt.Sprint(states)
}

func TestWorkerWhoseJobWasTakenCanClaimAndChangeNothing(t *testing.T) {
	s, ctx := openAt(t, newPath(t)), t.Context()
	submitKeys(t, s, 0, "A")
	attempt := dispatchAll(t, s).Attempts[0]
	_, lease, err := s.BeginAttempt(ctx, attempt, "w")
	check(t, err)
	if _, _, err := s.BeginAttempt(ctx, attempt, "other"); !errors.Is(err, ErrNotFound) {
		t.Fatalf("an attempt was taken twice: %v", err)
	}
	r, err := s.CreateRun(Under(ctx, lease), Run{Tenant: "t", Task: "buy", Key: "A"})
	check(t, errors.Join(err, s.AttachRun(ctx, lease, r.ID), s.Renew(ctx, lease)))

	// By the database's word its time is up, though its own clocks say that it is not.
	_, err = s.exec(ctx, s.durable, `UPDATE jobs SET lease = 1`)
	check(t, err)
	round := dispatchAll(t, s)
	job, successor, err := s.BeginAttempt(ctx, round.Attempts[0], "w")
	check(t, err)
	if round.TakenOver != 1 || job.Run != r.ID || job.TransientFailures != 1 {
		t.Fatalf("after %+v the job is %+v", round, job)
	}
	write := Write{Owner: Owner{Tenant: "t", Run: r.ID}, Attempt: 1, Commits: true}
	for name, change := range map[string]func() error{
		"claim": func() error { _, err := s.Claim(Under(ctx, lease), write); return err },
		"end": func() error {
			_, err := s.UpdateRun(Under(ctx, lease), "t", r.ID, func(*Run) error { return nil })
			return err
		},
		"renew": func() error { return s.Renew(ctx, lease) },
		"leave": func() error { return s.EndAttempt(ctx, lease, JobOutcome{EndedAs: "failed"}) },
	} {
		lease.until.Store(new(time.Now().Add(time.Minute)))
		if err := change(); !op.HasCode(err, op.CodeLeaseLost) || lease.Err() == nil {
			t.Errorf("%s under a lost lease gave %v", name, err)
		}
	}
	_, err = s.Claim(Under(ctx, successor), write)
	check(t, err)
}

func TestSubmittingAgainQueuesOnlyWhatIsNotDone(t *testing.T) {
	s, ctx := openAt(t, newPath(t)), t.Context()
	if got := statesOf(t, s, submitKeys(t, s, 2, "A", "B", "C", "D")); got != "[queued queued skipped skipped]" {
		t.Fatal(got)
	}
	for i, attempt := range dispatchAll(t, s).Attempts {
		job, lease, err := s.BeginAttempt(ctx, attempt, "w")
		check(t, err)
		r, err := s.CreateRun(ctx,
			Run{Tenant: "t", Task: "buy", Key: job.BusinessID, State: []string{RunDone, "failed"}[i]})
		check(t, errors.Join(err, s.EndAttempt(ctx, lease, JobOutcome{EndedAs: r.State, Run: r.ID})))
	}
	if got := statesOf(t, s, submitKeys(t, s, 2, "A", "B", "C", "D")); got != "[done queued queued skipped]" {
		t.Fatal(got)
	}
	_, err := s.Submit(ctx, Submission{Batch: Batch{Tenant: "t", Task: "buy"}, Rows: []SubmittedRow{
		{Number: 2, Job: Job{BusinessID: "new"}}, {Number: 3, Job: Job{BusinessID: "A", InputsHash: "other"}},
	}})
	load, _ := s.QueueLoad(ctx)
	if reused, ok := errors.AsType[*OtherInputsError](err); !ok || reused.Row.Number != 3 || load.Queued != 2 {
		t.Fatalf("a key with other inputs gave %v, and left %+v", err, load)
	}
}

func TestJobThatIsApprovedAsItParksIsQueued(t *testing.T) {
	s, ctx := openAt(t, newPath(t)), t.Context()
	batch := submitKeys(t, s, 0, "A", "B")
	attempts := dispatchAll(t, s).Attempts
	var leases []*Lease
	for _, attempt := range attempts {
		_, lease, err := s.BeginAttempt(ctx, attempt, "w")
		check(t, err)
		leases = append(leases, lease)
	}
	_, err := s.Submit(ctx, Submission{
		Batch: Batch{Tenant: "t", Task: "buy", TaskHash: "h", PackHash: "p", ApprovedBy: "operator"},
		Rows:  []SubmittedRow{{Number: 2, Job: Job{BusinessID: "A", InputsHash: "A"}}},
	})
	check(
		t,
		errors.Join(err, s.EndAttempt(ctx, leases[0], JobOutcome{Approval: "a1"}),
			s.EndAttempt(ctx, leases[1], JobOutcome{Approval: "a2"})),
	)
	if got := statesOf(t, s, batch); got != "[queued waiting]" {
		t.Fatal(got)
	}
}

func TestRacingSubmissionsAndDispatchersGiveEachJobOneAttempt(t *testing.T) {
	s := openAt(t, newPath(t))
	var racers sync.WaitGroup
	attempts := make(chan Attempt, 100)
	for range 4 {
		racers.Go(func() {
			submitKeys(t, s, 0, "A", "B", "C")
			round, err := s.Dispatch(t.Context(), func(b *Board) []QueuedJob { return b.Ready })
			check(t, err)
			for _, attempt := range append(round.Attempts, dispatchAll(t, s).Attempts...) {
				attempts <- attempt
			}
		})
	}
	racers.Wait()
	if len(attempts) != 3 {
		t.Fatalf("three jobs were given %d attempts", len(attempts))
	}
}

func TestOneJobSignsInWhileTheRestOfItsBatchWaits(t *testing.T) {
	s, ctx := openAt(t, newPath(t)), t.Context()
	submitKeys(t, s, 0, "A", "B")
	attempts := dispatchAll(t, s).Attempts
	_, first, err := s.BeginAttempt(ctx, attempts[0], "w")
	check(t, err)
	_, second, err := s.BeginAttempt(ctx, attempts[1], "w")
	check(t, errors.Join(err, s.SigningIn(ctx, first, true)))
	if err := s.SigningIn(ctx, second, true); !errors.Is(err, ErrSigningIn) {
		t.Fatalf("a second sign-in gave %v", err)
	}
	check(t, s.EndAttempt(ctx, second, JobOutcome{}))
	during := dispatchAll(t, s)
	check(t, s.SigningIn(ctx, first, false))
	if after := dispatchAll(t, s); len(during.Attempts) != 0 || len(after.Attempts) != 1 {
		t.Fatalf("dispatched %+v during the sign-in, and %+v after it", during, after)
	}
}

func TestSubmittingAnothersRowsGivesNoRightToStopThem(t *testing.T) {
	s, ctx := openAt(t, newPath(t)), t.Context()
	operator, agent, dana := Batch{Trusted: true}, Batch{}, Batch{SubmittedBy: "dana"}
	for i, c := range []struct {
		first, second Batch
		want          string
	}{
		{operator, agent, "[queued]"}, {operator, dana, "[queued]"}, {dana, Batch{SubmittedBy: "eve"}, "[queued]"},
		{dana, dana, "[stopped]"}, {agent, agent, "[stopped]"}, {dana, operator, "[stopped]"},
	} {
		submit := func(b Batch) string {
			b.Tenant, b.Task = "t", "buy"
			return must(
				s.Submit(ctx,
					Submission{Batch: b, Rows: []SubmittedRow{{Number: 2, Job: Job{BusinessID: fmt.Sprint(i)}}}}),
			)
		}
		first := submit(c.first)
		must(s.StopJobs(ctx, submit(c.second), "stopped", "it was cancelled"))
		if got := statesOf(t, s, first); got != c.want {
			t.Errorf("stopping %+v left the rows of %+v as %s", c.second, c.first, got)
		}
	}
}
