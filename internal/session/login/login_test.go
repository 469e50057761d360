package login

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"belay/internal/browser"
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
	for i, want := range []any{1001.0, 500.0, 1001.0} {
		if got := state.Cookies[i]["expires"]; got != want {
			t.Errorf("cookie %d expires at %v, want %v", i, got, want)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	if _, err := Read(vault.Login{State: []byte(`{"format": 3}`)}); !op.HasCode(err, "newer_format") {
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

func TestReleasedFormatsOpen(t *testing.T) {
	for data, want := range map[string]string{
		`{"format": 1, "storage": {"https://a.test": {"k": "v"}}}`: "[] map[https://a.test:map[local:map[k:v]]]",
		`[{"name": "sid"}]`: "[map[name:sid]] map[]",
	} {
		if state, err := Decode([]byte(data)); err != nil || fmt.Sprint(state.Cookies, state.Sites) != want {
			t.Errorf("%s: got %v, %v", data, state, err)
		}
	}
}

func TestOnlyTheSessionWithTheSavedTokenRenewsIt(t *testing.T) {
	with := func(name, token string) State {
		return State{
			Cookies: browser.Cookies{{"name": name, "value": token}},
			Sites:   map[string]browser.Storage{"https://a.test": {"local": {name: token}}},
		}
	}
	for name, c := range map[string]struct{ saved, now, want State }{
		"rolled":    {with("sid", "1"), with("sid", "2"), with("sid", "2")},
		"overtaken": {with("sid", "3"), with("sid", "2"), with("sid", "3")},
		"emptied":   {with("sid", "1"), with("sid", ""), with("sid", "1")},
		"another":   {with("sid", "1"), with("cart", "2"), with("sid", "1")},
	} {
		base := with("sid", "1")
		if got := c.saved.Rolled(base, base.Renewed(c.now)); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
