package console

import (
	"net/http"
	"strconv"
	"strings"

	"belay/internal/service/lockdown"
	"belay/internal/service/records"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

func (c *console) runs(r *http.Request) (any, error) {
	query := func(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }
	return c.operator.Records().SearchRuns(r.Context(), store.RunSearch{
		Task: query("task"), State: query("state"), Site: query("site"), Tenant: query("tenant"),
		Key: query("key"), Before: query("before"),
	})
}

func traceOf(r *http.Request) trace.ID {
	return trace.ID{Tenant: r.PathValue("tenant"), Name: r.PathValue("name")}
}

func (c *console) trace(r *http.Request) (any, error) {
	last, _ := strconv.Atoi(r.URL.Query().Get("last")) // anything else means the end
	page, err := c.operator.Records().Trace(r.Context(), traceOf(r), last)
	if err != nil {
		return nil, err
	}
	page.Damage = forPage(page.Damage)
	occupant, err := c.operator.Occupant(r.Context(), r.PathValue("tenant"), page.Session)
	return tracePage{page, occupant, digestOf(occupant)}, err
}

// tracePage is a trace, with what has its session's name now.
type tracePage struct {
	records.TracePage
	Occupant lockdown.Occupant `json:"occupant"`
	Shown    string            `json:"shown"` // what revoking the session sends back
}

func (c *console) quarantined(r *http.Request) (any, error) {
	return c.operator.Records().Quarantined(r.Context())
}

func (c *console) artefact(r *http.Request) (any, error) {
	return c.operator.Records().Artefact(traceOf(r), r.PathValue("hash"))
}

// imported verifies an export, compares it with the stored trace, and gives it back to be shown.
// It stores nothing.
func (c *console) imported(r *http.Request) (any, error) {
	c.importing.Lock()
	defer c.importing.Unlock()
	exported, err := trace.Import(r.Body)
	if err != nil {
		return nil, err
	}
	compared, err := c.operator.Records().Compare(r.Context(), exported)
	return map[string]any{
		"compared": compared,
		"tenant":   exported.Tenant,
		"name":     exported.Name,
		"head":     exported.Head,
		"steps":    exported.Steps,
		"files":    exported.Artefacts,
	}, err
}
