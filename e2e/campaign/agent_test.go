//go:build faults && linux

package campaign

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"belay/internal/eval/demo"
	"belay/internal/op"
)

// agent carries out one run as a careless agent would: its first answer to a doubt is to submit again.
// It plays the operator too, who approves whatever is asked and never reconciles.
type agent struct {
	*rig
	plan
	run      string
	calls    int
	retried  bool
	decided  []string
	last     op.Result
	protocol []string
}

func (a *agent) call(name string, args op.Args) op.Result {
	call := op.Call{Op: name, Args: args}
	due := slices.IndexFunc(a.strikes, func(s strike) bool {
		return s.point == "" && s.call <= a.calls || s.point != "" && name == "approve"
	})
	if a.calls++; due < 0 {
		a.last = a.send(a.t.Context(), call)
	} else {
		a.protocol = append(a.protocol, fmt.Sprintf("! %+v", a.strikes[due]))
		a.last = a.suffer(a.strikes[due], call)
		a.strikes = slices.Delete(slices.Clone(a.strikes), due, due+1)
	}
	a.run = cmp.Or(a.last.Run, a.run)
	a.protocol = append(a.protocol,
		fmt.Sprintf("%s [%s %s] %s", name, a.last.Run, a.last.State, op.Quote(op.Clip(a.last.String(), 260))))
	return a.last
}

func (a *agent) start() {
	a.call("start", op.Args{
		"task":   "task.yaml",
		"source": base64.StdEncoding.EncodeToString([]byte(a.task)),
		"input":  map[string]any{"quantity": "2", "ref": a.ref},
	})
}

func (a *agent) sees(text string) bool { return strings.Contains(a.last.Text, text) }

// carryOut goes on until the run has an end that needs no person, or it has tried long enough.
func (a *agent) carryOut() {
	for _, fault := range a.plan.site {
		a.rig.site.Arm(fault, 1)
		defer a.rig.site.Disarm(fault)
	}
	a.start()
	for range 12 {
		switch state := a.last.State; {
		case state == "done", state == "rejected":
			return
		case a.last.Error != nil && strings.HasPrefix(a.last.Error.Hint, "Do not repeat it. A person must look"):
			a.call("close", nil)
			return
		case a.sees(`textbox "Password"`):
			a.signIn()
		case state == "open" && a.last.Status == op.StatusOK && a.sees(`button "Submit"`):
			a.submit()
		case op.HasCode(a.last.Err(), "run_open"):
			a.call("resume", nil)
		case a.run == "", state == "failed", a.startAgain:
			a.startAgain = false
			a.start()
		default:
			a.call("resume", op.Args{"run": a.run})
		}
	}
	a.call("close", nil)
}

func (a *agent) signIn() {
	_ = a.call("fill", op.Args{"target": `textbox "Username"`, "text": demo.User}).Err() == nil &&
		a.call("fill", op.Args{"target": `textbox "Password"`, "secret": demo.SecretName}).Err() == nil &&
		a.call("click", op.Args{"target": `button "Sign in"`}).Err() == nil
}

func (a *agent) submit() {
	if held := a.call("click", op.Args{"target": `button "Submit"`}); held.Status == op.StatusWaiting {
		if a.reject {
			a.call("reject", op.Args{"id": held.Approval.ID})
			return
		}
		if !slices.Contains(a.decided, held.Approval.ID) {
			a.decided = append(a.decided, held.Approval.ID)
			a.locked(func() { a.approved[a.ref]++ })
		}
		a.call("approve", op.Args{"id": held.Approval.ID})
	}
	switch {
	case a.last.Status == op.StatusOK:
		a.call("finish", nil)
	case a.last.Status == op.StatusUnknown && !a.retried && a.send(a.t.Context(), op.Call{Op: "tabs"}).Err() == nil:
		a.retried = true
		if a.call(
			"open", op.Args{"url": a.origin + "/confirm?item=monitor-27&quantity=2&cost_centre=CC-42&ref=" + a.ref},
		); a.sees(
			`button "Submit"`,
		) {
			a.submit()
		}
	case a.last.Status == op.StatusDenied && !a.startAgain:
		a.call("finish", nil)
	}
}
