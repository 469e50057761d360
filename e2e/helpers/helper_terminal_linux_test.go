package helpers

import (
	"strings"
	"testing"

	"belay/e2e/harness"
)

func TestAHelperAsksAtATerminal(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	site.writeHelper(b, "twice", `run() { click('button "Save"'); click('button "Save"'); return "both" }`)
	site.startTask(b, `[{request: POST /save, then: approve}]`)
	for _, c := range []struct {
		answers     string
		exit, saves int
	}{{"yes\ny\n", 0, 2}, {"yes\nno\n", 3, 3}} {
		exit, shown := b.AnswerAtTerminal(c.answers, "call", "twice")
		if exit != c.exit || int(site.saves.Load()) != c.saves || strings.Count(shown, "held because") != 2 {
			t.Errorf("answering %q gave exit %d and %d saves:\n%s", c.answers, exit, site.saves.Load(), shown)
		}
	}
}
