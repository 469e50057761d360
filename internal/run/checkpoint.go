package run

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/session"
	"belay/internal/state/store"
)

// Checkpoint is what another browser needs to take a run up. It has no handle to a page, and no cookie.
type Checkpoint struct {
	standing
	Steps    int             `json:"steps"`
	Allow    policy.Patterns `json:"allow"`
	Fences   []policy.Fence  `json:"fences,omitempty"` // its session's own limits
	ReadOnly bool            `json:"read_only,omitempty"`
	session.Place
	Accounts task.Accounts `json:"account,omitempty"` // the saved logins that it uses
	Key      string        `json:"key,omitempty"`
	Writes   []NotedWrite  `json:"writes,omitempty"`
	NextStep string        `json:"next_step,omitempty"` // of a transaction that has begun
	ByHelper bool          `json:"by_helper,omitempty"` // its latest action was code's
	Landing  Landing       `json:"landing,omitzero"`
	Done     Postcondition `json:"done,omitzero"`
}

// NotedWrite is a side effect of the run. The ledger has the last word on it.
type NotedWrite struct {
	ID     string           `json:"id"`
	Target string           `json:"target"`
	State  store.WriteState `json:"state"`
}

// Landing is the page that a write led to.
type Landing struct {
	Write string `json:"write"`
	URL   string `json:"url"`
}

// Postcondition is the task's done, and what the site last said to it.
type Postcondition struct {
	At      string       `json:"at,omitempty"`
	Text    string       `json:"text,omitempty"`
	Absent  string       `json:"absent,omitempty"`
	Helper  string       `json:"helper,omitempty"`
	Finding task.Finding `json:"finding,omitempty"`
	// Duplicates are the receipts that the site showed beside the run's own.
	Duplicates []map[string]string `json:"duplicates,omitempty"`
}

func firstCheckpoint(bound *task.Bound) Checkpoint {
	point := Checkpoint{standing: standing{State: Open}, Allow: bound.Allow, Key: bound.Key}
	if done := bound.Done; done != nil {
		point.Done = Postcondition{At: done.At, Text: done.Text, Absent: done.Absent, Helper: done.Helper}
	}
	return point
}

// Checkpoint is where the run has got to.
func (r *Run) Checkpoint() Checkpoint {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.point
}

// Confine gives a session's scope the run's contract, and the limits that the run has had so far.
func (r *Run) Confine(scope policy.Scope) policy.Scope {
	point := r.Checkpoint()
	scope = scope.Narrow(nil, nil, point.ReadOnly)
	for _, fence := range point.Fences {
		scope = scope.Narrow(fence.Allow, fence.Assets, false)
	}
	scope.Task, scope.Opened, scope.SigningIn = r.Task.Contract(r.Trusted), nil, false
	return scope
}

// noted lists the latest writes that stand.
func (l history) noted() (noted []NotedWrite) {
	const maxNoted = 50
	for _, w := range l.writes {
		if w.State.Stands() {
			noted = append(noted, NotedWrite{ID: w.ID, Target: w.Target, State: w.State})
		}
	}
	return noted[max(0, len(noted)-maxNoted):]
}

// afterStep brings the checkpoint up to date, in the session's turn.
func (rs *Runs) afterStep(ctx context.Context, s *session.Session, r *Run, step session.Progress) error {
	r.mu.Lock()
	first := r.session != s
	r.mu.Unlock()
	if step.Wrote || first {
		rs.keepLogin(ctx, s, r)
	} else if step.Requested { // a page may set a cookie, but a step that writes nothing does not wait for the vault
		go rs.keepLogin(context.WithoutCancel(ctx), s, r)
	}
	r.storing.Lock()
	defer r.storing.Unlock()
	point, scope := r.Checkpoint(), s.Scope()
	if step.Wrote {
		l, err := rs.historyOf(ctx, r)
		if err != nil {
			return err
		}
		point.Writes = l.noted()
		_, point.NextStep = l.nextStep()
		if w, found := l.lastAnswered(); found && point.Landing.Write != w.ID {
			if url := landingOf(w, s); url != "" {
				point.Landing = Landing{Write: w.ID, URL: s.Redactor().Text(url)}
			}
		}
	}
	r.mu.Lock()
	r.session = s
	if accounts := s.Accounts(); len(accounts) > 0 {
		r.point.Accounts = accounts
	}
	r.point.Writes, r.point.Landing = point.Writes, point.Landing
	r.point.NextStep = point.NextStep
	if step.Acted {
		r.point.ByHelper = step.ByCode
	}
	r.point.Fences, r.point.ReadOnly = scope.Fences, scope.ReadOnly
	if step.Place.URL != "" {
		r.point.Place = step.Place
	}
	point = r.point
	r.mu.Unlock()
	data, err := json.Marshal(point)
	if err != nil || isFinal(point.State) || bytes.Equal(data, r.stored) {
		return err
	}
	err = rs.Store.SaveCheckpoint(ctx, r.Tenant, r.ID, data)
	if err == nil {
		r.stored = data
	}
	return err
}

// keepLogin has the vault keep the session's cookies while the run may be resumed.
// If it cannot, the run goes on, and a resumed one signs in again.
// A saved login is never copied, so that revoking it leaves nothing behind.
func (rs *Runs) keepLogin(ctx context.Context, s *session.Session, r *Run) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	r.keeping.Lock()
	defer r.keeping.Unlock()
	config, err := s.Successor(ctx)
	current := rs.Policy()
	if err != nil || current == nil || !r.Resumable() || len(config.Accounts) > 0 ||
		len(config.Cookies) == 0 && r.kept == nil {
		return
	}
	state, err := json.Marshal(config.Cookies)
	if err == nil && !bytes.Equal(state, r.kept) {
		err = rs.Vault.KeepRun(r.Tenant, r.ID, "", state, time.Now().Add(current.Logins.Lifetime))
	}
	if err == nil && !r.Resumable() { // it ended meanwhile
		err = rs.Vault.ForgetRun(r.Tenant, r.ID)
	}
	if err != nil {
		slog.Warn("a run's login was not kept", "run", r.ID, "error", err)
		return
	}
	r.kept = state
}

// Restore gives the configuration of a session with no browser the cookies that r last had.
func (rs *Runs) Restore(r *Run, config *session.Config) error {
	r.keeping.Lock()
	defer r.keeping.Unlock()
	state, accounts, err := rs.Vault.KeptRun(r.Tenant, r.ID, time.Now())
	if err != nil {
		return err
	}
	if config.Accounts = task.SplitAccounts(accounts); state != nil {
		r.kept = state
	}
	return config.SignInWith(state)
}

// ForgetCookies has r's next browser begin with none.
func (rs *Runs) ForgetCookies(r *Run) error {
	r.keeping.Lock()
	defer r.keeping.Unlock()
	r.kept = nil
	return rs.Vault.ForgetRun(r.Tenant, r.ID)
}

// KeepEvidence pictures the page of a run that has just ended badly. It must be called outside a step.
func (rs *Runs) KeepEvidence(ctx context.Context, r *Run) {
	r.mu.Lock()
	due, s := r.evidenceDue, r.session
	r.evidenceDue = false
	r.mu.Unlock()
	if !due || s == nil || s.Err() != nil {
		return
	}
	row, err := rs.row(ctx, r.Tenant, r.ID)
	if err == nil {
		err = s.RecordEnd(ctx, outcomeOf(row))
	}
	if err != nil {
		slog.Warn("a run's last page was not kept", "run", r.ID, "error", err)
	}
}
