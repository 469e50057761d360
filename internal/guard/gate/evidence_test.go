package gate

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/state/store"
)

func TestAnsweredOnceWriteGoesAgainOnlyWhenTheRunShowsItAbsent(t *testing.T) {
	w := newWorld(t, "")
	absent := false
	config := w.task("PO-1", onceApproved)
	config.ShowsAbsent = func(context.Context, string) (bool, error) { return absent, nil }
	b := w.open(config)
	w.approve(b.held("/orders", "a=1&rid=1").ID)
	b.want(op.StatusDenied, "already_sent", "/orders", "a=1&rid=2")
	absent = true
	wantMention(t, b.held("/orders", "a=1&rid=3").Warnings, "has left before for this key, as w1")
	w.wantCommits("/orders a=1&rid=1")
}

func TestWriteRefusedBehindARedirectMayBeCorrected(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", `{request: POST /*, then: allow, once: true}`))
	_, request := b.click("/moved?to=/orders", "then=refuse")
	<-request.ended
	_, request = b.click("/moved?to=/orders", "a=1")
	<-request.ended
	w.wantCommits("/orders a=1")
}

func TestStepIsJudgedByItsWriteAndNotByTheCopyThatWasStopped(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", onceAllowed))
	report := b.during(b.pressing("Submit"), func() {
		b.post("/orders", "rid=1")
		b.post("/orders", "rid=2")
	})
	wantReport(t, report, op.StatusOK, "")
	wantMention(t, report.Notes(), "not sent: POST /orders may be sent only once")
	w.wantCommits("/orders rid=1")
}

func TestCopyThatComesWhileTheSiteIsAskedIsStillTheStepsOwn(t *testing.T) {
	w := newWorld(t, "")
	var b *browser
	asked := 0
	config := w.task("PO-1", onceAllowed)
	config.ShowsAbsent = func(context.Context, string) (bool, error) {
		if asked++; asked > 1 {
			return true, nil
		}
		defer b.Begin(Action{Verb: "open", Aside: true}).End()
		<-b.post("/orders", "rid=3").ended
		return false, nil
	}
	b = w.open(config)
	b.want(op.StatusOK, "", "/orders", "rid=1")
	report := b.during(b.pressing("Submit"), func() { b.post("/orders", "rid=2") })
	wantReport(t, report, op.StatusOK, "")
	if len(report.Sent) != 1 {
		t.Errorf("the step has sent %v", report.Sent)
	}
	w.wantCommits("/orders rid=1", "/orders rid=3")
}

func TestRetryOfAnApprovedWriteIsNeverForeseen(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", `{request: POST /orders, then: approve}`))
	first := b.held("/orders", "item=7&request_id=a")
	w.approve(first.ID)
	b.post("/orders", "item=7&request_id=b")
	b.post("/orders?line=2", "item=8&request_id=c")
	retry := w.pending()[0]
	if !first.Foreseen || retry.Foreseen {
		t.Errorf("foreseen: the first %v, its retry %v", first.Foreseen, retry.Foreseen)
	}
	wantMention(t, retry.Warnings, "retry of w1")
}

func TestSendingAOnceWriteWithdrawsTheApprovalOfItsDouble(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", onceApproved))
	b.during(b.pressing("Submit"), func() {
		b.post("/orders", "rid=1")
		b.post("/orders", "rid=2")
	})
	wantMention(t, w.pending()[1].Warnings, "a1 waits for the same once-only write")
	w.approve("a1")
	if left := w.pending(); len(left) != 0 {
		t.Errorf("still pending: %+v", left)
	}
	w.wantCommits("/orders rid=1")
}

func TestFieldsThatChangeByThemselves(t *testing.T) {
	for _, c := range []struct {
		name      string
		values    []string
		approvals int // how many it takes; 0 if each asks again
	}{
		{"Last saved", []string{"10:42:07", "10:42:09", "10:42:11", "10:42:13"}, 1},
		{"Updated", []string{"just now", "3 seconds ago", "1 minute ago", "2 minutes ago"}, 1},
		{"Viewers", []string{"3", "4", "5", "6"}, 2},
		{"Delivery", []string{"10:00", "11:00", "11:00", "11:00"}, 2},
		{"Total", []string{"640", "641", "642", "643"}, 0},
		{"Summe", []string{"6,40", "6,41", "6,42", "6,43"}, 0},
	} {
		w := newWorld(t, approveOrders)
		b := w.open(Config{})
		b.show(c.name, c.values[0])
		id, took := b.held("/orders", "cart=7").ID, 0
		for i, value := range c.values[1:] {
			b.show(c.name, value)
			outcome := w.approve(id)
			if outcome.Stage == approval.Sent {
				took = i + 1
				break
			}
			id = outcome.Approval.ID
		}
		if took != c.approvals {
			t.Errorf("%s took %d approvals, want %d", c.name, took, c.approvals)
		}
	}
}

func TestPanicWhileJudgingDeniesThatRequestAlone(t *testing.T) {
	w := newWorld(t, "")
	config := w.task("", `{request: POST /orders, then: allow, once: true}, {request: POST /notes, then: allow}`)
	config.BeforeOnce = func(context.Context) error { panic("a fault") }
	b := w.open(config)
	report, request := b.click("/orders", "a=1")
	wantReport(t, report, op.StatusDenied, "not_judged")
	if ended := <-request.ended; ended != "aborted" {
		t.Errorf("the request ended as %s", ended)
	}
	b.want(op.StatusOK, "", "/notes", "a=1")
	w.wantCommits("/notes a=1")
}

func TestOneSessionsApprovalsDoNotWaitForAnothers(t *testing.T) {
	w := newWorld(t, approveOrders)
	locked := w.shared.Approvals.Lock(store.Owner{Tenant: "default", Session: "slow"})
	defer locked.Unlock()
	w.approve(w.open(Config{}).held("/orders", "a=1").ID)
	w.wantCommits("/orders a=1")
}

func TestHeldBodiesAreBoundedTogether(t *testing.T) {
	w := newWorld(t, approveOrders)
	b := w.open(Config{})
	w.shared.heldBytes.Store(maxHeldBytes - 100) // other sessions'
	id := b.held("/orders", "a="+strings.Repeat("x", 60)).ID
	b.want(op.StatusDenied, "too_many_holds", "/orders", "b="+strings.Repeat("x", 60))
	if outcome := w.approve(id); outcome.Write.Status != http.StatusOK {
		t.Fatalf("outcome: %+v", outcome)
	}
	b.held("/orders", "b="+strings.Repeat("x", 60))
}
