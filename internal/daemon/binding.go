package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/session"
)

// agentMark joins a session's name to the id of the bound agent that owns it. Only the operator can spell it.
const agentMark = "@"

// binding is a wire.Binding that has been checked.
type binding struct {
	wire.Binding
	id            string // a digest of all its terms, so that looser terms never reach the same sessions
	allow, assets policy.Patterns
	byOperator    bool
	called        time.Time // set in the copy that the daemon keeps
	remote        bool      // its folders are another machine's, and here only tell agents apart
}

func newBinding(terms wire.Binding, byOperator, remote bool) (b *binding, err error) {
	b = &binding{Binding: terms, byOperator: byOperator, remote: remote}
	b.Tenant = cmp.Or(b.Tenant, policy.DefaultTenant)
	if b.allow, err = policy.ParsePatterns(b.Allow...); err != nil {
		return nil, err
	}
	if b.assets, err = policy.ParsePatterns(b.Assets...); err != nil {
		return nil, err
	}
	for _, folder := range []string{b.Dir, b.Workspace} {
		if remote {
			break
		}
		resolved, err := filepath.EvalSymlinks(folder)
		if !filepath.IsAbs(folder) || resolved != folder && !errors.Is(err, fs.ErrNotExist) {
			return nil, op.Denied("bad_binding", "this agent is bound to %s, which is not an absolute path free of links", op.Quote(folder)).
				WithHint("Ask the operator to start it again")
		}
	}
	spelled, err := json.Marshal([]any{b.Binding, byOperator && b.Task != ""})
	sum := sha256.Sum256(spelled)
	b.id = hex.EncodeToString(sum[:10])
	return b, err
}

func (b *binding) owns(session string) bool { return strings.HasSuffix(session, agentMark+b.id) }

// place puts a call in the agent's own tenant, sessions and folders. A helper's calls pass through it again.
func (b *binding) place(call op.Call) (op.Call, error) {
	if call.Tenant != "" && call.Tenant != b.Tenant {
		return call, op.Denied("bound", "this agent is bound to the tenant %s", op.Quote(b.Tenant)).
			WithHint("Leave out --tenant")
	}
	if !b.owns(call.Session) {
		call.Session = cmp.Or(call.Session, defaultSession) + agentMark + b.id
	}
	if call.Tenant = b.Tenant; b.remote {
		return call, nil
	}
	call.Dir, call.Workspace = b.Dir, b.Workspace
	call.KeepFiles = b.Dir != b.Workspace // only the workspace is the agent's own
	return call, nil
}

// admitBound checks what a bound agent's call names.
// It goes by the arguments, so that it covers every operation that has them.
func (d *Daemon) admitBound(ctx context.Context, b *binding, spec op.Spec, call op.Call) error {
	kept := *b
	kept.called = time.Now()
	d.bindings.Store(b.id, &kept)
	id := call.Args.String("run")
	if ownTrace := strings.HasPrefix(id, "session:") && b.owns(id); id != "" && !ownTrace {
		if row, err := d.Store.Run(ctx, call.Tenant, id); err != nil || !b.owns(row.Session) {
			return op.Invalid("no_run", "this agent has no run %s", op.Quote(id)).
				WithHint("List its runs with belay status")
		}
	}
	if id := call.Args.String("approval"); call.Args.Has("approval") {
		if outcome, err := d.Desk.Outcome(ctx, id); err != nil || !b.owns(outcome.Approval.Session) {
			return op.Invalid("no_approval", "there is no approval %s", op.Quote(id)).
				WithHint("Use the id from the result that said waiting")
		}
	}
	if b.Task == "" || !spec.Has(op.UsesSession) {
		return nil
	}
	if call.Args.Has("account") {
		return op.Denied("bound", "this agent is bound to a task, which chooses the account").
			WithHint("Leave out --account")
	}
	if !slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.From == "task" }) || !call.Args.Has("task") {
		return nil
	}
	parsed, err := run.Parse(call.Args)
	if err == nil && parsed.Hash != b.Task {
		err = op.Denied("bound", "this agent is bound to another task, or to this file as it was before it was edited").
			WithHint("Start the task file that you were given, unchanged")
	}
	if err == nil && b.Inputs != "" && spec.Has(op.BeginsRun) && ctx.Value(rehearsal{}) == nil {
		if bound, err := parsed.Bind(call.Args.Values("input")); err != nil || bound.InputsHash != b.Inputs {
			return op.Denied("bound", "this agent is bound to one set of the task's inputs").
				WithHint("Go on with the run that you were given")
		}
	}
	return err
}

// forgetBindings drops those that have not called for an hour. Each call brings its own again.
func (d *Daemon) forgetBindings() {
	for id, b := range d.bindings.Range {
		if time.Since(b.(*binding).called) > time.Hour {
			d.bindings.CompareAndDelete(id, b)
		}
	}
}

// boundConfig narrows a session that is about to be made by the binding of the agent that owns it, whoever makes it.
func (d *Daemon) boundConfig(config session.Config) (session.Config, error) {
	_, id, bound := strings.Cut(config.Name, agentMark)
	if !bound {
		return config, nil
	}
	known, _ := d.bindings.Load(id)
	b, _ := known.(*binding)
	switch {
	case b == nil && config.Task != nil: // a run from before a restart, whose stored scope has the limits
	case b == nil:
		return config, op.Denied("bound", "session %s is a bound agent's, and only that agent can open it", op.Quote(config.Name)).
			WithHint("Use another --session")
	case b.Task != "" && config.Task == nil:
		return config, op.Denied("bound", "this agent is bound to a task, and may open nothing outside it").
			WithHint("Begin with belay start TASK")
	default:
		config.Scope = config.Scope.Narrow(b.allow, b.assets, b.ReadOnly)
	}
	return config, nil
}
