package helpers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// helperSite serves testdata/helper, and counts what its controls send.
type helperSite struct {
	origin         string
	saves, deletes atomic.Int32
}

func openHelperPage(b *harness.Belay, page string) *helperSite {
	site, mux := &helperSite{}, http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata/helper")))
	mux.HandleFunc("POST /save", func(http.ResponseWriter, *http.Request) { site.saves.Add(1) })
	mux.HandleFunc("/delete", func(http.ResponseWriter, *http.Request) { site.deletes.Add(1) })
	server := httptest.NewServer(mux)
	b.T.Cleanup(server.Close)
	site.origin = server.URL
	b.OK("open", server.URL+"/"+page)
	return site
}

func (s *helperSite) startTask(b *harness.Belay, rules string) {
	b.OK(
		"start",
		b.Write(
			"task.yaml",
			fmt.Sprintf(
				"version: 1\nname: controls\ngoal: Try them.\nstart: %s/controls.html\ndone: {at: /, text: never}\nwrites: %s\n",
				s.origin, rules),
		),
	)
}

func (s *helperSite) writeHelper(b *harness.Belay, name, fields string) {
	b.Write("belay-workspace/helpers/"+name+".ts",
		fmt.Sprintf("export default helper({about: \"A test.\", sites: [%q],\n%s})\n", s.origin, fields))
}

func wantValue(b *harness.Belay, expression, want string) {
	b.T.Helper()
	if got := b.OK("js", expression); got.Text != want {
		b.T.Errorf("%s is %s, want %s", expression, got.Text, want)
	}
}

func TestDocumentReadsIntoClosedRootsAndChangesNothing(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	openHelperPage(b, "closed-picker.html")
	for expression, want := range map[string]string{
		`document.title`: `"Picker"`,
		`document.querySelector("#result").dataset`:                                                                                                             `{"events":"0","status":"empty"}`,
		`document.querySelector("shipping-picker").shadowRoot.querySelector("button").textContent`:                                                              `"Courier"`,
		`document.querySelectorAll("button").map(b => b.innerText).sort()`:                                                                                      `["Courier","Pickup","Reset"]`,
		`document.querySelector("h1").parentElement === document.body`:                                                                                          `true`,
		`[document.querySelector("nav"), document.body.nothing, document.body.children.length > 3, document.hidden, document.body.scrollTop, document.body.id]`: `[null,null,true,false,0,""]`,
		`getComputedStyle(document.body).display + innerWidth + location.pathname`:                                                                              `"block1280/closed-picker.html"`,
		`axTree().filter(n => n.role === "button").length`:                                                                                                      `3`,
		`document.querySelector("h1")`:                                                                                                                          `"<h1>Shipping</h1>"`,
	} {
		wantValue(b, expression, want)
	}
	for _, forgery := range []string{
		`result.dataset.status = "pickup"`, `result.textContent = "x"`, `result.setAttribute("data-status", "x")`, `result.remove()`, `result.click()`,
		`result.dispatchEvent(1)`, `result.classList.add("x")`, `result.style.color = "red"`, `delete result.dataset.status`, `location.href = "/"`,
	} {
		b.Fails("read_only", "js", `const result = document.querySelector("#result"); `+forgery)
	}
	for _, private := range []string{"document.cookie", "localStorage", "window.fetch", "document.querySelector('[')"} {
		b.Fails("not_readable", "js", private)
	}
	wantValue(b, `document.querySelector("#result").outerHTML`,
		`"<p id=\"result\" data-status=\"empty\" data-events=\"0\">Nothing chosen</p>"`)
	b.OK("js", `click(document.querySelectorAll("button").find(b => b.innerText === "Pickup"))`)
	wantValue(b, `document.querySelector("#result").dataset.status`, `"pickup"`)
	b.Fails("page_changed", "js", `const h = document.querySelector("h1"); reload(); h.innerText`)
}

func TestTheSandboxNeverSeesASecret(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := openHelperPage(b, "controls.html")
	b.Operator().Stdin("plum-sextant-77").OK("secret", "set", "pw", "--site", site.origin)
	b.OK("fill", "label=Password", "qz81")
	b.OK("fill", "label=Note", "--secret", "pw")
	// Spacing the letters out would defeat a redaction that came only after the sandbox.
	b.OK("js", `const field = document.querySelector("[type=password]");
		[field.value, field.defaultValue, field.getAttribute("VALUE"), field.attributes, field, document.body.innerHTML,
		document.querySelector("#note").value, document.querySelector("#echo").textContent, axTree(), snapshot(),
		read()]
		.map(v => [...JSON.stringify(v)].join("_")).join()`).Has("r_e_d_a_c_t_e_d").Lacks("q_z_8_1", "s_e_x_t_a_n_t")
	b.Fails("secret_shown", "js", `document.querySelector("input[value^=q]")`)
}

