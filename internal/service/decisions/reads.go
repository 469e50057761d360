package decisions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// ApproveOrRead is Approve. With --as-read it first records the held operations as reads,
// since the page may call them again as soon as it has the reply.
func (dc *Decisions) ApproveOrRead(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if !call.Args.Bool("as-read") {
		return dc.Approve(ctx, who, call)
	}
	id := call.Args.String("id")
	if !who.Operator {
		return op.Result{}, op.Denied(op.CodeOperatorOnly, "only an operator may say that an operation reads").
			WithHint("Approve it without --as-read")
	}
	if err := dc.mayApprove(ctx, who, id); err != nil {
		return op.Result{}, err
	}
	stored, err := dc.Find(ctx, who, id)
	if err != nil {
		return op.Result{}, err
	}
	if stored.State != store.Pending {
		return dc.Approve(ctx, who, call) // which says what became of it
	}
	held := approval.View(stored)
	origin, err := policy.ParseOrigin(held.URL)
	if err != nil || len(held.AsRead) == 0 {
		return op.Result{}, op.Invalid("not_a_read", "%s cannot be approved as a read: it is held because %s", id,
			cmp.Or(held.Reason, "it is no request")).WithHint("Approve it without --as-read, or change the rule")
	}
	read := store.KnownRead{Tenant: who.Tenant, Origin: origin.String(), By: who.Name()}
	if err := dc.Store.AddReads(ctx, read, held.AsRead); err != nil {
		return op.Result{}, err
	}
	result, err := dc.Approve(ctx, who, call)
	for _, name := range held.AsRead {
		result.Say(op.Quote(name) + " on " + read.Origin + " now passes as a read")
	}
	return result, err
}

// ListReads lists the operations that an operator has said only read.
func (dc *Decisions) ListReads(ctx context.Context, who auth.Caller, _ op.Call) (op.Result, error) {
	reads, err := dc.Store.Reads(ctx, who.Tenant)
	result := op.OK("")
	for _, read := range reads {
		line := fmt.Sprintf("%s %s, by %s on %s", read.Origin, op.Quote(read.Operation), op.Quote(read.By),
			read.Created.Format("2006-01-02"))
		if read.Tenant != "" {
			line += ", for tenant " + read.Tenant
		}
		result.Say(line)
	}
	result.Value = append([]store.KnownRead{}, reads...)
	result.Text = cmp.Or(result.Text, "no operation has been approved as a read")
	return result, err
}

// RemoveRead forgets a read: on one origin, or on all if none is named.
func (dc *Decisions) RemoveRead(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	name, site := call.Args.String("operation"), call.Args.String("origin")
	if site != "" && strings.HasPrefix(name, "http") && !strings.HasPrefix(site, "http") { // as reads lists them
		name, site = site, name
	}
	origin, err := policy.ParseOrigin(site)
	if site != "" && err != nil {
		return op.Result{}, op.Invalid("bad_origin", "%s is not an origin", op.Quote(site)).WithHint("See belay reads")
	}
	reads, err := dc.Store.Reads(ctx, who.Tenant)
	if err != nil {
		return op.Result{}, err
	}
	reads = slices.DeleteFunc(reads, func(read store.KnownRead) bool {
		return read.Operation != name || site != "" && read.Origin != origin.String() || !who.Reaches(read.Tenant)
	})
	if len(reads) == 0 {
		return op.Result{}, op.Invalid("no_read", "%s is not a read that you can remove", op.Quote(name)).
			WithHint("See belay reads")
	}
	result := op.OK("")
	for _, read := range reads {
		if err := dc.Store.RemoveRead(ctx, read); err != nil {
			return result, err
		}
		result.Say(op.Quote(name) + " on " + read.Origin + " is judged like any other operation again")
	}
	return result, nil
}
