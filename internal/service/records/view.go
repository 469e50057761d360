package records

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// pageSize is how many runs or steps are given at once, so that a page costs the same however many there are.
const pageSize = 25

// View is the records that one caller may see, a page at a time.
type View struct {
	rec *Records
	who auth.Caller
}

// ViewOf gives the records of the caller's tenant.
func (rec *Records) ViewOf(who auth.Caller) View { return View{rec, who} }

// RunPage is some of the runs that a search found.
type RunPage struct {
	Runs []store.RunLine `json:"runs"`
	More bool            `json:"more"`
}

// SearchRuns gives the latest runs that match.
func (v View) SearchRuns(ctx context.Context, search store.RunSearch) (RunPage, error) {
	search.Tenant, search.Limit = cmp.Or(v.who.Tenant, search.Tenant), pageSize+1
	if origin, err := policy.ParseOrigin(search.Site); err == nil {
		search.Site = origin.String()
	}
	found, err := v.rec.Store.SearchRuns(ctx, search)
	shown := found[:min(len(found), pageSize)]
	return RunPage{Runs: append([]store.RunLine{}, shown...), More: len(found) > pageSize}, err
}

// TracePage is a trace's business state, and some of its steps.
type TracePage struct {
	Session string        `json:"session"`
	Run     *runFacts     `json:"run,omitempty"`
	Verdict op.Verdict    `json:"verdict"`
	Writes  []ledgerLine  `json:"writes"`
	Alerts  []store.Alert `json:"alerts"`
	Steps   []trace.Step  `json:"steps"`
	Length  int           `json:"length"`
	Damage  *op.Error     `json:"damage,omitempty"`
}

type runFacts struct {
	store.RunLine
	Reason  string          `json:"reason,omitempty"`
	Inputs  json.RawMessage `json:"inputs,omitempty"`
	Receipt json.RawMessage `json:"receipt,omitempty"`
	Finding string          `json:"finding,omitempty"` // what the site last said when asked
	Page    string          `json:"page,omitempty"`
}

type ledgerLine struct {
	ID       string           `json:"id"`
	Target   string           `json:"target"`
	State    store.WriteState `json:"state"`
	Status   int              `json:"status,omitempty"`
	Approval string           `json:"approval,omitempty"`
	Story    string           `json:"story"`
	Detail   string           `json:"detail,omitempty"`
	Time     time.Time        `json:"time"`
}

// Trace gives a trace's steps up to last, or with 0 its latest.
func (v View) Trace(ctx context.Context, id trace.ID, last int) (page TracePage, err error) {
	if err := v.who.CheckTenant(id.Tenant); err != nil {
		return page, err
	}
	owner := store.Owner{Tenant: id.Tenant}
	if name, outsideRun := trace.SessionOf(id.Name); outsideRun {
		owner.Session, page.Session = name, name
	} else {
		row, err := v.rec.Store.Run(ctx, id.Tenant, id.Name)
		if errors.Is(err, store.ErrNotFound) {
			err = op.Invalid("no_run", "there is no run %s in tenant %s", op.Quote(id.Name), op.Quote(id.Tenant))
		}
		if err != nil {
			return page, err
		}
		owner.Run = row.ID
		page.Session, page.Run = row.Session, factsOf(row)
	}
	if page.Verdict, err = v.rec.Runs.Verdict(ctx, owner, ledger.Record{}); err != nil {
		return page, err
	}
	if page.Run != nil {
		page.Run.Receipted = page.Verdict.Tone == "good"
	}
	writes, err := v.rec.Store.TellingWrites(ctx, owner, nil)
	page.Writes = []ledgerLine{}
	for i, w := range writes {
		if i >= len(writes)-pageSize || ledger.Unsettled(w) || w.Approval != "" || w.Once {
			request := ledger.Named(w.Target, w.Operations)
			line := ledgerLine{w.ID, request, w.State, w.Status, w.Approval, ledger.Story(w), w.Detail, w.Updated}
			page.Writes = append(page.Writes, line)
		}
	}
	alerts, alertsErr := v.rec.Store.AlertsOf(ctx, id.Tenant, id.Name)
	page.Alerts = append([]store.Alert{}, alerts...)
	steps, length, damage := v.rec.Trace.Page(ctx, id, last, pageSize)
	page.Steps, page.Length = append([]trace.Step{}, steps...), length
	if damage != nil {
		page.Damage = op.AsError(damage)
	}
	return page, cmp.Or(err, alertsErr)
}

func factsOf(row store.Run) *runFacts {
	var point run.Checkpoint
	_ = json.Unmarshal(row.Checkpoint, &point) // a run that has taken no step has none
	if row.Reconciled {                        // earlier releases stored the person's word here
		point.Done.Finding = ""
	}
	return &runFacts{
		RunLine: store.RunLine{
			ID: row.ID, Tenant: row.Tenant, Task: row.Task, Key: row.Key, Site: row.Site,
			State: row.State, Updated: row.Updated, Rehearsal: row.Rehearsal,
		},
		Reason: row.Reason, Inputs: row.Inputs, Receipt: row.Receipt,
		Finding: string(point.Done.Finding), Page: point.URL,
	}
}

// Compare holds an export against the stored trace, if the caller may see that.
func (v View) Compare(ctx context.Context, exported trace.Exported) (trace.Comparison, error) {
	if !v.who.Reaches(exported.Tenant) || v.who.Binding != nil {
		return trace.Uncompared(), nil
	}
	return v.rec.Trace.Compare(ctx, exported)
}

// Artefact reads a file that one of a trace's steps refers to.
func (v View) Artefact(id trace.ID, hash string) ([]byte, error) {
	if err := v.who.CheckTenant(id.Tenant); err != nil {
		return nil, err
	}
	return v.rec.Trace.Artefact(id, trace.Artefact{Hash: hash})
}
