package decisions

import (
	"cmp"
	"context"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
)

// Waiting is an approval with what its approver should know beside it.
type Waiting struct {
	op.Approval
	Site    string `json:"site"`
	Account string `json:"account,omitempty"`
	Goal    string `json:"goal,omitempty"`
	Control string `json:"control,omitempty"`
	Picture bool   `json:"picture"`
	Open    bool   `json:"open"` // its session has a browser here
}

type purpose struct{ goal, account string }

// Purposes remembers the runs that Waiting last listed, since loading a parked run parses its task.
type Purposes struct{ byRun map[string]purpose }

// Waiting lists what waits for a decision, oldest first.
func (dc *Decisions) Waiting(ctx context.Context, who auth.Caller, purposes *Purposes) ([]Waiting, error) {
	pending, err := dc.Approvals.Pending(ctx, who.Tenant)
	list, earlier := make([]Waiting, len(pending)), purposes.byRun
	purposes.byRun = map[string]purpose{}
	for i, a := range pending {
		if known, ok := earlier[a.Run]; ok {
			purposes.byRun[a.Run] = known
		} else if a.Run != "" {
			if r, err := dc.Runs.Load(ctx, a.Tenant, a.Run); err == nil {
				purposes.byRun[a.Run] = purpose{r.Task.Goal, r.Task.Accounts.String()}
			}
		}
		why := purposes.byRun[a.Run]
		w := Waiting{Approval: a, Site: SiteOf(a), Goal: why.goal, Account: why.account}
		if s := dc.Pool.Live(op.Call{Tenant: a.Tenant, Session: a.Session}); s != nil {
			w.Open = true
			shot := s.Live().Screenshot(a.ID)
			w.Account, w.Control, w.Picture = cmp.Or(s.Accounts().String(), w.Account), shot.Control, shot.PNG != nil
		}
		list[i] = w
	}
	return list, err
}

// SiteOf is the origin that an approval is about.
func SiteOf(a op.Approval) string {
	origin, _ := policy.ParseOrigin(cmp.Or(a.URL, a.PageURL)) // one that has none is shown with none
	return origin.String()
}
