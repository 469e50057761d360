package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belay/internal/op"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFile has characters that mean something in a data source name.
func newFile(t testing.TB) string { return filepath.Join(t.TempDir(), "a b#%41", "belay.db") }

// openAt opens what newPath or newFile gave.
// A test that uses newPath runs on SQLite, and under the tag apps on PostgreSQL.
func openAt(t testing.TB, path string) *Store {
	t.Helper()
	open := Open
	if strings.HasPrefix(path, "postgres://") {
		open = func(url string) (*Store, error) { return OpenPostgres(t.Context(), url) }
	}
	s, err := open(path)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func execRaw(t *testing.T, path, script string) {
	t.Helper()
	db := connect(path, 1, "_pragma=synchronous(OFF)")
	must(db.ExecContext(t.Context(), script))
	check(t, db.Close())
}

func TestFormatIsTheLastMigration(t *testing.T) {
	sqlite := must(migrations.ReadDir("migrations/sqlite"))
	postgres := must(migrations.ReadDir("migrations/postgres"))
	if len(sqlite) != Format || len(postgres) != Format {
		t.Fatalf("%d migrations for SQLite and %d for PostgreSQL, but Format is %d", len(sqlite), len(postgres), Format)
	}
	for i, file := range sqlite {
		if postgres[i].Name() != file.Name() {
			t.Errorf("SQLite has %s where PostgreSQL has %s", file.Name(), postgres[i].Name())
		}
	}
}

func TestFormat1SampleOpens(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "belay.db")
	execRaw(t, path, string(must(os.ReadFile("testdata/format-1.sql"))))
	s := openAt(t, path)

	r := must(s.KeyHolder(ctx, "default", "purchase-request", "PO-1"))
	if r.ID != "r1" || string(r.Receipt) != `{"number":"PR-1"}` {
		t.Errorf("holder = %+v", r)
	}
	v := must(s.Session(ctx, "default", "buyer"))
	if v.Run != "r2" || len(v.Tabs) != 1 || !bytes.Contains(v.Scope, []byte("8766")) {
		t.Errorf("session = %+v", v)
	}
	if w := must(s.UnknownWrites(ctx, "default", "")); len(w) != 1 || w[0].ID != "w2" {
		t.Errorf("the claimed write should now be unknown: %+v", w)
	}
	if a := must(s.Approval(ctx, "a1")); a.State != Used || a.By != "ana" {
		t.Errorf("approval = %+v", a)
	}
	if !must(s.TaskTrusted(ctx, "default", "5f1c")) || must(s.TaskTrusted(ctx, "other", "5f1c")) ||
		len(must(s.Freezes(ctx))) != 1 {
		t.Error("trust or freezes were not read as stored")
	}
	if r := must(s.CreateRun(ctx, Run{Tenant: "default"})); r.ID != "r3" {
		t.Errorf("next run = %s", r.ID)
	}
}

func TestBadDatabaseIsRefusedUntouched(t *testing.T) {
	overwrite := func(offset int) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			data := must(os.ReadFile(path))
			copy(data[offset:], bytes.Repeat([]byte("junk"), 1024))
			check(t, os.WriteFile(path, data, 0o600))
		}
	}
	for name, c := range map[string]struct {
		spoil func(*testing.T, string)
		code  string
	}{
		"newer": {func(t *testing.T, path string) { execRaw(t, path, "PRAGMA user_version = 99") }, "newer_format"},
		"foreign": {func(t *testing.T, path string) {
			execRaw(t, path, "PRAGMA user_version = 0")
		}, "database_damaged"},
		"header":    {overwrite(0), "database_damaged"},
		"page":      {overwrite(3 * 4096), "database_damaged"},
		"cut short": {func(t *testing.T, path string) { check(t, os.Truncate(path, 10000)) }, "database_damaged"},
		"emptied":   {func(t *testing.T, path string) { check(t, os.Truncate(path, 0)) }, "database_damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newFile(t)
			check(t, openAt(t, path).Close())
			c.spoil(t, path)
			before := must(os.ReadFile(path))
			if _, err := Open(path); !op.HasCode(err, c.code) || op.AsError(err).Hint == "" {
				t.Errorf("Open: %v, want %s with a hint", err, c.code)
			}
			if !bytes.Equal(before, must(os.ReadFile(path))) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestBackupRestores(t *testing.T) {
	ctx, s, copyPath := t.Context(), openAt(t, newFile(t)), newFile(t)
	r := newRun(t, s, "PO-1")
	must(s.Claim(ctx, commitBy(r)))
	check(t, s.Backup(ctx, copyPath))
	if err := s.Backup(ctx, copyPath); !op.HasCode(err, "file_exists") {
		t.Errorf("second backup: %v", err)
	}
	check(t, Check(ctx, copyPath))
	restored := openAt(t, copyPath)
	if _, err := restored.Claim(ctx, commitBy(newRun(t, restored, "PO-1"))); !errors.As(err, new(*KeyTakenError)) {
		t.Errorf("the restored database let a key commit again: %v", err)
	}
}

func TestPruneKeepsLedgerReceiptsAndDoubtfulTraces(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	done, doubtful := newRun(t, s, "PO-1"), newRun(t, s, "PO-2")
	for r, state := range map[*Run]WriteState{&done: Answered, &doubtful: Unknown} {
		check(t, s.Resolve(ctx, must(s.Claim(ctx, commitBy(*r))).ID, Outcome{State: state}))
		check(
			t,
			s.AppendStep(ctx, r.Tenant, r.ID,
				func(seq int, _ string) (Step, error) { return Step{seq, "{}", "h"}, nil }),
		)
	}
	must(s.UpdateRun(ctx, done.Tenant, done.ID, finish))

	if dropped := must(s.Prune(ctx, time.Now().Add(time.Hour))); len(dropped) != 1 || dropped[0].Name != done.ID {
		t.Errorf("dropped %+v", dropped)
	}
	if _, _, err := s.Steps(ctx, done.Tenant, done.ID); !errors.Is(err, ErrNotFound) {
		t.Errorf("old steps: %v", err)
	}
	if len(must(s.Writes(ctx, commitBy(done).Owner))) != 1 || must(s.Run(ctx, done.Tenant, done.ID)).Receipt == nil {
		t.Error("the ledger or the receipt is gone")
	}
}

func BenchmarkOpen(b *testing.B) {
	path := newFile(b)
	for b.Loop() {
		check(b, must(Open(path)).Close())
	}
}
