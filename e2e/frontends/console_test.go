package frontends

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/browser/cdp"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func consoleWants(t *testing.T, site *harness.Purchase, submissions int) {
	t.Helper()
	if got := site.Received(); got != submissions {
		t.Fatalf("the site has received %d submissions, want %d", got, submissions)
	}
}

func TestConsoleApprovesAndRejects(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), harness.NewPerson(b)
	person.Sees("Nothing is waiting")
	held := site.Submit(b, "A-1")
	person.Sees("“Submit” sends 2 × monitor-27 for 640.00", site.Origin, "purchase-request", "cost_centre",
		"Expires in", "Secrets are covered")
	person.Until(`document.querySelector(".mark")?.offsetWidth > 10`, nil)

	// A card that shows other content approves nothing.
	var stale op.Result
	person.Eval(
		fmt.Sprintf(
			`import("/static/api.js").then((api) => api.perform({op: "approve", args: {id: %q}, shown: "other"}))`,
			held.Approval.ID),
		&stale,
	)
	consoleWants(t, site, 0)
	if !op.HasCode(stale.Err(), "stale_card") {
		t.Fatalf("a stale card gave %v", stale)
	}

	for approve := false; !approve; { // by keyboard alone
		person.Type("\t").Eval(`document.activeElement.innerText === "Approve a1"`, &approve)
	}
	person.Type("\n").Sees("was approved by console")
	consoleWants(t, site, 1)
	b.OK("wait", "--approval", held.Approval.ID)
	receipt := b.OK("finish").Receipt["number"]
	b.OK("trace", held.Run).Has(`decided by "console"`)

	person.Use(true, true)
	site.Arm(demo.TotalMismatch, demo.Always)
	second := b.In("second")
	second.OK("start", b.Write("lax.yaml", strings.Replace(string(demo.Task(site.Origin)), "max: 800", "max: 1000", 1)),
		"--input", "quantity=2", "--input", "ref=B-2")
	site.SignIn(second)
	site.FillIn(second, "B-2")
	refused := second.Want(op.StatusWaiting, "click", `button "Submit"`)
	person.Sees("What differs", "total=960.00", "Enlarge").Until(`document.querySelectorAll(".mark").length === 2`, nil)
	person.Click("Reject a").Type("The total is wrong\n").Sees("was rejected by console")
	second.Want(op.StatusDenied, "wait", "--approval", refused.Approval.ID).Has("The total is wrong", "console")
	consoleWants(t, site, 1)

	person.Use(false, false)
	for query, want := range map[string]string{
		"state=done": held.Run, "key=B-2": refused.Run, "tenant=other": "", "task=none": "",
		"site=http://127.0.0.2": "",
		"task=purchase-request&tenant=default&site=" + site.Origin: refused.Run + " " + held.Run,
	} {
		person.Go("/runs?"+query).
			Until(fmt.Sprintf(`document.querySelector("table, .empty") && [...document.querySelectorAll("td:first-child")].map((td) => td.innerText).join(" ") === %q`, want), nil)
	}
	person.Go("/runs").Click("Key").Type("A-1\n").Until(`document.querySelectorAll("tbody tr").length === 1`, nil)
	person.Click(held.Run).
		Sees("Last trusted business state", "Done, with a receipt", receipt, "Policy", "POST "+site.Origin+"/requests",
			"Page before")
	person.Click("approve").Sees("decided by console")

	b.OK("trace", "export", held.Run, "--out", "trace.json")
	open := func(path string) {
		var input struct{ Result struct{ ObjectID string } }
		person.Go("/runs").
			Sees("Open an exported trace").
			Call("Runtime.evaluate", cdp.Params{"expression": `document.querySelector("[type=file]")`}, &input)
		person.Call("DOM.setFileInputFiles", cdp.Params{"objectId": input.Result.ObjectID, "files": []string{path}},
			nil)
	}
	open(filepath.Join(b.Dir, "trace.json"))
	person.Sees("Exported trace "+held.Run, "is whole", "matches the stored trace", receipt, `button "Submit"`)
	exported, _ := os.ReadFile(filepath.Join(b.Dir, "trace.json"))
	open(b.Write("altered.json", strings.ReplaceAll(string(exported), receipt, "PR-9")))
	person.Sees("is damaged or was altered")

	var document map[string]any
	if err := json.Unmarshal(exported, &document); err != nil {
		t.Fatal(err)
	}
	open(b.Write("sorted.json", asJSON(document)))
	person.Sees("is whole")
	kept := document["steps"].([]any)[:3]
	document["steps"], document["length"], document["head"] = kept, 3, kept[2].(map[string]any)["hash"]
	open(b.Write("cut.json", asJSON(document)))
	person.Sees("has only the first 3").SeesNo("is whole")
	b.Fails("trace_damaged", "trace", "verify", "--file", "cut.json")
}

