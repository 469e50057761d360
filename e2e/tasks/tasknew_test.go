package tasks

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func TestADraftedTaskRunsOnceItsBlanksAreFilled(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	b.Want(op.StatusInvalid, "task", "new", "order").Code("nothing_to_draft")
	b.OK("open", site.Origin+"/new")
	site.SignIn(b)
	site.FillIn(b, "FIRST")
	b.OK("click", `button "Submit"`)
	b.Want(op.StatusInvalid, "task", "new", "../order").Code("bad_name")
	b.OK("task", "new", "order").Lacks(demo.Password)
	b.OK("task", "new", "order", "--out", "order.yaml")
	draft, _ := os.ReadFile(filepath.Join(b.Dir, "order.yaml"))

	source := string(draft)
	for _, blank := range [][2]string{{"goal", "Order {{quantity}} monitors as {{ref}}."}, {"key", `"{{ref}}"`}, {"text", `Request (?P<number>PR-\d+)`}} {
		b.Want(op.StatusInvalid, "task", "check", "order.yaml").Has(blank[0] + " is still blank")
		b.Want(op.StatusInvalid, "start", "order.yaml").Has("still blank")
		source = regexp.MustCompile(blank[0]+`: '<fill in.*`).ReplaceAllLiteralString(source, blank[0]+": "+blank[1])
		b.Write("order.yaml", source)
	}
	b.Fails("bad_file", "task", "new", "order", "--out", "order.yaml").Has("exists")
	b.OK("task", "check", "order.yaml").
		Has("may reach only "+site.Origin, "these secrets: "+demo.SecretName, "POST /login is sent with no approval",
			"POST /requests waits for a person's approval, once", `item is "monitor-27"`, "total is at most 640.00", "after approval: csrf_token")

	b.OK("close")
	b.OK("start", "order.yaml", "--input", "quantity=2", "--input", "ref=SECOND")
	site.SignIn(b)
	site.FillIn(b, "FIRST")
	b.Want(op.StatusDenied, "click", `button "Submit"`)
	site.FillIn(b, "SECOND")
	b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", `button "Submit"`))
	receipt, records := b.OK("finish").Receipt, site.State().Requests
	if site.Received() != 2 || records[1].Ref != "SECOND" || receipt["number"] != records[1].Number {
		t.Errorf("the receipt is %v, and the site has %+v", receipt, records)
	}

	// A session of the same name starts with a clean slate.
	b.OK("close")
	b.OK("open", site.Origin+"/login")
	again := b.OK("task", "new", "look").Text
	if strings.Contains(again, "secrets") || strings.Contains(again, "writes") {
		t.Error("the draft has what an earlier session did")
	}
}
