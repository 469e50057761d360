package lockdown

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/guard/freeze"
	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

// Lockdown has the handlers of freeze, unfreeze, revoke and sessions revoke, and the tripwire.
type Lockdown struct {
	Store     *store.Store
	Vault     *vault.Vault
	Approvals *approval.Approvals
	Freezes   *freeze.Freezes
	Policy    *policyfile.File
	Pool      *pool.Pool
	Runs      *run.Runs
	Denials   *DenialLog

	tripping    sync.Mutex           // held while a tripped session is revoked
	revocations map[string]time.Time // those that FollowRevocations has seen
}

func (ld *Lockdown) RevokeLogin(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	account := call.Args.String("account")
	ended, err := ld.revokeLogin(ctx, call.Tenant, account)
	if err != nil {
		return op.Result{}, err
	}
	done := "erased " + op.Quote(account) + " and ended " + op.Count(ended, "session")
	return op.OK(done + ". The site itself was not told: sign out there too"), nil
}

// RevokeSession freezes first, so that an agent which opens the session again can still write nothing.
func (ld *Lockdown) RevokeSession(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	call.Session = call.Args.String("name")
	if call.Session == "" {
		return op.Result{}, op.Invalid(op.CodeBadName, "the session's name is empty").WithHint("See belay sessions")
	}
	call, err := who.Place(call)
	if err != nil {
		return op.Result{}, err
	}
	reason := cmp.Or(call.Args.String("reason"), who.Title()+" revoked the session")
	extent := store.Freeze{Tenant: call.Tenant, Session: call.Session, Reason: reason}
	if err := ld.addFreeze(ctx, who, extent); err != nil {
		return op.Result{}, err
	}
	ended, erased, err := ld.endWithLogin(ctx, call, reason)
	if !ended {
		return op.OK("froze session " + op.Quote(call.Session) + ", which was not open"), err
	}
	result := op.OK("ended and froze session " + op.Quote(call.Session))
	for _, account := range erased {
		result.Say("erased the saved login " + op.Quote(account) + ". The site itself was not told: sign out there too")
	}
	return result, err
}

// endWithLogin ends a session and its run, with a browser or without, and erases the saved logins that it used.
func (ld *Lockdown) endWithLogin(
	ctx context.Context, call op.Call, why string,
) (ended bool, erased []string, err error) {
	var accounts []string
	if s := ld.Pool.Live(call); s != nil {
		ended, accounts = true, s.Accounts()
		err = ld.endSession(ctx, s, why)
	} else {
		ended, accounts, err = ld.endStored(ctx, call, why)
	}
	for _, account := range accounts {
		switch _, revokeErr := ld.revokeLogin(ctx, call.Tenant, account); {
		case revokeErr == nil:
			erased = append(erased, account)
		case !op.HasCode(revokeErr, op.CodeNoLogin):
			err = errors.Join(err, revokeErr)
		}
	}
	return ended, erased, err
}

// endStored ends what is on record of a session that has no browser, and names the saved logins that it used.
// Its limits stay.
func (ld *Lockdown) endStored(
	ctx context.Context, call op.Call, why string,
) (ended bool, accounts []string, err error) {
	record, err := ld.Pool.Stored(ctx, call)
	if err != nil || record.Name == "" {
		return false, nil, err
	}
	var saved session.Saved
	if len(record.Scope) > 0 {
		if err := json.Unmarshal(record.Scope, &saved); err != nil {
			return false, nil, err
		}
	}
	accounts = saved.Accounts
	ended = record.Run != "" || len(record.Tabs) > 0 || len(accounts) > 0
	err = ld.Approvals.WithdrawAll(ctx, store.Owner{Tenant: call.Tenant, Session: call.Session, Run: record.Run}, why)
	if record.Run != "" {
		r, loadErr := ld.Runs.Load(ctx, call.Tenant, record.Run)
		if loadErr != nil {
			return ended, accounts, errors.Join(err, loadErr)
		}
		accounts = slices.Concat(accounts, r.Checkpoint().Accounts, r.Task.Accounts)
		accounts = slices.Compact(slices.Sorted(slices.Values(accounts)))
		err = errors.Join(err, ld.Runs.Revoke(ctx, r, why))
		ld.Runs.Forget(r.ID)
	}
	saved.Task, saved.SigningIn = nil, false
	record.Tabs, record.Run = nil, ""
	record.Scope, _ = json.Marshal(saved.Scope) // it has just been decoded
	return ended, accounts, errors.Join(err, ld.Store.SaveSession(ctx, record))
}

