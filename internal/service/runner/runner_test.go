package runner

import (
	"testing"

	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
)

func TestCallsThatNeedARunSayWhatIsMissing(t *testing.T) {
	db := servicetest.OpenStore(t)
	runner := &Runner{Store: db, Pool: &pool.Pool{Store: db}, Runs: &run.Runs{Store: db}}
	row, err := db.CreateRun(t.Context(), store.Run{Tenant: "acme", Session: "theirs", Task: "buy"})
	if err != nil {
		t.Fatal(err)
	}
	named := op.Args{"run": row.ID}
	for name, c := range map[string]struct {
		handle auth.Handler
		tenant string
		args   op.Args
		want   string
	}{
		"finish with no task":          {runner.Finish, "acme", nil, "no_run"},
		"resume with none":             {runner.Resume, "acme", nil, "no_run"},
		"resume another tenant's":      {runner.Resume, "other", named, "no_run"},
		"rerun another tenant's":       {runner.Rerun, "other", named, "no_run"},
		"end another session's":        {runner.EndRun, "acme", named, "no_run"},
		"draft from an unused session": {runner.DraftTask, "acme", nil, "nothing_to_draft"},
	} {
		_, err := c.handle(t.Context(), auth.Caller{}, op.Call{Tenant: c.tenant, Session: "mine", Args: c.args})
		if servicetest.CodeOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}
