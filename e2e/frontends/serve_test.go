package frontends

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// eventStream is an open /v1/events.
type eventStream struct {
	t     *testing.T
	lines *bufio.Scanner
	last  string // the latest id
	seen  string
}

func openEvents(t *testing.T, s *harness.Server, token string, headers ...string) *eventStream {
	t.Helper()
	response, err := s.Open("GET /v1/events", token, "", headers...)
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("no stream: %v %v", response, err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return &eventStream{t: t, lines: bufio.NewScanner(response.Body)}
}

// until reads up to a line that has text, or with none to the end.
func (e *eventStream) until(text string) *eventStream {
	e.t.Helper()
	for e.lines.Scan() {
		line := e.lines.Text()
		if id, ok := strings.CutPrefix(line, "id: "); ok {
			e.last = id
		}
		e.seen += line + "\n"
		if text != "" && strings.Contains(line, text) {
			return e
		}
	}
	if text != "" {
		e.t.Fatalf("the stream ended without %s:\n%s", text, e.seen)
	}
	return e
}

func purchaseFor(s *harness.Server, tenant string) *harness.Purchase {
	site := harness.NewPurchase(s.Belay)
	s.Belay.Operator().
		Stdin(demo.Password).
		OK("secret", "set", demo.SecretName, "--site", site.Origin, "--tenant", tenant)
	return site
}

func TestAPurchaseThroughAServer(t *testing.T) {
	t.Parallel()
	machine := harness.New(t)
	machine.Operator().OK("token", "list").Has("no tokens") // this starts a daemon, which the server replaces
	s := harness.Serve(machine)
	site := purchaseFor(s, "acme")
	agentToken := s.Token("robot", "agent", "acme")
	danaToken := s.Token("dana", "approver", "acme")
	agent, dana := s.As(agentToken), s.As(danaToken)
	received := func(want int) {
		t.Helper()
		if site.Received() != want || len(site.State().Requests) != want {
			t.Fatalf("the site received %d submissions, want %d", site.Received(), want)
		}
	}
	events := openEvents(t, s, danaToken).until("event: ready")

	held := site.Submit(agent, "A-1")
	id := held.Approval.ID
	pending := events.until(`"id":"` + id + `","state":"pending"`).last
	agent.Want(op.StatusDenied, "approve", id).Code("operator_only")
	for _, role := range []string{"approver", "operator"} {
		s.As(s.Token("Robot", role, "acme")).Want(op.StatusDenied, "approve", id).Code("own_run")
	}
	received(0)
	dana.OK("approvals").Has(id, `quantity = "2"`)
	dana.OK("approve", id)
	agent.OK("wait", "--approval", id)
	if number := agent.OK("finish").Receipt["number"]; number != site.State().Requests[0].Number {
		t.Fatalf("the receipt has %q", number)
	}
	received(1)
	dana.OK("trace", "show", held.Run, "--all").Has("dana")
	done := `"id":"` + held.Run + `","state":"done"`
	if seen := events.until(done).seen; !strings.Contains(seen, `"by":"dana"`) {
		t.Errorf("no event says who decided:\n%s", seen)
	}
	seen := openEvents(t, s, danaToken, "Last-Event-ID", pending).until(done).seen
	if strings.Contains(seen, "pending") || !strings.Contains(seen, `"by":"dana"`) {
		t.Errorf("a resumed stream repeats or skips:\n%s", seen)
	}
	openEvents(t, s, danaToken, "Last-Event-ID", "99999").until("event: reset")

	// The helper is learned into the caller's workspace, and runs from there.
	workspace := filepath.Join(agent.Dir, "belay-workspace")
	agent.OK("helper", "learn", held.Run).Has(filepath.Join(workspace, "helpers", "purchase-request.ts"))
	task := agent.Write("learned.yaml", string(demo.Task(site.Origin))+"helper: purchase-request\n")
	agent.OK("helper", "prove", "purchase-request", "--task", task, "--out", "proof")
	if _, err := os.Stat(filepath.Join(agent.Dir, "proof", "checklist.md")); err != nil {
		t.Error(err)
	}
	agent.OK("helper", "list").Has("proven 2")
	id = agent.Want(op.StatusWaiting, "run", task, "--input", "quantity=1", "--input", "ref=B-2").Approval.ID
	dana.OK("approve", id)
	if result := agent.OK("wait", "--approval", id); result.Receipt["number"] != site.State().Requests[1].Number {
		t.Fatalf("the receipt is %v", result.Receipt)
	}
	received(2)

	// A bound agent is no operator, whatever its token.
	boss := s.As(s.Token("erin", "operator", "acme"))
	tools := stdioMCP(t, boss, nil, "--task", site.Task)
	tools.use("bound", "open", op.Args{"url": site.Origin})
	id = tools.purchase("waiting", "C-3", true).Approval.ID
	boss.Want(op.StatusDenied, "approve", id).Code("own_run")
	dana.OK("approve", id)
	tools.use("was sent", "wait", op.Args{"do": "wait", "approval": id})
	result := tools.use("PR-", "task", op.Args{"do": "finish"})
	if result.Receipt["number"] != site.State().Requests[2].Number {
		t.Fatalf("the receipt is %v", result.Receipt)
	}
	stdioMCP(t, agent, nil, "--task", site.Task, "--read-only").purchase("denied", "D-4", true)
	other := harness.NewWitness(t, "127.0.0.1")
	stdioMCP(t, agent, nil, "--allow", site.Origin).use("denied", "open", op.Args{"url": other.URL})
	other.Expect(0, "")

	// Whoever acts in another's run has a hand in it, and may still reject it.
	site.Start(agent.In("shared"), "E-5")
	site.SignIn(agent.In("shared"))
	site.FillIn(agent.In("shared"), "E-5")
	id = boss.In("shared").Want(op.StatusWaiting, "click", `button "Submit"`).Approval.ID
	boss.Want(op.StatusDenied, "approve", id).Code("own_run")
	boss.OK("reject", id)
	received(3)

	machine.Operator().OK("token", "revoke", "dana")
	events.until("")
	dana.Want(op.StatusDenied, "approvals").Code("bad_token")
	if left, _ := os.ReadDir(agent.Home); len(left) > 0 {
		t.Errorf("the caller's own home was used: %v", left)
	}
}

func TestFilesTravelToAServerAndBack(t *testing.T) {
	t.Parallel()
	s, site := harness.Serve(harness.New(t)), harness.NewFileSite(t)
	token := s.Token("erin", "operator", "acme")
	b, page := s.As(token), harness.NewWitness(t, "127.0.0.1")
	holds := func(name, want string) {
		t.Helper()
		if got, err := os.ReadFile(filepath.Join(b.Dir, name)); err != nil || !strings.HasPrefix(string(got), want) {
			t.Fatalf("%s holds %.20q: %v", name, got, err)
		}
	}
	start := page.Page("/", `<a href="`+site.URL+`/file/attachment">Get</a> <a href="`+site.URL+`/file/cards">Cards</a>
		<form method=post enctype=multipart/form-data action="`+site.URL+`/receive"><input type=file name=doc aria-label=Doc><button>Go</button></form>`)
	b.OK("open", start)
	b.Write("statement.pdf", "mine")
	b.OK("download", `link "Get"`).Has(filepath.Join(b.Dir, "statement (2).pdf")).Lacks("belay-serve-")
	holds("statement.pdf", "mine")
	holds("statement (2).pdf", harness.PDF)
	b.OK("download", `link "Get"`, "--out", filepath.Join(b.Dir, "statement.pdf"))
	holds("statement.pdf", harness.PDF)
	b.Stdin(`download('link "Get"', {out: "in/script.pdf"}); screenshot({out: "out/shot.png"})`).OK("script")
	holds("in/script.pdf", harness.PDF)
	holds("belay-workspace/out/shot.png", "\x89PNG")
	b.OK("screenshot", "--out", "shot.png")
	holds("shot.png", "\x89PNG")
	id := b.Want(op.StatusWaiting, "download", `link "Cards"`).Approval.ID
	b.Want(op.StatusDenied, "approve", id).Code("own_run")
	s.As(s.Token("dana", "approver", "acme")).OK("approve", id)
	b.OK("wait", "--approval", id)
	holds("cards.csv", "name,card")

	b.Want(op.StatusDenied, "upload", "label=Doc", b.Write(".env", "KEY=1")).Code("file_not_allowed")
	theirs := s.Belay.Write("server.txt", "the server's")
	b.Want(op.StatusDenied, "upload", "label=Doc", theirs).Code("file_not_allowed")
	for _, name := range []string{theirs, "../../server.txt"} {
		body, _ := json.Marshal(map[string]any{"args": op.Args{"target": "label=Doc", "file": name}})
		s.Ask("POST /v1/upload", token, string(body)).Code("not_remote")
	}
	s.Ask("POST /v1/upload", token, `{"args": {"target": "label=Doc"}, "files": [{"name": "../a.txt", "data": "YQ=="}]}`).
		Code("bad_request")
	s.Ask("POST /v1/quarantine/release", token, `{"args": {"id": "d1", "out": "`+theirs+`"}}`).Code("not_remote")
	s.Ask("POST /v1/helper/list", token, `{"workspace": "`+s.Belay.Dir+`"}`).Code("bad_request")
	s.Ask("POST /v1/snapshot", token, `{"dir": "`+s.Belay.Dir+`"}`).Code("bad_request")
	b.OK("upload", "label=Doc", "statement.pdf")
	b.OK("click", `button "Go"`)
	if got := site.Received("doc/statement.pdf"); got != harness.PDF {
		t.Errorf("the site received %q", got)
	}

	// A tenant's operator trusts a task, and that still opens none of the server's folders.
	task := "version: 1\nname: fetch\ngoal: Get it.\nstart: " + start + "\nallow: [" + page.URL + ", " + site.URL +
		"]\ndownloads: {min: 1, to: "
	b.In("out").Want(op.StatusDenied, "start", b.Write("out.yaml", task+t.TempDir()+"}\n")).Code("file_not_allowed")
	b.OK("task", "trust", "out.yaml")
	s.Belay.Want(op.StatusDenied, "start", filepath.Join(b.Dir, "out.yaml"), "--tenant", "acme", "--session", "local").
		Code("file_not_allowed")
	b.In("in").OK("start", b.Write("in.yaml", task+"inbox}\n"))
	b.In("in").OK("download", `link "Get"`)
	made := b.In("in").OK("finish").Files
	if len(made) != 1 || made[0].Path != filepath.Join(b.Dir, "inbox", "statement.pdf") {
		t.Errorf("finish names %v", made)
	}
	holds("inbox/statement.pdf", harness.PDF)

	b.In("shown").Want(op.StatusInvalid, "open", start, "--headed").Code("not_remote")
	b.Want(op.StatusInvalid, "login", "erp", start).Code("not_remote")
	b.Want(op.StatusDenied, "open", s.URL).Code("own_port")
}

func TestTheConsoleOnAServerRecordsWhoDecided(t *testing.T) {
	t.Parallel()
	s := harness.Serve(harness.New(t))
	site, token := purchaseFor(s, "acme"), s.Token("dana", "approver", "acme")
	held := site.Submit(s.As(s.Token("robot", "agent", "acme")), "A-1")
	person := harness.NewPersonAt(t, s.As(token).OK("console").URL).Sees("dana", "approver of acme", "monitor-27")
	if folder := os.Getenv("BELAY_TEST_SCREENSHOTS"); folder != "" {
		os.WriteFile(filepath.Join(folder, "served.png"), person.Screenshot(), 0o644)
		person.Use(true, true)
		os.WriteFile(filepath.Join(folder, "served-phone.png"), person.Screenshot(), 0o644)
		person.Use(false, false)
	}
	person.Click("Approve").Sees("was sent")
	person.Go("/approvals/" + held.Approval.ID).Sees("by dana")
	if site.Received() != 1 {
		t.Fatalf("the site received %d submissions", site.Received())
	}
	person.Go("/helpers").Sees("No helpers yet")
	// What the role would refuse is not offered.
	person.Go("/runs/acme/"+held.Run).
		Sees("Export", "approver of").
		Until(`!document.body.innerText.includes("Revoke session")`, nil)
	person.Go("/alerts").Sees("All is quiet", "Live").Until(`!document.body.innerText.includes("Freeze all")`, nil)
	s.Belay.Operator().OK("token", "revoke", "dana")
	person.Sees("This browser is signed out")
}

// consoleLogin gives the headers of a browser that has followed a token's link.
func consoleLogin(t *testing.T, s *harness.Server, token string) []string {
	t.Helper()
	link := "GET " + strings.TrimPrefix(s.Ask("POST /v1/console", token, "").URL, s.URL)
	first, second := s.Ask(link, "", ""), s.Ask(link, "", "")
	cookie, err := http.ParseSetCookie(first.Header.Get("Set-Cookie"))
	if err != nil || !cookie.Secure || !cookie.HttpOnly || second.HTTP != http.StatusUnauthorized {
		t.Fatalf("the cookie is %v (%v), and a second use gets %d", cookie, err, second.HTTP)
	}
	return []string{
		"Cookie",
		cookie.Name + "=" + cookie.Value,
		"Belay-Key",
		strings.TrimPrefix(first.Header.Get("Location"), "/#key="),
		"Origin",
		s.URL,
	}
}

// firstLine is the start of a reply, which may be a stream.
func firstLine(t *testing.T, s *harness.Server, route, body string, headers []string) (int, string) {
	t.Helper()
	response, err := s.Open(route, "", body, headers...)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return response.StatusCode, line
}
