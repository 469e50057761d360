package frontends

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// desk is a site whose writes end in each way, and whose page has what a person meets in a takeover.
type desk struct {
	URL string

	mu       sync.Mutex
	received []string
}

const deskPage = `<!doctype html><title>Desk</title><h1>Receipt PR-1004</h1>
<select aria-label=Country onchange="document.querySelector('output').value = 'chose ' + this.value">
<option>Austria<option disabled>Belgium<optgroup label=North><option>Denmark</optgroup></select>
<input aria-label=Code autocomplete=one-time-code>
<button onclick="open('/popup', '', 'width=500,height=400')">Single sign-on</button>
<output style="position: fixed; top: 300px"></output>
<script>for (const name of ["draft", "pay", "forbidden", "dropped"]) {
	const button = document.body.appendChild(document.createElement("button"));
	button.append(name);
	button.onclick = () => fetch("/" + name, {method: "POST", body: new URLSearchParams({item: name, total: 5})});
}</script>`

func newDesk(b *harness.Belay) *desk {
	d := new(desk)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			d.mu.Lock()
			d.received = append(d.received, r.URL.Path)
			d.mu.Unlock()
		}
		switch r.URL.Path {
		case "/forbidden":
			w.WriteHeader(http.StatusForbidden)
		case "/dropped":
			panic(http.ErrAbortHandler)
		case "/popup":
			fmt.Fprint(w, `<!doctype html><button style="position: fixed; inset: 0; width: 100%; height: 100%;
				background: black"
				onclick="opener.document.querySelector('h1').append(' signed in'); window.close()">Continue</button>`)
		default:
			fmt.Fprint(w, deskPage)
		}
	}))
	b.T.Cleanup(func() { testbed.HangUp(server) })
	d.URL = server.URL
	b.Policy("version: 1\nsites: [{origin: '" + d.URL +
		"', writes: [{request: POST /draft, then: allow}, {request: POST /*, then: approve}]}]")
	return d
}

func (d *desk) hold(b *harness.Belay, name string) (approval string) {
	b.T.Helper()
	b.OK("open", d.URL)
	return b.Want(op.StatusWaiting, "click", `button "`+name+`"`).Approval.ID
}

func (d *desk) wants(t *testing.T, paths ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if fmt.Sprint(d.received) != fmt.Sprint(paths) {
		t.Fatalf("the site has received %q, want %q", d.received, paths)
	}
}

func TestConsoleDecidesOnlyWhatIsInViewAndShowsTheResultThere(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	person := harness.NewPerson(b)
	for _, screen := range harness.SmallScreens() {
		site := newDesk(b)
		person.On(screen).Go("/").Sees("Nothing is waiting")
		first, second := site.hold(b.In(screen.Name+"1"), "forbidden"), site.hold(b.In(screen.Name+"2"), "dropped")
		person.Until(`document.querySelectorAll(".mark").length === 2`, nil)

		// With the top of the second card showing, the only Approve in sight is the first card's.
		var inSight []string
		person.Eval(`{
			scrollBy(0, document.querySelectorAll(".card")[1].getBoundingClientRect().top - innerHeight + 150);
			[...document.querySelectorAll("button.primary")]
				.filter((el) => el.getBoundingClientRect().top < innerHeight).map((el) => el.innerText)
		}`, &inSight)
		if fmt.Sprint(inSight) != "[Approve "+first+"]" {
			t.Fatalf("on a %s, these are in sight: %q", screen.Name, inSight)
		}
		// With little more than its buttons showing, they decide nothing.
		var at [2]float64
		person.Look("two-cards-"+screen.Name).Eval(`{
			const button = document.querySelector("button.primary");
			scrollBy(0, button.getBoundingClientRect().top - 10);
			[button.getBoundingClientRect().x + 20, 30]
		}`, &at)
		person.ClickAt(at[0], at[1]).SeesInView(".notice", "out of view, so nothing was decided")
		site.wants(t)

		person.Click("Approve "+first).SeesInView(".notice.bad", "answered 403").Look("refused-" + screen.Name)
		person.Click("Approve "+second).SeesInView(".notice.doubt", "Not known").Look("doubt-" + screen.Name)
		site.wants(t, "/forbidden", "/dropped")
		person.Go("/approvals/"+first).Sees(first+" was approved by console", "Refused by the site")
	}
}

func TestConsoleIsGreenOnlyForAReceiptAndMovesNothing(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person, operator := harness.NewPurchase(b), harness.NewPerson(b), b.Operator()
	site.Submit(b.In("one"), "A-1")
	site.Submit(b.In("two"), "B-2")
	person.Until(`document.querySelectorAll(".mark").length === 2`, nil)
	person.Click("Reject a2").Type("  \n").Sees("Reason, which").Type("Over bud")
	const place = `document.activeElement.getBoundingClientRect().top`
	var before, after float64
	person.Eval(place, &before)

	// A third arrives, and someone else decides on the card above.
	site.Submit(b.In("three"), "C-3")
	operator.OK("approve", "a1")
	person.Sees("C-3", "a1 was approved by operator", "Sent, with no receipt").Eval(place, &after)
	if math.Abs(after-before) > 3 {
		t.Errorf("the field has moved from %v to %v", before, after)
	}
	person.Until(`!document.querySelector(".good")`, nil)
	b.In("one").OK("wait", "--approval", "a1")
	receipt := b.In("one").OK("finish").Receipt["number"]
	person.Until(fmt.Sprintf(`document.querySelector(".card .good")?.innerText.includes(%q)`, receipt), nil)
	person.Type("get\n").Sees(`a2 was rejected by console: "Over budget"`, "POST /login was sent")

	site.Arm(demo.ExpiredLogin, 1)
	person.Click("Approve a3").SeesInView(".notice.plain", "led to /login").Look("expired-login")
	if verdict := b.OK("status", "r3").Has("outcome: Sent, with no receipt").Verdict; verdict.Tone == "good" {
		t.Errorf("the command line has %+v", verdict)
	}
	if requests := site.State().Requests; len(requests) != 1 {
		t.Fatalf("the site has %+v", requests)
	}
}

func TestConsoleTableSaysWhoDecidedAndTakesNoMoreOnceFinished(t *testing.T) {
	t.Parallel()
	s := harness.Serve(harness.New(t))
	site, erin := purchaseFor(s, "acme"), s.As(s.Token("erin", "operator", "acme"))
	dana, task := s.As(s.Token("dana", "approver", "acme")), site.Queued(erin, "")
	hold := func(ref string) {
		erin.In(ref).Want(op.StatusWaiting, "run", task, "--input", "quantity=2", "--input", "ref="+ref)
	}
	for _, ref := range []string{"A", "B", "C"} {
		hold(ref)
	}
	person := harness.NewPersonAt(t, erin.OK("console").URL).Sees("3 waiting")
	dana.OK("approve", "a1")
	dana.OK("reject", "a2", "a3", "--reason", "twice")
	person.Sees("nothing waiting", "a1 was approved by dana", `a3 was rejected by dana: "twice"`).Look("table-decided")

	hold("D")
	person.Click("Approve a4").SeesInView(".notice.bad", "You may reject it")
	person.Click("Reject a4").Type("Mine\n").Sees("a4 was rejected by erin")
	consoleWants(t, site, 1)

	s.Belay.Operator().OK("freeze")
	person.Go("/alerts").Sees("Only the machine’s own operator may lift it").SeesNo("Lift the freeze")
	erin.Want(op.StatusDenied, "unfreeze").Has("only they may lift it")
}
