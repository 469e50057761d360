package ledger

import (
	"strings"
	"testing"
	"time"

	"belay/internal/op"
	"belay/internal/state/store"
)

func sent(state store.WriteState, status int, approval string) store.Write {
	return store.Write{
		Method: "POST", URL: "http://127.0.0.1/orders", Approval: approval, Created: time.UnixMilli(20),
		Outcome: store.Outcome{State: state, Status: status},
	}
}

func TestJudge(t *testing.T) {
	run := func(state, receipt string) *store.Run {
		return &store.Run{ID: "r1", State: state, Receipt: []byte(receipt)}
	}
	byHand := func(state, receipt string) *store.Run {
		r := run(state, receipt)
		r.Reconciled, r.Reason = true, "dana recorded it"
		return r
	}
	approval := func(target string, state store.ApprovalState, by string) *store.Approval {
		return &store.Approval{
			ID: "a1", Target: target, State: state, By: by, Reason: "closed",
			Created: time.UnixMilli(10), Ended: time.UnixMilli(30),
		}
	}
	one := func(w store.Write) []store.Write { return []store.Write{w} }
	const receipt = `{"number": "7"}`
	used := approval("POST", store.Used, "dana")
	allowed, answered := sent(store.Answered, 200, ""), sent(store.Answered, 303, "a1")
	toLogin, inError, later := answered, sent(store.Answered, 200, "a1"), allowed
	toLogin.Location, inError.Error, later.Created = "/login?next=x", "half done", time.UnixMilli(40)

	for name, c := range map[string]struct {
		Record
		tone, says string
	}{
		"receipt": {Record{Run: run("done", receipt), Checked: true}, "good", "Done, with a receipt"},
		"no done": {Record{Run: run("done", "{}")}, "plain", "the site was not asked"},
		"two receipts": {
			Record{Run: run("done", receipt), Checked: true, Duplicates: true}, "doubt", "perhaps twice",
		},
		"by hand": {
			Record{Run: byHand("done", receipt), Checked: true}, "good", "their receipt. dana recorded it",
		},
		"by hand, bare": {
			Record{Run: byHand("done", "{}"), Checked: true}, "plain", "a person's word, with no receipt",
		},
		"absent by hand": {Record{Run: byHand("failed", "")}, "plain", "Not committed, on a person's word"},
		"unearned":       {Record{Run: run(store.RunInDoubt, "")}, "doubt", "Not known"},
		"allowed write":  {Record{Run: run("failed", ""), Writes: one(allowed)}, "plain", "POST /orders was sent"},
		"nothing": {
			Record{Run: run("failed", ""), Writes: one(sent(store.Failed, 0, ""))}, "plain", "Nothing committed",
		},
		"later run": {
			Record{Run: run("failed", ""), Holder: run("done", receipt)}, "plain", "has committed this key",
		},
		"sign-in page": {
			Record{Approval: used, Run: run("open", ""), Writes: one(toLogin)}, "plain", "led to /login",
		},
		"refused": {
			Record{Approval: used, Writes: one(sent(store.Answered, 403, "a1"))}, "bad", "answered 403",
		},
		"lost reply":     {Record{Approval: used, Writes: one(sent(store.Unknown, 0, "a1"))}, "doubt", "no reply"},
		"error in a 200": {Record{Approval: used, Writes: one(inError)}, "doubt", "half done"},
		"never left":     {Record{Approval: used, Writes: one(sent(store.Failed, 0, "a1"))}, "bad", "never left"},
		"midway": {
			Record{Run: run("open", ""), NextStep: "pay", Writes: one(answered)}, "plain", "the step pay is next",
		},
		"a click":             {Record{Approval: used}, "plain", "Carried out, with no receipt"},
		"a click that failed": {Record{Approval: used, Cause: op.Failed("x", "it was covered")}, "bad", "covered"},
		"frozen at the last moment": {
			Record{Approval: approval("POST", store.Approved, "dana"), Cause: op.Denied("x", "frozen")},
			"bad", "Not sent",
		},
		"another's receipt": {
			Record{
				Approval: used, Run: run("done", receipt), Checked: true,
				Writes: one(sent(store.Absent, 303, "a1")),
			},
			"bad", "not committed",
		},
		"approved, then closed": {
			Record{Approval: approval("POST", store.Withdrawn, "dana")},
			"plain", "approved by dana, and then withdrawn",
		},
		"handed back, then closed": {
			Record{Approval: approval(op.HandoffKind, store.Withdrawn, "dana"), Writes: []store.Write{allowed, later}},
			"plain", "a1 was handed back by dana. 1 write left",
		},
		"rejected after a draft": {
			Record{Approval: approval("POST", store.Rejected, "dana"), Run: run("rejected", ""), Writes: one(allowed)},
			"plain", "Other writes of its run did leave",
		},
	} {
		if v := Judge(c.Record); v.Tone != c.tone || !strings.Contains(v.String(), c.says) {
			t.Errorf("%s: got %s: %s", name, v.Tone, v)
		}
	}
}

func TestNoWritesAloneAreGreenOrCalledNothingWhileOneStands(t *testing.T) {
	var all []store.Write
	for _, state := range []store.WriteState{
		store.Claimed, store.Answered, store.Failed, store.Unknown, store.Committed, store.Absent,
	} {
		for _, status := range []int{200, 403, 500} {
			all = append(all, sent(state, status, ""), sent(state, status, "a1"))
		}
	}
	for _, first := range all {
		for _, second := range all {
			v := Judge(Record{Run: &store.Run{State: "failed"}, Writes: []store.Write{first, second}})
			stands := first.State.Stands() && !Refused(first) || second.State.Stands() && !Refused(second)
			if v.Tone == "good" || stands && (v.Standing == Nothing || len(v.Writes) == 0) ||
				(Unsettled(first) || Unsettled(second)) && v.Tone != "doubt" {
				t.Fatalf("%+v and %+v: got %+v", first.Outcome, second.Outcome, v)
			}
		}
	}
}
