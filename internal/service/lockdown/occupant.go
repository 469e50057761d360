package lockdown

import (
	"cmp"
	"context"
	"encoding/json"

	"belay/internal/op"
	"belay/internal/session"
)

// Occupant is what has a session's name now, and so what revoking that would end. Names are used again.
type Occupant struct {
	Open    bool     `json:"open"` // it has a browser here
	Run     string   `json:"run,omitempty"`
	Task    string   `json:"task,omitempty"`
	Key     string   `json:"key,omitempty"`
	Account string   `json:"account,omitempty"` // the saved login that would be erased
	Others  []string `json:"others,omitempty"`  // the other sessions that use that login
}

// OccupantOf describes the call's session.
func (ld *Lockdown) OccupantOf(ctx context.Context, call op.Call) (o Occupant, err error) {
	record, err := ld.Pool.Stored(ctx, call)
	if err != nil {
		return o, err
	}
	var saved session.Saved
	_ = json.Unmarshal(record.Scope, &saved) // a session that is not on record has none
	o.Run, o.Account = record.Run, saved.Account
	if s := ld.Pool.Live(call); s != nil {
		o.Open, o.Run, o.Account = true, s.Run(), s.Account()
	}
	if o.Run != "" {
		r, err := ld.Runs.Load(ctx, call.Tenant, o.Run)
		if err != nil {
			return o, err
		}
		o.Task, o.Key = r.Task.Name, r.Task.Key
		if !o.Open {
			o.Account = cmp.Or(o.Account, r.Checkpoint().Account, r.Task.Account)
		}
	}
	for _, s := range ld.Pool.All() {
		if o.Account != "" && s.Tenant() == call.Tenant && s.Account() == o.Account && s.Name() != call.Session {
			o.Others = append(o.Others, s.Name())
		}
	}
	return o, nil
}
