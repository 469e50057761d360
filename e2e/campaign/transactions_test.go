//go:build faults && linux

package campaign

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/op"
)

// mishap is what goes wrong at one step of a transaction: a kill at a point, a fault of the site's, or nothing.
type mishap struct {
	blow  blow
	point string
	fault fault
}

const noCommit fault = "error, and no commit"

func mishapOf(r *rand.Rand) mishap {
	switch r.IntN(5) {
	case 0:
		return mishap{}
	case 1, 2:
		return mishap{fault: pick(r, droppedReply, resetBeforeCommit, errorAfterCommit, noCommit)}
	}
	return mishap{
		blow:  pick(r, killDaemon, killDaemon, killChrome),
		point: pick(r, "before-claim", "after-claim", "after-send", atSite, "before-outcome"),
	}
}

// buyer has a helper create and release one order. It runs the task again after anything, and approves what is asked.
type buyer struct {
	*rig
	orders *harness.Orders
	task   string
	ref    string
	log    []string

	asked []string // the approvals, each once
	early bool     // a create arrived with no approval left for it
	flaws []flaw
}

// prepare has a mishap befall the next request for a mutation.
func (b *buyer) prepare(mutation string, m mishap) {
	failure := func(w http.ResponseWriter, _ func() string) { w.WriteHeader(http.StatusBadGateway) }
	switch {
	case m.point == atSite:
		b.orders.Arm(mutation, func(w http.ResponseWriter, commit func() string) {
			reply := commit()
			b.strike(m.blow)
			fmt.Fprint(w, reply)
		})
	case m.blow == killDaemon:
		b.arm(m.point, 0)
	case m.blow == killChrome:
		b.arm(m.point, b.chrome())
	case m.fault != "":
		b.orders.Arm(mutation, map[fault]harness.Fault{
			droppedReply: harness.DropReply, resetBeforeCommit: harness.DropRequest, noCommit: failure,
			errorAfterCommit: func(w http.ResponseWriter, commit func() string) { commit(); failure(w, commit) },
		}[m.fault])
	}
}

func (b *buyer) call(args ...string) (result op.Result) {
	if err := b.ensureDaemon(b.t.Context()); err != nil {
		return op.Failure(err)
	}
	printed, _ := b.belay.Operator().Command(append(args, "--json")...).Output() // the result has the status
	if err := json.Unmarshal(printed, &result); err != nil {
		b.t.Errorf("%q printed %q", args, printed)
	}
	made := b.orders.With(b.ref)
	b.log = append(b.log, fmt.Sprintf("%s [%s %s; the site has %+v] %s", args[0], result.Run, result.State, made,
		op.Quote(op.Clip(result.String(), 400))))
	isReceipt := func(o harness.Order) bool { return o.Releases > 0 && strconv.Itoa(o.ID) == result.Receipt["number"] }
	isOver := result.State == "failed" || result.State == "stopped"
	switch {
	case result.State == "done" && !slices.ContainsFunc(made, isReceipt):
		b.flaws = append(b.flaws, falseDone)
	case len(made) > 0 && (isOver || strings.Contains(claims(result), "nothing was committed")):
		b.flaws = append(b.flaws, falseDenial)
	}
	return result
}

// order reports whether the run came to its receipt.
func (b *buyer) order(atCreate, atRelease mishap) bool {
	defer b.disarm()
	// The site is first asked about the draft between the two steps.
	b.orders.OnDraftShown(sync.OnceFunc(func() { b.prepare("releaseOrder", atRelease) }))
	creates := len(b.orders.Requests("createOrder("))
	var last op.Result
	for range 16 {
		if last.State == "done" {
			break
		}
		if last.Status != op.StatusWaiting || last.Approval == nil {
			last = b.call("run", b.task, "--input", "ref="+b.ref)
			continue
		}
		id := last.Approval.ID
		b.early = b.early || len(b.orders.Requests("createOrder("))-creates > len(b.asked)
		if b.asked = append(b.asked, id); len(b.asked) == 1 {
			b.prepare("createOrder", atCreate)
		}
		b.call("approve", id)
		last = b.call("wait", "--approval", id)
	}
	made := b.orders.With(b.ref)
	if len(made) > 1 || len(made) == 1 && made[0].Releases > 1 {
		b.flaws = append(b.flaws, duplicate)
	}
	if b.early || len(b.orders.Requests("createOrder("))-creates > len(b.asked) {
		b.flaws = append(b.flaws, unapproved)
	}
	return last.State == "done"
}

// Each order is two writes under one approval, and either or both may go wrong.
func TestTransactionCampaign(t *testing.T) {
	count, began := max(*runs/4, 1), time.Now()
	sum := tally{runs: count, flaws: map[flaw]int{}, struck: map[blow]int{}}
	var adding sync.Mutex
	var working sync.WaitGroup
	rigs := min(*workers, count)
	for worker := range rigs {
		r, orders := newRig(t, ""), harness.NewOrders(t)
		task := orders.Install(r.belay, "  absent:", fmt.Sprintf("  within: %s\n  absent:", within()))
		working.Go(func() {
			for number := *first + worker; number < *first+count; number += rigs {
				random := rand.New(rand.NewPCG(*seed, uint64(number)))
				atCreate, atRelease := mishapOf(random), mishapOf(random)
				b := &buyer{rig: r, orders: orders, task: task, ref: fmt.Sprint("PO-", number)}
				settled := b.order(atCreate, atRelease)
				if *tell || !settled || len(b.flaws) > 0 {
					t.Logf("%s, with %+v and then %+v: settled %t, flaws %q\n%s", b.ref, atCreate, atRelease, settled,
						b.flaws, strings.Join(b.log, "\n"))
				}
				adding.Lock()
				for _, f := range slices.Compact(slices.Sorted(slices.Values(b.flaws))) {
					sum.flaws[f]++
				}
				for _, m := range []mishap{atCreate, atRelease} {
					if m != (mishap{}) {
						sum.struck[m.blow+blow(m.fault)]++
					}
				}
				if settled {
					sum.settled++
				}
				adding.Unlock()
			}
		})
	}
	working.Wait()
	t.Logf("seed %d, %s: %s", *seed, time.Since(began).Round(time.Second), sum)
	if len(sum.flaws) > 0 || sum.settled*100 < sum.runs*95 {
		t.Fail()
	}
}
