package tasks

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// purchase is the purchasing site with an agent and an operator.
type purchase struct {
	*harness.Purchase
	t               *testing.T
	agent, operator *harness.Belay
}

func newPurchase(t *testing.T, env ...string) purchase {
	t.Helper()
	t.Parallel()
	b := harness.New(t).With(env...)
	return purchase{harness.NewPurchase(b), t, b, b.Operator()}
}

// edit replaces text in the task file, by pairs.
func (p purchase) edit(pairs ...string) {
	p.agent.Write(p.Task, strings.NewReplacer(pairs...).Replace(string(demo.Task(p.Origin))))
}

func (p purchase) startArgs(ref string) []string {
	return []string{"start", p.Task, "--input", "quantity=2", "--input", "ref=" + ref}
}

// review goes straight to the page that has Submit, which spares the form's slow validation.
func (p purchase) review(b *harness.Belay, ref string) {
	p.t.Helper()
	page := b.OK("open", p.Origin+"/confirm?item=monitor-27&quantity=2&cost_centre=CC-42&ref="+ref)
	if strings.Contains(page.Text, `"Password"`) {
		p.SignIn(b)
	}
}

func (p purchase) submit(b *harness.Belay, ref string) (approval string) {
	p.t.Helper()
	p.review(b, ref)
	return b.Want(op.StatusWaiting, "click", `button "Submit"`).Approval.ID
}

// hold takes a new run up to its held write.
func (p purchase) hold(ref string) (run, approval string) {
	p.t.Helper()
	return p.Start(p.agent, ref).Run, p.submit(p.agent, ref)
}

// want judges by the site: how many submissions reached it, and how many requests have the reference.
func (p purchase) want(received int, ref string, records int) {
	p.t.Helper()
	if got := len(p.State().WithRef(ref)); p.Received() != received || got != records {
		p.t.Fatalf("the site received %d submissions and has %d requests for %s, want %d and %d", p.Received(), got,
			ref, received, records)
	}
}

func (p purchase) wantReceipt(result harness.Result, ref string) {
	p.t.Helper()
	records := p.State().WithRef(ref)
	if result.State != "done" || len(records) != 1 || result.Receipt["number"] != records[0].Number {
		p.t.Fatalf("the run is %s with the receipt %v, and the site has %+v", result.State, result.Receipt, records)
	}
}

func wantRunState(t *testing.T, result harness.Result, state string) {
	t.Helper()
	if result.State != state {
		t.Fatalf("the run is %q, want %s", result.State, state)
	}
}

