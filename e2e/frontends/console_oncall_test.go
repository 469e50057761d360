package frontends

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func TestConsoleKeepsAPersonsWordApartAndNamesWhatItEnds(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person, operator := harness.NewPurchase(b), harness.NewPerson(b), b.Operator()
	task := site.Queued(b, "")
	run := func(ref string) harness.Result {
		return b.Want(op.StatusWaiting, "run", task, "--input", "quantity=2", "--input", "ref="+ref)
	}
	site.Arm(demo.DroppedReply, 1)
	operator.Want(op.StatusUnknown, "approve", run("A-1").Approval.ID)
	b.OK("close")

	person.On(harness.SmallScreens()[0]).Go("/runs/default/r1")
	person.Click("Reconcile r1").Sees("The record").Type("It is t").Click("Record")
	person.SeesInView(".notice.plain", "Done on a person's word, with no receipt").SeesNo("The site’s last word")
	person.Sees("resolved by belay").Until(`!document.querySelector(".good")`, nil)
	person.Click("Add a receipt to r1").Sees("cannot be changed").Type("number=PR-1001\n")
	person.SeesInView(".notice.good", "PR-1001").Look("receipt-later")
	operator.Fails("not_in_doubt", "reconcile", "r1", "--committed", "--receipt", "number=PR-9")
	b.OK("status", "r1").Has(`number="PR-1001"`, "outcome: Done on a person's word")

	// The second run's write is lost on its way, and its session's name goes to a third.
	b.Policy("version: 1\nrecovery: {wait: 1s}")
	site.Arm(demo.ResetBeforeCommit, 1)
	operator.Want(op.StatusUnknown, "approve", run("B-2").Approval.ID)
	b.OK("close")
	site.Start(b, "C-3")
	person.On(harness.SmallScreens()[1])
	person.Go("/runs/default/r1").Click("Revoke session default (now run r3)")
	person.Sees("belongs to other work", "Ends run r3 of purchase-request, key C-3").Look("revoke")
	b.OK("close")
	site.Start(b, "D-4")
	person.Click("Revoke session default").SeesInView(".notice.bad", "so nothing was revoked")

	person.Go("/runs/default/r2").Click("Resume r2").Click("Resume r2").Click("Open a").Sees("B-2")
	person.Click("Approve a").SeesInView(".notice.good", "PR-1002")
	b.OK("status", "r4").Has("open run r4")
	person.Go("/runs/default/r2").Sees("resumed-r2", "resolved by belay")
	consoleWants(t, site, 3)
}

func TestConsoleResolvesOneAlertAndKeepsEachTenantsFiles(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/file" {
			w.Header().Set("Content-Disposition", `attachment; filename="run.sh"`)
			fmt.Fprint(w, "#!/bin/sh\necho\n")
			return
		}
		fmt.Fprint(w, `<!doctype html><a href=/file>File</a>`)
	}))
	t.Cleanup(site.Close)
	b := harness.New(t)
	s := harness.Serve(b)
	acme := s.As(s.Token("robot", "agent", "acme")).In("billing")
	acme.OK("open", site.URL)
	var file struct{ ID string }
	acme.Run("download", `link "File"`)
	acme.Want(op.StatusDenied, "download", `link "File"`).Decode(&file)

	person := harness.NewPerson(b).On(harness.SmallScreens()[0]).Go("/alerts")
	x, y := person.Aim("Resolve i2")
	person.ClickAt(x, y).Sees("resolved by console").NthClickAt(2, x, y).Look("resolved")
	person.SeesInView(".notice", "resolved i2").Click("Resolve i1").Sees("resolved i1")
	b.Operator().OK("alerts").Has("no alerts")
	person.Click("Reopen i2").Sees("reopened i2").Click("Resolve i2").Sees("resolved i2")
	person.Go("/alerts").Sees("All is quiet", "In quarantine", file.ID+" · session billing · tenant acme")

	erin := harness.NewPersonAt(t, s.As(s.Token("erin", "operator", "acme")).OK("console").URL).Click("On call")
	content := erin.Downloads("run.sh", func() {
		erin.Click("Release " + file.ID).Sees("downloads it").Click("Release")
	})
	if !strings.HasPrefix(content, "#!/bin/sh") {
		t.Errorf("the browser got %q", content)
	}
	acme.OK("trace", "show").Has("quarantine release", file.ID, `by "erin"`)
	person.Click("Release "+file.ID).Click("Release").SeesInView(".notice.bad", "is in quarantine")
}

func TestConsoleFollowsAndCancelsABatch(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := harness.NewPurchase(b), b.Operator()
	person := harness.NewPerson(b).On(harness.SmallScreens()[1]).Go("/batches").Sees("No batches yet")
	id := operator.Enqueue(site.Queued(b, ""), b.Rows("Q", 30), "--limit", "2")
	rows := b.AwaitBatch(id, harness.Counts(op.RowWaiting, 2)).Rows

	person.Go("/batches").Click(id).Sees("28 of 30 rows have ended", "Rows that need a person", "2 waiting")
	person.Look("batch").Click("Decide on "+rows[0].Approval).Click("Approve a").SeesInView(".good", "PR-1001")
	person.Go("/batches/default/"+id).Click("1 done").Sees("Q-1", "PR-1001").SeesNo("Q-2")
	person.Click("All 30").Click("Next rows").Sees("Q-30").SeesNo("Q-25")
	person.Click("Cancel batch " + id).Click("Stop the rows").Sees("1 stopped")
	results := person.Downloads("Q.results.csv", func() { person.Click("Download the results") })
	for _, want := range []string{"ref,quantity,state,run,number", "Q-1,2,done,", ",PR-1001,", "Q-2,2,stopped,"} {
		if !strings.Contains(results, want) {
			t.Errorf("the results lack %q:\n%s", want, results)
		}
	}

	operator.OK("freeze")
	frozen := operator.Enqueue(site.Queued(b, ""), b.Rows("F", 1))
	person.On(harness.SmallScreens()[0]).Go("/batches/default/" + frozen).Sees("It waits: writes are frozen")
	person.Look("batch-frozen")
	consoleWants(t, site, 1)
}
