package queue

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/store"
)

// The jobs of a batch share one sign-in: the saved login that their task names, and
// the cookies and storage of the latest run that signed in, which the vault keeps under the batch's id.

func (j *jobAttempt) accounts() task.Accounts {
	if key, saved := j.job.Account(); saved {
		return task.SplitAccounts(key)
	}
	return nil
}

func (j *jobAttempt) sharedState() ([]byte, error) {
	if j.job.Login == "" {
		return nil, nil
	}
	state, _, err := j.q.Vault.KeptRun(j.job.Tenant, j.job.Batch, time.Now())
	return state, err
}

// lendCookies has a run that is about to be resumed come back with the batch's sign-in.
func (j *jobAttempt) lendCookies(r *run.Run) error {
	// A run cannot come back under a login that was never saved. This is asked before the cookies
	// are read, as revoke erases those first.
	accounts := slices.DeleteFunc(j.accounts(), func(account string) bool {
		_, err := j.q.Vault.Login(j.job.Tenant, account, time.Time{})
		return op.HasCode(err, op.CodeNoLogin)
	})
	state, err := j.sharedState()
	if state == nil {
		return err
	}
	return j.keepCookies(r.ID, accounts, state)
}

func (j *jobAttempt) keepCookies(under string, accounts task.Accounts, state []byte) error {
	rules := j.q.Policy.Current()
	if rules == nil {
		return j.q.Policy.Refresh()
	}
	return j.q.Vault.KeepRun(j.job.Tenant, under, accounts.Key(), state, time.Now().Add(rules.Logins.Lifetime))
}

// loginStamp changes whenever someone signs the job's login in.
func (j *jobAttempt) loginStamp() (string, error) {
	state, err := j.sharedState()
	stamp := fmt.Sprintf("%x", sha256.Sum256(state))
	for _, account := range j.accounts() {
		login, _ := j.q.Vault.Login(j.job.Tenant, account, time.Time{}) // having none is a stamp too
		stamp += login.Saved.String()
	}
	return stamp, err
}

// signedOut reports whether the site has ended the run's sign-in, which a helper meets as a page that it does not know.
func (j *jobAttempt) signedOut(ctx context.Context) bool {
	in, ok := j.q.Runner.SignInOf(ctx, j.who, j.q.Pool.Live(j.call), j.call)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, op.DefaultTimeout)
	defer cancel()
	lapsed, _ := in.Lapsed(ctx, false) // a site that cannot be asked has not said so
	return lapsed || j.lapsedAtWrite.Load()
}

// Renewing implements run.SharedLogin. A job that need not sign in goes back to the queue.
func (j *jobAttempt) Renewing(ctx context.Context) error {
	err := j.q.Store.SigningIn(ctx, j.lease, true)
	if err == nil {
		if stamp, err := j.loginStamp(); err != nil || stamp == j.login {
			return err
		}
	} else if !errors.Is(err, store.ErrSigningIn) {
		return err
	}
	j.leave(store.JobOutcome{})
	return j.lease.Err()
}

// Renewed implements run.SharedLogin.
func (j *jobAttempt) Renewed(ctx context.Context, s *session.Session, state []byte) error {
	err := j.keepCookies(j.job.Batch, j.accounts(), state)
	if r, err := j.q.Runs.Load(ctx, s.Tenant(), s.Run()); err == nil {
		sent, _ := j.q.Runs.Sent(ctx, r) // an outage counts as a transient failure by itself
		j.lapsedAtWrite.Store(sent.Stands)
	}
	j.login, _ = j.loginStamp() // if it cannot be read, the next lapse costs one more attempt
	defer j.q.Queued.Notify()
	return errors.Join(err, j.q.Store.SigningIn(ctx, j.lease, false))
}

// awaitSignIn keeps the page for a person, who signs in there or saves the login anew. The helper then starts over.
func (j *jobAttempt) awaitSignIn(ctx context.Context, held op.Approval) (store.JobOutcome, error) {
	q, again := j.q, store.JobOutcome{}
	err := q.Store.AwaitsPerson(ctx, j.lease, held.ID)
	if err == nil {
		err = j.until(ctx, held, func() bool {
			stamp, err := j.loginStamp()
			return err == nil && stamp != j.login || wake.Closed(j.draining)
		})
	}
	if err != nil {
		return again, err
	}
	outcome, err := q.Approvals.Outcome(ctx, held.ID)
	if err != nil || outcome.Stage == approval.Pending || outcome.Stage == approval.Expired {
		return again, errors.Join(err, q.Store.Withdraw(ctx, held.ID, "its run starts over"))
	}
	if err := q.Store.AwaitsPerson(ctx, j.lease, ""); err != nil {
		return again, err
	}
	result, err := q.Decisions.Await(ctx, j.who, j.waitFor(held))
	if err != nil || result.Status == op.StatusOK {
		return again, err
	}
	return j.conclude(ctx, result)
}
