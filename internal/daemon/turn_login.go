package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/store"
)

// The jobs of a batch share one sign-in: the saved login that their task names, and
// the cookies of the latest run that signed in, which the vault keeps under the batch's id.

func (t *turn) account() string {
	if account, saved := strings.CutPrefix(t.job.Login, "account "); saved {
		return account
	}
	return ""
}

func (t *turn) sharedState() ([]byte, error) {
	if t.job.Login == "" {
		return nil, nil
	}
	state, _, err := t.d.Vault.KeptRun(t.job.Tenant, t.job.Batch, time.Now())
	return state, err
}

func (t *turn) sharedCookies() (cookies browser.Cookies, err error) {
	state, err := t.sharedState()
	if state != nil {
		err = json.Unmarshal(state, &cookies)
	}
	return cookies, err
}

// lendCookies has a run that is about to be resumed come back with the batch's sign-in.
func (t *turn) lendCookies(r *run.Run) error {
	state, err := t.sharedState()
	if state == nil {
		return err
	}
	return t.keepCookies(r.ID, state)
}

func (t *turn) keepCookies(under string, state []byte) error {
	rules := t.d.policy.current()
	if rules == nil {
		return t.d.policy.refresh()
	}
	return t.d.Vault.KeepRun(t.job.Tenant, under, t.account(), state, time.Now().Add(rules.Logins.Lifetime))
}

// loginStamp changes whenever someone signs the job's login in.
func (t *turn) loginStamp() (string, error) {
	state, err := t.sharedState()
	stamp := fmt.Sprintf("%x", sha256.Sum256(state))
	if t.account() != "" {
		login, _ := t.d.Vault.Login(t.job.Tenant, t.account(), time.Time{}) // having none is a stamp too
		stamp += login.Saved.String()
	}
	return stamp, err
}

// signedOut reports whether the site has ended the run's sign-in, which a helper meets as a page that it does not know.
func (t *turn) signedOut(ctx context.Context) bool {
	in, ok := t.d.signInOf(ctx, t.who, t.d.live(t.call), t.call)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, op.DefaultTimeout)
	defer cancel()
	lapsed, _ := in.Lapsed(ctx, false) // a site that cannot be asked has not said so
	return lapsed || t.lapsedAtWrite.Load()
}

// Renewing implements run.SharedLogin. A job that need not sign in goes back to the queue.
func (t *turn) Renewing(ctx context.Context) error {
	err := t.d.Store.SigningIn(ctx, t.lease, true)
	if err == nil {
		if stamp, err := t.loginStamp(); err != nil || stamp == t.login {
			return err
		}
	} else if !errors.Is(err, store.ErrSigningIn) {
		return err
	}
	t.leave(store.JobOutcome{})
	return t.lease.Err()
}

// Renewed implements run.SharedLogin.
func (t *turn) Renewed(ctx context.Context, s *session.Session) error {
	config, err := s.Successor(ctx)
	if err == nil {
		state, _ := json.Marshal(config.Cookies) // plain values always encode
		err = t.keepCookies(t.job.Batch, state)
	}
	if r, err := t.d.runs.Load(ctx, s.Tenant(), s.Run()); err == nil {
		sent, _ := t.d.runs.Sent(ctx, r) // an outage counts as a mishap by itself
		t.lapsedAtWrite.Store(sent.Stands)
	}
	t.login, _ = t.loginStamp() // if it cannot be read, the next lapse costs one more turn
	defer t.d.queued.Notify()
	return errors.Join(err, t.d.Store.SigningIn(ctx, t.lease, false))
}

// awaitSignIn keeps the page for a person, who signs in there or saves the login anew. The helper then starts over.
func (t *turn) awaitSignIn(ctx context.Context, held op.Approval) (store.JobOutcome, error) {
	d, again := t.d, store.JobOutcome{}
	err := d.Store.AwaitsPerson(ctx, t.lease, held.ID)
	if err == nil {
		err = t.until(ctx, held, func() bool {
			stamp, err := t.loginStamp()
			return err == nil && stamp != t.login || wake.Closed(t.draining)
		})
	}
	if err != nil {
		return again, err
	}
	outcome, err := d.Desk.Outcome(ctx, held.ID)
	if err != nil || outcome.Stage == gate.Pending || outcome.Stage == gate.Expired {
		return again, errors.Join(err, d.Store.Withdraw(ctx, held.ID, "its run starts over"))
	}
	if err := d.Store.AwaitsPerson(ctx, t.lease, ""); err != nil {
		return again, err
	}
	result, err := d.awaitApproval(ctx, t.who, t.waitFor(held))
	if err != nil || result.Status == op.StatusOK {
		return again, err
	}
	return t.conclude(ctx, result)
}
