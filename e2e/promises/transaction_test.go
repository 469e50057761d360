package promises

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// ordering is the order site with a caller who has its task.
type ordering struct {
	*harness.Orders
	*harness.Belay
	task string
}

func newOrdering(t *testing.T, edits ...string) *ordering {
	t.Parallel()
	o := &ordering{Orders: harness.NewOrders(t), Belay: harness.New(t)}
	o.Policy("version: 1\nrecovery: {wait: 1s}\n")
	o.task = o.Install(o.Belay, edits...)
	return o
}

func (o *ordering) args(verb string) []string { return []string{verb, o.task, "--input", "ref=A-1"} }

// enter loads the form anew, and fills it in with lines of product, quantity and price.
func (o *ordering) enter(supplier string, lines ...[3]string) {
	script := fmt.Sprintf(`reload(); fill("label=Reference", "A-1"); select("label=Supplier", %q);`, supplier)
	for _, l := range lines {
		script += fmt.Sprintf(`select("label=Product", %q); fill("label=Quantity", %q); fill("label=Price", %q);
			click('button "Add line"');`, l[0], l[1], l[2])
	}
	o.Stdin(script).OK("script")
}

var bolts, nuts = [3]string{"Bolt", "3", "0.1"}, [3]string{"Nut", "2", "19.99"}

// create has a person approve the order's draft.
func (o *ordering) create() {
	o.enter("Acme", bolts, nuts)
	id := o.Want(op.StatusWaiting, "click", `button "Save"`).Approval.ID
	o.Operator().OK("approve", id)
	o.OK("wait", "--approval", id)
}

func (o *ordering) release(want op.Status, id string) harness.Result {
	o.OK("fill", "label=Order number", id)
	return o.Want(want, "click", `button "Release"`)
}

func (o *ordering) wantReleasedOnce() {
	o.T.Helper()
	mine, theirs := o.Orders.With("A-1"), o.Orders.With("THEIRS")
	if len(mine) != 1 || mine[0].Releases != 1 || theirs[0].Releases != 0 {
		o.T.Fatalf("the site has %+v and %+v", mine, theirs)
	}
}

func TestTransactionGoesUnderOneApprovalThatShowsTheBusiness(t *testing.T) {
	o := newOrdering(t)
	o.OK("task", "check", o.task).Has("Step release", "goes under the approval of create", "denied unless total <=")
	held := o.Want(op.StatusWaiting, o.args("run")...).Approval
	want := []op.Shown{
		{Label: "Supplier", Value: "Acme"},
		{Label: "Lines", Columns: []string{"Product", "Quantity", "Price"}, Rows: [][]string{bolts[:], nuts[:]}},
		{Label: "Total", Value: "40.28"},
	}
	if !reflect.DeepEqual(held.Show, want) || len(held.Covers) != 1 || held.Covers[0].Step != "release" {
		t.Errorf("the approver reads %+v, and that it covers %+v", held.Show, held.Covers)
	}
	o.Operator().OK("approve", held.ID)
	o.OK("wait", "--approval", held.ID).Has(`receipt number="41"`)
	o.OK(o.args("run")...).Has("committed before")
	o.wantReleasedOnce()
}

func TestWriteThatBreaksTheContractIsDeniedWithWhatItSaw(t *testing.T) {
	o := newOrdering(t)
	o.OK(o.args("start")...)
	for saw, c := range map[string]struct {
		supplier string
		lines    [][3]string
	}{
		`name("supplier", order.supplierId) is "Globex"`: {"Globex", [][3]string{bolts, nuts}},
		"size(order.lines) is 3":                         {"Acme", [][3]string{bolts, nuts, nuts}},
		"decimal(l.quantity) is 20":                      {"Acme", [][3]string{bolts, {"Nut", "20", "19.99"}}},
		"decimal(l.price) is 0.11":                       {"Acme", [][3]string{{"Bolt", "3", "0.11"}, nuts}},
	} {
		o.enter(c.supplier, c.lines...)
		o.Want(op.StatusDenied, "click", `button "Save"`).Code("check_unmet").Has(saw)
	}
	o.release(op.StatusDenied, "40")
	o.Expect(0, "mutation")
	o.create()
	o.release(op.StatusDenied, "40").Has("body.variables.id is 40", "kept.id is 41")
	o.Want(op.StatusDenied, "click", `button "Save"`).Code("already_sent")
	o.release(op.StatusOK, "41")
	o.OK("finish")
	o.wantReleasedOnce()
}

func TestStepIsDeniedUntilTheOneBeforeHasSucceeded(t *testing.T) {
	o := newOrdering(t, "    check: [body.variables.id == kept.id]\n", "")
	o.OK(o.args("start")...)
	o.Arm("createOrder", func(w http.ResponseWriter, _ func() string) {
		io.WriteString(w, `{"data": null, "errors": [{"message": "The period is closed"}]}`)
	})
	o.enter("Acme", bolts, nuts)
	id := o.Want(op.StatusWaiting, "click", `button "Save"`).Approval.ID
	o.Operator().Want(op.StatusFailed, "approve", id).Has("The period is closed")
	o.release(op.StatusDenied, "40").Code("step_order")
	o.Expect(0, "releaseOrder(")
}

func TestRunThatStopsBetweenStepsKeepsItsKeyAndGoesOn(t *testing.T) {
	o := newOrdering(t)
	o.OK(o.args("start")...)
	o.create()
	o.Fails("not_done", "finish").Has("create has happened, and release is next").Lacks("nothing was committed")
	o.OK("close")
	o.OK("status", "r1").Has("needs_reconciliation", "goes on from release").Lacks("nothing was committed")
	o.OK("daemon", "stop")
	o.OK(o.args("run")...).Has("create has happened, and is skipped", `receipt number="41"`)
	o.wantReleasedOnce()
}

