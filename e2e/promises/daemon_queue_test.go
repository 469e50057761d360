package promises

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestAcceptedRowIsInDoubtUntilTheSiteListsIt(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	b.Policy("version: 1\nrecovery: {wait: 1h}")
	operator, task, rows := b.Operator(), site.task(b, depotDone), b.Write("rows.csv", "ref\nA-1\n")

	id := operator.Enqueue(task, rows)
	held := b.AwaitBatch(id, harness.Counts(op.RowWaiting, 1))
	if held.InDoubt != 0 || held.Rows[0].InDoubt || site.posts.Load() != 0 {
		t.Fatalf("a held write is called in doubt: %+v", held)
	}

	operator.OK("approve", held.Rows[0].Approval)
	b.AwaitBatch(id, func(batch op.Batch) bool { return batch.InDoubt == 1 && batch.Counts[op.RowQueued] == 1 })
	b.OK("batch", "status", id, "--rows").Has("row 2 in_doubt r1", "Do not enter it by hand")
	operator.Want(op.StatusUnknown, "submit", task, rows, "--timeout", "5s").
		Code("rows_in_doubt").Has("row 2 in_doubt r1").Lacks("Submit the file again")
	results, _ := os.ReadFile(filepath.Join(b.Dir, "rows.results.csv"))
	if !strings.Contains(string(results), "A-1,in_doubt,r1") {
		t.Errorf("the results hide the doubt:\n%s", results)
	}

	site.lists("Order O-7")
	ended := b.AwaitBatch(id, harness.Ended)
	if row := ended.Rows[0]; row.Receipt["number"] != "O-7" || row.InDoubt || site.posts.Load() != 1 {
		t.Errorf("after %d orders the row is %+v", site.posts.Load(), row)
	}
}

func TestRowThatOnlyAPersonCanTellOfIsLeftToOne(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	b.Policy("version: 1\nrecovery: {wait: 1s}")
	site.status.Store(http.StatusInternalServerError)
	site.lists("The list is being rebuilt")
	task, rows := site.task(b, depotDone), b.Write("rows.csv", "ref\nA-1\n")

	b.Operator().Want(op.StatusUnknown, "submit", task, rows, "--approve").
		Code("needs_reconciliation").Has("row 2 needs_reconciliation r1", "belay reconcile")
	if posts, asked := site.posts.Load(), site.asked.Load(); posts != 1 || asked > 8 {
		t.Errorf("the site got %d orders, and was asked %d times", posts, asked)
	}
}

func TestRowWithTwoReceiptsIsFlagged(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	operator, task, rows := b.Operator(), site.task(b, depotDone), b.Write("rows.csv", "ref\nA-1\n")
	id := operator.Enqueue(task, rows)
	held := b.AwaitBatch(id, harness.Counts(op.RowWaiting, 1))
	operator.OK("approve", held.Rows[0].Approval)
	site.lists("Order O-7, Order O-8")
	operator.OK("submit", task, rows).Has("row 2 done r1: possible duplicate")
	operator.OK("alerts").Has("possible_duplicate in r1")
}

func TestRowThatTheSiteRefusesFailsAtOnce(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	b.Policy("version: 1\nrecovery: {wait: 1h}")
	site.status.Store(http.StatusUnprocessableEntity)
	task, rows := site.task(b, depotDone), b.Write("rows.csv", "ref\nA-1\n")
	b.Operator().Fails("rows_failed", "submit", task, rows, "--approve").Has("row 2 failed r1").Lacks("in doubt")
	if site.posts.Load() != 1 {
		t.Errorf("the site got %d orders", site.posts.Load())
	}
}
