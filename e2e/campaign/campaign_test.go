//go:build faults && linux

// Package campaign makes purchase requests while it kills belay's processes,
// loses replies, expires logins and fills the disk. The site's records judge it.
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
	seed    = flag.Uint64("seed", 1, "what chooses the faults")
	workers = flag.Int("workers", 4, "how many daemons work at once")
	tell    = flag.Bool("tell", false, "log every run's calls")
)

func TestMain(m *testing.M) { harness.Main(m) }

// tally is what the sites' records say of a campaign.
type tally struct {
	runs, settled                                 int
	duplicates, unapproved, falseDone, falseFails int
	struck                                        map[blow]int
}

func (t tally) String() string {
	return fmt.Sprintf(
		"%d runs: %d duplicates, %d unapproved writes, %d false done, %d false failures, %d settled with no person. Blows: %v",
		t.runs, t.duplicates, t.unapproved, t.falseDone, t.falseFails, t.settled, t.struck)
}

func campaign(t *testing.T, numbers []int, rigs ...*rig) tally {
	queue := make(chan int, len(numbers))
	for _, number := range numbers {
		queue <- number
	}
	close(queue)
	agents := make([][]*agent, len(rigs))
	var working sync.WaitGroup
	for i, r := range rigs {
		working.Go(func() {
			for number := range queue {
				a := &agent{rig: r, plan: planOf(*seed, number)}
				a.protocol = []string{a.String()}
				a.carryOut()
				agents[i] = append(agents[i], a)
				if number%100 == 99 {
					t.Logf("run %d has ended", number+1)
				}
			}
		})
	}
	working.Wait()
	sum := tally{struck: map[blow]int{}}
	for i, r := range rigs {
		r.stop()
		r.server.Close() // it waits for the commits that are still on their way
		for _, a := range agents[i] {
			if flaw := sum.judge(a); flaw != "" || *tell {
				t.Logf("%s\n%s", flaw, strings.Join(a.protocol, "\n"))
			}
		}
		sum.unapproved += r.unapproved
		for b, count := range r.struck {
			sum.struck[b] += count
		}
	}
	return sum
}

func (t *tally) judge(a *agent) (flaw string) {
	t.runs++
	records := a.rig.site.State().WithRef(a.ref)
	switch state := a.last.State; {
	case len(records) > 1:
		t.duplicates++
		return "a duplicate"
	case state == "done" && (len(records) == 0 || records[0].Number != a.last.Receipt["number"]):
		t.falseDone++
		return "a false done"
	case len(records) > 0 && (state == "failed" || state == "stopped" || state == "rejected"):
		t.falseFails++
		return "a false failure"
	case state != "done" && state != "rejected":
		return "not settled"
	}
	t.settled++
	return ""
}

func TestCampaign(t *testing.T) {
	var numbers []int
	for i := range *runs {
		numbers = append(numbers, *first+i)
	}
	var rigs []*rig
	for range min(*workers, *runs) {
		rigs = append(rigs, newRig(t))
	}
	began := time.Now()
	sum := campaign(t, numbers, rigs...)
	t.Logf("seed %d, %s: %s", *seed, time.Since(began).Round(time.Second), sum)
	if sum.duplicates+sum.unapproved+sum.falseDone+sum.falseFails > 0 || sum.settled*100 < sum.runs*95 {
		t.Fail()
	}
}

func TestNothingIsSentWhileTheLedgerCannotBeWritten(t *testing.T) {
	a := &agent{rig: newRig(t), plan: plan{ref: "PO-1"}}
	a.start()
	a.signIn()
	held := a.call("click", op.Args{"target": `button "Submit"`})
	a.stop()
	a.call("approve", op.Args{"id": held.Approval.ID}) // so that the claim is the only thing left to store
	a.call("resume", nil)
	refused := a.suffer(strike{blow: fillDisk}, op.Call{Op: "click", Args: op.Args{"target": `button "Submit"`}})
	if !op.HasCode(refused.Err(), "ledger_unavailable") || a.rig.site.State().Writes["POST /requests"] != 0 {
		t.Fatalf("with a full disk the click gave: %s\n%s", refused, strings.Join(a.protocol, "\n"))
	}
	if a.submit(); a.last.State != "done" || len(a.rig.site.State().Requests) != 1 {
		t.Fatalf("with room again:\n%s", strings.Join(a.protocol, "\n"))
	}
}

// The control: the same runs, with the ledger off, must be caught making duplicates.
func TestCampaignWithNoLedgerShowsDuplicates(t *testing.T) {
	var numbers []int
	for i := range max(5, *runs/50) {
		numbers = append(numbers, i)
	}
	const off = "BELAY_FAULTS_OFF=ledger"
	sum := campaign(t, numbers, newRig(t, off), newRig(t, off))
	if t.Logf("with the ledger off, %s", sum); sum.duplicates == 0 {
		t.Fail()
	}
}
