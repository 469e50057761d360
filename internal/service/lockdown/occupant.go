package lockdown

import (
	"context"
	"encoding/json"
	"slices"

	"belay/internal/op"
	"belay/internal/session"
)

// Occupant is what has a session's name now, and so what revoking that would end. Names are used again.
type Occupant struct {
	Open     bool     `json:"open"` // it has a browser here
	Run      string   `json:"run,omitempty"`
	Task     string   `json:"task,omitempty"`
	Key      string   `json:"key,omitempty"`
	Accounts []string `json:"accounts,omitempty"` // the saved logins that would be erased
	Others   []string `json:"others,omitempty"`   // the other sessions that use one of them
}

// OccupantOf describes the call's session.
func (ld *Lockdown) OccupantOf(ctx context.Context, call op.Call) (o Occupant, err error) {
	record, err := ld.Pool.Stored(ctx, call)
	if err != nil {
		return o, err
	}
	var saved session.Saved
	_ = json.Unmarshal(record.Scope, &saved) // a session that is not on record has none
	o.Run, o.Accounts = record.Run, saved.Accounts
	if s := ld.Pool.Live(call); s != nil {
		o.Open, o.Run, o.Accounts = true, s.Run(), s.Accounts()
	}
	if o.Run != "" {
		r, err := ld.Runs.Load(ctx, call.Tenant, o.Run)
		if err != nil {
			return o, err
		}
		o.Task, o.Key = r.Task.Name, r.Task.Key
		if !o.Open {
			o.Accounts = slices.Concat(o.Accounts, r.Checkpoint().Accounts, r.Task.Accounts)
		}
	}
	o.Accounts = slices.Compact(slices.Sorted(slices.Values(o.Accounts)))
	isErased := func(account string) bool { return slices.Contains(o.Accounts, account) }
	for _, s := range ld.Pool.All() {
		if s.Tenant() == call.Tenant && s.Name() != call.Session && slices.ContainsFunc(s.Accounts(), isErased) {
			o.Others = append(o.Others, s.Name())
		}
	}
	return o, nil
}