func TestLaterStepAsksAgainWhenItsApprovalDoesNotReach(t *testing.T) {
	t.Run("held by the policy", func(t *testing.T) {
		o := newOrdering(t)
		o.Policy("version: 1\nremote: [" + o.URL + "]\n")
		o.OK(o.args("start")...)
		o.create()
		o.release(op.StatusWaiting, "41")
	})
	t.Run("trusted", func(t *testing.T) {
		o := newOrdering(t)
		o.Policy("version: 1\nsites: [{origin: '" + o.URL + "', writes: [{operation: 'mutation.*', then: approve}]}]\n")
		o.Operator().OK(o.args("start")...)
		o.create()
		o.release(op.StatusOK, "41")
	})
}

func TestLostStepIsSettledByTheSiteAndTheRunGoesOn(t *testing.T) {
	faults := map[string]harness.Fault{"reply": harness.DropReply, "request": harness.DropRequest}
	for _, mutation := range []string{"createOrder", "releaseOrder"} {
		for lost, fault := range faults {
			t.Run(mutation+" loses its "+lost, func(t *testing.T) {
				o := newOrdering(t)
				o.Arm(mutation, fault)
				o.Operator().OK("submit", o.task, o.Write("rows.csv", "ref\nA-1\n"), "--approve", "--timeout", "2m")
				o.wantReleasedOnce()
			})
		}
	}
}

func TestResumeHasTheHelperGoOnFromWhatThePageCaptured(t *testing.T) {
	o := newOrdering(t)
	o.Arm("createOrder", harness.DropReply)
	id := o.Want(op.StatusWaiting, o.args("run")...).Approval.ID
	o.Operator().Want(op.StatusUnknown, "approve", id)
	o.Want(op.StatusUnknown, "wait", "--approval", id).Has("Next: release", "belay resume r1")
	o.OK("resume", "r1").Has(`receipt number="41"`)
	o.wantReleasedOnce()
}

func TestDraftThatTheRunDidNotMakeIsLeftToAPerson(t *testing.T) {
	o := newOrdering(t)
	o.Add(harness.Order{Ref: "A-1"})
	id := o.Want(op.StatusWaiting, o.args("run")...).Approval.ID
	o.Operator().Want(op.StatusDenied, "approve", id).Code("already_done")
	o.Want(op.StatusUnknown, "resume", "r1").Has("belay reconcile")
	o.Expect(0, "mutation")
}

func TestPersonCanGiveUpATransactionThatStoppedMidway(t *testing.T) {
	o := newOrdering(t)
	o.OK(o.args("start")...)
	o.create()
	o.Fails("not_done", "finish")
	o.OK("close")
	o.Operator().OK("reconcile", "r1", "--absent", "--reason", "the draft is deleted").Has("absent, step create")
	o.OK(o.args("start")...).Has("run r2")
}

func TestDoneHelperMaySayPartlyAndDoneAtMayUseKept(t *testing.T) {
	const page = "  at: /order?ref={{ref}}\n"
	t.Run("kept", func(t *testing.T) {
		o := newOrdering(t, page, "  at: /order?ref={{ref}}&id={{kept.id}}\n")
		o.Operator().OK("submit", o.task, o.Write("rows.csv", "ref\nA-1\n"), "--approve")
		if asked := o.Requests("GET /order"); len(asked) == 0 || len(o.Requests("&id=41")) != len(asked) {
			t.Errorf("the site was asked %q", asked)
		}
	})
	t.Run("helper", func(t *testing.T) {
		o := newOrdering(t, page, "  helper: find\n", "  text:", "  # text:", "  absent:", "  # absent:",
			"  partly:\n    create:", "  # partly:")
		o.Write("belay-workspace/helpers/find.ts", `import { document, helper, open, partly } from "belay";
			export default helper({ kind: "read", about: "Find", sites: ["`+o.URL+`"], input: { ref: { type: "string" } },
				run({ ref }) {
					open("`+o.URL+`/order?ref=" + ref);
					const [, id, state] = document.body.innerText.match(/Order (\d+) (\w+)/) ?? [];
					return !id ? "absent" : state === "draft" ? partly("create", { id }) : { number: id };
				} });`)
		o.Arm("createOrder", harness.DropReply)
		o.Operator().OK("submit", o.task, o.Write("rows.csv", "ref\nA-1\n"), "--approve", "--timeout", "2m")
		o.wantReleasedOnce()
	})
}

func TestSelectGivesNamesAndAFormsRedirectIsKept(t *testing.T) {
	h := newHall(t, "")
	h.Page("/", `<form method=post action=/rooms><label>Floor <select name=floor>
		<option value=1>Garden<option value=2>Roof</select></label><button>Reserve</button></form>`)
	h.answers(func(w http.ResponseWriter) {
		h.list()
		w.Header().Set("Location", "/booking/77")
		w.WriteHeader(http.StatusSeeOther)
	})
	h.Page("/booking/77", "Room 101")
	h.b.OK("start", h.b.Write("task.yaml", `version: 1
name: reserve
goal: Reserve a room on the roof.
start: `+h.URL+`/
key: roof
writes:
  - step: reserve
    request: POST /rooms
    then: allow
    check: ['name("floor", body.floor) == "Roof"', 'page.Floor == "Roof"']
    keep: {id: 'reply.location.split("/")[2]'}
done: {at: "/booking/{{kept.id}}", text: 'Room (?P<room>\d+)'}
`))
	h.b.Want(op.StatusDenied, reserve...).Has(`is "Garden"`)
	h.b.OK("select", "label=Floor", "Roof")
	h.b.OK(reserve...)
	h.b.OK("finish").Has(`room="101"`)
}
