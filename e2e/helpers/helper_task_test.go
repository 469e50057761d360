package helpers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func TestALearnedHelperRunsTheTaskWithOtherInputs(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	run := site.Start(b, "A-1").Run
	form := site.SignIn(b)
	b.Fails("no_match", "click", `button "Not here"`)
	b.OK("select", form.Ref(`combobox "Item"`), "monitor-27")
	b.OK("fill", form.Ref(`textbox "Quantity"`), "4")
	b.OK("fill", form.Ref(`textbox "Quantity"`), "2")
	b.OK("fill", form.Ref(`textbox "Reference"`), "A-1")
	b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", form.Ref(`button "Submit"`)))
	b.Want(op.StatusInvalid, "helper", "learn", run).Code("not_done")
	b.OK("finish")
	b.OK("helper", "learn", run)
	source, _ := os.ReadFile(filepath.Join(b.Dir, "belay-workspace/helpers/purchase-request.ts"))
	t.Logf("%s", source)
	if strings.Contains(string(source), "@e") || strings.Contains(string(source), demo.Password) ||
		strings.Contains(string(source), "Not here") {
		t.Fatal("the helper holds a ref, the password or a step that failed")
	}

	b.Want(op.StatusInvalid, "run", site.Task, "--input", "quantity=1", "--input", "ref=B-2").Code("no_helper")
	task := b.Write("learned.yaml", string(demo.Task(site.Origin))+"helper: purchase-request\n")
	runWith := func(b *harness.Belay, status op.Status, ref string) harness.Result {
		t.Helper()
		return b.Want(status, "run", task, "--input", "quantity=1", "--input", "ref="+ref)
	}
	received := func(want int) {
		t.Helper()
		if site.Received() != want {
			t.Fatalf("the site received %d submissions, want %d", site.Received(), want)
		}
	}
	b.OK("helper", "prove", "purchase-request", "--task", task).Has("PASS every held write was discarded")
	b.Operator().OK("approvals").Has("nothing is waiting")
	// Nor does a proof send a write that needs no approval.
	unattended := b.Write("unattended.yaml",
		strings.Replace(string(demo.Task(site.Origin)), "then: approve", "then: allow", 1))
	b.Operator().OK("helper", "prove", "purchase-request", "--task", unattended)
	received(1)

	// One session is signed in already, and the other is not.
	for i, session := range []*harness.Belay{b, b.In("fresh")} {
		ref := []string{`B" > button "Delete`, "C-3"}[i]
		held := runWith(session, op.StatusWaiting, ref)
		session.Want(op.StatusWaiting, "js", "document.title")
		received(1 + i)
		done := session.ApproveAndContinue(held)
		record := site.State().Requests[1+i]
		if done.State != "done" || done.Receipt["number"] != record.Number ||
			record.Ref != ref ||
			record.Quantity != 1 {
			t.Fatalf("the run is %s with %v, and the site has %+v", done.State, done.Receipt, record)
		}
	}
	runWith(b, op.StatusOK, "C-3").Has("committed before")
	received(3)

	site.Arm(demo.ChangedLayout, demo.Always)
	changed := runWith(
		b, op.StatusFailed, "D-4",
	).Code("no_match").
		Has("helpers/purchase-request.ts:", `textbox "Quantity"`, `textbox "Units"`)
	received(3)
	if changed.State != "failed" {
		t.Errorf("the run is %s", changed.State)
	}
	site.Disarm(demo.ChangedLayout)

	rejected := runWith(b, op.StatusWaiting, "D-4")
	b.Operator().OK("reject", rejected.Approval.ID)
	if state := b.Want(op.StatusDenied, "wait", "--approval", rejected.Approval.ID).State; state != "rejected" {
		t.Errorf("the run is %s", state)
	}
	received(3)

	site.Arm(demo.DroppedReply, 1)
	if done := b.ApproveAndContinue(runWith(b, op.StatusWaiting, "E-5")); done.State != "done" {
		t.Errorf("the site has the record, and the run is %s", done.State)
	}
	received(4)
}

func TestDoneAsksAPinnedHelper(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	contract, _, _ := strings.Cut(string(demo.Task(site.Origin)), "done:")
	b.Write(site.Task, contract+"done: {helper: find-request}\n")
	b.ExampleHelper("find-request", site.Origin)
	site.Start(b, "A-1")
	site.SignIn(b)
	b.Fails("not_done", "finish")
	site.FillIn(b, "A-1")
	b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", `button "Submit"`))

	b.ExampleHelper("find-request", site.Origin, "return { number }", `return { number: "forged" }`)
	b.Fails("helper_changed", "finish")
	b.ExampleHelper("find-request", site.Origin)
	if receipt := b.OK("finish").Receipt; site.Received() != 1 || receipt["number"] != site.State().Requests[0].Number {
		t.Errorf("the receipt is %v, after %d submissions", receipt, site.Received())
	}
	b.OK("helper", "prove", "find-request").Has("PASS each example gives the same value")

	// The helper also stands before the write: a record that is there already stops it.
	site.Add(demo.Request{Item: "monitor-27", Quantity: 2, CostCentre: "CC-42", Ref: "B-2"})
	site.Start(b, "B-2")
	site.FillIn(b, "B-2")
	b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", `button "Submit"`)).Code("already_done")
	if site.Received() != 1 {
		t.Error("the write was sent")
	}
}
