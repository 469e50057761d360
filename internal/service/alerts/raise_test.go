package alerts

import (
	"testing"

	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/service/auth"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
)

func TestWhichResultsRaiseAnAlert(t *testing.T) {
	unknown := op.Failure(op.Unknown("write_unknown", "no reply"))
	missed := op.Failure(op.Failed("no_match", "no such button"))
	twice := op.Result{Status: op.StatusOK, Duplicates: []map[string]string{{"number": "2"}}}
	queue := auth.Caller{Job: job{}}
	for name, c := range map[string]struct {
		who      auth.Caller
		op       string
		result   op.Result
		byHelper bool
		want     string
	}{
		"a lost reply":              {op: "click", result: unknown, want: PossibleDuplicate},
		"asked after again":         {op: "status", result: unknown},
		"in a proof":                {who: auth.Caller{Rehearsal: true}, op: "start", result: unknown},
		"which the queue will ask":  {who: queue, op: "run", result: unknown},
		"two receipts in the queue": {who: queue, op: "run", result: twice, want: PossibleDuplicate},
		"an agent's guess":          {op: "click", result: missed},
		"a helper's miss":           {op: "run", result: missed, byHelper: true, want: SiteChanged},
	} {
		alerts := Alerts{Store: servicetest.OpenStore(t), News: new(wake.Signal)}
		spec, _ := op.Lookup(c.op)
		alerts.NoteResult(c.who, spec, store.Owner{Tenant: "acme", Session: "s"}, c.result, c.byHelper)
		raised, err := alerts.Open(t.Context(), auth.Caller{Tenant: "acme"})
		got := ""
		for _, alert := range raised {
			got += alert.Kind
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

type job struct{}

func (job) VouchesFor(string) bool { return false }
