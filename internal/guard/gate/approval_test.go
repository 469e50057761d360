package gate

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/state/store"
)

const approveOrders = `sites: [{origin: 'SITE', writes: [{request: POST /orders, then: approve, ignore: [csrf]}, {request: POST /moved, then: approve}]}]`

func TestHeldWriteIsShownThenSentOnce(t *testing.T) {
	w := newWorld(t, approveOrders)
	b := w.open(Config{Inputs: map[string]string{"quantity": "2"}})
	b.want(op.StatusOK, "", "/drafts", "item=desk&total=640")
	b.show("Total", "€ 640,00")
	const order = "item=desk&quantity=20&total=6400&password=hunter22"
	a := b.held("/orders", order)
	w.wantCommits("/drafts item=desk&total=640")

	if got := fmt.Sprint(
		w.pending()[0].Fields,
	); got != "[{item desk} {quantity 20} {total 6400} {password [redacted]}]" {
		t.Errorf("the approver sees %s", got)
	}
	wantMention(t, a.Differences, `the request sends total=6400, but the page shows "Total" as "€ 640,00"`)
	wantMention(t, a.Differences, `was last sent as "640"`)
	wantMention(t, a.Differences, `the task's input is "2"`)

	var approved atomic.Int32
	var approvers sync.WaitGroup
	for range 4 {
		approvers.Go(func() {
			if outcome, err := w.shared.Approvals.Approve(t.Context(), a.ID, "ana"); err == nil &&
				outcome.Write.Status == 200 {
				approved.Add(1)
			} else if !op.HasCode(err, "already_decided") {
				t.Error(outcome, err)
			}
		})
	}
	outcome := must(w.shared.Approvals.Await(t.Context(), a.ID))
	approvers.Wait()
	if approved.Load() != 1 || outcome.Stage != approval.Sent || outcome.By != "ana" || outcome.Write.Approval != a.ID {
		t.Errorf("approved %d times: %+v", approved.Load(), outcome)
	}
	w.wantCommits("/drafts item=desk&total=640", "/orders "+order)
	if next := b.during(Action{Verb: "snapshot"}, func() {}); next.Status != op.StatusOK || len(next.Writes) != 1 {
		t.Errorf("the next report should list the write: %+v", next)
	}
	w.restart()
	wantResult(t, must(w.shared.Approvals.Await(t.Context(), a.ID)).Result, op.StatusOK, "")
}

func TestRejectedWriteIsNeverSent(t *testing.T) {
	w := newWorld(t, approveOrders)
	b := w.open(Config{})
	report, request := b.click("/orders", "item=desk")
	id := report.Approval.ID
	check(t, w.shared.Approvals.Reject(t.Context(), id, "ana", "too dear"))
	if _, err := w.shared.Approvals.Approve(
		t.Context(), id, "bo",
	); !op.HasCode(err, "already_decided") ||
		<-request.ended != "aborted" {
		t.Errorf("approving after a rejection: %v", err)
	}
	outcome := must(w.shared.Approvals.Await(t.Context(), id))
	wantResult(t, outcome.Result, op.StatusDenied, "rejected")
	if <-b.post("/orders", "item=desk").ended != "aborted" || len(w.pending()) != 0 || outcome.Reason != "too dear" {
		t.Error("the page's own retry should be dropped without asking again")
	}
	wantMention(t, b.held("/orders", "item=desk").Warnings, "was rejected as "+id)
	w.wantCommits()
}

func TestExpiredApprovalIsRefused(t *testing.T) {
	w := newWorld(t, approveOrders)
	w.policy.Approvals.Expire = time.Millisecond
	request := w.open(Config{}).post("/orders", "item=desk")
	if outcome := must(w.shared.Approvals.Await(t.Context(), "a1")); outcome.Stage != approval.Expired ||
		<-request.ended != "aborted" {
		t.Errorf("outcome: %+v", outcome)
	}
	if _, err := w.shared.Approvals.Approve(t.Context(), "a1", "ana"); !op.HasCode(err, "approval_expired") {
		t.Errorf("Approve: %v", err)
	}
	if _, err := w.shared.Approvals.Approve(t.Context(), "a01", "ana"); !op.HasCode(err, "no_approval") {
		t.Errorf("a malformed id: %v", err)
	}
	w.wantCommits()
}

