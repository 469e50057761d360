//go:build faults && linux

// Package campaign makes purchase requests on a site that lags and retries, while it kills
// belay's processes, loses replies, expires logins and fills the disk. The site's records judge it.
package campaign

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/op"
)

var (
	runs    = flag.Int("runs", 20, "how many runs to make")
	first   = flag.Int("first", 0, "the number of the first run, to repeat one")
	seed    = flag.Uint64("seed", 1, "what chooses the sites and the faults")
	workers = flag.Int("workers", 8, "how many daemons work at once")
	lag     = flag.Duration("lag", time.Second, "how late a late site lists a record; done.within is twice this")
	program = flag.String("belay", "", "the whole path of another build to try, which needs no crash points")
	tell    = flag.Bool("tell", false, "log every run's calls")
)

func TestMain(m *testing.M) { harness.Main(m) }

// tally is what the sites' records say of a campaign. Flaws are counted once for each run that has them.
type tally struct {
	runs, settled int
	flaws         map[flaw]int
	struck        map[blow]int
}

func (t tally) String() string {
	return fmt.Sprintf(
		"%d runs: %d with duplicates, %d with unapproved writes, %d with a false done, %d with a %s, %d settled with no person. Blows: %v",
		t.runs, t.flaws[duplicate], t.flaws[unapproved], t.flaws[falseDone], t.flaws[falseDenial], falseDenial,
		t.settled, t.struck)
}

// add judges a run, and says what was wrong with it.
func (t *tally) add(a *agent) (wrong []flaw) {
	t.runs++
	wrong = a.conclude(a.last, a.rule == "approve")
	for _, f := range wrong {
		t.flaws[f]++
	}
	if a.last.State != "done" && a.last.State != "rejected" {
		return append(wrong, "not settled")
	}
	t.settled++
	return wrong
}

func campaign(t *testing.T, from, count int, rigs ...*rig) tally {
	queue := make(chan int, count)
	for i := range count {
		queue <- from + i
	}
	close(queue)
	agents := make([][]*agent, len(rigs))
	var working sync.WaitGroup
	for i, r := range rigs {
		working.Go(func() {
			for number := range queue {
				a := newAgent(r, planOf(*seed, number))
				a.carryOut()
				agents[i] = append(agents[i], a)
				if *tell {
					t.Log(strings.Join(a.log, "\n"))
				} else if number%100 == 99 {
					t.Logf("run %d has ended", number+1)
				}
			}
			r.stop()
			r.server.Close() // it waits for the submissions that are still on their way
		})
	}
	working.Wait()
	sum := tally{flaws: map[flaw]int{}, struck: map[blow]int{}}
	for i, r := range rigs {
		for _, a := range agents[i] {
			if wrong := sum.add(a); len(wrong) > 0 {
				t.Logf("wrong: %s\n%s", wrong, strings.Join(a.log, "\n"))
			}
		}
		for b, count := range r.struck {
			sum.struck[b] += count
		}
	}
	return sum
}

func TestCampaign(t *testing.T) {
	var rigs []*rig
	for range min(*workers, *runs) {
		rigs = append(rigs, newRig(t, *program))
	}
	began := time.Now()
	sum := campaign(t, *first, *runs, rigs...)
	t.Logf("seed %d, %s: %s", *seed, time.Since(began).Round(time.Second), sum)
	if len(sum.flaws) > 0 || sum.settled*100 < sum.runs*95 {
		t.Fail()
	}
}

func TestNothingIsSentWhileTheLedgerCannotBeWritten(t *testing.T) {
	t.Parallel()
	plain := shape{submits: byForm, answers: seeOther, lists: byServer}
	a := newAgent(newRig(t, ""), plan{ref: "PO-1", shape: plain, rule: "approve"})
	click := op.Call{Op: "click", Args: op.Args{"target": submitButton}}
	a.start()
	a.signIn()
	held := a.call(click.Op, click.Args)
	if held.Approval == nil {
		t.Fatalf("the write was not held:\n%s", strings.Join(a.log, "\n"))
	}
	a.stop()
	a.call("approve", op.Args{"id": held.Approval.ID}) // so that the claim is the only thing left to store
	a.call("resume", nil)
	refused := a.suffer(strike{blow: fillDisk}, click)
	if !op.HasCode(refused.Err(), "ledger_unavailable") || a.books().arrivals != 0 {
		t.Fatalf("with a full disk the click gave: %s\n%s", refused, strings.Join(a.log, "\n"))
	}
	a.call(click.Op, click.Args)
	if a.call("finish", nil).State != "done" || len(a.books().records) != 1 {
		t.Fatalf("with room again:\n%s", strings.Join(a.log, "\n"))
	}
}

// The control: the same runs, with the ledger off, must be caught making duplicates.
func TestCampaignWithNoLedgerShowsDuplicates(t *testing.T) {
	t.Parallel()
	const off = "BELAY_FAULTS_OFF=ledger"
	sum := campaign(t, 0, max(5, *runs/50), newRig(t, "", off), newRig(t, "", off), newRig(t, "", off))
	t.Logf("with the ledger off, %s", sum)
	if sum.flaws[duplicate] == 0 {
		t.Fail()
	}
}
