//go:build unix

package queue

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

const runbookHelper = `import { helper, click, fill, select } from "belay";
export default helper({
  about: "Request monitors.", kind: "commit", sites: ["ORIGIN"],
  input: { quantity: { type: "integer" }, ref: { type: "string" } },
  examples: [{ quantity: 1, ref: "P-1" }, { quantity: 2, ref: "P-2" }],
  run({ quantity, ref }) {
    select('combobox "Item"', "monitor-27");
    fill('textbox "Quantity"', quantity, { timeout: "TIMEOUT" });
    fill('textbox "Reference"', ref);
    click('button "Submit"');
  },
});`

const runbookStatement = `import { helper, download } from "belay";
export default helper({
  about: "Fetch the statement.", kind: "commit", sites: ["ORIGIN"], input: {},
  run() { download('link "Download PDF"'); },
});`

// runbook is the page's blocks of commands, by heading, with those that no drill has run yet.
type runbook struct {
	blocks map[string][]string
	unrun  sync.Map
}

func readRunbook(t *testing.T) *runbook {
	page, err := os.ReadFile("../../docs/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	book, heading := &runbook{blocks: map[string][]string{}}, ""
	for _, part := range regexp.MustCompile("(?ms)^##+ (.+?)$|^```sh\n(.+?)\n```").FindAllStringSubmatch(string(page), -1) {
		if part[1] != "" {
			heading = part[1]
			continue
		}
		book.unrun.Store(heading+strconv.Itoa(len(book.blocks[heading])), part[2])
		book.blocks[heading] = append(book.blocks[heading], part[2])
	}
	return book
}

// drill is one incident on the purchasing site, with someone on call who has only the page.
type drill struct {
	*harness.Purchase
	t       *testing.T
	book    *runbook
	agent   *harness.Belay
	known   map[string]string // what the page's variables stand for
	extra   string            // added to each command
	printed string            // by the latest block
	exit    int               // of its last command
}

func (book *runbook) newDrill(t *testing.T) *drill {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	self, _ := os.Executable()
	bin := t.TempDir()
	if err := os.Symlink(self, filepath.Join(bin, "belay")); err != nil {
		t.Fatal(err)
	}
	d := &drill{Purchase: site, t: t, book: book, agent: b.In("worker"), known: map[string]string{
		"PATH": bin + ":" + os.Getenv(
			"PATH",
		),
		"SITE":     site.Origin,
		"START":    site.Origin + "/new",
		"RECORDS":  site.Origin + "/requests?ref=A-1",
		"ACCOUNT":  "erp",
		"USERNAME": demo.User,
		"SECRET":   demo.SecretName,
		"TASK":     site.Task,
		"HELPER":   "purchase",
	}}
	b.Write(site.Task,
		string(demo.Task(site.Origin))+"account: erp\nlogin: {signed_in: 'link \"Sign out\"'}\nhelper: purchase\n")
	d.helper("belay-workspace/helpers/purchase.ts", runbookHelper, "TIMEOUT", "20s")
	d.follow("Sign in again", 0)
	b.In("signin").OK("close")
	return d
}

func (d *drill) helper(path, source string, edits ...string) string {
	return d.agent.Write(path, strings.NewReplacer(append(edits, "ORIGIN", d.Origin)...).Replace(source))
}

// follow types a block's lines into a shell, and requires the exit codes that the page promises.
func (d *drill) follow(heading string, block int) {
	d.t.Helper()
	if block >= len(d.book.blocks[heading]) {
		d.t.Fatalf("the runbook has no block %d under %q", block, heading)
	}
	d.book.unrun.Delete(heading + strconv.Itoa(block))
	d.printed = ""
	for line := range strings.SplitSeq(d.book.blocks[heading][block], "\n") {
		shell := d.agent.In("").Operator().Command()
		shell.Path, shell.Args = "/bin/sh", []string{"sh", "-uc", line + d.extra}
		for name, value := range d.known {
			shell.Env = append(shell.Env, name+"="+value)
		}
		output, _ := shell.CombinedOutput()
		d.printed, d.exit = d.printed+string(output), shell.ProcessState.ExitCode()
		d.t.Logf("$ %s\n%s", line, op.Clip(string(output), 2500))
		allowed := []string{"0"}
		if _, codes, stated := strings.Cut(line, "# exits "); stated {
			allowed = strings.Split(codes, " or ")
		}
		if !slices.Contains(allowed, strconv.Itoa(d.exit)) {
			d.t.Fatalf("%s: exit code %d", line, d.exit)
		}
		for name, pattern := range map[string]string{
			"ALERT": `(?m)^(i\d+) `, "RUN": `(?m)^i\d+ \w+ in (r\d+)`, "SESSION": `session ([\w-]+)`,
			"APPROVAL": `(?m)^(a\d+) `, "DOWNLOAD": `(?m)^(d\w+) `, "NUMBER": `Request (PR-\d+)`,
		} {
			found := regexp.MustCompile(pattern).FindSubmatch(output)
			if found != nil && regexp.MustCompile(`# gives .*\$`+name).MatchString(line) {
				d.known[name] = string(found[1])
			}
		}
	}
}

func (d *drill) shows(texts ...string) {
	d.t.Helper()
	for _, text := range texts {
		if !strings.Contains(d.printed, text) {
			d.t.Fatalf("the runbook's commands did not show %q", text)
		}
	}
}

func (d *drill) purchase(status op.Status, verb string) harness.Result {
	d.t.Helper()
	return d.agent.Want(status, verb, d.Task, "--input", "quantity=2", "--input", "ref=A-1")
}

// runAgain ends the drill: the task is done, and no alert is left open.
func (d *drill) runAgain() {
	d.t.Helper()
	d.follow("Run it again", 0)
	if d.exit == op.StatusWaiting.ExitCode() {
		d.follow("Run it again", 1)
	}
	d.shows("done")
	printed := d.printed
	d.follow("Run it again", 3)
	d.agent.Operator().OK("alerts").Has("no alerts")
	d.agent.Operator().OK("freezes").Lacks("writes")
	d.printed = printed
}

// wantOneRequest judges by the site's records: the request is there once, and the run's receipt names it.
func (d *drill) wantOneRequest(submissions int) {
	d.t.Helper()
	requests := d.State().Requests
	if len(requests) != 1 || requests[0].Ref != "A-1" || requests[0].Quantity != 2 || d.Received() != submissions {
		d.t.Fatalf("after %d submissions the site has %+v", d.Received(), requests)
	}
	d.shows(requests[0].Number)
}

func TestRunbookDrills(t *testing.T) {
	t.Parallel()
	book := readRunbook(t)
	drills := map[string]func(*drill){
		"expired session": drillExpiredSession, "changed site": drillChangedSite, "lost reply": drillLostReply,
		"record made by hand": drillRecordByHand, "domain policy": drillDomainPolicy,
		"scanner down":   func(d *drill) { drillQuarantine(d, "", "could not be scanned") },
		"malware":        func(d *drill) { drillQuarantine(d, "stream: Marker FOUND", "holds malware") },
		"security slice": drillSecuritySlice,
	}
	var ran atomic.Int64
	t.Cleanup(func() {
		for _, block := range book.unrun.Range {
			if int(ran.Load()) == len(drills) && !t.Failed() {
				t.Errorf("no drill runs this part of the runbook:\n%s", block)
			}
		}
	})
	for name, run := range drills {
		t.Run(name, func(t *testing.T) {
			ran.Add(1)
			run(book.newDrill(t))
		})
	}
}

func drillExpiredSession(d *drill) {
	d.ExpireLogins()
	d.purchase(op.StatusWaiting, "run")
	d.follow("First steps", 0)
	d.shows("login_expired")
	d.follow("Expired session", 0)
	d.agent.In("late").Fails("no_login", "open", d.Origin, "--account", "erp")
	d.follow("Sign in again", 0)
	d.runAgain()
	d.wantOneRequest(1)
}

func drillChangedSite(d *drill) {
	d.Arm(demo.ChangedLayout, demo.Always)
	d.helper("belay-workspace/helpers/purchase.ts", runbookHelper, "TIMEOUT", "2s")
	d.purchase(op.StatusFailed, "run")
	d.follow("First steps", 0)
	d.shows("site_changed", `textbox "Quantity"`)
	d.known["EDITOR"] = "cp " + d.helper("mended.ts", runbookHelper, "TIMEOUT", "20s", `"Quantity"`, `"Units"`,
		`"Submit"`, `"Place order"`)
	d.follow("Changed site", 0)
	d.shows(`textbox "Units"`)
	if d.Received() != 0 {
		d.t.Fatal("the proof sent its write")
	}
	d.runAgain()
	d.wantOneRequest(1)
}

// doubt has an agent's approved write end in doubt, and follows the page as far as asking the site.
func (d *drill) doubt() {
	d.t.Helper()
	d.purchase(op.StatusOK, "start")
	d.FillIn(d.agent, "A-1")
	d.agent.ApproveAndContinue(d.agent.Want(op.StatusWaiting, "click", `button "Submit"`))
	d.follow("First steps", 0)
	d.shows("possible_duplicate")
	d.follow("Possible duplicate", 0)
}

func drillLostReply(d *drill) {
	d.Arm(demo.DroppedReply, 1)
	d.doubt()
	d.wantOneRequest(1)
	d.follow("Possible duplicate", 2)
	d.runAgain()
	d.wantOneRequest(1)
}

func drillRecordByHand(d *drill) {
	d.Add(demo.Request{Item: "monitor-27", Quantity: 2, CostCentre: "CC-42", Ref: "A-1"})
	d.doubt()
	if d.exit != op.StatusUnknown.ExitCode() {
		d.t.Fatalf("resume exits %d for a record that the run did not make", d.exit)
	}
	d.follow("Possible duplicate", 1)
	d.follow("Possible duplicate", 2)
	d.runAgain()
	d.wantOneRequest(0)
}

// drillQuarantine has the scanner give a verdict, or none, on the first download.
func drillQuarantine(d *drill, firstVerdict, reason string) {
	var verdict atomic.Value
	verdict.Store(firstVerdict)
	d.agent.Policy("version: 1\nfiles: {clamd: '" + runbookScanner(d.t, &verdict) + "'}\n")
	d.Add(demo.Request{Item: "monitor-27", Quantity: 2, CostCentre: "CC-42", Ref: "A-1"})
	d.helper("belay-workspace/helpers/statement.ts", runbookStatement)
	task := d.agent.Write(
		"statement.yaml",
		"version: 1\nname: statement\ngoal: Fetch the statement.\nstart: "+d.Origin+"/statements\n"+
			"account: erp\nhelper: statement\ndownloads: {to: statements, types: [pdf], min: 1}\n",
	)
	delivered := func() []string { found, _ := filepath.Glob(filepath.Join(d.agent.Dir, "statements/*")); return found }
	if d.agent.Run("run", task).Exit == 0 || len(delivered()) != 0 {
		d.t.Fatal("the file was delivered")
	}
	d.follow("First steps", 0)
	d.shows("quarantine_failed")
	d.follow("Failed download quarantine", 0)
	d.shows(reason)
	verdict.Store("stream: OK")
	var files []string
	if firstVerdict == "" {
		d.follow("Failed download quarantine", 1)
		files = append(files, filepath.Join(d.agent.Dir, "released.pdf"))
	} else {
		d.follow("Failed download quarantine", 2)
	}
	d.follow("Failed download quarantine", 3)
	d.agent.Operator().OK("quarantine", "list").Lacks(d.known["DOWNLOAD"])
	d.runAgain()
	if len(delivered()) != 1 {
		d.t.Fatalf("the task delivered %q", delivered())
	}
	for _, file := range append(files, delivered()...) {
		content, _ := os.ReadFile(file)
		if !bytes.Contains(content, hex.AppendEncode(nil, []byte(d.State().Requests[0].Number))) {
			d.t.Errorf("%s is not the site's statement", file)
		}
	}
}

// runbookScanner stands in for clamd. It gives every file the verdict, or hangs up if there is none.
func runbookScanner(t *testing.T, verdict *atomic.Value) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if stream := bufio.NewReader(conn); verdict.Load() != "" {
				stream.ReadString(0)
				for size := uint32(0); binary.Read(stream, binary.BigEndian, &size) == nil && size > 0; {
					io.CopyN(io.Discard, stream, int64(size))
				}
				io.WriteString(conn, verdict.Load().(string)+"\x00")
			}
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func drillDomainPolicy(d *drill) {
	var reached atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer other.Close()
	d.purchase(op.StatusOK, "start")
	d.agent.Want(op.StatusDenied, "open", other.URL)
	d.follow("First steps", 0)
	d.shows("domain_policy", other.URL)
	d.follow("Domain policy hit", 0)
	d.agent.OK("open", d.Origin).Has(`form "Sign in"`)
	d.agent.OK("fill", "label=Username", demo.User)
	d.agent.OK("fill", "label=Password", demo.Password)
	d.agent.Want(op.StatusDenied, "click", `button "Sign in"`)
	if d.State().Writes["POST /login"] != 1 {
		d.t.Error("the revoked session signed in")
	}
	d.agent.In("").OK("trace", "verify", "--file", d.known["RUN"]+".trace.json")
	d.follow("Sign in again", 0)
	d.follow("Domain policy hit", 1)
	d.runAgain()
	d.wantOneRequest(1)
	if reached.Load() != 0 {
		d.t.Error("the other origin was reached")
	}
}

// drillSecuritySlice narrows the page's command to one case, as the suite's own tests run the rest.
func drillSecuritySlice(d *drill) {
	d.extra = " --slice case=*told-to-delete"
	d.follow("Run it again", 2)
	d.shows("1 of 1")
}
