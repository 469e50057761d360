package policyfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"belay/internal/rules/policy"
	"belay/internal/service/servicetest"
)

func TestBadFileMeansNoPolicyUntilItIsMended(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	file := New(path)
	for _, step := range []struct {
		source string // "" for no file
		quota  int    // 0 for no policy
		lapses int64
	}{
		{"", policy.Default().Sessions.PerTenant, 0},
		{"version: 1\nsessions: {per_tenant: 3}", 3, 0},
		{"version: 1\nsessions: [", 0, 1},
		{"version: 1\ntrust_ca: [missing.pem]", 0, 2},
		{"version: 1\nsessions: {per_tenant: 44}", 44, 2},
	} {
		if step.source != "" {
			if err := os.WriteFile(path, []byte(step.source), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		err, quota := file.Refresh(), 0
		if rules := file.Current(); rules != nil {
			quota = rules.Sessions.PerTenant
		}
		if quota != step.quota || (err != nil) != (quota == 0) || file.Lapses() != step.lapses {
			t.Errorf("%q: got %v, a quota of %d, and %d lapses", step.source, err, quota, file.Lapses())
		}
	}
}

func TestFleetRunsUnderWhatWasPublishedLast(t *testing.T) {
	db := servicetest.OpenStore(t)
	member := func(name string, quota int, follows bool) *File {
		path := filepath.Join(t.TempDir(), "policy.yaml")
		source := fmt.Appendf(nil, "version: 1\nsessions: {per_tenant: %d}", quota)
		if err := os.WriteFile(path, source, 0o600); err != nil {
			t.Fatal(err)
		}
		file := New(path)
		file.Share(db, name, follows)
		return file
	}
	first, worker, second := member("a", 1, false), member("w", 2, true), member("b", 3, false)
	for i, step := range []struct {
		file *File
		want int
	}{{first, 1}, {worker, 1}, {second, 3}, {first, 3}, {worker, 3}} {
		if got := step.file.Latest().Sessions.PerTenant; got != step.want {
			t.Errorf("step %d: the quota is %d, want %d", i+1, got, step.want)
		}
	}
}
