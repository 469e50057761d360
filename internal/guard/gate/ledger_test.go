package gate

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/op"
	"belay/internal/state/store"
)

const (
	onceApproved = `{request: POST /orders, then: approve, once: true}`
	onceAllowed  = `{request: POST /orders, then: allow, once: true}`
)

func TestLostReplyIsOneCopyAndBlocksRepeatsUntilSettled(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(Config{})
	b.want(op.StatusUnknown, "outcome_unknown", "/orders", "then=drop")
	b.want(op.StatusDenied, "write_unsettled", "/./%6Frders/?again", "other=body")
	w.restart()
	b = w.open(Config{})
	b.want(op.StatusDenied, "write_unsettled", "/orders", "then=drop")
	w.wantCommits("/orders then=drop")
	b.want(op.StatusOK, "", "/notes", "a=1")
	wantMention(t, w.open(w.task("", onceApproved)).held("/orders", "a=1").Warnings,
		`w1, to the same address from session "main", is unknown`)

	check(t, w.store.Settle(t.Context(), "default", "w1", true, "a person looked"))
	b.want(op.StatusOK, "", "/orders", "a=2")
}

func TestReopeningASessionDoesNotRepeatAnUnknownWriteSilently(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(Config{})
	b.want(op.StatusUnknown, "", "/orders", "then=drop")
	check(t, b.Close())
	check(t, w.shared.Approvals.Forget(t.Context(), "default", "main"))
	b = w.open(Config{})
	b.held("/orders", "then=drop")
	b.want(op.StatusOK, "", "/orders", "a=1")
	w.wantCommits("/orders then=drop", "/orders a=1")
}

func TestApprovedWriteOverHTTPS(t *testing.T) {
	w := newWorldAt(t, newSite(t, true), "")
	a := w.open(w.task("PO-1", onceApproved)).held("/orders", "then=drop")
	wantResult(t, w.approve(a.ID).Result, op.StatusUnknown, "outcome_unknown")
	w.wantCommits("/orders then=drop")
	if len(a.Warnings) != 0 {
		t.Errorf("warnings: %q", a.Warnings)
	}

	// Where TLS cannot be ended the approver is told, and the browser's account counts.
	blind := w.task("PO-2", onceApproved)
	blind.TerminateTLS = false
	a = w.open(blind).held("/orders", "a=1")
	wantMention(t, a.Warnings, "promise is weaker")
	wantResult(t, w.approve(a.ID).Result, op.StatusOK, "")
	w.wantCommits("/orders then=drop", "/orders a=1")
}

func TestHangingWriteIsUnknownUntilItsLateReply(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(Config{})
	step := b.Begin(b.pressing("Submit"))
	request := b.post("/orders", "then=hang")
	<-w.site.arrived
	if rows := must(w.store.Writes(t.Context(), b.owner)); len(rows) != 1 || rows[0].State != store.Claimed {
		t.Errorf("the claim should precede the send: %+v", rows)
	}
	wantReport(t, step.Report(), op.StatusUnknown, "outcome_unknown")
	step.End()
	b.want(op.StatusDenied, "write_unsettled", "/orders", "a=1")
	close(w.site.release)
	<-request.ended
	if report := b.want(op.StatusOK, "", "/orders", "a=1"); len(report.Writes) != 2 {
		t.Errorf("the late reply should be reported too: %+v", report.Writes)
	}
	w.wantCommits("/orders then=hang", "/orders a=1")
}

func TestWhatAnAnswerMeans(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(Config{})
	b.want(op.StatusFailed, "write_refused", "/orders", "then=refuse")
	b.want(op.StatusFailed, "write_refused", "/orders", "then=500")
	w.open(w.task("", onceAllowed)).want(op.StatusUnknown, "outcome_unknown", "/orders", "then=500")
}

func TestWriteThatNeverLeftMayBeTriedAgain(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", onceAllowed))
	w.site.Close()
	b.want(op.StatusFailed, "not_sent", "/orders", "a=1")
	b.want(op.StatusFailed, "not_sent", "/orders", "a=1")
}

func TestNothingIsSentWithoutTheLedger(t *testing.T) {
	w := newWorld(t, "")
	config := w.task("", onceAllowed)
	config.BeforeOnce = func(context.Context) error { return w.store.Close() } // the last moment before the claim
	w.open(config).want(op.StatusFailed, "ledger_unavailable", "/orders", "a=1")
	w.wantCommits()
}

