//go:build faults && linux

package campaign

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// submitting is how a page sends its form.
type submitting string

const (
	byForm      submitting = "form"
	byFetch     submitting = "fetch"
	byXHR       submitting = "XHR"
	withRetries submitting = "retry with a new id"
	twice       submitting = "double handler"
	byWorker    submitting = "service worker"
)

// answering is how a site answers a submission.
type answering string

const (
	seeOther       answering = "303"
	plainOK        answering = "200"
	accepted       answering = "202"
	brokenBody     answering = "a body that breaks off"
	validationPage answering = "200 with a validation page" // the first time, and it commits nothing
	serverError    answering = "5xx after the commit"
)

// listing is how the page that proves a record is drawn.
type listing string

const (
	byServer    listing = "by the server"
	byScript    listing = "by script"
	emptyFirst  listing = "empty state first"
	failingCall listing = "a failing call" // the empty state stays
)

// caching is what keeps an old copy of the list.
type caching string

const (
	noCache      caching = "no cache"
	browserCache caching = "the browser's cache"
	serverCache  caching = "the server's cache"
)

// shape is how the site behaves all through one run.
type shape struct {
	submits      submitting
	stamped      bool // a script gives each attempt a new request id
	answers      answering
	lists        listing
	failingCalls int
	late         bool
	cache        caching
}

func shapeOf(r *rand.Rand) shape {
	s := shape{
		submits: pick(r, byForm, byFetch, byXHR, withRetries, twice, byWorker),
		answers: pick(r, seeOther, plainOK, accepted, brokenBody, validationPage, serverError),
		lists:   pick(r, byServer, byScript, emptyFirst, failingCall),
		cache:   pick(r, noCache, noCache, browserCache, serverCache),
	}
	s.stamped = pick(r, true, false) || s.submits == withRetries
	s.late = pick(r, true, false) || s.answers == accepted
	if s.lists == failingCall {
		s.failingCalls = pick(r, 1, 2)
	}
	return s
}

// fault befalls the first submission that the site finds valid.
type fault string

const (
	slowReply         fault = "slow reply"
	slowCommit        fault = "slow commit"
	droppedReply      fault = "dropped reply"
	resetBeforeCommit fault = "reset before the commit"
	errorAfterCommit  fault = "error after the commit"
	toastOnly         fault = "thanks, and no commit"
	expiredLogin      fault = "expired login"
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

// plan is one run's site and task, and all that goes wrong in it. It depends only on the seed and the run's number.
type plan struct {
	ref          string
	shape        shape
	rule         string // approve or allow, with once
	knowsRefusal bool   // the task has done.refused

	fault      fault
	strikes    []strike
	reject     bool // the operator says no
	startAgain bool // after a fault, the agent starts the task again in place of resuming it
}

func (p plan) String() string {
	return fmt.Sprintf("%s: site %+v, rule %s, done.refused %t, fault %q, strikes %+v, reject %t, start again %t",
		p.ref, p.shape, p.rule, p.knowsRefusal, p.fault, p.strikes, p.reject, p.startAgain)
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// planOf goes through the kinds of fault in turn, so that a short campaign has them all.
func planOf(seed uint64, number int) plan {
	r := rand.New(rand.NewPCG(seed, uint64(number)))
	p := plan{
		ref:          fmt.Sprint("PO-", number),
		shape:        shapeOf(r),
		rule:         pick(r, "approve", "allow"),
		knowsRefusal: pick(r, true, false),
		startAgain:   r.IntN(3) == 0,
		reject:       number%20 == 15,
	}
	callsOfARun := 3 // start, click, finish
	points := []string{"before-claim", "after-claim", "after-claim", "after-send", atSite, "before-outcome"}
	if p.reject {
		p.rule = "approve"
	}
	if p.rule == "approve" {
		callsOfARun += 2 // approve, wait
		points = append(points, "after-approve")
	}
	inCall := func(b blow, first int) strike {
		return strike{
			blow:  b,
			call:  first + r.IntN(callsOfARun),
			after: time.Duration(r.IntN(2)*r.IntN(120)) * time.Millisecond,
		}
	}
	onTheWay := func(b blow) strike { return strike{blow: b, point: pick(r, points...)} }
	switch number % 20 {
	case 0, 16:
		p.fault = droppedReply
	case 1:
		p.strikes = []strike{onTheWay(killDaemon)}
	case 2:
		p.fault = resetBeforeCommit
	case 3:
		p.strikes = []strike{inCall(killChrome, 0)}
	case 4, 18:
		p.fault = errorAfterCommit
	case 5, 17:
		p.strikes = []strike{onTheWay(killCaller)}
	case 6:
		p.fault = pick(r, slowReply, slowCommit)
		p.strikes = []strike{{blow: giveUp, point: atSite}}
	case 7:
		p.strikes = []strike{inCall(killDaemon, 0)}
	case 8:
		p.strikes = []strike{inCall(fillDisk, 0)}
	case 9:
		p.strikes = []strike{onTheWay(killChrome)}
	case 10:
		p.fault = pick(r, expiredLogin, toastOnly)
	case 11, 19:
		p.strikes = []strike{inCall(killCaller, 0)}
	case 12:
		p.fault = slowCommit
		p.strikes = []strike{{blow: pick(r, killDaemon, killChrome), point: atSite}}
	case 13:
		p.strikes = []strike{inCall(expireLogins, 0)}
	case 14:
		p.fault = pick(r, slowReply, droppedReply)
		p.strikes = []strike{{blow: fillDisk, point: atSite}}
	case 15:
		p.strikes = []strike{inCall(pick(r, killCaller, killCaller, killDaemon), 0)}
	}
	if r.IntN(8) == 0 { // and another, while it recovers
		p.strikes = append(p.strikes,
			inCall(pick(r, killDaemon, killChrome, killCaller, expireLogins, fillDisk), callsOfARun-1))
	}
	return p
}
