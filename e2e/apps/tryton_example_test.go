//go:build apps

package apps

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/xuri/excelize/v2"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

var wholeProof = flag.Bool("whole", false, "enter all of the Tryton example's orders, and try each fault at each step")

const (
	trytonExample  = "../../examples/tryton/"
	trytonWorkbook = trytonExample + "orders.xlsx"
)

// buyer has the example's files and password, for a Tryton at origin.
func buyer(t *testing.T, origin string) *harness.Belay {
	b := harness.New(t)
	for _, name := range []string{"order.yaml", "workspace/helpers/order.ts", "workspace/helpers/tryton-sign-in.ts"} {
		source, err := os.ReadFile(trytonExample + name)
		if err != nil {
			t.Fatal(err)
		}
		b.Write(strings.Replace(name, "workspace", "belay-workspace", 1),
			strings.ReplaceAll(string(source), "http://127.0.0.1:8000", origin))
	}
	workbook, err := os.ReadFile(trytonWorkbook)
	if err != nil {
		t.Fatal(err)
	}
	b.Write("orders.xlsx", string(workbook))
	b.Policy("version: 1\nrecovery: {wait: 2s}\nqueue: {slots: 1}\ntripwire: {denials: 0}\n")
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "tryton_password", "--site", origin)
	return b
}

// firstOrders are the flags with which submit takes so many of the workbook's orders.
func firstOrders(count int) []string {
	return []string{"--column", "PO no.=ref", "--limit", strconv.Itoa(count)}
}

// wantConfirmed requires the database to have the workbook's first orders, each once, and no other.
func wantConfirmed(t *testing.T, tryton *testbed.Tryton, count int) {
	t.Helper()
	workbook, err := excelize.OpenFile(trytonWorkbook)
	if err != nil {
		t.Fatal(err)
	}
	defer workbook.Close()
	rows, _ := workbook.GetRows("January")
	var want []testbed.Purchase
	for _, row := range rows[1:] {
		if row[0] != "" { // Tryton processes an order as soon as it is confirmed
			want = append(want, testbed.Purchase{Reference: row[0], Supplier: row[1], State: "processing"})
		}
		quantity, _ := strconv.ParseFloat(row[4], 64)
		price, _ := strconv.ParseFloat(row[5], 64)
		order := &want[len(want)-1]
		order.Lines = append(order.Lines, testbed.PurchaseLine{Product: row[3], Quantity: quantity, Price: price})
	}
	got, err := tryton.Purchases()
	slices.SortFunc(got, func(a, b testbed.Purchase) int { return strings.Compare(a.Reference, b.Reference) })
	if err != nil || !reflect.DeepEqual(got, want[:count]) {
		t.Errorf("Tryton has the orders %+v (%v), want %+v", got, err, want[:count])
	}
}

func TestTrytonOrdersAreConfirmedUnderOneApprovalEach(t *testing.T) {
	count := 2
	if *wholeProof {
		count = 20
	}
	tryton := testbed.Use(t, testbed.StartTryton)
	b := buyer(t, tryton.URL)
	batch := b.Enqueue("order.yaml", "orders.xlsx", firstOrders(count)...)
	b.AwaitBatch(batch, harness.Counts("waiting", count))
	var asked []op.Approval
	b.Operator().OK("approvals").Decode(&asked)
	if len(asked) != count {
		t.Fatalf("%d orders asked for %d approvals", count, len(asked))
	}
	for _, approval := range asked {
		b.Operator().OK("approve", approval.ID)
	}
	b.AwaitBatch(batch, harness.Counts("done", count))
	wantConfirmed(t, tryton, count)
}

