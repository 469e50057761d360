package tasks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// crashDaemon kills the test's own daemon, and returns once it no longer answers.
func crashDaemon(t *testing.T, b *harness.Belay) {
	t.Helper()
	daemon, err := os.FindProcess(b.OK("daemon", "status").PID)
	if err == nil {
		err = daemon.Kill()
	}
	if err != nil {
		t.Fatal(err)
	}
	for b.Run("daemon", "status").Text != "not running" {
		t.Log("the daemon is still dying")
	}
}

func TestResumeFindsTheReceiptOfALostReply(t *testing.T) {
	p := newPurchase(t)
	p.Arm(demo.DroppedReply, 1)
	run, id := p.hold("PO-1")
	p.operator.Want(op.StatusUnknown, "approve", id).Has("belay resume " + run)
	p.agent.In("other").Want(op.StatusUnknown, p.startArgs("PO-1")...).Code("key_in_doubt")
	crashDaemon(t, p.agent)
	p.agent.Fails("session_lost", "snapshot").Has("belay resume " + run)
	p.wantReceipt(p.agent.In("other").OK("resume", run), "PO-1")
	p.want(1, "PO-1", 1)
	if signIns := p.State().Writes["POST /login"]; signIns != 1 {
		t.Errorf("the run signed in %d times, want its login restored", signIns)
	}
	if kept, _ := filepath.Glob(filepath.Join(p.agent.Home, "vault", "runs", "*.age")); len(kept) > 0 {
		t.Errorf("a run that is done still has its login in %v", kept)
	}
}

func TestResumeGoesOnOnlyOnceALostRequestCannotLand(t *testing.T) {
	p := newPurchase(t)
	p.agent.Policy("version: 1\nrecovery: {wait: 1h}\n")
	p.Arm(demo.ResetBeforeCommit, 1)
	run, first := p.hold("PO-1")
	p.operator.Want(op.StatusUnknown, "approve", first)
	p.agent.Want(op.StatusUnknown, "finish").Code("write_unknown")
	wantRunState(t, p.agent.Want(op.StatusUnknown, "resume").Has("may land until", "1h"), "needs_reconciliation")
	p.review(p.agent, "PO-1")
	p.agent.Want(op.StatusDenied, "click", `button "Submit"`)

	p.agent.Policy("version: 1\nrecovery: {wait: 500ms}\n")
	wantRunState(t, p.agent.OK("resume", run).Has("was not committed"), "open")
	second := p.submit(p.agent, "PO-1")
	p.want(1, "PO-1", 0)
	p.operator.OK("approve", second)
	p.wantReceipt(p.agent.OK("finish"), "PO-1")
	p.want(2, "PO-1", 1)
}

func TestResumeSignedOutLetsTheAgentSignInAndAskAgain(t *testing.T) {
	p := newPurchase(t)
	p.Arm(demo.ErrorAfterCommit, 1)
	run, id := p.hold("PO-1")
	p.operator.Want(op.StatusUnknown, "approve", id)
	p.ExpireLogins()
	wantRunState(t, p.agent.Want(op.StatusUnknown, "resume", run).Has(`textbox "Password"`), "needs_reconciliation")
	p.SignIn(p.agent)
	p.wantReceipt(p.agent.OK("resume", run), "PO-1")
	p.want(1, "PO-1", 1)
}

func TestResumeKeepsPendingApprovalsAndCheckpoints(t *testing.T) {
	p := newPurchase(t)
	run, id := p.hold("PO-1")
	crashDaemon(t, p.agent)
	p.operator.OK("approvals").Has(id, `ref = "PO-1"`)
	p.operator.OK("approve", id)
	p.want(0, "PO-1", 0)

	var status struct {
		Checkpoint struct {
			State, URL, Key string
			Allow           []string
			Tab, Steps      int
			Writes          []struct{ Target string }
			Done            struct{ At string }
		}
	}
	raw := p.agent.OK("status", run).Raw
	if err := json.Unmarshal([]byte(raw), &status); err != nil {
		t.Fatal(err)
	}
	c := status.Checkpoint
	if c.State != "open" || !strings.HasPrefix(c.URL, p.Origin+"/confirm") || c.Key != "PO-1" || c.Tab != 1 ||
		c.Steps != 5 ||
		len(c.Allow) != 1 || len(c.Writes) != 1 ||
		c.Done.At != p.Origin+"/requests?ref=PO-1" {
		t.Errorf("the checkpoint is %s", raw)
	}

	p.agent.OK("resume", run).Has("run "+run+" goes on", id+" is approved")
	p.agent.OK("click", `button "Submit"`).Has("PR-1001")
	p.wantReceipt(p.agent.OK("finish"), "PO-1")
	p.want(1, "PO-1", 1)
}