// reserveConsolePort keeps the console's port from other tests while its daemon restarts.
func reserveConsolePort(b *harness.Belay) {
	b.Write(filepath.Join(b.Home, "console.json"), fmt.Sprintf(`{"format": 1, "port": %s}`, testbed.ReservePort(b.T)))
}

func TestConsoleTellsTheSecondDeciderAndOfALostConnection(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	reserveConsolePort(b)
	site, person := harness.NewPurchase(b), harness.NewPerson(b)
	held := site.Submit(b, "A-1")
	person.Sees("Enlarge")
	// The page hears nothing more, as if the other decision came in the same instant.
	person.Eval(
		`Object.defineProperty(document, "hidden", {value: true}); document.dispatchEvent(new Event("visibilitychange"))`,
		nil)
	b.Operator().OK("reject", held.Approval.ID, "--reason", "not now")
	person.Click("Approve").Sees(`was already rejected by "operator"`)
	consoleWants(t, site, 0)
	person.Go("/approvals/" + held.Approval.ID).Sees("rejected by operator: \"not now\"")

	person.Go("/").Sees("Nothing is waiting")
	b.OK("daemon", "stop")
	person.Sees("The connection to belay is lost")
	site.Submit(b.In("later"), "B-2")
	person.Sees("B-2", "Enlarge").Until(`!document.body.innerText.includes("is lost")`, nil)
	person.Click("Approve").Sees("was approved by console")
	consoleWants(t, site, 1)
}

func TestConsoleTakesOverDuringAHandoffOnly(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), demo.New() // belay is never given the password
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	person := harness.NewPerson(b)
	b.OK("open", server.URL+"/new")
	var field struct{ X, Y float64 }
	b.OK("js", `box('textbox "Username"')`).Decode(&field)
	person.Go("/live").
		Click("default").
		Sees("Watching").
		Until(`document.querySelector(".stage img")?.naturalWidth > 0`, nil)
	relay := func() {
		t.Helper()
		var result op.Result
		person.Eval(
			`import("/static/api.js").then((api) => api.ask("/live/default/default/1/input", '[{"kind": "key", "text": "x"}]'))`,
			&result)
		if !op.HasCode(result.Err(), "not_handed_over") {
			t.Fatalf("input outside a handoff gave %v", result)
		}
	}
	relay()

	id := b.Want(op.StatusWaiting, "handoff", "sign in").Approval.ID
	var at [2]float64
	person.Sees("You have control", "Hand back").Eval(fmt.Sprintf(`{
		const box = document.querySelector(".stage img").getBoundingClientRect(), scale = box.width / 1280;
		[box.x + (%f + 10) * scale, box.y + (%f + 10) * scale]
	}`, field.X, field.Y), &at)
	person.TapAt(at[0], at[1]).Until(`document.activeElement.className === "keys"`, nil)
	person.ClickAt(at[0], at[1]).Type(demo.User + "\t" + demo.Password[:7]).Paste(demo.Password[7:])
	b.Want(op.StatusWaiting, "snapshot").Lacks(demo.User)
	person.Type("\n")
	b.Operator().OK("wait", "--text", "Sign out")
	// What is left in an ordinary field is hidden from the agent too.
	b.Operator().OK("click", `textbox "Reference"`)
	person.Type("left-behind")
	person.Click("Hand back").Sees("was handed back by console")
	b.OK("wait", "--approval", id)
	b.OK("snapshot").Has("Sign out", "[redacted typed:handoff]").Lacks("left-behind")
	if got := site.State().Writes["POST /login"]; got != 1 {
		t.Errorf("the site had %d sign-ins", got)
	}
	relay()
	b.OK("network").Lacks(demo.Password)
	b.OK("daemon", "stop")
	filepath.WalkDir(b.Home, func(path string, entry fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(demo.Password[:7])) {
			t.Errorf("%s has what was typed", path)
		}
		return nil
	})
}

