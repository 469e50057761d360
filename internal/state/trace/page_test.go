package trace

import (
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/state/store"
)

func TestAPageOfStepsIsCheckedByItself(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "belay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	log, id, ctx := New(db, t.TempDir()), For("t", "", "r1"), t.Context()
	for range 5 {
		log.Record(ctx, id, Step{Verb: "click"}, strings.Clone)
	}
	db.AppendStep(ctx, id.Tenant, id.Name, func(seq int, _ string) (store.Step, error) {
		return store.Step{Seq: seq, Body: "{}", Hash: "forged"}, nil
	})
	steps, length, err := log.Page(ctx, id, 4, 3)
	if err != nil || length != 6 || len(steps) != 3 || steps[0].Seq != 2 {
		t.Errorf("the middle is %v of %d, %v", steps, length, err)
	}
	if steps, _, err := log.Page(ctx, id, 0, 3); !op.HasCode(err, "trace_damaged") || len(steps) != 2 {
		t.Errorf("the end is %v, %v", steps, err)
	}
}
