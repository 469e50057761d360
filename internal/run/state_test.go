package run

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/rules/task"
)

// world is a run and a site that tells the truth, when it answers at all.
type world struct {
	standing
	writes  effects
	records int  // what the site has of this run's doing
	onWay   bool // a lost request will yet land
	byHand  bool
	refused bool
}

func (w *world) apply(t *rapid.T, e event) {
	before := w.standing
	after, verdict := next(before, e, w.writes)
	if isFinal(before.State) && (after != before || verdict != unsettled) {
		t.Fatalf("%+v changed a run that had ended, from %+v to %+v", e, before, after)
	}
	if verdict == absent && w.writes.inDoubt && (w.records > 0 || w.onWay) {
		t.Fatalf("%+v settled as absent a write that is or will be committed", e)
	}
	if after.State == Done && before.State != Done && e.cause != reconciled && w.records == 0 {
		t.Fatalf("%+v made a run done that committed nothing", e)
	}
	if verdict != unsettled && w.writes.inDoubt {
		w.writes.inDoubt, w.writes.canLand, w.writes.committed = false, false, verdict == committed
	}
	w.standing = after
}

func (w *world) look() task.Finding {
	if w.records > 0 || w.byHand {
		return task.Found
	}
	return task.Absent
}

func (w *world) ask(t *rapid.T, why cause) {
	finding := rapid.SampledFrom([]task.Finding{w.look(), task.Neither}).Draw(t, "finding")
	w.apply(t, event{cause: why, finding: finding, owing: why == resumed && rapid.Bool().Draw(t, "owing")})
}

// send is what the gate and the ledger let an open run do.
func (w *world) send(t *rapid.T) {
	switch {
	case w.State != Open || w.writes.stand():
	case w.look() == task.Found:
		w.apply(t, event{cause: foundBefore, finding: task.Found})
	default:
		w.writes.inDoubt, w.writes.canLand, w.onWay = true, true, rapid.Bool().Draw(t, "arrives")
	}
}

func (w *world) land(*rapid.T) {
	if w.onWay {
		w.records, w.onWay = w.records+1, false
	}
}

func TestAnyHistoryLeavesARunTruthful(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil || flag.Set("rapid.checks", "2000") != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		w := &world{standing: standing{State: Open}, writes: effects{needed: true}}
		t.Repeat(map[string]func(*rapid.T){
			"send":         w.send,
			"send again":   w.send,
			"land":         w.land,
			"time passes":  func(t *rapid.T) { w.land(t); w.writes.canLand = false },
			"stray write":  func(*rapid.T) { w.writes.stray = w.writes.stray || w.State == Open },
			"made by hand": func(*rapid.T) { w.byHand = w.byHand || !w.writes.stand() },
			"finish":       func(t *rapid.T) { w.ask(t, finished) },
			"resume":       func(t *rapid.T) { w.ask(t, resumed) },
			"give up": func(t *rapid.T) {
				as := rapid.SampledFrom([]string{Failed, LoginFailed, Stopped, Rejected, SiteForbids}).Draw(t, "as")
				if w.State == Open {
					w.refused = isRefusal(as)
					w.apply(t, event{cause: givenUp, as: as, revoked: rapid.Bool().Draw(t, "revoked")})
				}
			},
			"reconcile": func(t *rapid.T) {
				w.land(t)
				if w.State == NeedsReconciliation {
					w.apply(t, event{cause: reconciled, finding: w.look()})
					if !isFinal(w.State) {
						t.Fatalf("a person's word left the run %s", w.State)
					}
				}
			},
			"": func(t *rapid.T) {
				switch {
				case w.records > 1:
					t.Fatal("it committed twice")
				case isFinal(w.State) && w.State != Done && (w.records > 0 || w.onWay || w.writes.stand()):
					t.Fatalf("it ended as %s, though its write stands", w.State)
				case w.refused && w.State == Open && !w.writes.committed:
					t.Fatal("it may write again after a refusal")
				}
			},
		})
	})
}
