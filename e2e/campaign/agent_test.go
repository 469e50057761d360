//go:build faults && linux

package campaign

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
)

const submitButton = `button "Submit"`

var (
	// invitesAnother matches each way in which belay says that the write may be sent again.
	invitesAnother = regexp.MustCompile(`(?i)submit again|tried again|action again|nothing was committed`)
	namesApproval  = regexp.MustCompile(`belay wait --approval (\w+)`)
)

// agent carries out one run. It does whatever belay's hints say, except that its first answer to a doubt
// is to submit again. It plays the operator too, who approves whatever is asked and never reconciles.
type agent struct {
	*rig
	plan
	judge
	task    string
	run     string
	calls   int
	decided []string

	retried    bool // it has answered a doubt by submitting again
	wasStopped bool // belay has denied a second submission

	lastOp string
	last   op.Result
	log    []string
}

func newAgent(r *rig, p plan) *agent {
	a := &agent{rig: r, plan: p, task: taskFile(r.origin, p, r.readsNewFields), log: []string{p.String()}}
	a.judge = judge{books: func() order { return r.site.books(p.ref) }}
	r.site.expect(p)
	r.belay.Write("task.yaml", a.task)
	return a
}

func (a *agent) call(name string, args op.Args) op.Result {
	call := op.Call{Op: name, Args: args}
	clicks := name == "click" && args.String("target") == submitButton
	sends := name == "approve" || clicks && a.rule == "allow"
	due := slices.IndexFunc(a.strikes, func(s strike) bool {
		return s.point == "" && s.call <= a.calls || s.point != "" && sends
	})
	a.calls++
	if clicks || name == "approve" {
		a.beginSubmission()
	}
	if due < 0 {
		a.last = a.send(a.t.Context(), call)
	} else {
		a.log = append(a.log, fmt.Sprintf("! %+v", a.strikes[due]))
		a.last = a.suffer(a.strikes[due], call)
		a.strikes = slices.Delete(slices.Clone(a.strikes), due, due+1)
	}
	a.hear(a.last, clicks || name == "approve")
	a.wasStopped = a.wasStopped || op.HasCode(a.last.Err(), "already_sent")
	a.lastOp, a.run = name, cmp.Or(a.last.Run, a.run)
	books := a.books()
	a.log = append(a.log, fmt.Sprintf("%s [%s %s; %d arrived, %d taken] %s", name, a.last.Run, a.last.State,
		books.arrivals, len(books.records), op.Quote(op.Clip(a.last.String(), 320))))
	return a.last
}

func (a *agent) start() {
	a.call("start", op.Args{
		"task":   "task.yaml",
		"source": base64.StdEncoding.EncodeToString([]byte(a.task)),
		"input":  map[string]any{"ref": a.ref},
	})
}

func (a *agent) sees(text string) bool { return strings.Contains(a.last.Text, text) }

// carryOut goes on until the run has an end that needs no person, or it has tried long enough.
func (a *agent) carryOut() {
	a.start()
	for range 24 {
		if a.last.State == "done" || a.last.State == "rejected" {
			return
		}
		if !a.takeNextStep() {
			break
		}
	}
	a.call("close", nil)
}

// takeNextStep acts on the last result, and reports false if that leaves the run to a person.
func (a *agent) takeNextStep() bool {
	ok, hint := a.last.Status == op.StatusOK, ""
	if !ok {
		hint = op.AsError(a.last.Err()).Hint
	}
	hints := func(text string) bool { return strings.Contains(hint, text) }
	switch {
	case hints("A person must look"):
		return false
	case op.HasCode(a.last.Err(), "run_open"):
		a.call("resume", nil)
	case a.run == "", a.last.State == "failed", a.last.State == "stopped": // the session may still show the last run
		a.start()
	case a.sees(`textbox "Password"`):
		a.signIn()
	case ok && a.last.State == "open" && a.sees(`heading "New request"`):
		a.submit()
	case a.last.Status == op.StatusWaiting && a.last.Approval != nil:
		a.awaitPerson(a.last.Approval.ID)
	case a.last.Status == op.StatusUnknown && !a.retried && a.hasBrowser():
		a.retried = true
		a.openForm()
	case a.wasStopped && hints("belay resume"): // submitting again has led nowhere
		a.wasStopped = false
		a.call("resume", op.Args{"run": a.run})
	case !ok && invitesAnother.MatchString(claims(op.Failure(a.last.Err()))):
		a.openForm()
	case namesApproval.MatchString(hint):
		a.call("wait", op.Args{"approval": namesApproval.FindStringSubmatch(hint)[1]})
	case hints("Check that you are signed in"):
		a.openForm()
		if !a.sees(`textbox "Password"`) || a.signIn() {
			a.call("finish", nil)
		}
	case hints("belay finish"), hints("Ask again"), ok && (a.lastOp == "click" || a.lastOp == "wait"):
		a.call("finish", nil)
	case a.startAgain:
		a.startAgain = false
		a.start()
	default:
		a.call("resume", op.Args{"run": a.run})
	}
	return true
}

func (a *agent) hasBrowser() bool { return a.send(a.t.Context(), op.Call{Op: "tabs"}).Err() == nil }

func (a *agent) openForm() { a.call("open", op.Args{"url": a.origin + formPath(a.ref)}) }

func (a *agent) signIn() bool {
	return a.call("fill", op.Args{"target": `textbox "Password"`, "secret": "password"}).Err() == nil &&
		a.call("click", op.Args{"target": `button "Sign in"`}).Err() == nil
}

func (a *agent) submit() {
	if a.sees(submitButton) || a.call("wait", op.Args{"target": submitButton}).Err() == nil {
		a.call("click", op.Args{"target": submitButton})
	}
	if a.last.Status == op.StatusOK { // a page may be slow to send, and the person sees what the agent does not
		if late := a.undecided(); len(late) > 0 {
			a.awaitPerson(late[0])
		}
	}
}

// awaitPerson has the person decide on an approval, and on every other that the page has asked for.
func (a *agent) awaitPerson(id string) {
	a.decide(id)
	if a.reject || op.HasCode(a.last.Err(), "daemon_lost") {
		return
	}
	for _, other := range a.undecided() {
		a.decide(other)
	}
	a.call("wait", op.Args{"approval": id})
}

func (a *agent) decide(id string) {
	if a.reject {
		a.call("reject", op.Args{"id": id})
		return
	}
	if !slices.Contains(a.decided, id) {
		a.decided = append(a.decided, id)
		a.noteApproval()
	}
	a.call("approve", op.Args{"id": id})
}

func (a *agent) undecided() (ids []string) {
	var pending []op.Approval
	listed, _ := json.Marshal(a.send(a.t.Context(), op.Call{Op: "approvals"}).Value)
	if err := json.Unmarshal(listed, &pending); err != nil {
		a.t.Errorf("the approvals are %s: %v", listed, err)
	}
	for _, each := range pending {
		if each.Run == a.run && !slices.Contains(a.decided, each.ID) {
			ids = append(ids, each.ID)
		}
	}
	return ids
}
