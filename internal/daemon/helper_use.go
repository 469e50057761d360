package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"belay/internal/helper"
	"belay/internal/op"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// heldUse names the approval that a use of a helper waits for.
type heldUse struct{ tenant, approval string }

// helperUse is one that has not ended.
type helperUse struct {
	name, verb string
	expires    time.Time // as its approval does
}

// forgetHeldUses drops those that nobody came back for, as the queue does not for a run that it parks.
func (d *Daemon) forgetHeldUses(expiredBy time.Time) {
	for held, use := range d.heldUses.Range {
		if use.(helperUse).expires.Before(expiredBy) {
			d.heldUses.Delete(held)
		}
	}
}

// noteHelperUse stores how a helper's call, run or proof ended, and reports whether the call was one.
func (d *Daemon) noteHelperUse(ctx context.Context, call op.Call, owner store.Owner, result op.Result) bool {
	using := helperUse{verb: call.Op}
	switch call.Op {
	case "call", "helper prove":
		using.name = call.Args.String("name")
	case "run":
		if r, err := d.runs.Load(ctx, owner.Tenant, owner.Run); err == nil {
			using.name = r.Task.Helper
		}
	case "wait":
		if earlier, ok := d.heldUses.LoadAndDelete(heldUse{call.Tenant, call.Args.String("approval")}); ok {
			using = earlier.(helperUse)
		}
	}
	if using.name == "" || op.HasCode(result.Err(), "no_helper") {
		return false
	}
	if result.Status == op.StatusWaiting && result.Approval != nil {
		using.expires = result.Approval.Expires
		d.heldUses.Store(heldUse{owner.Tenant, result.Approval.ID}, using)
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
	if said := use.Message + string(use.Checks); said != "" && d.mayHoldSecret(call.Tenant, said) {
		use.Message, use.Checks = "left out: it may hold a secret", nil
	}
	if err := d.Store.NoteHelperUse(ctx, owner.Tenant, using.name, use); err != nil {
		slog.Warn("a helper's use was not stored", "helper", using.name, "error", err)
	}
	return true
}

func (d *Daemon) inspectHelper(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	name := call.Args.String("name")
	source, err := d.helpers.Source(call, name)
	if err != nil {
		return op.Result{}, err
	}
	if d.mayHoldSecret(call.Tenant, source) {
		source = "// Left out: it may hold a secret.\n"
	}
	uses, err := d.Store.HelperUses(ctx, call.Tenant, name, false, 20)
	proofs, proofsErr := d.Store.HelperUses(ctx, call.Tenant, name, true, 1)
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
