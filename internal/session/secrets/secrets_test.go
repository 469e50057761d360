package secrets

import (
	"fmt"
	"net/http"
	"testing"

	"belay/internal/browser"
)

func TestWhichOfASitesValuesAreHidden(t *testing.T) {
	const token = "k3j4h5g6f7d8s9a0q1w2"
	for name, c := range map[string]struct {
		record func(*Known)
		hidden bool
	}{
		"bearer": {func(k *Known) { k.RecordHeaders(http.Header{"Authorization": {"Bearer " + token}}) }, true},
		"etag":   {func(k *Known) { k.RecordHeaders(http.Header{"If-Match": {token}}) }, false},
		"cookie": {func(k *Known) { k.RecordCredential(browser.Credential{Kind: browser.HTTPCookie, Value: token}) },
			true},
		"nested": {func(k *Known) { k.recordNamed("state", `{"user": {"session": "`+token+`"}}`, 0) }, true},
		"theme":  {func(k *Known) { k.recordNamed("theme", token, 0) }, false},
	} {
		var known Known
		c.record(&known)
		if shown := known.Redactor.Text(token); (shown != token) != c.hidden {
			t.Errorf("%s is shown as %q", name, shown)
		}
	}
}

func TestASiteCannotCrowdOutWhatIsTyped(t *testing.T) {
	var known Known
	for n := range maxCredentials + 10 {
		token := fmt.Sprintf("k3j4h5g6f7d8s9a%05d", n)
		known.RecordCredential(browser.Credential{Kind: browser.HTTPCookie, Value: token})
	}
	const code = "738194"
	known.RecordCredential(browser.Credential{Kind: browser.Typed, Name: "code", Value: code})
	if shown := known.Redactor.Text(code); shown == code {
		t.Error("a typed code is shown")
	}
}
