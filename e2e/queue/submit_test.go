package queue

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func resultsHave(b *harness.Belay, name string, texts ...string) {
	b.T.Helper()
	data, err := os.ReadFile(filepath.Join(b.Dir, name))
	for _, text := range texts {
		if !strings.Contains(string(data), text) {
			b.T.Fatalf("%s lacks %q (%v):\n%s", name, text, err, data)
		}
	}
}

func TestSubmitTriesAFewAndThenDoesOnlyTheRest(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := batchExample(b), b.Operator()
	example, _ := os.ReadFile("../../examples/purchase/rows.csv")
	b.Write("rows.csv", string(example))

	b.Write("bad.csv", string(example)+"0076,many,\n0071,1,\n")
	operator.Want(op.StatusInvalid, "submit", site.Task, "bad.csv", "--approve").
		Has(`row 7, column "quantity"`, "row 8: it has the same key as row 2")
	for _, out := range []string{"./rows.csv", site.Task, ".", "rows.csv/results.csv"} {
		operator.Want(op.StatusInvalid, "submit", site.Task, "rows.csv", "--approve", "--out", out).Code("bad_file")
	}
	b.OK("batch", "list").Has("no batches")

	operator.OK("submit", site.Task, "rows.csv", "--approve", "--limit", "2").Has("2 of 5 done, 3 skipped")
	wantRecords(t, site, "0071", "0072")
	resultsHave(b, "rows.results.csv", "ref,quantity,for,state,run,number,fingerprint,reason\n0071,2,Design,done,r",
		","+site.State().WithRef("0072")[0].Number+",", "0073,2,Support,skipped,")

	// The same rows as a German spreadsheet saves them.
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).
		NewEncoder().
		String("Bestellungen;\r\n;\r\nQuantity ;REF\r\n2,00;0071\r\n1,00;0072\r\n;\r\n2,00;0073\r\n1,00;0074\r\n2,00;0075\r\n")
	var batch op.Batch
	operator.OK("submit", site.Task, b.Write("saved.csv", saved), "--approve").
		Has("5 of 5 done", "2 of them had been done before").
		Decode(&batch)
	site.CheckOnce(b, batch)
	operator.OK("submit", site.Task, "rows.results.csv", "--approve", "--out", "again.csv").
		Has("5 of them had been done before")
	operator.OK("submit", site.Task, b.Write("rows.jsonl", `{"ref": "0075", "quantity": 2}`), "--approve")
	resultsHave(b, "rows.results.jsonl", `{"ref":"0075","quantity":2,"state":"done"`,
		site.State().WithRef("0075")[0].Number)
	wantRecords(t, site, "0071", "0072", "0073", "0074", "0075")
	if len(batch.Rows) != 5 || site.State().WithRef("0073")[0].Quantity != 2 {
		t.Errorf("the batch is %+v, and the site has %+v", batch, site.State().Requests)
	}
}

func TestSubmitExitsByItsWorstRow(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := batchExample(b), b.Operator()
	rows := "ref,quantity\n=1+1,1\nover,3\n"
	operator.Want(op.StatusDenied, "submit", site.Task, b.Write("rows.csv", rows), "--approve").
		Has("1 of 2 done, 1 rejected", "row 3 rejected", "total")
	resultsHave(b, "rows.results.csv", "\n'=1+1,1,done,")

	site.Arm(demo.ChangedLayout, demo.Always)
	operator.Fails("rows_failed", "submit", site.Task, "rows.results.csv", "--approve").Has("1 of 2 done, 1 failed")
	site.Disarm(demo.ChangedLayout)
	wantRecords(t, site, "=1+1")

	site.Add(demo.Request{Item: "monitor-27", Quantity: 1, CostCentre: "CC-42", Ref: "by hand"})
	operator.Want(op.StatusUnknown, "submit", site.Task, b.Write("rows.csv", rows+"by hand,1\n"), "--approve").
		Has("row 4 needs_reconciliation")
	if site.Received() != 1 {
		t.Errorf("the site received %d submissions", site.Received())
	}
}

// submitting is a submit that is under way.
type submitting struct {
	t       *testing.T
	command *exec.Cmd
	output  bytes.Buffer
	lines   *bufio.Scanner
}