// wantInNoStoredFile searches all of a home but the browser's own profile.
func wantInNoStoredFile(t *testing.T, home, text string) {
	t.Helper()
	err := filepath.WalkDir(home, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Name() == "profiles" {
			return fs.SkipDir
		}
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			t.Errorf("%s has %q in the clear", path, text)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTaskGoesFromContractToReceiptOnce(t *testing.T) {
	p := newPurchase(t)
	held := p.Submit(p.agent, "PO-1").Has("quantity=2", "total=640.00")
	id := held.Approval.ID
	p.operator.OK("approvals").Has(id, `item = "monitor-27"`, `ref = "PO-1"`)
	p.agent.Want(op.StatusDenied, "approve", id).Code("operator_only")
	p.agent.Want(op.StatusDenied, "reject", id).Code("operator_only")
	wantRunState(t, p.agent.Fails("not_done", "finish"), "open")
	p.want(0, "PO-1", 0)

	p.operator.OK("approve", id)
	p.operator.Fails("already_decided", "approve", id)
	p.agent.OK("wait", "--approval", id).Has("PR-1001")
	p.wantReceipt(p.agent.OK("finish"), "PO-1")

	wantInNoStoredFile(t, p.agent.Home, demo.Password)
	p.agent.OK("daemon", "stop")
	again := p.Start(p.agent.In("other"), "PO-1")
	p.wantReceipt(again, "PO-1")
	if again.Run != held.Run {
		t.Errorf("starting again gave run %s, want the first, %s", again.Run, held.Run)
	}
	p.agent.Want(op.StatusInvalid, "start", p.Task, "--input", "quantity=1", "--input", "ref=PO-1").Code("key_reused")
	p.want(1, "PO-1", 1)
}

func TestTaskRejectedWriteIsNeverSent(t *testing.T) {
	p := newPurchase(t)
	run, id := p.hold("PO-1")
	p.operator.OK("reject", id, "--reason", "over budget")
	wantRunState(t, p.agent.Want(op.StatusDenied, "wait", "--approval", id).Has("over budget"), "rejected")
	p.operator.Fails("already_decided", "approve", id)
	p.agent.Want(op.StatusDenied, "click", `button "Submit"`).Code("run_ended")
	wantRunState(t, p.agent.Want(op.StatusDenied, "resume", run), "rejected")
	p.want(0, "PO-1", 0)

	// The key was never committed, so a new run may ask again.
	_, id = p.hold("PO-1")
	p.operator.OK("approve", id)
	p.wantReceipt(p.agent.OK("finish"), "PO-1")
	p.want(1, "PO-1", 1)
}

func TestTaskContractIsEnforced(t *testing.T) {
	p := newPurchase(t)
	p.Start(p.agent, "PO-1")
	p.agent.Want(op.StatusDenied, "open", strings.Replace(p.Origin, "127.0.0.1", "localhost", 1))
	p.Arm(demo.TotalMismatch, demo.Always)
	p.review(p.agent, "PO-1")
	p.agent.Want(op.StatusDenied, "click", `button "Submit"`).Has("total")
	p.Disarm(demo.TotalMismatch)
	p.review(p.agent, "PO-2")
	p.agent.Want(op.StatusDenied, "click", `button "Submit"`).Has("ref")
	p.want(0, "PO-1", 0)
}

func TestTaskToastIsNoReceipt(t *testing.T) {
	p := newPurchase(t)
	p.agent.Policy("version: 1\nrecovery: {wait: 1ms}\n")
	p.Arm(demo.ToastOnly, 1)
	run, id := p.hold("PO-1")
	p.operator.OK("approve", id)
	p.agent.OK("wait", "--approval", id).Has("submitted")
	wantRunState(t, p.agent.Fails("not_done", "finish"), "open")

	// The write was answered, so the run cannot pass for one that sent nothing.
	wantRunState(t, p.agent.OK("close"), "needs_reconciliation")
	if again := p.Start(p.agent, "PO-1").Has("was not committed"); again.Run != run {
		t.Fatalf("starting again began run %s, and did not resume %s", again.Run, run)
	}
	p.operator.OK("approve", p.submit(p.agent, "PO-1"))
	p.wantReceipt(p.agent.OK("finish"), "PO-1")
	p.want(2, "PO-1", 1)
}

func TestTaskRecordMadeByHandIsNotMadeAgain(t *testing.T) {
	p := newPurchase(t)
	run, id := p.hold("PO-1")
	made := p.Add(demo.Request{Item: "monitor-27", Quantity: 2, CostCentre: "CC-42", Ref: "PO-1"})
	p.operator.Want(op.StatusDenied, "approve", id).Code("already_done")
	for _, args := range [][]string{{"finish"}, {"resume", run}, p.startArgs("PO-1")} {
		wantRunState(t, p.agent.Want(op.StatusUnknown, args...), "needs_reconciliation")
	}
	p.agent.Want(op.StatusDenied, "reconcile", run, "--committed")
	p.operator.Want(op.StatusInvalid, "reconcile", run).Has("exists already")
	p.operator.OK("reconcile", run, "--committed", "--receipt", "number="+made.Number)
	p.wantReceipt(p.Start(p.agent, "PO-1"), "PO-1")
	p.want(0, "PO-1", 1)
}

func TestTaskWithAWeakCheckIsNotDoneByFinishing(t *testing.T) {
	p := newPurchase(t)
	p.edit(`Request (?P<number>PR-\d+)`, "Sign in")
	p.Start(p.agent, "PO-1")
	wantRunState(t, p.agent.Want(op.StatusUnknown, "finish").Has("too weak"), "needs_reconciliation")
}

func TestTaskRacingRunsCommitOneKeyOnce(t *testing.T) {
	p := newPurchase(t)
	agents := []*harness.Belay{p.agent.In("a"), p.agent.In("b")}
	var approvals []string
	for _, b := range agents {
		p.Start(b, "PO-1")
		approvals = append(approvals, p.submit(b, "PO-1"))
	}
	other := p.operator.Command("approve", approvals[0])
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	second := p.operator.Run("approve", approvals[1])
	_ = other.Wait()
	if other.ProcessState.ExitCode()+second.Exit != op.StatusDenied.ExitCode() {
		t.Fatalf("the approvals exited %d and %d, want one sent and one denied", other.ProcessState.ExitCode(),
			second.Exit)
	}
	if second.Exit == 0 {
		slices.Reverse(agents)
	}
	for _, b := range agents {
		p.wantReceipt(b.OK("finish"), "PO-1")
	}
	p.want(1, "PO-1", 1)
}

func TestTaskBadInputTouchesNoBrowser(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b = b.With("BELAY_CHROME=" + filepath.Join(b.Dir, "no-chrome")) // reaching for a browser would fail with exit 1
	good := string(demo.Task("http://127.0.0.1:8766"))
	inputs := []string{"--input", "quantity=2", "--input", "ref=A"}
	for _, c := range []struct {
		source string
		inputs []string
		says   []string
	}{
		{"version: 1\nname: [oops\n", inputs, []string{"line 2"}},
		{strings.Replace(good, "secrets:", "secret:", 1), inputs, []string{"line 10", "secrets"}},
		{strings.Replace(good, "version: 1", "version: 2", 1), inputs, []string{"line 1"}},
		{good, inputs[:2], []string{"line 8", "ref"}},
		{good, []string{"--input", "quantity=6", "--input", "ref=A"}, []string{"line 7", "quantity"}},
		{good, append([]string{"--input", "colour=red"}, inputs...), []string{"colour"}},
	} {
		b.Want(op.StatusInvalid, append([]string{"start", b.Write("task.yaml", c.source)}, c.inputs...)...).
			Has(c.says...)
	}
	b.OK("status").Has("no runs")

	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(good)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	clean := b.OK("task", "check", b.Write("task.yaml", good)).Text
	for _, source := range []string{"\xef\xbb\xbf" + good, strings.ReplaceAll(good, "\n", "\r\n"), string(wide)} {
		if got := b.OK("task", "check", b.Write("task.yaml", source)).Text; got != clean {
			t.Errorf("it reads as\n%s\nwant\n%s", got, clean)
		}
	}
	failed := b.Want(op.StatusFailed, append([]string{"start", "task.yaml"}, inputs...)...).Has("BELAY_CHROME")
	wantRunState(t, failed, "failed")
}

func TestTaskWhoseSiteIsDownFails(t *testing.T) {
	t.Parallel()
	b, gone := harness.Shared(t), newTill(t, plainHTTP)
	gone.server.Close()
	failed := b.Want(op.StatusFailed, "start", b.Write("task.yaml", gone.task("approve", "")), "--input",
		"ref="+b.Session).
		Has("server is running")
	wantRunState(t, failed, "failed")
}
