package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
)

// DefaultSession is the session of a call that names none.
const DefaultSession = "default"

// QueueMark ends the name of each session of the queue's, which no agent can therefore spell.
const QueueMark = agentMark + "queue"

// Job is the queue's attempt at one row, on whose behalf a call is made.
type Job interface {
	// VouchesFor reports whether the row's batch makes the task with that hash trusted.
	VouchesFor(hash string) bool
}

// Handler carries out a call whose caller and arguments have been checked.
type Handler func(ctx context.Context, who Caller, call op.Call) (op.Result, error)

// Dispatch makes a call as any front end would, with every check.
type Dispatch func(ctx context.Context, who Caller, call op.Call) op.Result

// Caller is who makes a call, as the daemon has established it.
type Caller struct {
	Operator  bool     // of tenant, or with none the home's own
	Approver  bool     // it may decide and look, and do nothing else
	AtConsole bool     // it is at the console
	Remote    bool     // it has neither this machine's screen nor its files
	Origin    string   // where a remote caller reached the server
	Binding   *Binding // nil unless it is a bound agent, which is never the operator
	Job       Job      // nil unless it is the queue, acting for a batch

	// Rehearsal marks the start of a run that is part of a helper's proof.
	Rehearsal bool

	// These are empty but for the holder of a tenant's token.
	Principal string // the token's name. A run that it starts is on record as its own, which it cannot approve
	Tenant    string // the only tenant that it may name
	Token     string // the token's id
	// CDP is the BELAY_CDP of a caller on this machine, which may not be the daemon's.
	CDP string
}

// Name is what the records call the caller.
func (c Caller) Name() string {
	if c.Principal != "" {
		return c.Principal
	}
	if c.AtConsole {
		return "console"
	}
	if c.Operator {
		return "operator"
	}
	return "agent"
}

// Title is Name, within a sentence.
func (c Caller) Title() string { return cmp.Or(c.Principal, "the "+c.Name()) }

// BoundBy is the caller as a bound agent, which keeps its name, its tenant and no right of an operator's.
func (c Caller) BoundBy(terms wire.Binding, vouching bool) (_ Caller, err error) {
	terms.Tenant = cmp.Or(terms.Tenant, c.Tenant)
	if err := c.CheckTenant(terms.Tenant); err != nil {
		return c, err
	}
	c.Binding, err = newBinding(terms, c.Operator && vouching, c.Remote)
	c.Operator = false
	return c, err
}

// MayCall says why the caller may not use an operation, or is nil.
func (c Caller) MayCall(spec op.Spec) error {
	switch {
	case c.Binding != nil && !slices.Contains(spec.Roles(), op.RoleAgent):
		return op.Denied(op.CodeOperatorOnly, "only the operator may run %s, and this agent is bound", spec.Name).
			WithHint("Ask a person to run it outside")
	case c.Tenant != "":
		return c.mayCallAsRole(spec)
	case spec.Group == op.Operator && !c.Operator:
		return op.Denied(op.CodeOperatorOnly, "only the operator may run %s", spec.Name).
			WithHint("Ask a person to run it at a terminal, or with the operator's token in BELAY_TOKEN")
	}
	return nil
}

// VouchesFor reports whether the caller's word makes a task trusted.
func (c Caller) VouchesFor(hash string) bool {
	return c.Operator || c.Binding != nil && c.Binding.byOperator && c.Binding.Task == hash ||
		c.Job != nil && c.Job.VouchesFor(hash)
}

// Sees reports whether the caller may be told of a session's runs.
func (c Caller) Sees(session string) bool { return c.Binding == nil || c.Binding.owns(session) }

// Place gives a call its tenant and session, and checks their names.
func (c Caller) Place(call op.Call) (_ op.Call, err error) {
	call.Tenant = cmp.Or(call.Tenant, c.Tenant)
	if err := c.CheckTenant(call.Tenant); err != nil {
		return call, err
	}
	if c.Binding != nil {
		if call, err = c.Binding.place(call); err != nil {
			return call, err
		}
	}
	call = withDefaults(call)
	names := []string{call.Tenant, call.Session}
	if c.Binding != nil {
		names[1] = strings.TrimSuffix(call.Session, agentMark+c.Binding.id)
	} else if c.Operator || c.Job != nil {
		names = append(names[:1], strings.SplitN(call.Session, agentMark, 2)...)
	}
	for _, name := range names {
		if len(name) > 64 || strings.ContainsFunc(name, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
		}) {
			return call, op.Invalid(op.CodeBadName, "%s cannot name a session or a tenant",
				op.Quote(op.Clip(name, 80))).
				WithHint("Use up to 64 letters, digits, dots, dashes and underscores")
		}
	}
	return call, nil
}

// OwnedByQueue reports whether an approval is one that the queue, and not the caller, goes on from.
func (c Caller) OwnedByQueue(a *op.Approval) bool {
	return c.Job == nil && a != nil && strings.HasSuffix(a.Session, QueueMark)
}

func withDefaults(call op.Call) op.Call {
	call.Session, call.Tenant = cmp.Or(call.Session, DefaultSession), cmp.Or(call.Tenant, policy.DefaultTenant)
	if faults.Off("tenant") {
		call.Tenant = policy.DefaultTenant
	}
	return call
}