func TestTrytonWritesThatBreakTheContractAreDenied(t *testing.T) {
	tryton := testbed.Use(t, testbed.StartTryton)
	b := buyer(t, tryton.URL)
	line := func(quantity int, price float64) string {
		return fmt.Sprintf(`{"product": "Chalk bag", "quantity": %d, "price": %v}`, quantity, price)
	}
	inputs := func(ref, supplier string, lines ...string) []string {
		list := "[" + strings.Join(lines, ",") + "]"
		return []string{"ref=" + ref, "supplier=" + supplier, "date=2030-01-09", "lines=" + list}
	}
	task := func(verb string, inputs []string) []string {
		args := []string{verb, "order.yaml", "--timeout", "5m"}
		for _, input := range inputs {
			args = append(args, "--input", input)
		}
		return args
	}
	b.In("large").Want(op.StatusDenied, task("run", inputs("PO-2", "Crag Textiles", line(50, 100.01)))...).Has("5000.5")

	// This helper stops at the quotation.
	source, _ := os.ReadFile(b.Dir + "/belay-workspace/helpers/order.ts")
	b.Write("belay-workspace/helpers/quote.ts", strings.Replace(string(source), `click('button "Confirm"');`, "", 1))
	loads := 0
	load := func(b *harness.Belay, view string) {
		loads++ // a new address loads the application afresh
		opened := b.OK("open", fmt.Sprintf("%s/?%d#erp%s", tryton.URL, loads, view), "--timeout", "2m")
		if strings.Contains(opened.Text, "beforeunload") { // Tryton asks whenever a form is open
			b.OK("dialog", "accept", "--timeout", "2m")
		}
	}
	enter := func(b *harness.Belay, want op.Status, inputs []string) harness.Result {
		load(b, "")
		return b.Want(want, append([]string{"call", "quote"}, inputs...)...)
	}
	colleague := b.In("colleague")
	colleague.OK("open", tryton.URL+"/#erp", "--timeout", "2m")
	colleague.OK("call", "tryton-sign-in")
	enter(colleague, op.StatusOK, inputs("THEIRS", "Crag Textiles", line(1, 1)))

	ours := inputs("PO-1", "Boulder Hardware", line(2, 14))
	b.OK(task("start", ours)...)
	for saw, wrong := range map[string][]string{
		`is "Crag Textiles"`: inputs("PO-1", "Crag Textiles", line(2, 14)),
		"14.01":              inputs("PO-1", "Boulder Hardware", line(2, 14.01)),
		"37":                 inputs("PO-1", "Boulder Hardware", line(37, 14)),
		"0.75":               inputs("PO-1", "Boulder Hardware", line(2, 14), line(1, 0.75)),
	} {
		enter(b, op.StatusDenied, wrong).Code("check_unmet").Has(saw)
	}
	held := enter(b, op.StatusWaiting, ours).Approval.ID
	b.Operator().OK("approve", held, "--timeout", "2m")
	b.OK("wait", "--approval", held, "--timeout", "5m")
	load(b, `/model/purchase.purchase;domain=[["reference","%3D","THEIRS"]]`)
	b.OK("click", `button "Switch"`, "--timeout", "2m")
	b.Want(op.StatusDenied, "click", `button "Confirm"`, "--timeout", "2m").Code("check_unmet").Has("THEIRS")

	got, err := tryton.Purchases()
	if err != nil || len(got) != 2 || got[0].State != "quotation" || got[1].State != "quotation" ||
		!slices.Equal(got[1].Lines, []testbed.PurchaseLine{{Product: "Chalk bag", Quantity: 2, Price: 14}}) {
		t.Errorf("Tryton has the orders %+v (%v), want two quotations", got, err)
	}
}

// trytonFault befalls one step's request.
type trytonFault struct {
	arrives bool // Tryton carries it out
	kills   bool // the daemon dies, besides the connection
}

// faultyFront stands before Tryton, and has a fault befall the first try at each step of each order.
type faultyFront struct {
	proxy *httputil.ReverseProxy
	kill  func()

	mu     sync.Mutex
	faults []trytonFault // those still to come, one for each step in turn
	struck string        // the step of the latest
	passed map[string]int
}

func (f *faultyFront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault, due := f.faultFor(body)
	if !due {
		f.proxy.ServeHTTP(w, r)
		return
	}
	if fault.arrives {
		f.proxy.ServeHTTP(httptest.NewRecorder(), r)
	}
	if fault.kills {
		f.kill()
	}
	panic(http.ErrAbortHandler)
}

func (f *faultyFront) faultFor(body []byte) (fault trytonFault, due bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, step := range []string{"create", "quote", "confirm"} {
		if !bytes.Contains(body, []byte(`"model.purchase.purchase.`+step+`"`)) {
			continue
		}
		due = step != f.struck && len(f.faults) > 0
		if due {
			fault, f.faults, f.struck = f.faults[0], f.faults[1:], step
		}
		if !due || fault.arrives {
			f.passed[step]++
		}
	}
	return fault, due
}

func TestTrytonOrderSurvivesAFaultAtEachStep(t *testing.T) {
	kinds := []trytonFault{{kills: true}, {arrives: true}, {arrives: true, kills: true}, {}}
	count := 1
	if *wholeProof {
		count = len(kinds)
	}
	tryton := testbed.Use(t, testbed.StartTryton)
	behind, _ := url.Parse(tryton.URL)
	front := &faultyFront{proxy: httputil.NewSingleHostReverseProxy(behind), passed: map[string]int{}}
	front.proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(front)
	t.Cleanup(func() { testbed.HangUp(server) })
	b := buyer(t, server.URL)
	front.kill = func() {
		daemon, _ := os.FindProcess(b.OK("daemon", "status").PID)
		daemon.Kill()
	}
	for order := range count {
		front.mu.Lock()
		front.faults = slices.Concat(kinds, kinds)[order : order+3]
		front.mu.Unlock()
		b.Operator().OK(append([]string{"submit", "order.yaml", "orders.xlsx", "--approve", "--timeout", "10m"},
			firstOrders(1)...)...)
	}
	wantConfirmed(t, tryton, count)
	front.mu.Lock()
	defer front.mu.Unlock()
	if want := map[string]int{"create": count, "quote": count, "confirm": count}; len(front.faults) > 0 ||
		!reflect.DeepEqual(front.passed, want) {
		t.Errorf("Tryton was sent %v, and the faults %+v did not happen", front.passed, front.faults)
	}
}
