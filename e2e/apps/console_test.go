//go:build apps

package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// With BELAY_SCREENS set to a folder, this also saves a picture of each screen.
func TestEveryConsoleScreenIsAccessibleAndFitsAPhone(t *testing.T) {
	t.Parallel()
	axe, err := testbed.Axe()
	if err != nil {
		t.Fatal(err)
	}
	b := harness.New(t)
	site, person := harness.NewPurchase(b), harness.NewPerson(b)
	judge := func(name string) {
		t.Helper()
		person.Eval("globalThis.axe || "+"(() => {"+axe+"\n}).call(globalThis); 0", nil)
		for _, look := range [][2]bool{{true, false}, {true, true}, {false, true}, {false, false}} {
			person.Use(look[0], look[1])
			var findings []string
			var wide bool
			if look[0] == look[1] { // one of each size and each scheme
				person.Eval(
					`axe.run({resultTypes: ["violations"]}).then((r) => r.violations.filter((v) => /serious|critical/.test(v.impact)).map((v) => v.id + ": " + v.nodes.map((n) => n.html.slice(0, 150))))`,
					&findings)
			}
			person.Eval("document.documentElement.scrollWidth > (innerWidth > 900 ? 1280 : 390)", &wide)
			if wide || len(findings) > 0 {
				t.Errorf("%s, phone and dark %v: scrolls sideways: %v, findings: %q", name, look, wide, findings)
			}
			if folder := os.Getenv("BELAY_SCREENS"); folder != "" {
				os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-phone=%v-dark=%v.png", name, look[0], look[1])),
					person.Screenshot(), 0o644)
			}
		}
		person.Use(false, false)
	}
	visit := func(name, path string, texts ...string) {
		t.Helper()
		person.Go(path).Sees(texts...)
		judge(name)
	}
	visit("empty", "/", "Nothing is waiting")
	visit("error", "/runs/default/r99", "there is no run")

	held := site.Submit(b, "Q4-monitors")
	person.Go("/").Sees("Secrets are covered")
	judge("inbox")
	person.Click("Approve").Sees("was approved by console")
	judge("decided")
	b.OK("wait", "--approval", held.Approval.ID)
	b.OK("finish")
	b.OK("helper", "learn", held.Run)
	task := b.Write("learned.yaml", string(demo.Task(site.Origin))+"helper: purchase-request\n")
	b.OK("helper", "prove", "purchase-request", "--task", task)
	site.Arm(demo.DroppedReply, 1)
	lost := b.Want(op.StatusWaiting, "run", task, "--input", "quantity=1", "--input", "ref=Q4-spare")
	b.Operator().Want(op.StatusUnknown, "approve", lost.Approval.ID)
	visit("trace", "/runs/default/"+lost.Run, "Not known", "Possible duplicate")
	person.Click("Reconcile").Sees("Look on the site first")
	judge("dialog")
	b.Run("wait", "--approval", lost.Approval.ID)

	for i, ref := range []string{"Q4-design", "Q4-legal", "Q4-support, second floor", "Q4-sales"} {
		if i == 3 {
			site.Arm(demo.TotalMismatch, demo.Always)
		}
		b.In(fmt.Sprint("row", i)).
			Want(op.StatusWaiting, "run", task, "--input", fmt.Sprint("quantity=", 2-i%2), "--input", "ref="+ref)
	}
	site.Disarm(demo.TotalMismatch)
	person.Go("/").Sees("4 waiting").Click("All 3")
	judge("many")
	person.Click("Approve 3").Sees("Approve 3 requests?")
	judge("many-dialog")
	person.Click("Approve 3").Sees("Approved 3 of 3")
	judge("many-decided")

	other := b.In("billing")
	other.OK("open", site.Origin, "--allow", site.Origin)
	other.Want(op.StatusDenied, "open", "http://127.0.0.2:1/")
	other.Want(op.StatusWaiting, "handoff", "Sign in with the second factor")
	b.Operator().OK("freeze", "--session", "nightly", "--reason", "Month end")
	person.Go("/live/default/billing").
		Sees("You have control").
		Until(`document.querySelector(".stage img")?.complete`, nil)
	judge("live")
	visit("sessions", "/live", "needs a person")
	visit("runs", "/runs", "Q4-spare", "rehearsal")
	visit("rehearsal", "/runs/default/r2", "This was a rehearsal")
	person.SeesNo("Run again")
	b.Operator().Want(op.StatusInvalid, "rerun", "r2").Code("rehearsal")
	batch := b.Enqueue(task, b.Rows("Q1", 2))
	waiting := b.AwaitBatch(batch, harness.Counts(op.RowWaiting, 2))
	b.Operator().OK("approve", waiting.Rows[0].Approval)
	visit("batch", "/batches/default/"+batch, "1 done", "1 waiting", "Decide on")
	visit("batches", "/batches", "1 for a person")
	visit("alerts", "/alerts", "domain policy", "Month end")
	visit("helpers", "/helpers", "proven")
	visit("helper", "/helpers/purchase-request", "every held write was discarded")
	visit("login", "/login", "Sign in to belay")
}
