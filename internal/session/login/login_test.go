package login

import (
	"testing"
	"time"

	"belay/internal/op"
	"belay/internal/state/vault"
)

func TestNoCookieOutlivesItsLogin(t *testing.T) {
	saved := vault.Login{
		Expires: time.Unix(1000, 0),
		State:   []byte(`{"format": 1, "cookies": [{"expires": -1}, {"expires": 500}, {"expires": 5000}]}`),
	}
	state, err := Read(saved)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []any{int64(1001), 500.0, int64(1001)} {
		if got := state.Cookies[i]["expires"]; got != want {
			t.Errorf("cookie %d expires at %v, want %v", i, got, want)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	if _, err := Read(vault.Login{State: []byte(`{"format": 2}`)}); !op.HasCode(err, "newer_format") {
		t.Errorf("got %v", err)
	}
}

func TestTrackersAreLeftOut(t *testing.T) {
	for name, want := range map[string]bool{"_ga": true, "_ga_X1": true, "mp_1_mixpanel": true, "_game": false,
		"sid": false} {
		if isTracking(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
