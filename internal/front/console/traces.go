package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// pageSize is how many runs or steps are sent at once, so that a page costs the same however many there are.
const pageSize = 25

func (c *console) runs(r *http.Request) (any, error) {
	query := func(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }
	search := store.RunSearch{
		Task: query(
			"task",
		),
		State:  query("state"),
		Site:   query("site"),
		Tenant: cmp.Or(c.operator.Identity().Tenant, query("tenant")),
		Key:    query("key"),
		Before: query("before"),
		Limit:  pageSize + 1,
	}
	if origin, err := policy.ParseOrigin(search.Site); err == nil {
		search.Site = origin.String()
	}
	found, err := c.operator.Records().SearchRuns(r.Context(), search)
	return map[string]any{
		"runs": append([]store.RunLine{}, found[:min(len(found), pageSize)]...),
		"more": len(found) > pageSize,
	}, err
}

// tracePage is a trace's business state, and some of its steps.
type tracePage struct {
	Session  string        `json:"session"`
	Run      *runFacts     `json:"run,omitempty"`
	Standing string        `json:"standing"`
	Writes   []ledgerLine  `json:"writes"`
	Alerts   []store.Alert `json:"alerts"`
	Steps    []trace.Step  `json:"steps"`
	Length   int           `json:"length"`
	Damage   *op.Error     `json:"damage,omitempty"`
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
	Detail   string           `json:"detail,omitempty"`
	Time     time.Time        `json:"time"`
}

func (c *console) trace(r *http.Request) (any, error) {
	ctx, records, id := r.Context(), c.operator.Records(), trace.ID{
		Tenant: r.PathValue("tenant"),
		Name:   r.PathValue("name"),
	}
	page, owner := tracePage{Writes: []ledgerLine{}}, store.Owner{Tenant: id.Tenant}
	var row store.Run
	if name, outsideRun := strings.CutPrefix(id.Name, "session:"); outsideRun {
		owner.Session, page.Session = name, name
	} else {
		var err error
		if row, err = records.Run(ctx, id.Tenant, id.Name); errors.Is(err, store.ErrNotFound) {
			return nil, op.Invalid("no_run", "there is no run %s in tenant %s", op.Quote(id.Name), op.Quote(id.Tenant))
		} else if err != nil {
			return nil, err
		}
		var point run.Checkpoint
		_ = json.Unmarshal(row.Checkpoint, &point) // a run that has taken no step has none
		owner.Run, page.Session, page.Run = row.ID, row.Session, &runFacts{
			RunLine: store.RunLine{
				ID:      row.ID,
				Tenant:  row.Tenant,
				Task:    row.Task,
				Key:     row.Key,
				Site:    row.Site,
				State:   row.State,
				Updated: row.Updated,
			},
			Reason:  row.Reason,
			Inputs:  row.Inputs,
			Receipt: row.Receipt,
			Finding: string(point.Done.Finding),
			Page:    point.URL,
		}
	}
	writes, err := records.WeightyWrites(ctx, owner, pageSize)
	alerts, alertsErr := records.AlertsOf(ctx, id.Tenant, id.Name)
	for _, w := range writes {
		page.Writes = append(page.Writes,
			ledgerLine{w.ID, w.Target, w.State, w.Status, w.Approval, w.Detail, w.Updated})
	}
	last, _ := strconv.Atoi(r.URL.Query().Get("last")) // anything else means the end
	steps, length, damage := c.operator.Traces().Page(ctx, id, last, pageSize)
	if damage != nil {
		page.Damage = op.AsError(damage)
	}
	page.Standing, page.Alerts, page.Steps, page.Length = standingOf(
		row.State, writes,
	), append(
		[]store.Alert{},
		alerts...), append(
		[]trace.Step{},
		steps...), length
	return page, cmp.Or(err, alertsErr)
}

// standingOf is what can be trusted about a run or a session: only the ledger and the site's receipt count.
func standingOf(state string, writes []store.Write) string {
	has := func(states ...store.WriteState) bool {
		return slices.ContainsFunc(writes, func(w store.Write) bool { return slices.Contains(states, w.State) })
	}
	switch {
	case state == run.Done:
		return "done"
	case state == run.NeedsReconciliation, has(store.Claimed, store.Unknown):
		return "in_doubt"
	case has(store.Answered):
		return "answered"
	case has(store.Committed):
		return "committed"
	}
	return "nothing"
}

func (c *console) artefact(r *http.Request) (any, error) {
	return c.operator.Traces().
		Artefact(trace.ID{Tenant: r.PathValue("tenant"), Name: r.PathValue("name")}, trace.Artefact{Hash: r.PathValue("hash")})
}

// imported verifies an export and gives it back to be shown. It stores nothing.
func (c *console) imported(r *http.Request) (any, error) {
	c.importing.Lock()
	defer c.importing.Unlock()
	exported, err := trace.Import(r.Body)
	return map[string]any{
		"tenant": exported.Tenant,
		"name":   exported.Name,
		"head":   exported.Head,
		"steps":  exported.Steps,
		"files":  exported.Artefacts,
	}, err
}
