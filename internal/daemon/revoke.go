package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"belay/internal/op"
	"belay/internal/session"
	"belay/internal/state/store"
)

func (d *Daemon) revoke(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	account := call.Args.String("account")
	ended, err := d.revokeLogin(ctx, call.Tenant, account)
	if err != nil {
		return op.Result{}, err
	}
	return op.OK(
		"erased " + op.Quote(
			account,
		) + " and ended " + op.Count(
			ended, "session",
		) + ". The site itself was not told: sign out there too",
	), nil
}

// revokeSession freezes first, so that an agent which opens the session again can still write nothing.
func (d *Daemon) revokeSession(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	if call.Session = call.Args.String("name"); call.Session == "" {
		return op.Result{}, op.Invalid("bad_name", "the session's name is empty").WithHint("See belay sessions")
	}
	call, err := who.place(call)
	if err != nil {
		return op.Result{}, err
	}
	reason := cmp.Or(call.Args.String("reason"), who.title()+" revoked the session")
	freeze := store.Freeze{Tenant: call.Tenant, Session: call.Session, Reason: reason}
	if err := d.addFreeze(ctx, who, freeze); err != nil {
		return op.Result{}, err
	}
	ended, erased, err := d.endWithLogin(ctx, call, reason)
	if !ended {
		return op.OK("froze session " + op.Quote(call.Session) + ", which was not open"), err
	}
	result := op.OK("ended and froze session " + op.Quote(call.Session))
	if erased != "" {
		result.Say("erased the saved login " + op.Quote(erased) + ". The site itself was not told: sign out there too")
	}
	return result, err
}

// endWithLogin ends a session and its run, with a browser or without, and erases the saved login that it used.
func (d *Daemon) endWithLogin(ctx context.Context, call op.Call, why string) (ended bool, erased string, err error) {
	var account string
	if s := d.live(call); s != nil {
		ended, account, err = true, s.Account(), d.endSession(ctx, s, why)
	} else {
		ended, account, err = d.endStored(ctx, call, why)
	}
	if account == "" {
		return ended, "", err
	}
	_, revokeErr := d.revokeLogin(ctx, call.Tenant, account)
	switch {
	case revokeErr == nil:
		erased = account
	case !op.HasCode(revokeErr, "no_login"):
		err = errors.Join(err, revokeErr)
	}
	return ended, erased, err
}

// endStored ends what is on record of a session that has no browser, and names the saved login that it used.
// Its limits stay.
func (d *Daemon) endStored(ctx context.Context, call op.Call, why string) (ended bool, account string, err error) {
	record, err := d.stored(ctx, call)
	if err != nil || record.Name == "" {
		return false, "", err
	}
	var saved session.Saved
	if len(record.Scope) > 0 {
		if err := json.Unmarshal(record.Scope, &saved); err != nil {
			return false, "", err
		}
	}
	ended, account = record.Run != "" || len(record.Tabs) > 0 || saved.Account != "", saved.Account
	err = d.Desk.WithdrawAll(ctx, store.Owner{Tenant: call.Tenant, Session: call.Session, Run: record.Run}, why)
	if record.Run != "" {
		r, loadErr := d.runs.Load(ctx, call.Tenant, record.Run)
		if loadErr != nil {
			return ended, account, errors.Join(err, loadErr)
		}
		account = cmp.Or(account, r.Checkpoint().Account, r.Task.Account)
		err = errors.Join(err, d.runs.Revoke(ctx, r, why))
		d.runs.Forget(r.ID)
	}
	saved.Task, saved.SigningIn = nil, false
	record.Tabs, record.Run = nil, ""
	record.Scope, _ = json.Marshal(saved.Scope) // it has just been decoded
	return ended, account, errors.Join(err, d.Store.SaveSession(ctx, record))
}

func (d *Daemon) revokeLogin(ctx context.Context, tenant, account string) (ended int, err error) {
	missing := d.Vault.Revoke(tenant, account)
	if ended, err = d.endSessionsOf(ctx, tenant, account); ended > 0 && op.HasCode(missing, "no_login") {
		missing = nil
	}
	if op.HasCode(missing, "bad_name") {
		return ended, missing
	}
	return ended, errors.Join(missing, err, d.announceRevocation(ctx, tenant, account))
}

func (d *Daemon) endSessionsOf(ctx context.Context, tenant, account string) (ended int, err error) {
	for _, s := range d.liveSessions() {
		if s.Tenant() == tenant && s.Account() == account {
			ended++
			err = errors.Join(err, d.endSession(ctx, s, "its login was revoked"))
		}
	}
	if ended > 0 { // one of them may have been saving it again
		_ = d.Vault.Revoke(tenant, account)
	}
	return ended, err
}

// endSession closes a session at once, with whatever it holds, and stops its run. Its stored limits stay.
func (d *Daemon) endSession(ctx context.Context, s *session.Session, why string) error {
	slot := d.slotOf(op.Call{Tenant: s.Tenant(), Session: s.Name()})
	if !slot.session.CompareAndSwap(s, nil) {
		return nil
	}
	slot.closed.Add(1)
	defer d.runs.Forget(s.Run())
	err := errors.Join(s.Close(ctx), d.Desk.WithdrawAll(ctx, s.Owner(), why))
	if s.Run() != "" {
		r, loadErr := d.runs.Load(ctx, s.Tenant(), s.Run())
		if err = errors.Join(err, loadErr); r != nil {
			err = errors.Join(err, d.runs.Revoke(ctx, r, why))
		}
	}
	record, storeErr := d.stored(ctx, op.Call{Tenant: s.Tenant(), Session: s.Name()})
	if record.Name != "" {
		record.Tabs, record.Run = nil, ""
		record.Scope, storeErr = s.LimitsWithoutTask()
		storeErr = errors.Join(storeErr, d.Store.SaveSession(ctx, record))
	}
	return errors.Join(err, storeErr)
}
