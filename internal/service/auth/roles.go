package auth

import (
	"slices"
	"strings"

	"belay/internal/op"
)

// Role is one of op's roles.
func (c Caller) Role() string {
	switch {
	case c.Operator:
		return op.RoleOperator
	case c.Approver:
		return op.RoleApprover
	}
	return op.RoleAgent
}

// mayCallAsRole is MayCall for a tenant's token.
func (c Caller) mayCallAsRole(spec op.Spec) error {
	switch roles := spec.Roles(); {
	case slices.Contains(roles, c.Role()):
		return nil
	case len(roles) == 0:
		return op.Denied(op.CodeOperatorOnly, "%s concerns every tenant, so only the machine's own operator may run it", spec.Name).
			WithHint("Ask whoever runs the server")
	case c.Approver:
		return op.Denied(op.CodeWrongRole, "an approver's token may not run %s", spec.Name).
			WithHint("It takes the role %s", strings.Join(roles, " or "))
	default:
		return op.Denied(op.CodeOperatorOnly, "an agent's token may not run %s", spec.Name).
			WithHint("Ask a person who has the role %s", strings.Join(roles, " or "))
	}
}

// Reaches reports whether the caller may know of what a tenant has.
func (c Caller) Reaches(tenant string) bool { return c.Tenant == "" || c.Tenant == tenant }

// CheckTenant refuses a tenant that is not the caller's.
func (c Caller) CheckTenant(tenant string) error {
	if c.Reaches(tenant) {
		return nil
	}
	return op.Denied("wrong_tenant", "this token is for the tenant %s alone", op.Quote(c.Tenant)).
		WithHint("Leave out --tenant")
}

// IsLocalOperator reports whether a name in the records is that of the home's own operator.
func IsLocalOperator(name string) bool { return name == "operator" || name == "console" }
