package fleet

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

func TestOnlyTheFleetsKeyJoinsIt(t *testing.T) {
	t.Setenv(home.FleetKeyVariable, "")
	db, first := openStore(t), home.Dir(t.TempDir())
	if _, err := Join(t.Context(), db, first); err != nil {
		t.Fatal(err)
	}
	own, err := os.ReadFile(first.FleetKey())
	other, otherErr := vault.NewFleetKey()
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{
		string(own): "", "": "no_fleet_key", "a password": "bad_fleet_key", other: "other_fleet_key",
	} {
		t.Setenv(home.FleetKeyVariable, key)
		if _, err := Join(t.Context(), db, home.Dir(t.TempDir())); codeOf(err) != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMemberCannotGoOnAlone(t *testing.T) {
	dir := home.Dir(t.TempDir())
	if err := CheckUnshared(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := MemberOf(dir); err != nil {
		t.Fatal(err)
	}
	if err := CheckUnshared(dir); codeOf(err) != "other_database" {
		t.Errorf("got %v", err)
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