func TestResumeKeepsLimitsAndHidesCookies(t *testing.T) {
	t.Parallel()
	b, s := harness.New(t), newTill(t, plainHTTP)
	b.OK("open", s.url+"/?ref=1", "--read-only")
	run := b.OK("start", b.Write("task.yaml", s.task("approve", "limits: {steps: 3}")), "--input", "ref=1").Run
	b.OK("click", `button "Quote"`)
	b.OK("click", `button "Quote"`)
	b = b.In("elsewhere")
	crashDaemon(t, b)
	wantInNoStoredFile(t, b.Home, "cookie-of-1")
	b.OK("resume", run)
	b.Want(op.StatusDenied, "click", `button "Pay"`).Code("read_only")
	wantRunState(t, b.Fails("limit", "click", `button "Quote"`), "stopped")
	s.want("1", 0)
}

func TestResumeLoadsThePageThatTheWriteLedTo(t *testing.T) {
	t.Parallel()
	b, s := harness.New(t), newTill(t, plainHTTP)
	task := b.Write("task.yaml", strings.Replace(s.task("allow", ""), `"/orders?ref={{ref}}"`, "landed", 1))
	run := b.OK("start", task, "--input", "ref=quiet-1").Run
	b.OK("click", `button "Pay by fetch"`)
	b.OK("open", s.url+"/?ref=2")
	crashDaemon(t, b)
	if status := b.OK("status", run); !strings.Contains(status.Raw, `"landing":{"url":"`+s.url+`/orders?ref=quiet-1"`) {
		t.Errorf("the checkpoint lacks the landing page: %s", status.Raw)
	}
	b.OK("resume", run).Has(`number="N-1"`)

	// A lost reply leads to no page, so only a person can say.
	run = b.OK("start", task, "--input", "ref=drop-1").Run
	b.Want(op.StatusUnknown, "click", `button "Pay"`)
	wantRunState(t, b.Want(op.StatusUnknown, "resume", run).Has("belay reconcile "+run), "needs_reconciliation")
	b.Want(op.StatusUnknown, "start", task, "--input", "ref=drop-1")
	s.want("drop-1", 1)
	wantRunState(t, b.Operator().OK("reconcile", run, "--absent", "--reason", "cancelled by phone"), "failed")
	b.Operator().Fails("not_in_doubt", "reconcile", run, "--committed")
	b.OK("trace", run).Has("reconcile", "cancelled by phone", `decided by "operator"`)
	b.OK("start", task, "--input", "ref=drop-1")
	b.Want(op.StatusUnknown, "click", `button "Pay"`)
	s.want("drop-1", 2)
}

func TestFinishTakesNoLandingPageFromTheAgent(t *testing.T) {
	t.Parallel()
	b, s := harness.Shared(t), newTill(t, plainHTTP)
	s.orders = []tillOrder{{ref: "other"}, {ref: "other"}}
	task := b.Write("task.yaml", strings.Replace(s.task("approve", ""), `"/orders?ref={{ref}}"`, "landed", 1))
	b.OK("start", task, "--input", "ref=quiet-"+b.Session)
	id := b.Want(op.StatusWaiting, "click", `button "Pay by fetch"`).Approval.ID
	b.Operator().OK("approve", id)
	b.OK("open", s.url+"/orders?ref=other").Has("N-2")
	b.OK("wait", "--approval", id)
	b.OK("finish").Has(`number="N-1"`)
}