func TestConsoleMendsEachKindOfAlert(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), harness.NewPerson(b)
	investigate := func(alert string, texts ...string) {
		t.Helper()
		person.Go("/alerts").Click(alert).Sees(append(texts, "Last trusted business state")...)
	}

	site.Arm(demo.DroppedReply, 1)
	lost := site.Submit(b, "A-1")
	person.Sees("Enlarge").Click("Approve").Sees("Not known", "sent with no reply")
	investigate("Possible duplicate", "Not known")
	person.Click("Resume r1…").Click("Resume").Sees("Done, with a receipt", site.State().Requests[0].Number)
	person.Sees("resolved by belay").Click("Run again (r1)…").Click("Run again").Sees("committed before")
	consoleWants(t, site, 1)

	site.Arm(demo.ResetBeforeCommit, 1)
	b.Operator().Want(op.StatusUnknown, "approve", site.Submit(b.In("reset"), "B-2").Approval.ID)
	investigate("Possible duplicate", "Not known", "B-2")
	person.Click("Reconcile r2…").Sees("The record").Type("It is n").Click("Record")
	person.Sees("Not committed, on a person's word").SeesNo("The site’s last word")
	b.OK("status", "r2").Has("console recorded it as absent")

	b.Write("belay-workspace/helpers/buy.ts", fmt.Sprintf(`import { helper, fill, click, select } from "belay";
export default helper({ about: "Request two monitors.", kind: "commit", sites: [%q], input: { ref: { type: "string" } },
examples: [{ ref: "x" }, { ref: "y" }],
  run({ ref }) {
    fill('textbox "Username"', "dana"); fill('textbox "Password"', { secret: "erp_password" });
    click('button "Sign in"');
    select('combobox "Item"', "monitor-27"); fill('textbox "Quantity"', "2"); fill('textbox "Reference"', ref);
    click('button "Submit"');
  },
});`, site.Origin))
	site.Arm(demo.ChangedLayout, demo.Always)
	task := b.Write("buy.yaml", string(demo.Task(site.Origin))+"helper: buy\n")
	b.In("nightly").Fails("no_match", "run", task, "--input", "quantity=2", "--input", "ref=C-3")
	site.Disarm(demo.ChangedLayout)
	investigate("A site has changed", "No receipt, but writes reached the site", "/login", "key C-3")
	person.Until(`/^\d+ \w+ 20\d\d/.test(document.querySelector(".clock").innerText)`, nil)
	person.Click("Enlarge")
	person.Until(`document.querySelector("dialog img")?.width === 1280`, nil)
	person.Look("enlarged").Click("Close").Until(`!document.querySelector("dialog")`, nil)
	person.Click("Run again (r3)…").Sees("may be sent again").Click("Run again").Click("Open a").Sees("Enlarge")
	person.Click("Approve").SeesInView(".notice.good", "Done, with a receipt")
	person.Click("Trace of").Sees("Done, with a receipt")
	if requests := site.State().Requests; len(requests) != 2 || requests[1].Ref != "C-3" {
		t.Fatalf("the site has %+v", requests)
	}
	person.Go("/runs/default/r3").Sees("Run r4 has committed this key", "Open run r4", "resolved by belay")
	person.SeesNo("Run again")
	b.In("repeat").OK("run", task, "--input", "quantity=2", "--input", "ref=C-3").Has("committed before")
	person.Go("/helpers").
		Click("buy").
		Sees("1 succeeded and 1 did not", "Request two monitors", "No proof is on record").
		Until(`getComputedStyle(document.querySelector(".numbered span"), "::before").content === "counter(line)"`, nil)

	b.In("lapsed").
		Want(op.StatusWaiting, "start", b.Write("login.yaml", string(demo.Task(site.Origin))+`login: {signed_in: 'button "Sign out"'}`), "--input", "quantity=2", "--input", "ref=D-4")
	investigate("A login has expired")

	led := b.In("led")
	held := site.Submit(led, "E-5")
	led.Want(op.StatusDenied, "open", "http://127.0.0.2:1/")
	investigate("The domain policy stopped")
	person.Click("Freeze writes…").Click("Freeze").Sees("Frozen: all writes of session led")
	b.Operator().Run("approve", held.Approval.ID)
	person.Click("Revoke session led…").Click("Revoke session").Sees("ended and froze")
	b.Operator().OK("sessions").Lacks("led tenant")
	consoleWants(t, site, 3)
	person.Go("/alerts").Click("Lift").Sees("lifted the freeze")
	b.Operator().OK("alerts").Has("domain_policy", "login_expired", `key "E-5"`).Lacks("in "+lost.Run+",", "site_changed")
	b.Want(op.StatusDenied, "alerts").Code("operator_only")
}

