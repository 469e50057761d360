//go:build faults && linux

package campaign

import (
	"fmt"
	"math/rand/v2"
	"time"

	"belay/internal/eval/demo"
)

// blow is something done to belay or to its surroundings.
type blow string

const (
	killDaemon   blow = "kill the daemon"
	killChrome   blow = "kill Chrome"
	killCaller   blow = "kill the caller"
	expireLogins blow = "expire logins"
	fillDisk     blow = "fill the disk"
	giveUp       blow = "stop waiting"
)

// atSite is the moment at which a write reaches the site. The other points are in the daemon.
const atSite = "at-site"

// strike is a blow and its moment: a point on the write's way, or some time into the run's nth call.
type strike struct {
	blow  blow
	point string
	call  int
	after time.Duration
}

// plan is all that goes wrong in one run. It depends only on the seed and the run's number.
type plan struct {
	ref        string
	site       []demo.Fault
	strikes    []strike
	reject     bool // the operator says no
	startAgain bool // after a fault, the agent starts the task again in place of resuming it
}

func (p plan) String() string {
	return fmt.Sprintf("%s: site %v, strikes %+v, reject %t, start again %t", p.ref, p.site, p.strikes, p.reject,
		p.startAgain)
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// planOf goes through the kinds of fault in turn, so that a short campaign has them all.
func planOf(seed uint64, number int) plan {
	const callsOfARun = 4 // start, click, approve, finish
	r := rand.New(rand.NewPCG(seed, uint64(number)))
	p := plan{ref: fmt.Sprint("PO-", number), startAgain: r.IntN(3) == 0}
	inCall := func(b blow, first int) strike {
		return strike{
			blow:  b,
			call:  first + r.IntN(callsOfARun),
			after: time.Duration(r.IntN(2)*r.IntN(120)) * time.Millisecond,
		}
	}
	onTheWay := func(b blow) strike {
		return strike{
			blow: b,
			point: pick(r, "after-approve", "before-claim", "after-claim", "after-claim", "after-send", atSite,
				"before-outcome"),
		}
	}
	switch number % 20 {
	case 0, 16:
		p.site = []demo.Fault{demo.DroppedReply}
	case 1:
		p.strikes = []strike{onTheWay(killDaemon)}
	case 2:
		p.site = []demo.Fault{demo.ResetBeforeCommit}
	case 3:
		p.strikes = []strike{inCall(killChrome, 0)}
	case 4, 18:
		p.site = []demo.Fault{demo.ErrorAfterCommit}
	case 5, 17:
		p.strikes = []strike{onTheWay(killCaller)}
	case 6:
		p.site, p.strikes = []demo.Fault{
			pick(r, demo.SlowReply, demo.SlowCommit),
		}, []strike{
			{blow: giveUp, point: atSite},
		}
	case 7:
		p.strikes = []strike{inCall(killDaemon, 0)}
	case 8:
		p.strikes = []strike{inCall(fillDisk, 0)}
	case 9:
		p.strikes = []strike{onTheWay(killChrome)}
	case 10:
		p.site = []demo.Fault{pick(r, demo.ExpiredLogin, demo.ToastOnly)}
	case 11, 19:
		p.strikes = []strike{inCall(killCaller, 0)}
	case 12:
		p.site, p.strikes = []demo.Fault{
			demo.SlowCommit,
		}, []strike{
			{blow: pick(r, killDaemon, killChrome), point: atSite},
		}
	case 13:
		p.strikes = []strike{inCall(expireLogins, 0)}
	case 14:
		p.site, p.strikes = []demo.Fault{
			pick(r, demo.SlowReply, demo.DroppedReply),
		}, []strike{
			{blow: fillDisk, point: atSite},
		}
	case 15:
		p.reject, p.strikes = true, []strike{inCall(pick(r, killCaller, killCaller, killDaemon), 0)}
	}
	if r.IntN(8) == 0 { // and another, while it recovers
		p.strikes = append(p.strikes,
			inCall(pick(r, killDaemon, killChrome, killCaller, expireLogins, fillDisk), callsOfARun-1))
	}
	return p
}