func (ld *Lockdown) revokeLogin(ctx context.Context, tenant, account string) (ended int, err error) {
	missing := ld.Vault.Revoke(tenant, account)
	ended, err = ld.endSessionsOf(ctx, tenant, account)
	if ended > 0 && op.HasCode(missing, op.CodeNoLogin) {
		missing = nil
	}
	if op.HasCode(missing, op.CodeBadName) {
		return ended, missing
	}
	return ended, errors.Join(missing, err, ld.announceRevocation(ctx, tenant, account))
}

func (ld *Lockdown) endSessionsOf(ctx context.Context, tenant, account string) (ended int, err error) {
	for _, s := range ld.Pool.All() {
		if s.Tenant() == tenant && slices.Contains(s.Accounts(), account) {
			ended++
			err = errors.Join(err, ld.endSession(ctx, s, "its login was revoked"))
		}
	}
	if ended > 0 { // one of them may have been saving it again
		_ = ld.Vault.Revoke(tenant, account)
	}
	return ended, err
}

// endSession closes a session at once, with whatever it holds, and stops its run. Its stored limits stay.
func (ld *Lockdown) endSession(ctx context.Context, s *session.Session, why string) error {
	if !ld.Pool.Remove(s) {
		return nil
	}
	defer ld.Runs.Forget(s.Run())
	err := errors.Join(s.Close(ctx), ld.Approvals.WithdrawAll(ctx, s.Owner(), why))
	if s.Run() != "" {
		r, loadErr := ld.Runs.Load(ctx, s.Tenant(), s.Run())
		err = errors.Join(err, loadErr)
		if r != nil {
			err = errors.Join(err, ld.Runs.Revoke(ctx, r, why))
		}
	}
	record, storeErr := ld.Pool.Stored(ctx, op.Call{Tenant: s.Tenant(), Session: s.Name()})
	if record.Name != "" {
		record.Tabs, record.Run = nil, ""
		record.Scope, storeErr = s.LimitsWithoutTask()
		storeErr = errors.Join(storeErr, ld.Store.SaveSession(ctx, record))
	}
	return errors.Join(err, storeErr)
}

// announceRevocation has the other processes end their sessions of a login.
func (ld *Lockdown) announceRevocation(ctx context.Context, tenant, account string) error {
	if !ld.Store.Shared() {
		return nil
	}
	name, _ := json.Marshal([2]string{tenant, account}) // plain values always encode
	return ld.Store.Folder(revocationsFolder).Update(ctx, string(name),
		func([]byte) ([]byte, error) { return nil, nil })
}

// FollowRevocations ends the sessions of the logins that other processes have revoked. It is for one goroutine.
func (ld *Lockdown) FollowRevocations(ctx context.Context) error {
	files, err := ld.Store.Folder(revocationsFolder).List(ctx)
	if err != nil {
		return err
	}
	known := ld.revocations
	ld.revocations = map[string]time.Time{}
	for _, file := range files {
		ld.revocations[file.Name] = file.Updated
		var login [2]string
		if known != nil && !known[file.Name].Equal(file.Updated) && json.Unmarshal([]byte(file.Name), &login) == nil {
			_, endErr := ld.endSessionsOf(ctx, login[0], login[1])
			err = errors.Join(err, endErr)
		}
	}
	return err
}

// revocationsFolder has an empty file for each login that was revoked, named by its tenant and account.
const revocationsFolder = "revocations"

// PruneRevocations drops the notices that every process has long since seen.
func (ld *Lockdown) PruneRevocations(ctx context.Context) error {
	return ld.Store.Folder(revocationsFolder).Prune(ctx, time.Now().Add(-24*time.Hour))
}
