package console

import (
	"testing"

	"belay/internal/op"
)

func TestHintsForATerminalAreLeftOut(t *testing.T) {
	for hint, want := range map[string]string{
		"Close the run with --committed":                          "",
		"Do not repeat it. Ask the site with: belay resume r7":    "Do not repeat it",
		"The first decision stands":                               "The first decision stands",
		"Prove the helper again with belay helper prove":          "Prove the helper again with belay helper prove",
		"See belay alerts --all. Ask another approver. Or reject": "Ask another approver. Or reject",
	} {
		if got := forPage(&op.Error{Hint: hint}).Hint; got != want {
			t.Errorf("%q became %q", hint, got)
		}
	}
}

func TestSigningInLeadsOnlyToTheConsolesOwnPages(t *testing.T) {
	for page, want := range map[string]bool{
		"/approvals/a7": true, "/runs/default/session:other": true, "/alerts": true,
		"//other.test": false, "/runs//other.test": false, `/runs/\other.test`: false, "/api/events": false, "": false,
	} {
		if ownPage().MatchString(page) != want {
			t.Errorf("%q: want %v", page, want)
		}
	}
}
