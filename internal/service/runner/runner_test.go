package runner

import (
	"path/filepath"
	"testing"

	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/state/store"
)

func TestCallsThatNeedARunSayWhatIsMissing(t *testing.T) {
	db := openStore(t)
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
		if codeOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

// codeOf is "" for no error.
func codeOf(err error) string {
	if err == nil {
		return ""
	}
	return op.AsError(err).Code
}

func openStore(t *testing.T) *store.Store {
	db, err := store.Open(filepath.Join(t.TempDir(), "belay.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}
