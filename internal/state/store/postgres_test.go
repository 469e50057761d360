//go:build apps

package store

import (
	"database/sql"
	"strings"
	"testing"

	"belay/e2e/testbed"
	"belay/internal/op"
)

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if !op.HasCode(err, code) || op.AsError(err).Hint == "" || strings.Contains(err.Error(), testbed.Password) {
		t.Errorf("got %v, want %s with a hint and no password", err, code)
	}
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	url := newPath(t)
	winners(6, func(int) error {
		s, err := OpenPostgres(t.Context(), url)
		if err != nil {
			t.Error(err)
			return err
		}
		return s.Close()
	})
	found := must(CheckPostgres(t.Context(), url))
	if !strings.Contains(found, "PostgreSQL 15") || strings.Contains(found, "format 0") {
		t.Error(found)
	}
}

func TestABadPostgresIsRefusedUntouched(t *testing.T) {
	ctx := t.Context()
	for code, script := range map[string]string{
		"newer_format":      `CREATE TABLE belay_format AS SELECT 99 AS format`,
		"database_unusable": `CREATE TABLE ledger (theirs TEXT)`,
	} {
		url := newPath(t)
		raw := must(connectPostgres(url))
		defer raw.Close()
		must(raw.exec(ctx, raw.durable, script))
		_, err := OpenPostgres(ctx, url)
		wantCode(t, err, code)
		var tables int
		check(t, raw.readers.QueryRow(`SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`).Scan(&tables))
		if tables != 1 {
			t.Errorf("%s left %d tables", code, tables)
		}
	}
	good := newPath(t)
	for url, code := range map[string]string{
		strings.Replace(good, "@", "x@", 1):        "database_unavailable",
		strings.Replace(good, "?", "none?", 1):     "database_unavailable",
		strings.Replace(good, "belay:", "b:1/", 1): "bad_database_url",
		strings.Replace(good, "postgres", "x", 1):  "bad_database_url",
		good + "&connect_timeout=soon":             "bad_database_url",
	} {
		_, err := OpenPostgres(ctx, url)
		wantCode(t, err, code)
	}
}

func TestARestartDoubtsOnlyItsOwnClaims(t *testing.T) {
	ctx, url := t.Context(), newPath(t)
	start := func(name string) *Store {
		s := openAt(t, url)
		check(t, s.Recover(ctx, name))
		return s
	}
	claim := func(s *Store) string { return must(s.Claim(ctx, Write{Owner: Owner{Tenant: "acme"}})).ID }
	own, others := claim(start("one")), claim(start("two"))
	s := start("one")
	ownState := must(s.Write(ctx, "acme", own)).State
	othersState := must(s.Write(ctx, "acme", others)).State
	if ownState != Unknown || othersState != Claimed {
		t.Errorf("its own is %s, and the other's %s", ownState, othersState)
	}
}

func TestAStalledTransactionLosesItsLockAndItsChange(t *testing.T) {
	t.Parallel()
	ctx, both := t.Context(), twoHandles(t)
	r := newRun(t, both[0], "")
	_, err := both[0].UpdateRun(ctx, r.Tenant, r.ID, func(row *Run) error {
		row.Reason = "stale"
		must(both[1].UpdateRun(ctx, r.Tenant, r.ID, func(row *Run) error { row.Attempt++; return nil }))
		return nil
	})
	wantCode(t, err, "database_unavailable")
	if got := must(both[0].Run(ctx, r.Tenant, r.ID)); got.Attempt != 2 || got.Reason != "" {
		t.Errorf("run = %+v", got)
	}
}

func TestAStoreOutlivesItsServer(t *testing.T) {
	t.Parallel()
	ctx, own := t.Context(), testbed.Postgres(t, "synchronous_commit=off", "wal_writer_delay=10s")
	s := openAt(t, own.NewDatabase(t))
	for _, how := range []testbed.Shutdown{testbed.Immediate, testbed.Fast} {
		r := newRun(t, s, "")
		w := must(s.Claim(ctx, commitBy(r)))
		wantCode(t, s.write(ctx, s.durable, func(*sql.Tx) error { own.Stop(how); return nil }), "database_unavailable")
		_, err := s.Claim(ctx, commitBy(r))
		wantCode(t, err, "database_unavailable")
		_, err = s.Freezes(ctx)
		wantCode(t, err, "database_unavailable")
		wantCode(t, s.SaveCheckpoint(ctx, r.Tenant, r.ID, nil), "database_unavailable")
		check(t, own.Start(ctx))
		if got := must(s.Writes(ctx, w.Owner)); len(got) != 1 || got[0].State != Claimed {
			t.Errorf("the ledger has %+v", got)
		}
		check(t, s.Resolve(ctx, w.ID, Outcome{State: Answered}))
		check(t, s.SaveCheckpoint(ctx, r.Tenant, r.ID, nil))
	}
}