func TestResumeSignsInAndAsksByHelpers(t *testing.T) {
	p := newPurchase(t)
	p.agent.Policy("version: 1\nrecovery: {wait: 1ms}\n")
	addHelper := func(name, body string) {
		p.agent.Write(
			"belay-workspace/helpers/"+name+".ts",
			`import { helper, open, click, fill, document } from "belay";
export default helper({ about: "A test's.", sites: ["`+p.Origin+`"], `+strings.ReplaceAll(body, "ORIGIN", p.Origin)+` });`,
		)
	}
	addHelper("sign-in", `kind: "commit", input: {}, run() {
  fill('textbox "Username"', "`+demo.User+`");
  fill('textbox "Password"', { secret: "`+demo.SecretName+`" });
  click('button "Sign in"');
}`)
	addHelper("order", `kind: "commit", input: { ref: { type: "string" } }, run({ ref }) {
  open("ORIGIN/confirm?item=monitor-27&quantity=2&cost_centre=CC-42&ref=" + ref);
  click('button "Submit"');
}`)
	addHelper("find", `kind: "read", input: { ref: { type: "string" } }, examples: [{ ref: "A" }], run({ ref }) {
  open("ORIGIN/requests?ref=" + ref);
  const text = document.body.innerText;
  return text.includes("No requests found") ? "absent" : { number: text.match(/PR-\d+/)?.[0] ?? "" };
}`)
	source, _, _ := strings.Cut(string(demo.Task(p.Origin)), "done:")
	p.agent.Write(p.Task, strings.Replace(source, "then: approve", "then: allow", 1)+
		"done: {helper: find}\nhelper: order\nlogin: {signed_in: 'link \"Sign out\"', helper: sign-in}\n")
	again := append([]string{"run"}, p.startArgs("PO-1")[1:]...)

	p.Arm(demo.ResetBeforeCommit, 1)
	run := p.agent.Want(op.StatusUnknown, again...).Run
	crashDaemon(t, p.agent)
	wantRunState(t, p.agent.OK("resume", run).Has("was not committed"), "open")

	p.Arm(demo.DroppedReply, 1)
	p.review(p.agent, "PO-1")
	p.agent.Want(op.StatusUnknown, "click", `button "Submit"`)
	crashDaemon(t, p.agent)
	p.ExpireLogins()
	p.wantReceipt(p.agent.OK(again...), "PO-1")
	p.want(2, "PO-1", 1)
}

func TestReconcileSettlesAWriteOutsideARun(t *testing.T) {
	t.Parallel()
	b, s := harness.New(t), newTill(t, plainHTTP)
	b.OK("open", s.url+"/?ref=drop-1")
	b.Want(op.StatusUnknown, "click", `button "Pay"`)
	crashDaemon(t, b)
	b.OK("status").Has("belay reconcile w1")
	b.OK("open", s.url+"/?ref=2")
	b.Want(op.StatusDenied, "click", `button "Pay"`).Code("write_unsettled")
	b.Want(op.StatusDenied, "reconcile", "w1", "--absent").Code("operator_only")
	operator := b.Operator()
	operator.Want(op.StatusInvalid, "reconcile", "w9", "--absent").Code("no_write")
	operator.Want(op.StatusInvalid, "reconcile", "w1", "--absent", "--committed")
	operator.OK("reconcile", "w1", "--committed")
	operator.Fails("already_settled", "reconcile", "w1", "--absent")
	b.OK("click", `button "Pay"`)
	s.want("drop-1", 1)
	s.want("2", 1)
}

func TestBackupRestoresWhatADamagedDatabaseLost(t *testing.T) {
	p := newPurchase(t)
	run, id := p.hold("PO-1")
	p.operator.OK("approve", id)
	p.agent.OK("finish")
	p.agent.Want(op.StatusDenied, "backup", "copy")
	p.operator.OK("backup", "copy")
	p.operator.Want(op.StatusInvalid, "backup", "copy").Code("file_exists")
	_, id = p.hold("PO-2")
	p.operator.OK("approve", id)
	p.agent.OK("daemon", "stop")

	database, damage := home.Dir(p.agent.Home).Database(), strings.Repeat("not a database ", 500)
	p.agent.Write(database, damage)
	p.agent.Fails("database_damaged", p.startArgs("PO-1")...).Has("backup")
	if now, _ := os.ReadFile(database); string(now) != damage {
		t.Fatal("the damaged database was replaced")
	}

	if err := os.Rename(p.agent.Home, filepath.Join(p.agent.Dir, "damaged")); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(p.agent.Dir, "copy"), p.agent.Home); err != nil {
		t.Fatal(err)
	}
	p.wantReceipt(p.Start(p.agent, "PO-1"), "PO-1")
	p.agent.OK("trace", "verify", run)

	// The backup knows nothing of the later write, but the site does.
	_, id = p.hold("PO-2")
	p.operator.Want(op.StatusDenied, "approve", id).Code("already_done")
	p.want(2, "PO-2", 1)
}
