package queue

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/xuri/excelize/v2"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

func TestAWorkbookWithLinesIsOneRunForEachKey(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, operator := batchExample(b), b.Operator()
	task := b.Write("lines.yaml", `version: 1
name: lines
goal: Request the monitors of all lines at once.
start: `+site.Origin+`/new
inputs:
  ref: {type: string}
  lines: {type: array, items: {properties: {quantity: {type: integer}}}}
key: "{{ref}}"
secrets: [erp_password]
writes:
  - {request: POST /login, then: allow}
  - {request: POST /requests, then: approve, once: true, require: {ref: "{{ref}}"}}
done: {at: "/requests?ref={{ref}}", text: 'Request (?P<number>PR-\d+)', absent: No requests found}
helper: lines
`)
	b.Write("belay-workspace/helpers/lines.ts", `import {helper, call} from "belay";
		export default helper({about: "Add up the lines.", kind: "commit", sites: ["`+site.Origin+`"],
			input: {ref: {type: "string"}, lines: {type: "array"}},
			run({ref, lines}) { call("purchase-request", {ref, quantity: lines.reduce((n, l) => n + l.quantity, 0)}) }})`)
	book := excelize.NewFile()
	book.NewSheet("May")
	for i, row := range [][]any{{"Orders"}, {}, {"Ref", "Qty"}, {"0071", 1}, {nil, 2}, {"0072", 1}, {"0071", 1}} {
		book.SetSheetRow("May", fmt.Sprint("A", i+1), &row)
	}
	if err := book.SaveAs(filepath.Join(b.Dir, "orders.xlsx")); err != nil {
		t.Fatal(err)
	}

	submit := []string{"submit", task, "orders.xlsx", "--sheet", "May", "--approve"}
	operator.Want(op.StatusInvalid, submit...).Has(`sheet "May", row 3: no column is named lines`)
	submit = append(submit, "--column", "Qty=quantity")
	operator.Want(op.StatusInvalid, append(submit, "--out", "results.csv")...).Code("bad_file")
	operator.OK(submit...).Has("2 of 2 done")
	submit[2] = "orders.results.xlsx"
	operator.OK(submit...).Has("2 of them had been done before")
	operator.Stdin("ref;quantity\n0072;1,0\n").OK("submit", task, "-").Has("1 of them had been done before").
		Lacks("results")
	operator.Stdin("").Want(op.StatusInvalid, "submit", task, "-").Has("standard input is empty")

	wantRecords(t, site, "0071", "0072")
	first, second := site.State().WithRef("0071")[0], site.State().WithRef("0072")[0]
	if first.Quantity != 4 || second.Quantity != 1 {
		t.Errorf("the site has %+v and %+v", first, second)
	}
	results, err := excelize.OpenFile(filepath.Join(b.Dir, "orders.results.xlsx"))
	if err != nil {
		t.Fatal(err)
	}
	columns, _ := results.GetCols("May")
	want := fmt.Sprint([]string{"number", first.Number, first.Number, second.Number, first.Number})
	if len(columns) < 5 || fmt.Sprint(columns[4]) != want {
		t.Errorf("the results are %q", columns)
	}
}

func TestARetriedRowIsNotStoppedByItsOwnDownload(t *testing.T) {
	t.Parallel()
	var copies atomic.Int32
	var ready atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/file" { // as a site does that stamps each copy
			w.Header().Set("Content-Disposition", "attachment; filename=invoice.txt")
			fmt.Fprint(w, "copy ", copies.Add(1))
			return
		}
		fmt.Fprintf(w, `<!doctype html><a href="/file">Get</a><p>%t</p>`, ready.Load())
	}))
	t.Cleanup(func() { testbed.HangUp(server) })
	b := harness.New(t)
	task := b.Write("fetch.yaml", "version: 1\nname: fetch\ngoal: Fetch it.\nstart: "+server.URL+
		"\ninputs: {ref: {type: string}, to: {type: string}}\nkey: '{{ref}}'\noutput: {type: string}\nhelper: fetch\n")
	b.Write("belay-workspace/helpers/fetch.ts", `import {helper, document, download} from "belay";
		export default helper({about: "Fetch it.", kind: "read", sites: ["`+server.URL+`"], input: {to: {type: "string"}},
			run({to}) {
				const {path} = download('link "Get"', {out: to}).value;
				if (document.querySelector("p").innerText !== "true") throw new Error("not ready");
				return path;
			}})`)
	holds := func(want string) {
		t.Helper()
		if got, err := os.ReadFile(filepath.Join(b.Dir, "a.txt")); string(got) != want {
			t.Fatalf("the file holds %q (%v), want %q", got, err, want)
		}
	}

	rows := b.Write("rows.csv", "ref,to\nA,a.txt\n")
	b.Fails("rows_failed", "submit", task, rows).Has("not ready")
	holds("copy 1")
	ready.Store(true)
	b.OK("submit", task, rows)
	holds("copy 2")
	b.Fails("rows_failed", "submit", task, b.Write("other.csv", "ref,to\nB,a.txt\n")).Has("exists already")
	holds("copy 2")

	// A run that fails leaves the rows of an earlier one, and one that is done replaces them.
	run := []string{"run", task, "--input", "ref=C", "--input", "to=c.txt", "--out", b.Write("out.csv", "old")}
	ready.Store(false)
	b.Want(op.StatusFailed, run...).Has("no rows were written")
	resultsHave(b, "out.csv", "old")
	ready.Store(true)
	b.OK(run...).Has("wrote 1 row")
	if out, _ := os.ReadFile(filepath.Join(b.Dir, "out.csv")); !strings.HasSuffix(string(out), "c.txt\n") {
		t.Errorf("the rows are %q", out)
	}
}
