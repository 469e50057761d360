package daemon

import (
	"context"
	"errors"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/session"
	"belay/internal/state/store"
)

func (c caller) role() string {
	switch {
	case c.operator:
		return op.RoleOperator
	case c.approver:
		return op.RoleApprover
	}
	return op.RoleAgent
}

// mayCallAsRole is mayCall for a tenant's token.
func (c caller) mayCallAsRole(spec op.Spec) error {
	switch roles := spec.Roles(); {
	case slices.Contains(roles, c.role()):
		return nil
	case len(roles) == 0:
		return op.Denied("operator_only", "%s concerns every tenant, so only the machine's own operator may run it", spec.Name).
			WithHint("Ask whoever runs the server")
	case c.approver:
		return op.Denied("wrong_role", "an approver's token may not run %s", spec.Name).
			WithHint("It takes the role %s", strings.Join(roles, " or "))
	default:
		return op.Denied("operator_only", "an agent's token may not run %s", spec.Name).
			WithHint("Ask a person who has the role %s", strings.Join(roles, " or "))
	}
}

// reaches reports whether the caller may know of what a tenant has.
func (c caller) reaches(tenant string) bool { return c.tenant == "" || c.tenant == tenant }

func errOtherTenant(own string) error {
	return op.Denied("wrong_tenant", "this token is for the tenant %s alone", op.Quote(own)).
		WithHint("Leave out --tenant")
}

// approvalOf gives an approval of the caller's tenant. Another's is as one that does not exist.
func (d *Daemon) approvalOf(ctx context.Context, who caller, id string) (store.Approval, error) {
	a, err := d.Store.Approval(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !who.reaches(a.Tenant) {
		return store.Approval{}, op.Invalid("no_approval", "there is no approval %s", op.Quote(id)).
			WithHint("A person can list them with: belay approvals")
	}
	return a, err
}

// isHomes reports whether a name in the records is that of the home's own operator.
func isHomes(name string) bool { return name == "operator" || name == "console" }

// freezesOf lists the freezes that hold for the caller's tenant.
func (d *Daemon) freezesOf(who caller) []store.Freeze {
	return slices.DeleteFunc(slices.Clone(d.Freezes.List()),
		func(f store.Freeze) bool { return f.Tenant != "" && !who.reaches(f.Tenant) })
}

func (d *Daemon) sessionsOf(who caller) []*session.Session {
	return slices.DeleteFunc(d.liveSessions(), func(s *session.Session) bool { return !who.reaches(s.Tenant()) })
}
