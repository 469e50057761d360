// Package run carries a task from its contract to its receipt. It must never
// call a run done on the word of the agent or of a page that the agent chose.
package run

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

// Runs is all of a daemon's runs.
type Runs struct {
	Store     *store.Store
	Vault     *vault.Vault
	Approvals *approval.Approvals
	// Policy gives the policy in force, or nil.
	Policy func() *policy.Policy
	// AskHelper judges a task whose done names a helper, in a session beside s that has the given patience.
	AskHelper func(ctx context.Context, s *session.Session, r *Run, patience session.Patience) (HelperAnswer, error)
	// Settled, if set, is told of an owner whose writes in doubt have been settled, or whose run has ended.
	Settled func(ctx context.Context, owner store.Owner)

	resuming sync.Map // the ids of those that a command is resuming

	mu   sync.Mutex
	live map[string]*Run // those that a session is carrying out
}

// Run is one carrying-out of a task.
type Run struct {
	ID, Tenant string
	Task       *task.Bound
	Trusted    bool

	storing sync.Mutex // keeps checkpoints in order; taken before mu
	stored  []byte     // the checkpoint as afterStep last stored it
	keeping sync.Mutex
	kept    []byte // the cookies as the vault has them

	mu          sync.Mutex
	point       Checkpoint
	started     time.Time
	session     *session.Session // the one that took its latest step
	evidenceDue bool
}

// State is how the run stands.
func (r *Run) State() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.point.State
}

func (r *Run) owner() store.Owner { return store.Owner{Tenant: r.Tenant, Run: r.ID} }

// Load gives a run by its id, from the database if no session has it.
func (rs *Runs) Load(ctx context.Context, tenant, id string) (*Run, error) {
	rs.mu.Lock()
	r := rs.live[id]
	rs.mu.Unlock()
	if r != nil && r.Tenant == tenant {
		return r, nil
	}
	row, err := rs.row(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	parsed, err := task.Parse("the task of run "+id, []byte(row.TaskSource))
	if err != nil {
		return nil, err
	}
	inputs, err := DecodeInputs(row.Inputs)
	if err != nil {
		return nil, err
	}
	bound, err := parsed.Bind(inputs)
	if err != nil {
		return nil, err
	}
	return runOf(row, bound)
}

func (rs *Runs) row(ctx context.Context, tenant, id string) (store.Run, error) {
	row, err := rs.Store.Run(ctx, tenant, id)
	if errors.Is(err, store.ErrNotFound) {
		err = op.Invalid("no_run", "there is no run %s", op.Quote(id)).WithHint("belay status lists the latest")
	}
	return row, err
}

func runOf(row store.Run, bound *task.Bound) (*Run, error) {
	r := &Run{
		ID:      row.ID,
		Tenant:  row.Tenant,
		Task:    bound,
		Trusted: row.Trusted,
		started: row.Created,
		point:   firstCheckpoint(bound),
	}
	if err := decodeJSON(row.Checkpoint, &r.point); err != nil {
		return nil, op.Failed("database_damaged", "the checkpoint of run %s cannot be read: %v", row.ID, err).
			WithHint("Restore a backup")
	}
	r.point.State = row.State
	return r, nil
}

// Release forgets a run whose session has closed. One that is still open is stopped.
func (rs *Runs) Release(ctx context.Context, r *Run) error {
	err := rs.End(ctx, r, Stopped, "its session was closed")
	rs.KeepEvidence(ctx, r)
	rs.Forget(r.ID)
	return err
}

// Forget leaves a run as it stands to whoever takes it up next, here or in another process.
func (rs *Runs) Forget(id string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.live, id)
}

// End closes an open run without a receipt. If a write of its may have committed, it needs reconciliation instead.
func (rs *Runs) End(ctx context.Context, r *Run, state, reason string) error {
	if r.State() != Open {
		return nil
	}
	return rs.apply(ctx, r, report{event: event{cause: givenUp, as: state}, reason: reason})
}

// Revoke stops a run whose session has been taken away. If it is in doubt, only a person can settle it.
func (rs *Runs) Revoke(ctx context.Context, r *Run, reason string) error {
	return rs.apply(ctx, r, report{event: event{cause: givenUp, as: Stopped, revoked: true}, reason: reason})
}

// Terms is what a session must know to carry out r. From now until Forget, Load gives this very r.
func (rs *Runs) Terms(r *Run) *session.Task {
	rs.mu.Lock()
	if rs.live == nil {
		rs.live = map[string]*Run{}
	}
	rs.live[r.ID] = r
	rs.mu.Unlock()
	inputs, scalars := map[string]string{}, map[string]string{}
	for name, value := range r.Task.Values {
		inputs[name] = fmt.Sprint(value)
		switch value.(type) {
		case []any, map[string]any:
		default:
			scalars[name] = inputs[name]
		}
	}
	return &session.Task{
		Run:       r.ID,
		Name:      r.Task.Name,
		Key:       r.Task.Key,
		Inputs:    inputs,
		Scalars:   scalars,
		Secrets:   r.Task.Secrets,
		Login:     r.Task.Login,
		Downloads: r.downloadTerms(),
		Done:      r.Task.Done,
		Hooks:     hooks{rs, r},
	}
}

// hooks is a run as its session sees it.
type hooks struct {
	runs *Runs
	run  *Run
}

func (h hooks) BeforeOnce(ctx context.Context, s *session.Session) error {
	return h.runs.beforeOnce(ctx, s, h.run)
}

func (h hooks) ShowsAbsent(ctx context.Context, s *session.Session, write string) (bool, error) {
	return h.runs.showsAbsent(ctx, s, h.run, write)
}

func (h hooks) AfterStep(ctx context.Context, s *session.Session, step session.Progress) error {
	return h.runs.afterStep(ctx, s, h.run, step)
}

// Admit says why the run may not take a call, or counts it as a step.
func (rs *Runs) Admit(ctx context.Context, r *Run, spec op.Spec) error {
	if !spec.Has(op.Acts) || spec.Name == "handoff" {
		return nil
	}
	r.mu.Lock()
	r.point.Steps++
	state, steps, started, limits := r.point.State, r.point.Steps, r.started, r.Task.Limits
	r.mu.Unlock()
	var exceeded string
	switch {
	case state != Open && (spec.Has(op.Navigates) || spec.Name == "scroll"):
		return nil // looking at what came of it is harmless
	case !r.Resumable(): // one in doubt may have to sign in to ask the site, and the gate lets it commit nothing
		return op.Denied("run_ended", "run %s has ended as %s", r.ID, state).
			WithHint("Start another task, or leave this one with belay close")
	case !r.Task.Permits(spec.Name):
		return op.Denied("action_not_in_task", "the task may not %s", spec.Name).
			WithHint("It would have to list that under actions")
	case limits.Steps > 0 && steps > limits.Steps:
		exceeded = "its limit of " + op.Count(limits.Steps, "step")
	case limits.Time > 0 && time.Since(started) > limits.Time:
		exceeded = "its time limit of " + limits.Time.String()
	default:
		return nil
	}
	return errors.Join(op.Failed(op.CodeLimit, "run %s has reached %s, and is stopped", r.ID, exceeded),
		rs.End(ctx, r, Stopped, "it reached "+exceeded))
}

// DecodeInputs reads a task's inputs as they were stored, with every digit of their numbers.
func DecodeInputs(data json.RawMessage) (inputs map[string]any, err error) {
	err = decodeJSON(data, &inputs)
	return inputs, err
}

func decodeJSON(data json.RawMessage, into any) error {
	if len(data) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