func TestDoubleClickIsOneApprovalAndAReloadAsksAgain(t *testing.T) {
	w := newWorld(t, "remote: ['SITE']")
	b := w.open(Config{})
	pay := func() Report { return b.during(b.pressing("Pay now"), func() { b.post("/x", "a=1") }) }
	first, second := pay(), pay()
	if first.Approval.ID != second.Approval.ID || len(w.pending()) != 1 {
		t.Fatalf("pending: %+v", w.pending())
	}
	w.approve(first.Approval.ID)
	reload := b.during(Action{Verb: "reload", Tab: 1}, func() { b.post("/x", "a=1") })
	wantReport(t, reload, op.StatusWaiting, "")
	wantMention(t, reload.Approval.Warnings, "already sent as w1")
	w.wantCommits("/x a=1")
}

func TestApprovalOutlivesRequestAndDaemonForTheSameContentOnly(t *testing.T) {
	w := newWorld(t, approveOrders)
	b := w.open(Config{})
	report, request := b.click("/orders", "total=640&csrf=a")
	id := report.Approval.ID
	close(request.gone)
	if outcome := w.approve(id); outcome.Stage != approval.Granted || outcome.Result.Status != op.StatusOK {
		t.Fatalf("outcome: %+v", outcome)
	}
	w.restart()
	wantResult(t, must(w.shared.Approvals.Await(t.Context(), id)).Result, op.StatusFailed, "approved_not_sent")

	w.open(Config{Session: "other"}).held("/orders", "total=640&csrf=b")
	b = w.open(Config{})
	wantMention(t, b.held("/orders", "total=6400&csrf=b").Differences, `from "640" to "6400"`)
	w.wantCommits()
	if report := b.want(op.StatusOK, "", "/orders", "total=640&csrf=b"); report.Writes[0].Approval != id {
		t.Errorf("writes: %+v", report.Writes)
	}
	b.held("/orders", "total=640&csrf=c")
	w.wantCommits("/orders total=640&csrf=b")
}

func TestChangedPageNeedsANewApproval(t *testing.T) {
	w := newWorld(t, approveOrders)
	b := w.open(Config{})
	b.show("Total", "640")
	first := b.held("/orders", "cart=7")
	b.show("Total", "6400")
	second := w.approve(first.ID)
	wantResult(t, second.Result, op.StatusWaiting, "")
	wantMention(t, second.Approval.Differences, `from "640" to "6400"`)
	w.wantCommits()
	w.approve(second.Approval.ID)
	if outcome := must(w.shared.Approvals.Await(t.Context(), first.ID)); outcome.Stage != approval.Sent ||
		outcome.Approval.ID == first.ID {
		t.Errorf("awaiting the first should give the second's outcome: %+v", outcome)
	}
	w.wantCommits("/orders cart=7")

	// A grant does not carry over to a changed page either.
	report, request := b.click("/orders", "cart=8")
	close(request.gone)
	w.approve(report.Approval.ID)
	b.show("Total", "64000")
	b.held("/orders", "cart=8")
	w.wantCommits("/orders cart=7")
}

func TestAwaitThatRunsOutSaysHowThingsStand(t *testing.T) {
	w := newWorld(t, approveOrders)
	b := w.open(Config{})
	id := b.held("/orders", "then=hang").ID
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantResult(t, must(w.shared.Approvals.Await(ctx, id)).Result, op.StatusWaiting, "")

	ctx, cancel = context.WithCancel(t.Context())
	go func() { <-w.site.arrived; cancel() }()
	wantResult(t, must(w.shared.Approvals.Approve(ctx, id, "ana")).Result, op.StatusUnknown, "")
	b.want(op.StatusDenied, "write_unsettled", "/orders", "then=hang")
	close(w.site.release)
	wantResult(t, must(w.shared.Approvals.Await(t.Context(), id)).Result, op.StatusOK, "")
	w.wantCommits("/orders then=hang")
}

func TestRedirectCarriesAnApprovalWithinItsOriginOnly(t *testing.T) {
	w, other := newWorld(t, approveOrders), newSite(t, false)
	w.policy.Remote = w.parse("remote: ['" + other.URL + "']").Remote
	b := w.open(Config{})
	if outcome := w.approve(b.held("/moved?to=/orders", "total=1").ID); outcome.Write.Status != 200 {
		t.Errorf("outcome: %+v", outcome)
	}
	w.wantCommits("/orders total=1")

	id := b.held("/moved?to="+other.URL+"/orders", "total=2").ID
	wantResult(t, w.approve(id).Result, op.StatusFailed, "redirect_not_followed")
	if len(other.committed()) != 0 || len(w.pending()) != 1 {
		t.Errorf("the other site committed %q; pending: %+v", other.committed(), w.pending())
	}
}

