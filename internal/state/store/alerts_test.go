package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestRunsOfTheFirstFormatGetASite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "belay.db")
	check(t, os.WriteFile(path, nil, 0o600))
	execRaw(t, path, string(must(migrations.ReadFile("migrations/sqlite/0001_initial.sql")))+`PRAGMA user_version = 1;
		INSERT INTO runs (tenant, session, task, task_hash, task_source, trusted, business_key, inputs, state,
		checkpoint, created, updated) VALUES
		('t', 's', 'buy', '', '', 0, 'k1', '{}', 'open', '{"allow":["https://erp.example"]}', 1, 1), ('t', 's', 'buy', '', '', 0, 'k2', '{}', 'open', '', 1, 1)`)
	s := openAt(t, path)
	found := must(s.SearchRuns(t.Context(), RunSearch{Site: "https://erp.example", Task: "buy", Limit: 9}))
	if len(found) != 1 || found[0].Key != "k1" {
		t.Errorf("by site: %v", found)
	}
	if found := must(s.SearchRuns(t.Context(), RunSearch{Limit: 9})); len(found) != 2 {
		t.Errorf("all: %v", found)
	}
}

func TestAnAlertIsCountedWhileOpenAndAnnouncedOnce(t *testing.T) {
	s, ctx := openAt(t, newPath(t)), t.Context()
	alert := Alert{Tenant: "t", Trace: "r1", Kind: "k", Message: "first"}
	for range 3 {
		check(t, s.RaiseAlert(ctx, alert))
		check(t, s.QueueAnnouncements(ctx, time.Time{}))
	}
	open := must(s.Alerts(ctx, "", false, 9))
	if len(open) != 1 || open[0].Times != 3 || must(s.NextAnnouncement(ctx)).Subject != open[0].ID {
		t.Fatalf("open: %v", open)
	}
	check(t, s.NoteAttempt(ctx, open[0].ID, time.Time{}))
	check(t, s.PruneAlerts(ctx, time.Now().Add(time.Hour)))
	check(t, s.QueueAnnouncements(ctx, time.Time{}))
	if again, err := s.NextAnnouncement(ctx); !errors.Is(err, ErrNotFound) {
		t.Errorf("it is queued again: %v", again)
	}
	check(t, s.ResolveAlert(ctx, open[0].ID, "console"))
	if err := s.ResolveAlert(ctx, open[0].ID, "operator"); !errors.Is(err, ErrNotFound) {
		t.Errorf("resolving twice: %v", err)
	}
	check(t, s.RaiseAlert(ctx, alert))
	all := must(s.Alerts(ctx, "", true, 9))
	if len(all) != 2 || all[0].ResolvedBy != "" || all[1].ResolvedBy != "console" {
		t.Errorf("all: %v", all)
	}
}
