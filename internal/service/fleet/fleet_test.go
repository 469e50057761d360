package fleet

import (
	"errors"
	"os"
	"testing"

	"belay/internal/platform/home"
	"belay/internal/service/servicetest"
	"belay/internal/state/vault"
)

func TestOnlyTheFleetsKeyJoinsIt(t *testing.T) {
	t.Setenv(home.FleetKeyVariable, "")
	db, first := servicetest.OpenStore(t), home.Dir(t.TempDir())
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
		if _, err := Join(t.Context(), db, home.Dir(t.TempDir())); servicetest.CodeOf(err) != want {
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
	if err := CheckUnshared(dir); servicetest.CodeOf(err) != "other_database" {
		t.Errorf("got %v", err)
	}
}
