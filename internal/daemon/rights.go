package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// caller is who makes a call, as the daemon has established it.
type caller struct {
	operator bool     // of tenant, or with none the home's own
	approver bool     // it may decide and look, and do nothing else
	console  bool     // it is at the console
	remote   bool     // it has neither this machine's screen nor its files
	origin   string   // where a remote caller reached the server
	binding  *binding // nil unless it is a bound agent, which is never the operator
	turn     *turn    // nil unless it is the queue, acting for a batch

	// These are empty but for the holder of a tenant's token.
	principal string // the token's name. A run that it starts is on record as its own, which it cannot approve
	tenant    string // the only tenant that it may name
	token     string // the token's id
}

// name is what the records call the caller.
func (c caller) name() string {
	if c.principal != "" {
		return c.principal
	}
	if c.console {
		return "console"
	}
	if c.operator {
		return "operator"
	}
	return "agent"
}

// title is name, within a sentence.
func (c caller) title() string { return cmp.Or(c.principal, "the "+c.name()) }

// OperatorToken reads the home's token, making it the first time.
func OperatorToken(dir home.Dir) (string, error) {
	data, err := os.ReadFile(dir.Token())
	if token := strings.TrimSpace(string(data)); token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, err
	}
	token := rand.Text() + rand.Text()
	return token, os.WriteFile(dir.Token(), []byte(token+"\n"), 0o600)
}

func (d *Daemon) identify(ctx context.Context, request wire.Request) (who caller, err error) {
	if token := strings.TrimSpace(request.Token); token != "" {
		who, err = d.bearerOf(ctx, token)
	}
	if err != nil || request.Binding == nil {
		return who, err
	}
	return who.boundBy(*request.Binding, true)
}

// boundBy is the caller as a bound agent, which keeps its name, its tenant and no right of an operator's.
func (c caller) boundBy(terms wire.Binding, vouching bool) (_ caller, err error) {
	if terms.Tenant = cmp.Or(terms.Tenant, c.tenant); !c.reaches(terms.Tenant) {
		return c, errOtherTenant(c.tenant)
	}
	c.binding, err = newBinding(terms, c.operator && vouching, c.remote)
	c.operator = false
	return c, err
}

func (c caller) mayCall(spec op.Spec) error {
	switch {
	case c.binding != nil && !slices.Contains(spec.Roles(), op.RoleAgent):
		return op.Denied("operator_only", "only the operator may run %s, and this agent is bound", spec.Name).
			WithHint("Ask a person to run it outside")
	case c.tenant != "":
		return c.mayCallAsRole(spec)
	case spec.Group == op.Operator && !c.operator:
		return op.Denied("operator_only", "only the operator may run %s", spec.Name).
			WithHint("Ask a person to run it at a terminal, or with the operator's token in BELAY_TOKEN")
	}
	return nil
}

// vouchesFor reports whether the caller's word makes a task trusted.
func (c caller) vouchesFor(hash string) bool {
	return c.operator || c.binding != nil && c.binding.byOperator && c.binding.Task == hash ||
		c.turn != nil && c.turn.batch.Trusted && c.turn.batch.TaskHash == hash
}

// sees reports whether the caller may be told of a session's runs.
func (c caller) sees(session string) bool { return c.binding == nil || c.binding.owns(session) }

// place gives a call its tenant and session, and checks their names.
func (c caller) place(call op.Call) (_ op.Call, err error) {
	if call.Tenant = cmp.Or(call.Tenant, c.tenant); !c.reaches(call.Tenant) {
		return call, errOtherTenant(c.tenant)
	}
	if c.binding != nil {
		if call, err = c.binding.place(call); err != nil {
			return call, err
		}
	}
	call = withDefaults(call)
	names := []string{call.Tenant, call.Session}
	if c.binding != nil {
		names[1] = strings.TrimSuffix(call.Session, agentMark+c.binding.id)
	} else if c.operator || c.turn != nil {
		names = append(names[:1], strings.SplitN(call.Session, agentMark, 2)...)
	}
	for _, name := range names {
		if len(name) > 64 || strings.ContainsFunc(name, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
		}) {
			return call, op.Invalid("bad_name", "%s cannot name a session or a tenant", op.Quote(op.Clip(name, 80))).
				WithHint("Use up to 64 letters, digits, dots, dashes and underscores")
		}
	}
	return call, nil
}