func TestConsoleShowsMarkupAsTextAndCoversSecrets(t *testing.T) {
	t.Parallel()
	const markup, secret = `<img id=x src=x onerror=alert(1)>`, "tangerine-piton-77"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/file" {
			w.Header().Set("Content-Disposition", `attachment; filename="`+markup+`.pdf"`)
			w.Write([]byte("#!/bin/sh\necho\n"))
			return
		}
		escaped := strings.NewReplacer("<", "&lt;").Replace(markup)
		fmt.Fprintf(
			w,
			`<!doctype html><title>%s</title><p style="position:fixed;left:600px;top:400px;margin:0;font-size:40px">%s</p>
			<form method=post action=/pay><input name=item value="%[1]s"><button>%[1]s</button></form><a href=/file>File</a>`,
			escaped,
			secret,
		)
	}))
	t.Cleanup(server.Close)
	b := harness.New(t)
	b.Policy("version: 1\nsites: [{origin: '" + server.URL + "', writes: [{request: POST /pay, then: approve}]}]")
	b.Operator().Stdin(secret).OK("secret", "set", "key", "--site", server.URL)
	person := harness.NewPerson(b)
	staysText := func() {
		t.Helper()
		person.Sees(markup).Until(`!document.getElementById("x")`, nil)
	}
	b.OK("open", server.URL)
	b.Run("download", `link "File"`)
	b.Run("download", `link "File"`)
	b.Want(op.StatusWaiting, "click", "css=button", "--why", markup)
	person.Sees("Enlarge")
	staysText()
	var darkest int
	person.Eval(`{
		const image = document.querySelector("figure img"), canvas = new OffscreenCanvas(1280, 800).getContext("2d");
		canvas.drawImage(image, 0, 0);
		Math.max(...canvas.getImageData(605, 410, 250, 20).data.filter((_, i) => i % 4 < 3))
	}`, &darkest)
	if darkest != 0 {
		t.Error("the card's picture shows the secret")
	}

	person.Go("/alerts").Click("A download failed").Sees("In quarantine", "onerror=alert(1)").Click("open")
	staysText()
	person.Click("Release d").Click("Save as").Type("kept.txt\n").Sees("saved")
	if _, err := os.Stat(filepath.Join(b.Dir, "kept.txt")); err != nil {
		t.Error(err)
	}
	person.Until(`[...document.querySelectorAll("button")].filter((b) => /^Discard/.test(b.innerText)).length === 1`, nil)
	person.Click("Discard d").Click("Discard").Sees("deleted")
	b.OK("trace", "show", "--all").Has("quarantine release", "quarantine discard", `by "console"`)
	var left []json.RawMessage
	b.Operator().OK("quarantine", "list").Decode(&left)
	if len(left) > 0 {
		t.Errorf("the quarantine has %s", left)
	}
}
