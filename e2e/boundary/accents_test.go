package boundary

import (
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// Some editors save ö as o and a mark. A rule that was typed there must still hold.
func TestARuleHoldsHoweverAnAccentIsSpelled(t *testing.T) {
	t.Parallel()
	decomposed := strings.NewReplacer("\u00f6", "o\u0308").Replace
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	page := site.Page("/",
		`<meta charset=utf-8><button>Löschen</button><form method=post action=/act><button name=op value=zerstören>Weiter</button></form>`)
	b.Policy(decomposed("version: 1\nsites:\n  - origin: " + site.URL + "\n    writes:\n" +
		"      - {control: 'button \"Löschen\"', then: deny}\n      - {request: POST /act, when: {op: zerstören}, then: deny}\n"))
	b.OK("open", page)
	b.Want(op.StatusDenied, "click", `button "Löschen"`)
	b.Want(op.StatusDenied, "click", `button "Weiter"`)

	task := b.Write("task.yaml",
		decomposed("version: 1\nname: look\ngoal: Look.\nstart: "+page+"\ndone: {at: /, text: Löschen}\n"))
	b.OK("start", task, "--session", "task")
	b.OK("finish", "--session", "task").Has("done")
}