func startSubmit(t *testing.T, b *harness.Belay, args ...string) *submitting {
	s := &submitting{t: t, command: b.Command(append([]string{"submit", "--json"}, args...)...)}
	s.command.Stdout = &s.output
	progress, _ := s.command.StderrPipe()
	if err := s.command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.command.Process.Kill(); s.command.Wait() })
	s.lines = bufio.NewScanner(io.TeeReader(progress, t.Output()))
	return s
}

func (s *submitting) says(text string) {
	s.t.Helper()
	for !strings.Contains(s.lines.Text(), text) {
		if !s.lines.Scan() {
			s.t.Fatalf("submit ended without saying %q", text)
		}
	}
}

func (s *submitting) exits(code int) op.Batch {
	s.t.Helper()
	for s.lines.Scan() {
	}
	var result struct{ Value op.Batch }
	s.command.Wait()
	if s.command.ProcessState.ExitCode() != code || json.Unmarshal(s.output.Bytes(), &result) != nil {
		s.t.Fatalf("submit ended with %v and %s, want %d", s.command.ProcessState, &s.output, code)
	}
	return result.Value
}

func TestSubmitWaitsForApproversThroughAnInterruptAndARestart(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := batchExample(b), b.Operator()
	b.Policy("version: 1\nqueue: {park_after: 0s}")
	rows := b.Rows("A", 2)
	first := startSubmit(t, b, site.Task, rows)
	first.says("belay approve ID")
	first.says("0 of 2 done, 2 waiting")
	first.command.Process.Signal(os.Interrupt)
	waiting := first.exits(4).Rows
	resultsHave(b, "A.results.csv", "A-1,2,waiting,"+waiting[0].Run, "A-2,2,waiting,")
	b.Want(op.StatusWaiting, "submit", site.Task, rows, "--timeout", "3s").Code("rows_waiting")

	second := startSubmit(t, b, site.Task, rows)
	second.says("2 waiting")
	daemon, _ := os.FindProcess(b.OK("daemon", "status").PID)
	daemon.Kill()
	operator.OK("approve", waiting[0].Approval, waiting[1].Approval)
	site.CheckOnce(b, second.exits(0))
	wantRecords(t, site, "A-1", "A-2")
	resultsHave(b, "A.results.csv", "A-1,2,done,"+waiting[0].Run, "A-2,2,done,")
}

func TestSubmitThatStopsEarlyWarnsOfARowInDoubt(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := batchExample(b), b.Operator()
	b.Policy("version: 1\nrecovery: {wait: 1h}")
	site.Arm(demo.ResetBeforeCommit, 1)
	rows := b.Rows("A", 1)
	id := operator.Enqueue(site.Task, rows, "--approve")
	b.AwaitBatch(id, func(b op.Batch) bool { return b.InDoubt == 1 && b.Counts[op.RowQueued] == 1 })
	b.OK("batch", "status", id).Has("1 row may have been committed")
	following := startSubmit(t, b, site.Task, rows)
	following.says("0 of 1 done")
	following.command.Process.Signal(os.Interrupt)
	following.exits(5)
}

func TestSubmitThroughAServerThatRestarts(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	b.Operator().OK("daemon", "stop")
	b.Policy("version: 1\nqueue: {park_after: 0s}")
	server := harness.Serve(b)
	clerk := server.As(server.Token("clerk", "operator", "default"))
	approver := server.As(server.Token("dana", "approver", "default"))
	task := site.Queued(clerk, "")
	following := startSubmit(t, clerk, task, clerk.Rows("A", 2))
	following.says("2 waiting")

	if err := server.Stop(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	following.says("Still trying")
	server.Start()
	b.Policy("version: 1\nalow: []")
	clerk.Fails("bad_policy", "batch", "list").Lacks(b.Home, "alow")
	b.Policy("version: 1\nqueue: {park_after: 0s}")
	var held []op.Approval
	approver.OK("approvals").Decode(&held)
	clerk.Want(op.StatusDenied, "approve", held[0].ID, held[1].ID).Has("nobody approves their own work")
	approver.OK("approve", held[0].ID, held[1].ID)
	site.CheckOnce(b, following.exits(0))
	wantRecords(t, site, "A-1", "A-2")
	resultsHave(clerk, "A.results.csv", fmt.Sprintf(",%s,", site.State().WithRef("A-2")[0].Number))
}
