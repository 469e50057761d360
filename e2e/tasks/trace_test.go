package tasks

import (
	"database/sql"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/state/trace"
)

func traceSteps(b *harness.Belay, name string) (steps []trace.Step) {
	b.T.Helper()
	b.OK("trace", name).Decode(&steps)
	return steps
}

func traceArtefacts(b *harness.Belay, name, kind string) (found []trace.Artefact) {
	b.T.Helper()
	for _, step := range traceSteps(b, name) {
		found = append(
			found,
			slices.DeleteFunc(step.Artefacts, func(a trace.Artefact) bool { return a.Kind != kind })...)
	}
	return found
}

func savedArtefact(b *harness.Belay, name string, a trace.Artefact) string {
	b.T.Helper()
	data, err := os.ReadFile(b.OK("trace", "show", name, "--artefact", a.Hash[:12], "--out", "artefact").File.Path)
	if err != nil {
		b.T.Fatal(err)
	}
	return string(data)
}

func TestTraceTellsWhatARunDidAndShowsTampering(t *testing.T) {
	p := newPurchase(t)
	b := p.agent
	run := p.Start(b, "PO-1").Run
	p.review(b, "PO-1")
	ref := b.OK("snapshot").Ref(`button "Submit"`)
	id := b.Want(op.StatusWaiting, "click", ref, "--why", "the order is right, says "+demo.Password).Approval.ID
	p.operator.OK("approve", id)
	b.OK("wait", "--approval", id)
	b.OK("finish")

	steps := traceSteps(b, run)
	click, approve, wait, finish := steps[len(steps)-4], steps[len(steps)-3], steps[len(steps)-2], steps[len(steps)-1]
	saw := func(step trace.Step, method, path string, status int) bool {
		return slices.ContainsFunc(step.Network, func(e trace.Exchange) bool {
			return e.Method == method && strings.HasPrefix(e.URL, p.Origin+path) && e.Status == status
		})
	}
	for claim, holds := range map[string]bool{
		"the pages that open loaded": saw(steps[0], "GET", "/new", 303) && saw(steps[0], "GET", "/login", 200),
		"the locator":                click.Locator == ref && click.Resolved == `button "Submit"` && strings.Contains(click.Element, ref),
		"the reason":                 strings.HasPrefix(click.Why, "the order is right"),
		"the risk":                   steps[0].Risk == "read" && click.Risk == "irreversible",
		"the decision":               slices.ContainsFunc(click.Decisions, func(d trace.Decision) bool { return d.Verdict == "approve" }),
		"the approval":               click.Approval == id && approve.Approval == id && approve.Approver == "operator" && wait.Approver == "operator",
		"the write":                  saw(approve, "POST", "/requests", 303),
		"the addresses": strings.Contains(click.URLBefore, "/confirm") && strings.Contains(wait.URLAfter,
			"/requests/PR-1001"),
		"what was seen": strings.Contains(wait.Seen, "PR-1001"),
		"the receipt and its page": finish.Receipt["number"] == "PR-1001" && saw(finish, "GET",
			"/requests?ref=PO-1", 200),
		"no file for a good run": !slices.ContainsFunc(steps, func(s trace.Step) bool { return len(s.Artefacts) > 0 }),
	} {
		if !holds {
			t.Errorf("the trace is wrong about %s", claim)
		}
	}
	b.OK("trace").Has(run + " " + op.Count(len(steps), "step"))
	b.OK("trace", "verify")
	b.Fails("no_trace", "trace", "r99")
	exported, err := os.ReadFile(b.OK("trace", "export", run, "--out", "trace.json").File.Path)
	if err != nil || strings.Contains(string(exported), demo.Password) {
		t.Fatal("the export is missing or has the password: ", err)
	}
	wantInNoStoredFile(t, b.Home, demo.Password)
	b.OK("trace", "show", "--file", "trace.json", "--from", "7").Has("the order is right")
	b.Fails("trace_damaged", "trace", "verify", "--file",
		b.Write("edited.json", strings.Replace(string(exported), "is right", "is wrong", 1)))
	b.Want(op.StatusInvalid, "trace", "verify", "--file", b.Write("newer.json", `{"format": 2}`)).Code("newer_format")

	b.OK("daemon", "stop")
	db, err := sql.Open("sqlite", home.Dir(b.Home).Database())
	if err == nil {
		_, err = db.Exec(`UPDATE steps SET body = replace(body, 'is right', 'is wrong')`)
		db.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	b.Fails("trace_damaged", "trace", "verify", run).Has("backup")
	b.Fails("trace_damaged", "trace", run).Has("/login").Lacks("is wrong")
}

func TestTraceKeepsPagesOfFailedAndSampledRunsAndBodiesOnRequest(t *testing.T) {
	t.Parallel()
	b, s := harness.New(t), newTill(t, plainHTTP)
	task := b.Write("task.yaml", s.task("allow", ""))
	failed := b.OK("start", task, "--input", "ref=1").Run
	b.OK("click", `button "Quote"`)
	wantRunState(t, b.OK("close"), "stopped")
	shots, snapshots := traceArtefacts(b, failed, trace.Screenshot), traceArtefacts(b, failed, trace.Snapshot)
	if len(shots) != 1 || len(snapshots) != 1 || len(traceArtefacts(b, failed, trace.Body)) != 0 {
		t.Fatal("a failed run keeps its last page, and no body")
	}
	picture, err := png.Decode(strings.NewReader(savedArtefact(b, failed, shots[0])))
	if err != nil || picture.Bounds().Dx() != 1280 {
		t.Errorf("the screenshot is not the viewport: %v", err)
	}
	if page := savedArtefact(b, failed, snapshots[0]); !strings.Contains(page, `button "Pay"`) {
		t.Errorf("the snapshot is %s", page)
	}

	b.Policy("version: 1\ntrace: {sample: 1, bodies: true}\n")
	sampled := b.OK("start", task, "--input", "ref=1").Run
	b.OK("click", `button "Quote"`)
	b.OK("click", `button "Pay"`)
	b.OK("finish")
	bodies := traceArtefacts(b, sampled, trace.Body)
	if len(traceArtefacts(b, sampled, trace.Screenshot)) != 3 || len(bodies) != 1 {
		t.Fatal("a sampled run keeps the page after each action, and the body that was asked for")
	}
	body := savedArtefact(b, sampled, bodies[0])
	if !strings.Contains(body, "640 in all") || strings.Contains(body, "left-in-a-reply") {
		t.Errorf("the body is %s", body)
	}

	// Retention drops both traces with their files, and nothing of the ledger.
	b.OK("daemon", "stop")
	b.Policy("version: 1\ntrace: {retention: 1ms}\n")
	b.Operator().OK("trace", "prune")
	b.OK("trace").Has("no traces")
	if left, _ := filepath.Glob(filepath.Join(b.Home, "traces", "*", "*", "*")); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
	b.OK("status", sampled).Has("/orders: committed")
	b.OK("start", task, "--input", "ref=1").Has(`number="N-1"`)
	s.want("1", 1)
}
