package secrets

import (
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
