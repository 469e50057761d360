package policy

import "testing"

func TestSignedIn(t *testing.T) {
	for _, test := range []struct {
		controls []string
		cookie   Cookie
		want     bool
	}{
		{[]string{"Home"}, Cookie{Name: "theme"}, false},
		{[]string{"Home"}, Cookie{Name: "__cf_bm", HTTPOnly: true}, false},
		{[]string{"Home"}, Cookie{Name: "anything", HTTPOnly: true}, true},
		{[]string{"Home"}, Cookie{Name: "PHPSESSID"}, true},
		{[]string{"Log in"}, Cookie{Name: "PHPSESSID"}, false},
		{[]string{"Log in", "Abmelden"}, Cookie{}, true},
		{[]string{"Log out"}, Cookie{}, true},
	} {
		if got := SignedIn(test.controls, []Cookie{test.cookie}); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
