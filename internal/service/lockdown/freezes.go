package lockdown

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"belay/internal/guard/freeze"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// extentOf is what a freeze or unfreeze names. Its call has no defaults: naming nothing means everything.
func extentOf(call op.Call) (store.Freeze, error) {
	extent := store.Freeze{Tenant: call.Tenant, Session: call.Session, Site: call.Args.String("site")}
	switch {
	case call.Args.Bool("all") && call.Args.Has("site"):
		return extent, op.Invalid("bad_argument", "--all and --site exclude each other").WithHint("Give one of them")
	case call.Args.Has("site") && strings.TrimSpace(extent.Site) == "":
		return extent, op.Invalid("bad_argument", "--site is empty").WithHint("Write it as https://erp.example")
	case call.Args.Bool("all"), call.Args.Has("site"): // BELAY_SESSION must not narrow these unseen
		extent.Session = ""
	case extent.Session != "":
		extent.Tenant = cmp.Or(extent.Tenant, policy.DefaultTenant)
	}
	if extent.Site == "" {
		return extent, nil
	}
	// The rights check and the change must see one spelling, which is the one that is stored.
	site, err := policy.ParsePatterns(extent.Site)
	extent.Site = site.String()
	return extent, err
}

// addFreeze makes a freeze that is the caller's. The machine's operator takes over one that a tenant had made first,
// or that tenant could lift both.
func (ld *Lockdown) addFreeze(ctx context.Context, who auth.Caller, f store.Freeze) error {
	f.By, f.Created = who.Name(), time.Now()
	if err := ld.Freezes.Freeze(ctx, f); err != nil || who.Tenant != "" {
		return err
	}
	return ld.Freezes.Adopt(ctx, f, func(person string) bool { return !auth.IsLocalOperator(person) })
}

func describeExtent(f store.Freeze) string {
	text := "all writes"
	for _, part := range [][2]string{{" to ", f.Site}, {" of session ", f.Session}, {" in tenant ", f.Tenant}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return text
}

func (ld *Lockdown) Freeze(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	extent, err := extentOf(call)
	if err != nil {
		return op.Result{}, err
	}
	extent.Reason = strings.TrimSpace(call.Args.String("reason"))
	if err := ld.addFreeze(ctx, who, extent); err != nil {
		return op.Result{}, err
	}
	return op.OK("froze " + describeExtent(extent)), nil
}

func (ld *Lockdown) Unfreeze(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	extent, err := extentOf(call)
	if err == nil {
		err = ld.Freezes.Refresh(ctx)
	}
	if err == nil && ld.namesLocalFreeze(who, extent) {
		err = op.Denied(op.CodeOperatorOnly, "the machine's own operator made that freeze, and only they may lift it").
			WithHint("Ask whoever runs the server")
	}
	if err == nil {
		err = ld.Freezes.Unfreeze(ctx, extent)
	}
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("lifted the freeze on " + describeExtent(extent))
	for _, f := range ld.FreezesOf(who) {
		result.Say("still frozen: " + describeExtent(f))
	}
	return result, ld.Denials.forget(extent.Tenant, extent.Session)
}

// MayLift reports whether a freeze is within the reach of the caller's tenant, and not the machine's own operator's.
func MayLift(who auth.Caller, f store.Freeze) bool {
	person, _ := freeze.MakersOf(f)
	return who.Tenant == "" || f.Tenant == who.Tenant && !auth.IsLocalOperator(person)
}

// namesLocalFreeze reports whether a tenant's operator names a freeze that only the machine's operator may lift.
// Their call always has their tenant, so a freeze of every tenant is looked for too.
func (ld *Lockdown) namesLocalFreeze(who auth.Caller, extent store.Freeze) bool {
	all := ld.Freezes.List()
	for _, tenant := range []string{extent.Tenant, ""} {
		extent.Tenant = tenant
		if i := slices.IndexFunc(all, extent.SameExtent); i >= 0 {
			return !MayLift(who, all[i])
		}
	}
	return false
}

func (ld *Lockdown) ListFreezes(ctx context.Context, who auth.Caller, _ op.Call) (op.Result, error) {
	if err := ld.Freezes.Refresh(ctx); err != nil {
		return op.Result{}, err
	}
	result, list := op.OK(""), ld.FreezesOf(who)
	for _, f := range list {
		result.Say(describeExtent(f) + ", by " + f.By + ": " + op.Quote(cmp.Or(f.Reason, "no reason was given")))
	}
	result.Value, result.Text = append([]store.Freeze{}, list...), cmp.Or(result.Text, "nothing is frozen")
	return result, nil
}

// FreezesOf lists the freezes that hold for the caller's tenant.
func (ld *Lockdown) FreezesOf(who auth.Caller) []store.Freeze {
	return slices.DeleteFunc(slices.Clone(ld.Freezes.List()),
		func(f store.Freeze) bool { return f.Tenant != "" && !who.Reaches(f.Tenant) })
}