func TestOnceWriteIsStoppedIfDoneHoldsAlready(t *testing.T) {
	w := newWorld(t, "")
	config := w.task("PO-1", onceApproved)
	config.BeforeOnce = func(context.Context) error { return op.Denied("exists", "the record exists") }
	id := w.open(config).held("/orders", "a=1").ID
	wantResult(t, w.approve(id).Result, op.StatusDenied, "exists")
	w.restart()
	w.open(config).held("/orders", "a=1") // and the approval is not left as a grant
	w.wantCommits()
}

func TestRefusedOnceWriteMayBeCorrected(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", onceAllowed))
	b.want(op.StatusFailed, "write_refused", "/orders", "then=refuse")
	b.want(op.StatusOK, "", "/orders", "a=1")
	b.want(op.StatusDenied, "already_sent", "/orders", "a=1")
	b.want(op.StatusDenied, "already_sent", "/orders", "a=2")
	w.wantCommits("/orders a=1")
}

func TestOncePerValue(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("", `{request: POST /pay, then: allow, once: [invoice]}`))
	b.want(op.StatusOK, "", "/pay", "invoice=A")
	b.want(op.StatusOK, "", "/pay", "invoice=B")
	b.want(op.StatusDenied, "already_sent", "/pay", "invoice=A&note=again")
	w.wantCommits("/pay invoice=A", "/pay invoice=B")
}

func TestRacingRunsCommitOneKeyOnce(t *testing.T) {
	for _, rule := range []string{onceApproved, `{request: POST /orders, then: approve}`} {
		w := newWorld(t, "")
		for range 4 {
			w.open(w.task("PO-1", rule)).held("/orders", "a=1")
		}
		var approvers sync.WaitGroup
		for _, a := range w.pending() {
			approvers.Go(func() { w.approve(a.ID) })
		}
		approvers.Wait()
		w.restart()
		w.open(w.task("PO-1", rule)).want(op.StatusDenied, "", "/orders", "a=2")
		w.wantCommits("/orders a=1")
	}
}

func TestResumedRunFencesItsOldSession(t *testing.T) {
	w := newWorld(t, "")
	config := w.task("", onceAllowed)
	old := w.open(config)
	must(w.store.UpdateRun(t.Context(), "default", config.Run, func(r *store.Run) error { r.Attempt++; return nil }))
	old.want(op.StatusDenied, "run_moved", "/orders", "a=1")
	w.wantCommits()
}

// Whatever agents, pages, approvers and restarts do, one key commits at most
// once, and only with content that a person approved.
func TestAnyHistoryCommitsAtMostOnce(t *testing.T) {
	check(t, flag.Set("rapid.seed", "6"))
	check(t, flag.Set("rapid.checks", "25"))
	committed := 0
	rapid.Check(t, func(rt *rapid.T) {
		w := newWorld(t, "")
		defer w.stop()
		config := w.task("PO-1", onceApproved)
		b := w.open(config)
		var approved []string
		var last *sent
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 7), 8, 20).Draw(rt, "moves") {
			switch pending := w.pending(); {
			case move < 2:
				_, last = b.click("/orders", "then="+rapid.SampledFrom([]string{"ok", "drop", "500"}).Draw(rt, "then"))
			case move < 4 && len(pending) > 0:
				a := rapid.SampledFrom(pending).Draw(rt, "approval")
				approved = append(approved, "/orders then="+a.Fields[0].Value)
				w.approve(a.ID)
			case move == 4 && len(pending) > 0:
				check(t, w.shared.Approvals.Reject(t.Context(), pending[0].ID, "ana", ""))
			case move == 5 && last != nil:
				close(last.gone)
				last = nil
			case move == 6:
				w.restart()
				b = w.open(config)
			case move == 7:
				config = w.task("PO-1", onceApproved)
				b = w.open(config)
			}
		}
		commits := w.site.committed()
		if len(commits) > 1 || len(commits) == 1 && !slices.Contains(approved, commits[0]) {
			rt.Fatalf("committed %q; approved %q", commits, approved)
		}
		committed += len(commits)
	})
	if committed == 0 {
		t.Error("no history committed anything, so this proved nothing")
	}
}

// BenchmarkAllowedWrite is a whole step: judging, the claim, the proxy and the site.
func BenchmarkAllowedWrite(b *testing.B) {
	browser := newWorld(b, "").open(Config{})
	for i := 0; b.Loop(); i++ {
		browser.want(op.StatusOK, "", "/notes", fmt.Sprint("n=", i))
	}
}
