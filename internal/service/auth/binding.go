package auth

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

// agentMark joins a session's name to the id of the bound agent that owns it. Only the operator can spell it.
const agentMark = "@"

// Binding is a wire.Binding that has been checked.
type Binding struct {
	wire.Binding
	id            string // a digest of all its terms, so that looser terms never reach the same sessions
	allow, assets policy.Patterns
	byOperator    bool
	remote        bool // its folders are another machine's, and here only tell agents apart
}

func newBinding(terms wire.Binding, byOperator, remote bool) (b *Binding, err error) {
	b = &Binding{Binding: terms, byOperator: byOperator, remote: remote}
	b.Tenant = cmp.Or(b.Tenant, policy.DefaultTenant)
	if b.allow, err = policy.ParsePatterns(b.Allow...); err != nil {
		return nil, err
	}
	if b.assets, err = policy.ParsePatterns(b.Assets...); err != nil {
		return nil, err
	}
	if !remote {
		if err := cmp.Or(checkFolder(b.Dir), checkFolder(b.Workspace)); err != nil {
			return nil, err
		}
	}
	spelled, err := json.Marshal([]any{b.Binding, byOperator && b.Task != ""})
	sum := sha256.Sum256(spelled)
	b.id = hex.EncodeToString(sum[:10])
	return b, err
}

func checkFolder(folder string) error {
	resolved, err := filepath.EvalSymlinks(folder)
	if !filepath.IsAbs(folder) || resolved != folder && !errors.Is(err, fs.ErrNotExist) {
		return op.Denied("bad_binding", "this agent is bound to %s, which is not an absolute path free of links",
			op.Quote(folder)).WithHint("Ask the operator to start it again")
	}
	return nil
}

// HasLimits reports whether the agent is held to a task, to origins or to reading. b may be nil.
func (b *Binding) HasLimits() bool {
	return b != nil && (b.Task != "" || len(b.Allow) > 0 || b.ReadOnly)
}

func (b *Binding) owns(session string) bool { return strings.HasSuffix(session, agentMark+b.id) }

// place puts a call in the agent's own tenant, sessions and folders. A helper's calls pass through it again.
func (b *Binding) place(call op.Call) (op.Call, error) {
	if call.Tenant != "" && call.Tenant != b.Tenant {
		return call, op.Denied("bound", "this agent is bound to the tenant %s", op.Quote(b.Tenant)).
			WithHint("Leave out --tenant")
	}
	if !b.owns(call.Session) {
		call.Session = cmp.Or(call.Session, DefaultSession) + agentMark + b.id
	}
	call.Tenant = b.Tenant
	if b.remote {
		return call, nil
	}
	call.Dir, call.Workspace = b.Dir, b.Workspace
	call.KeepFiles = b.Dir != b.Workspace // only the workspace is the agent's own
	return call, nil
}