func TestFreezeStopsWritesAndApprovalsAcrossARestart(t *testing.T) {
	w := newWorld(t, approveOrders)
	for _, freeze := range []store.Freeze{{}, {Session: "main"}, {Site: w.site.URL + "/"}} {
		id := w.open(Config{}).held("/orders", "item=desk").ID
		check(t, w.shared.Freezes.Freeze(t.Context(), freeze))
		if _, err := w.shared.Approvals.Approve(t.Context(), id, "ana"); !op.HasCode(err, "frozen") {
			t.Errorf("Approve: %v", err)
		}
		w.restart()
		w.open(Config{}).want(op.StatusDenied, "frozen", "/notes", "a=1")
		check(t, w.shared.Freezes.Unfreeze(t.Context(), freeze))
	}
	w.wantCommits()
	check(t, w.shared.Freezes.Freeze(t.Context(), store.Freeze{Session: "other"}))
	check(t, w.shared.Freezes.Freeze(t.Context(), store.Freeze{Site: "http://127.0.0.2:9"}))
	w.open(Config{}).want(op.StatusOK, "", "/notes", "a=1")
}

func TestApprovedControlIsPerformedAndItsWritesDoNotAskAgain(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(
		w.task("",
			`{control: 'button "Run"', then: approve, once: true}, {request: POST /runs, then: approve, require: {n: {max: 5}}}`),
	)
	run := b.pressing("Run")
	run.Control.Matches = []string{`button "Run"`}
	var report Report
	perform := func(context.Context) op.Result {
		report = b.during(run, func() { b.post("/runs", "n=1"); b.post("/runs", "n=9") })
		return op.OK("ran")
	}
	waiting := b.Act(t.Context(), run, Performer{Now: perform})
	wantResult(t, waiting, op.StatusWaiting, "")
	w.wantCommits()
	if outcome := w.approve(waiting.Approval.ID); outcome.Stage != approval.Performed || outcome.Result.Text != "ran" {
		t.Errorf("outcome: %+v", outcome)
	}
	wantReport(t, report, op.StatusDenied, "require_unmet")
	wantResult(t, b.Act(t.Context(), run, Performer{Now: perform}), op.StatusDenied, "already_sent")
	b.held("/runs", "n=2")
	w.wantCommits("/runs n=1")
}

func TestEffectApprovedAfterARestartIsPerformedOnce(t *testing.T) {
	w := newWorld(t, "")
	performed := 0
	hold := func() op.Result {
		deliver := Performer{Now: func(context.Context) op.Result {
			performed++
			return op.OK("delivered")
		}}
		return w.open(Config{}).Hold(t.Context(), Effect{Kind: "download", Summary: `download "payroll.csv"`}, deliver)
	}
	id := hold().Approval.ID
	w.restart()
	if outcome := w.approve(id); outcome.Stage != approval.Granted || performed != 0 {
		t.Fatalf("outcome: %+v", outcome)
	}
	wantResult(t, hold(), op.StatusOK, "")
	again := hold()
	wantResult(t, again, op.StatusWaiting, "")
	check(t, w.gates[1].Close())
	check(t, w.shared.Approvals.Forget(t.Context(), "default", "main"))
	if outcome := must(w.shared.Approvals.Await(t.Context(),
		again.Approval.ID)); outcome.Stage != approval.Withdrawn || performed != 1 {
		t.Errorf("performed %d times; after closing: %+v", performed, outcome)
	}
}

func TestPageAndRequestAreComparedAsAPersonReadsThem(t *testing.T) {
	for _, c := range []struct {
		name, sent, label, shown string
		differs                  bool
	}{
		{"total", "1200.5", "Order total", "$1,200.50", false},
		{"amount", "1200.5", "Total", "1.200,50 €", false},
		{"total", "64000", "Total", "640.00", true},
		{"items[0].qty", "3", "Quantity", "2", true},
		{"item", "27", "Item", "Monitor", false},
		{"item_id", "5", "Item", "27-inch monitor", false},
		{"to", "ann@a.example", "Recipient", "Ann <Ann@a.example>", false},
		{"to", "ann@a.example", "Recipient", "joann@a.example", true},
	} {
		found := disagreements([]op.Field{{Name: c.name, Value: c.sent}}, []op.Field{{Name: c.label, Value: c.shown}})
		if len(found) > 0 != c.differs {
			t.Errorf("%+v: %q", c, found)
		}
	}
}
