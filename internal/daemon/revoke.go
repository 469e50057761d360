package daemon

import (
	"cmp"
	"context"
	"errors"
	"time"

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
	if err := d.Desk.Freeze(
		ctx,
		store.Freeze{Tenant: call.Tenant, Session: call.Session, Reason: reason, By: who.name(), Created: time.Now()},
	); err != nil {
		return op.Result{}, err
	}
	s := d.live(call)
	if s == nil {
		return op.OK("froze session " + op.Quote(call.Session) + ", which was not open"), nil
	}
	result, err := op.OK("ended and froze session "+op.Quote(call.Session)), d.endSession(ctx, s, reason)
	if account := s.Account(); account != "" {
		if _, revokeErr := d.revokeLogin(ctx, call.Tenant, account); revokeErr == nil {
			result.Say(
				"erased the saved login " + op.Quote(account) + ". The site itself was not told: sign out there too",
			)
		} else if !op.HasCode(revokeErr, "no_login") {
			err = errors.Join(err, revokeErr)
		}
	}
	return result, err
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
