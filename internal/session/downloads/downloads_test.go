package downloads

import (
	"testing"

	"belay/internal/op"
)

func TestOnlyATrustedTaskDeliversOutsideTheCallersFolder(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	for _, c := range []struct {
		terms   Terms
		allowed bool
	}{
		{Terms{To: "invoices"}, true},
		{Terms{To: "../invoices"}, false},
		{Terms{To: elsewhere}, false},
		{Terms{To: "../invoices", Trusted: true}, true},
		{Terms{To: elsewhere, Trusted: true}, true},
	} {
		if _, err := c.terms.target(dir); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c.terms, err)
		}
	}
}

func TestAnotherSessionsFileIsNotGiven(t *testing.T) {
	if _, err := new(Inbox).Item("f1"); !op.HasCode(err, "no_download") {
		t.Errorf("got %v", err)
	}
}