func TestScriptStopsAtItsFirstFailure(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	result := b.Stdin("const note: string = 'one'\nfill('label=Note', note)\nclick('button \"Missing\"')\nclick('button \"Save\"')").
		Fails("no_match", "script")
	result.Has("script:3: ", "script:2 ok")
	b.Stdin("click('button \"Save\"')\nlet = = 1").Want(op.StatusInvalid, "script").Has("script:2: ")
	if site.saves.Load() != 0 {
		t.Fatal("a step ran after a failure, or before a syntax error")
	}
	result = b.Stdin("for (const n of [1, 2]) await click('button \"Save\"')\nscreenshot({out: 'shots/a.png'})\n;() => document.querySelector('#echo').innerText").
		OK("script")
	_, err := os.Stat(filepath.Join(b.Dir, "belay-workspace/shots/a.png"))
	if err != nil || result.Value != "one" || len(result.Writes) != 2 || site.saves.Load() != 2 {
		t.Errorf("%v, with value %v, writes %v and %d saves", err, result.Value, result.Writes, site.saves.Load())
	}
}

func TestBadCodeLeavesTheDaemonAndThePageAlone(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	openHelperPage(b, "controls.html")
	b.OK("fill", "label=Note", "kept")
	b.Fails("timeout", "js", "while (true) {}", "--timeout", "1s")
	b.Fails("timeout", "js", `/^(?=a)(a+)+\1$/.test("a".repeat(60) + "b")`, "--timeout", "1s")
	b.Fails("out_of_memory", "js", "new Uint8Array(2e9).fill(1).length")
	outside := b.Write("outside.ts", "export default 'outside'")
	b.Write("belay-workspace/helpers/.keep", "")
	if err := os.Symlink(outside, filepath.Join(b.Dir, "belay-workspace/link.ts")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"../outside", outside, "./link"} {
		b.Stdin(fmt.Sprintf("import x from %q; x", path)).
			Want(op.StatusInvalid, "script").
			Code("bad_import").
			Has("script:1: ", "outside the workspace")
	}
	b.With("BELAY_WORKSPACE="+b.Home).Stdin("import './x'").Want(op.StatusDenied, "script").Code("bad_workspace")
	wantValue(b, `document.querySelector("#note").value`, `"kept"`)
}

func TestRawInputIsRealAndObeysControlRules(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	site.startTask(b, `[{control: 'button "Delete"', then: deny}]`)
	b.Stdin(`const {x, y} = box("css=canvas"); keyboard.down("Shift"); mouse.move(x + 10, y + 10); mouse.down(); keyboard.up("Shift")
		mouse.move(x + 90, y + 20, {steps: 3}); mouse.up(); click("label=Note"); keyboard.type("a b")`).
		OK("script")
	wantValue(b, `["#stroke", "#echo"].map(id => document.querySelector(id).innerText)`,
		`["pointerdown 10 true;pointerup 90 false;","a b"]`)
	for _, attempt := range []string{
		`const b = box("css=#echo + button"); mouse.click(b.x + 5, b.y + 5)`,
		`const b = box("css=#echo + button"); mouse.move(b.x + 5, b.y + 5); try { mouse.down() } catch {} mouse.up()`,
		`const b = box('iframe "Inner" > button'); mouse.click(b.x + 5, b.y + 5)`,
		`click("label=Note"); keyboard.type("\t ")`,
		`click("label=Note"); keyboard.type("\t\n")`,
		`click("label=Note"); press("Tab"); keyboard.down("Enter")`,
	} {
		b.Stdin(attempt).Want(op.StatusDenied, "script").Has("Delete")
	}
	if site.deletes.Load() != 0 {
		t.Error("a denied control was worked")
	}
}

