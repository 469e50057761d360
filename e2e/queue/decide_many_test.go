package queue

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// batchExample is the purchasing site, with the example's task and helper in place for it.
func batchExample(b *harness.Belay) *harness.Purchase {
	b.T.Helper()
	site := harness.NewPurchase(b)
	task, err := os.ReadFile("../../examples/purchase/batch.yaml")
	if err != nil {
		b.T.Fatal(err)
	}
	b.Write(site.Task, strings.ReplaceAll(string(task), "http://"+demo.DefaultAddr, site.Origin))
	b.ExampleHelper("purchase-request", site.Origin)
	return site
}

// holdOne takes a run for one monitor up to its held write.
func holdOne(b *harness.Belay, site *harness.Purchase, ref string) (approval string) {
	b.T.Helper()
	return b.In(ref).
		Want(op.StatusWaiting, "run", site.Task, "--input", "quantity=1", "--input", "ref="+ref).
		Approval.ID
}

// wantRecords requires the site to have exactly these references, each from one submission.
func wantRecords(t *testing.T, site *harness.Purchase, refs ...string) {
	t.Helper()
	var got []string
	for _, request := range site.State().Requests {
		got = append(got, request.Ref)
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(refs))) || site.Received() != len(refs) {
		t.Fatalf("the site has %q from %d submissions, want %q", got, site.Received(), refs)
	}
}

func TestSeveralApprovalsAreDecidedInOneCommand(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := batchExample(b), b.Operator()
	var ids []string
	for _, ref := range []string{"A", "B", "C", "D", "E", "F"} {
		ids = append(ids, holdOne(b, site, ref))
	}
	b.Want(op.StatusDenied, "approve", ids[0], ids[1]).Code("operator_only")
	operator.Want(op.StatusInvalid, "approve", ids[0], "a999").Code("no_approval").Has("None was decided")
	wantRecords(t, site)

	var decisions []op.Decision
	approved := operator.OK("approve", ids[0], ids[1], ids[0])
	approved.Decode(&decisions)
	if len(decisions) != 2 || decisions[1].ID != ids[1] || decisions[1].Run == "" || len(approved.Writes) != 2 {
		t.Fatalf("got %s", approved.Raw)
	}
	operator.OK("reject", ids[2], ids[3], "--reason", "over budget")
	b.Want(op.StatusDenied, "wait", "--approval", ids[3]).Has("over budget")
	wantRecords(t, site, "A", "B")

	// One that cannot be approved stops no other, and an unknown outcome is what the exit code tells.
	operator.Fails("not_all", "approve", ids[2], ids[4]).Has("1 of 2", "already rejected")
	site.Arm(demo.DroppedReply, 1)
	operator.Want(op.StatusUnknown, "approve", ids[5], ids[2])
	wantRecords(t, site, "A", "B", "E", "F")
}

func TestConsoleDecidesManyAndOnlyThoseShown(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := batchExample(b), harness.NewPerson(b)
	for _, ref := range []string{"A", "B", "C"} {
		holdOne(b, site, ref)
	}
	site.Arm(demo.TotalMismatch, demo.Always)
	holdOne(b, site, "odd")
	site.Disarm(demo.TotalMismatch)
	person.Sees("odd").Click("Show purchase-request as a table")
	person.Sees("purchase-request: 4 waiting", "Differs:", "1 request needs a closer look", "The same in each", "CC-42")
	person.Until(
		`!document.querySelector(".card, [inert]") && [...document.querySelectorAll("th")].map((th) => th.innerText).join().includes("ref,total")`,
		nil)

	// One that arrives after the choice is not part of it.
	person.Click("All 3 with no warning")
	holdOne(b, site, "late")
	person.Sees("5 waiting").
		Click("Approve 3").
		Sees("Approve 3 requests?", "960.00").
		Click("Approve 3").
		Sees("Approved 3 of 3.")
	wantRecords(t, site, "A", "B", "C")

	// By keyboard alone, on a phone.
	person.Use(true, true)
	tabTo := func(test string) {
		for there := false; !there; {
			person.Type("\t").Eval(fmt.Sprintf("((el) => Boolean(%s))(document.activeElement)", test), &there)
		}
	}
	tabTo(`el.closest(".doubted") && el.type === "checkbox"`)
	person.Type(" ").Sees("Reject 1…")
	tabTo(`el.innerText === "Reject 1…"`)
	person.Type("\n").Sees("Reject 1 request?").Type("Wrong total\n").Sees("Rejected 1 of 1.", "1 waiting")
	person.Until("document.documentElement.scrollWidth <= innerWidth", nil)
	b.Operator().OK("approvals").Has(`"late"`).Lacks(`"odd"`)

	b.Operator().OK("freeze")
	person.Sees("Frozen: all writes") // the banner moves the page
	person.Click("All 1").
		Click("Approve 1").
		Sees("Approve 1 request?").
		Click("Approve 1").
		Sees("Approved 0 of 1.", "frozen", "1 waiting")
	wantRecords(t, site, "A", "B", "C")
}
