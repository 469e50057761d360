package helperlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"belay/internal/helper"
	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/secrets"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Log is the record of helpers' uses.
type Log struct {
	Store   *store.Store
	Runs    *run.Runs
	Helpers *helper.Runner
	Secrets *secrets.Secrets

	mu   sync.Mutex
	held map[heldUse]helperUse
}

// heldUse names the approval that a use of a helper waits for.
type heldUse struct{ tenant, approval string }

// helperUse is one that has not ended.
type helperUse struct {
	name, verb string
	expires    time.Time // as its approval does
}

// maxHeldUses bounds the uses that wait for a person. Nobody comes back for that of a run which the queue has parked.
const maxHeldUses = 2000

// hold keeps a use until its approval has been waited for. When there are too many, the first to expire is dropped.
func (hl *Log) hold(key heldUse, use helperUse) {
	hl.mu.Lock()
	defer hl.mu.Unlock()
	if hl.held == nil {
		hl.held = map[heldUse]helperUse{}
	}
	maps.DeleteFunc(hl.held, func(_ heldUse, old helperUse) bool { return time.Since(old.expires) > 24*time.Hour })
	if len(hl.held) >= maxHeldUses {
		byExpiry := func(a, b heldUse) int { return hl.held[a].expires.Compare(hl.held[b].expires) }
		delete(hl.held, slices.MinFunc(slices.Collect(maps.Keys(hl.held)), byExpiry))
	}
	hl.held[key] = use
}

// take gives the use that waited for an approval, once. It has no name if there is none.
func (hl *Log) take(key heldUse) helperUse {
	hl.mu.Lock()
	defer hl.mu.Unlock()
	use := hl.held[key]
	delete(hl.held, key)
	return use
}

// Note stores how a helper's call, run or proof ended, and reports whether the call was one.
func (hl *Log) Note(ctx context.Context, call op.Call, owner store.Owner, result op.Result) bool {
	using := helperUse{verb: call.Op}
	switch call.Op {
	case "call", "helper prove":
		using.name = call.Args.String("name")
	case "resume":
		if result.HelperSkipped {
			return false
		}
		fallthrough
	case "run":
		if r, err := hl.Runs.Load(ctx, owner.Tenant, owner.Run); err == nil {
			using.name = r.Task.Helper
		}
	case "wait":
		using = hl.take(heldUse{call.Tenant, call.Args.String("approval")})
	}
	if using.name == "" || op.HasCode(result.Err(), op.CodeNoHelper) {
		return false
	}
	if result.Status == op.StatusWaiting && result.Approval != nil {
		using.expires = result.Approval.Expires
		hl.hold(heldUse{owner.Tenant, result.Approval.ID}, using)
		return true
	}
	if result.HelperSkipped {
		return true
	}
	use := store.HelperUse{
		Verb:   using.verb,
		Trace:  trace.For(owner.Tenant, owner.Session, owner.Run).Name,
		Status: string(result.Status),
	}
	if result.Error != nil {
		use.Message = op.Clip(result.Error.Message, 600)
	}
	if verdict, ok := result.Value.(helper.Verdict); ok {
		use.Checks, _ = json.Marshal(verdict.Checks) // plain values always encode
	}
	if said := use.Message + string(use.Checks); said != "" && hl.Secrets.MayHold(call.Tenant, said) {
		use.Message, use.Checks = "left out: it may hold a secret", nil
	}
	if err := hl.Store.NoteHelperUse(ctx, owner.Tenant, using.name, use); err != nil {
		slog.Warn("a helper's use was not stored", "helper", using.name, "error", err)
	}
	return true
}

func (hl *Log) Inspect(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	name := call.Args.String("name")
	source, err := hl.Helpers.Source(call, name)
	if err != nil {
		return op.Result{}, err
	}
	if hl.Secrets.MayHold(call.Tenant, source) {
		source = "// Left out: it may hold a secret.\n"
	}
	uses, err := hl.Store.HelperUses(ctx, call.Tenant, name, false, 20)
	proofs, proofsErr := hl.Store.HelperUses(ctx, call.Tenant, name, true, 1)
	value := struct {
		Name   string            `json:"name"`
		Source string            `json:"source"`
		Proof  *store.HelperUse  `json:"proof,omitempty"`
		Uses   []store.HelperUse `json:"uses"`
	}{Name: name, Source: source, Uses: append([]store.HelperUse{}, uses...)}
	result := op.OK("source " + op.Quote(source))
	var checks []helper.Check
	if len(proofs) > 0 && json.Unmarshal(proofs[0].Checks, &checks) == nil {
		value.Proof = &proofs[0]
	}
	for _, check := range checks {
		result.Say(check.String())
	}
	for _, use := range uses {
		result.Say(
			fmt.Sprintf("%s %s %s in %s %s", use.Time.Format("2006-01-02 15:04:05Z"), use.Verb, use.Status, use.Trace,
				use.Message),
		)
	}
	result.Value = value
	return result, errors.Join(err, proofsErr)
}