func TestHelpersGoOnFromEachApproval(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	site.writeHelper(b, "save", `run() { click('button "Save"') }`)
	site.writeHelper(b, "repeat",
		`input: {times: {type: "integer"}}, run({times}) { for (let i = 0; i < times; i++) call("save"); return times * 10 }`)
	site.startTask(b, `[{request: POST /save, then: approve}]`)
	held := b.Want(op.StatusWaiting, "call", "repeat", "times=2")
	b.Want(op.StatusWaiting, "wait", "--approval", held.Approval.ID, "--timeout", "50ms")
	for sent := range int32(2) {
		if held.Status != op.StatusWaiting || site.saves.Load() != sent {
			t.Fatalf("%s with %d saves, after %d approvals", held.Status, site.saves.Load(), sent)
		}
		b.Operator().OK("approve", held.Approval.ID)
		held = b.Run("wait", "--approval", held.Approval.ID)
	}
	if held.Status != op.StatusOK || held.Value != 20.0 || site.saves.Load() != 2 {
		t.Fatalf("%s with value %v and %d saves", held.Status, held.Value, site.saves.Load())
	}
	held = b.Stdin(`try { click('button "Save"') } catch {} fill("label=Note", "went on")`).
		Want(op.StatusWaiting, "script")
	b.Operator().OK("reject", held.Approval.ID)
	b.Want(op.StatusDenied, "wait", "--approval", held.Approval.ID).Has("script:1")
	wantValue(b, `document.querySelector("#note").value`, `""`)
}

func TestAStepsExpectationsAreJudgedAfterItsApproval(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	site.startTask(b, `[{request: POST /save, then: approve}]`)
	approved := func(expectation string) string {
		held := b.Stdin(`click('button "Save"', {timeout: 2000, `+expectation+`})`).Want(op.StatusWaiting, "script")
		b.Operator().OK("approve", held.Approval.ID)
		return held.Approval.ID
	}
	b.OK("wait", "--approval", approved(`expectResponse: "POST /save"`))
	for _, unmet := range []string{`expectResponse: "POST /other"`, `expectUrl: "/other"`, `expectText: "Never shown"`} {
		b.Fails("expectation", "wait", "--approval", approved(unmet)).Has("itself was done")
	}
}

func TestAHelperIsHeldToWhatItDeclares(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	const save = `{ click('button "Save"') }`
	site.writeHelper(b, "reader", `kind: "read", run() `+save)
	site.writeHelper(b, "observer", `check: () => true, run() {}, observe() `+save)
	site.writeHelper(b, "typed", `input: {n: {type: "integer", maximum: 5}}, run() `+save)
	site.writeHelper(b, "misspelt", `chek() {}, run() `+save)
	site.writeHelper(b, "stray",
		fmt.Sprintf(`run() { open(%q) }`, strings.Replace(site.origin, "127.0.0.1", "localhost", 1)))
	site.writeHelper(b, "endless", `run() { call("endless") }`)
	b.Write("belay-workspace/helpers/eager.ts", save+"\nexport default {}")
	b.Want(op.StatusDenied, "call", "reader").Code("read_helper")
	b.Fails("read_only", "call", "observer").Has("helpers/observer.ts:2")
	b.Want(op.StatusInvalid, "call", "typed", "n=6").Code("bad_input")
	b.Want(op.StatusInvalid, "call", "typed").Code("missing_input")
	b.Want(op.StatusInvalid, "call", "misspelt").Has("chek")
	b.Want(op.StatusInvalid, "call", "eager").Code("bad_helper")
	b.Want(op.StatusInvalid, "call", "../x").Code("bad_name")
	b.Fails("wrong_site", "call", "stray")
	b.Fails("too_deep", "call", "endless")
	if site.saves.Load() != 0 {
		t.Fatal("a write was sent")
	}
	b.OK("call", "typed", "n=5")
	if site.saves.Load() != 1 {
		t.Error("writes are still refused after the read helper has ended")
	}
}

func TestInPageScriptNeedsAGrantAndMarksTheRun(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := openHelperPage(b, "controls.html")
	site.startTask(b, `[{request: POST /save, then: deny}]`)
	b.Want(op.StatusDenied, "js", "--in-page", "own").Code("in_page_not_granted")
	b.OK("status").Lacks("marked")
	b.Policy(fmt.Sprintf("version: 1\nallow: [loopback]\nsites: [{origin: %q, in_page: true}]\n", site.origin))
	if value := b.OK("js", "--in-page", "async () => own").Value; value != 42.0 {
		t.Errorf("the page's own variable is %v", value)
	}
	b.Want(op.StatusDenied, "js", "--in-page", `fetch("/save", {method: "POST"})`)
	if !b.OK("status").Has("marked").InPage || site.saves.Load() != 0 {
		t.Error("the run is not marked, or its script got past the rules")
	}
}
