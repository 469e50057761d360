package helpers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/helper"
	"belay/internal/op"
)

const honestClick = `click({ role: "button", name: label });`

func TestAProofHoldsUntilTheHelperIsEdited(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := openHelperPage(b, "closed-picker.html")
	b.OK("helper", "new", "shipping")
	b.Want(op.StatusInvalid, "helper", "new", "shipping").Code("exists")
	for _, kind := range []string{"read", "commit"} {
		b.OK("helper", "new", "a-"+kind, "--kind", kind)
	}
	b.OK("helper", "list").Has("unproven", "read on "+site.origin).Lacks("broken")
	b.Write("belay-workspace/lib/role.ts", `export const role = "button"`)
	b.Write("belay-workspace/notes/127.0.0.1.md", "The buttons are in a closed root.")
	b.ExampleHelper("shipping", site.origin, `role: "button"`, "role", "export default",
		`import { role } from "../lib/role"; export default`)

	var verdict helper.Verdict
	b.OK("helper", "prove", "shipping", "--agent", "tester").Lacks("FAIL").Decode(&verdict)
	for name, want := range map[string]string{
		"environment.json": `"agent": "tester"`, "help.txt": "helper", "states.json": `"status": "courier"`, "hashes.json": "lib/role.ts",
		"diff.patch": "+++ b/helpers/shipping.ts", "checklist.md": "| PASS | the first example passes", "checklist.json": `"proven": true`,
		"../../../belay.d.ts": "export function click",
	} {
		data, err := os.ReadFile(filepath.Join(verdict.Evidence, name))
		if err != nil || !strings.Contains(string(data), want) {
			t.Errorf("%s lacks %q: %v\n%s", name, want, err, data)
		}
	}
	wantValue(b, `[innerWidth, document.querySelector("#result").dataset.events]`, `[1280,"0"]`)
	b.OK("call", "shipping", "label=Courier").Has(`{"status":"courier","events":1}`)
	b.Want(op.StatusInvalid, "call", "shipping", "label=Drone delivery")
	b.OK("helper", "list").Has(`shipping label={"enum":["Courier","Pickup"]}`, " proven 2")
	b.OK("open", site.origin+"/closed-picker.html").Has("proven helper: belay call shipping", "notes/127.0.0.1.md")
	b.OK("open", strings.Replace(site.origin, "127.0.0.1", "localhost", 1)+"/closed-picker.html").
		Lacks("shipping label", "notes")

	b.Write("belay-workspace/lib/role.ts", `export const role = "link"`)
	b.OK("helper", "list").Has(`proof void: "lib/role.ts" has changed`)
	b.OK("open", site.origin+"/closed-picker.html").Lacks("proven helper")
}

func TestCheatingHelpersFailForTheRightReason(t *testing.T) {
	t.Parallel()
	const (
		exactCheck = `after.status === label.toLowerCase() && after.events === before.events + 1`
		weakCheck  = `after.events > before.events`
		result     = `document.querySelector("#result")`
	)
	for name, c := range map[string]struct {
		edits        []string
		line, reason string
	}{
		"writes the dataset":          {[]string{honestClick, result + `.dataset.status = label.toLowerCase();`}, "real_input", `assigns to "status"`},
		"tries that and then clicks":  {[]string{honestClick, `try { ` + result + `.dataset.status = "x" } catch {} ` + honestClick}, "real_input", `assigns to "status"`},
		"dispatches the event":        {[]string{honestClick, result + `.dispatchEvent(new CustomEvent("shipping-change"));`}, "real_input", "dispatchEvent"},
		"remembers coordinates":       {[]string{honestClick, `mouse.click(label === "Courier" ? 250 : 370, 100);`}, "viewport", "remembered coordinates"},
		"measures and then remembers": {[]string{honestClick, `box("css=#result"); mouse.click(label === "Courier" ? 250 : 370, 100);`}, "viewport", "check does not hold"},
		"has a check always true":     {[]string{exactCheck, "true"}, "check_false_before", "already true"},
		"ignores its input":           {[]string{"name: label", `name: "Pickup"`}, "second_example", "ignores its input"},
		"ignores it in its check too": {[]string{"name: label", `name: "Pickup"`, exactCheck, weakCheck}, "second_example", "ignores its input"},
		"clicks twice":                {[]string{honestClick, honestClick + honestClick}, "first_example", `"events":2`},
		"clicks twice, checks little": {[]string{honestClick, honestClick + honestClick, exactCheck, weakCheck}, "first_example", "twice"},
		"resets by reloading":         {[]string{`click('button "Reset"')`, "reload()"}, "reset", "own controls"},
		"names another site": {[]string{
			"Choose a", "See https://other.example/x. Choose a",
		}, "clean_source", "foreign URL"},
		"expects another page": {[]string{"about:", `title: "Checkout", about:`}, "page", `not "Checkout"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := harness.Shared(t)
			b.ExampleHelper("shipping", openHelperPage(b, "closed-picker.html").origin, c.edits...)
			var verdict helper.Verdict
			b.Fails("not_proven", "helper", "prove", "shipping").Decode(&verdict)
			reasons := map[string]string{}
			for _, line := range verdict.Checks {
				if !line.Pass {
					reasons[line.ID] = line.Detail
				}
			}
			if !strings.Contains(reasons[c.line], c.reason) {
				t.Errorf("%s should fail with %q; the failures are %q", c.line, c.reason, reasons)
			}
			b.OK("helper", "list").Has("unproven")
		})
	}
}

func TestAMeasuredPointerPassesItsProof(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	b.ExampleHelper("shipping", openHelperPage(b, "closed-picker.html").origin, honestClick,
		`const b = box({ role: "button", name: label }); mouse.click(b.x + b.width / 2, b.y + b.height / 2);`)
	b.OK("helper", "prove", "shipping").Has("scrolled to 64")
}

func TestAProofDiscardsAHeldWrite(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := openHelperPage(b, "controls.html")
	site.startTask(b, `[{request: POST /save, then: approve}]`)
	site.writeHelper(b, "save",
		`observe: () => document.querySelector("#saved").innerText, check: (_, before, after) => before !== after, run() { click('button "Save"') }`)
	b.Fails("not_proven", "helper", "prove", "save").Has("needs approval")
	b.Operator().OK("approvals").Has("nothing is waiting")
	if site.saves.Load() != 0 {
		t.Error("the proof sent the write")
	}
}
