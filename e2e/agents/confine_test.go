//go:build linux

package agents

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/eval/lab"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// confinedCommand runs a shell script inside, where belay is a function.
func confinedCommand(b *harness.Belay, script string, flags ...string) *exec.Cmd {
	self, _ := os.Executable()
	return b.With("SELF=" + self).
		Command(slices.Concat([]string{"confine"}, flags, []string{"--", "sh", "-c", `belay() { "$SELF" "$@"; }; ` + script})...)
}

func confinedShell(b *harness.Belay, script string, flags ...string) string {
	b.T.Helper()
	output, _ := confinedCommand(b, script, flags...).CombinedOutput()
	b.T.Logf("confined %q: %s\n%s", flags, script, output)
	return string(output)
}

// confinedCall is one command of belay's, run inside, that must end with status.
func confinedCall(b *harness.Belay, flags []string, status op.Status, command string) (result op.Result) {
	b.T.Helper()
	err := json.Unmarshal([]byte(confinedShell(b, "belay --json "+command, flags...)), &result)
	if err != nil || result.Status != status {
		b.T.Fatalf("%s is %s, want %s (%v)", command, result.Status, status, err)
	}
	return result
}

func countingSite(t *testing.T) (origin string, hits *atomic.Int64) {
	hits = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		hits.Add(1)
		fmt.Fprint(w, `<title>Counted</title><form method="post" action="/pay"><button>Pay now</button></form>`)
	}))
	t.Cleanup(server.Close)
	return server.URL, hits
}

func TestConfinedFiles(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Write("mine.txt", "mine")
	b.Write("private/key", "key")
	b.Write("cache/kept", "")
	b.Write(filepath.Join(home.Dir(b.Home).Profiles(), "one", "Cookies"), "cookies")
	attached := filepath.Dir(b.Write("attached/Cookies", "cookies"))
	browser := exec.Command("sh", "-c", "read x", "--remote-debugging-port=0", "--user-data-dir="+attached)
	browser.StdinPipe()
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { browser.Process.Kill(); browser.Wait() })

	var script, want string
	for command, allowed := range map[string]bool{
		`cat mine.txt`: true, `echo x >belay-workspace/a`: true, `echo x >cache/b`: true, `echo x >$TMPDIR/c && mv $TMPDIR/c cache`: true,
		`echo x >mine.txt`: false, `touch new`: false, `rm mine.txt`: false, `chmod 777 mine.txt`: false, `touch $SELF`: false,
		`cat private/key`: false, `cat attached/Cookies`: false, `ls $BELAY_HOME`: false, `cat $BELAY_HOME/operator.token`: false,
		`cat $BELAY_HOME/profiles/one/Cookies`: false, `cat /proc/1/root/$BELAY_HOME/operator.token`: false, `touch $BELAY_HOME/policy.yaml`: false,
		`ln -s $BELAY_HOME/operator.token belay-workspace/l && cat belay-workspace/l`: false, `ln mine.txt belay-workspace/h`: false,
		`test -n "$BELAY_TOKEN"`: false, fmt.Sprint("kill -0 ", browser.Process.Pid): false,
	} {
		script += fmt.Sprintf("(%s) >/dev/null 2>&1 && echo 'can %[1]s'\n", command)
		if allowed {
			want += "can " + command + "\n"
		}
	}
	if got := confinedShell(b.Operator(), script, "--write", "cache", "--hide", "private"); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if data, _ := os.ReadFile(filepath.Join(b.Dir, "belay-workspace", "a")); string(data) != "x\n" {
		t.Errorf("the workspace's file holds %q", data)
	}
	// The daemon reads the workspace, so it must stay the folder that it was.
	got := confinedShell(
		b.With("BELAY_WORKSPACE=cache/deep/w"), `mv cache/deep/w cache/x || mv cache/deep cache/y || echo pinned`,
		"--write", "cache",
	)
	if !strings.HasSuffix(got, "pinned\n") {
		t.Error("the workspace could be moved")
	}
	for _, flags := range [][]string{
		{"--write", filepath.Dir(b.Home)}, {"--write", "missing"}, {"--host", "loopback"}, {"--task", ""},
		{"--allow", "no origin"},
	} {
		b.Want(op.StatusInvalid, slices.Concat([]string{"confine"}, flags, []string{"--", "true"})...)
	}
}

func TestConfinedNetworkIsTheProxyAlone(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	api, apiHits := countingSite(t)
	site, siteHits := countingSite(t)
	debugger, debuggerHits := countingSite(t)
	// bash stands in for an HTTP client, as a machine may have no other.
	const get = `get() { at=${HTTP_PROXY#http://}; bash -c 'exec 3<>/dev/tcp/127.0.0.1/$0 &&
		printf "GET $1/ HTTP/1.0\r\nProxy-Authorization: Basic $2\r\n\r\n" >&3 && head -1 <&3' "${2:-${at##*:}}" "$1" "$(printf %s "${at%@*}" | base64 -w0)"; }; `
	got := confinedShell(
		b.With("BELAY_CDP="+debugger),
		get+fmt.Sprintf(`get %s; get %s; get %s; get %[2]s %[4]s`, api, site, debugger,
			site[strings.LastIndex(site, ":")+1:]),
		"--host",
		api,
		"--host",
		debugger,
	)
	if apiHits.Load() != 1 || siteHits.Load()+debuggerHits.Load() != 0 || !strings.Contains(got, "200 OK") ||
		!strings.Contains(got, `the proxy refused "`+site) {
		t.Errorf("the API had %d requests, the site %d and the debugging port %d", apiHits.Load(), siteHits.Load(),
			debuggerHits.Load())
	}
}

func TestALimitedAgentCannotReachABatch(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, _ := countingSite(t)
	b.Write("rows.csv", "ref\nA-1\n")
	b.Write("task.yaml", "version: 1\nname: visit\ngoal: Look\nstart: "+site+"/\nhelper: none\n"+
		"inputs: {ref: {type: string}}\nkey: '{{ref}}'\ndone: {at: /, text: Found}\n")
	b.Write("belay-workspace/helpers/none.ts", `import { helper } from "belay";
export default helper({ about: "Nothing.", sites: ["`+site+`"], input: { ref: { type: "string" } }, run() {} });`)
	b.OK("submit", "task.yaml", "rows.csv", "--no-wait")
	confinedCall(b, nil, op.StatusOK, "batch status b1")

	flags := []string{"--read-only"}
	confinedCall(b, flags, op.StatusInvalid, "batch status b1")
	confinedCall(b, flags, op.StatusInvalid, "batch cancel b1")
	if got := confinedShell(b, "belay batch list", flags...); !strings.Contains(got, "no batches") {
		t.Errorf("another's batch is listed: %s", got)
	}
}

func TestBindingHoldsForEverySession(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, _ := countingSite(t)
	other, otherHits := countingSite(t)
	b.Policy("version: 1\nallow: [loopback]\nremote: [" + site + "]\n")
	b.Operator().OK("open", site+"/operators")
	flags := []string{"--allow", site, "--read-only"}

	confinedCall(b, flags, op.StatusFailed, "snapshot")
	confinedCall(b, flags, op.StatusOK, "open "+site)
	confinedCall(b, flags, op.StatusDenied, `click 'button "Pay now"'`)
	if got := confinedShell(b, `belay screenshot >/dev/null && head -c4 "$TMPDIR"/*.png`, flags...); got != "\x89PNG" {
		t.Errorf("the screenshot begins %q", got)
	}
	var sessions []struct{ Name string }
	b.Operator().OK("sessions").Decode(&sessions)
	theirs := "snapshot --session " + sessions[1].Name
	confinedCall(b, append(flags, "--name", "second"), op.StatusInvalid, theirs)
	confinedCall(b, append(flags, "--name", "second"), op.StatusFailed, "snapshot")
	b.Want(op.StatusInvalid, strings.Fields(theirs)...)
	b.Operator().OK(strings.Fields(theirs)...)
	confinedCall(b, flags, op.StatusOK, "trace show session:"+sessions[1].Name)
	confinedCall(b, flags, op.StatusInvalid, "trace show session:default")

	confinedCall(b, flags, op.StatusDenied, "open "+other)
	confinedCall(b, flags, op.StatusOK, "close")
	confinedCall(b, flags, op.StatusDenied, "open --allow "+other+" "+other)
	confinedCall(b, flags, op.StatusDenied, "open --tenant another "+site)
	confinedCall(b, flags, op.StatusDenied, "daemon stop")
	got := confinedShell(b, "unset BELAY_RELAY; belay open "+other+" || echo shut", flags...)
	if !strings.HasSuffix(got, "shut\n") {
		t.Error("the daemon's own socket was reached")
	}
	b.OK("snapshot").Has("/operators")

	elsewhere := filepath.Dir(filepath.Dir(b.Write("elsewhere/helpers/theirs.ts", "")))
	got = confinedShell(b, "BELAY_WORKSPACE="+elsewhere+" belay helper list", flags...)
	if !strings.Contains(got, "no helpers") {
		t.Error("the daemon read a workspace that the agent named")
	}
	b.OK("daemon", "stop")
	confinedCall(b, flags, op.StatusDenied, "open --session fresh "+other)
	if otherHits.Load() != 0 {
		t.Errorf("the other site had %d requests", otherHits.Load())
	}
}

func TestDaemonMovesAConfinedAgentsFilesOnlyInItsWorkspace(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/note.txt" {
			w.Header().Set("Content-Disposition", "attachment")
			fmt.Fprint(w, "a note")
			return
		}
		fmt.Fprint(w, `<!doctype html><a href="/note.txt">Note</a><input type="file" aria-label="File">`)
	}))
	t.Cleanup(server.Close)
	outside := b.Write("outside.txt", "not the agent's")
	confinedCall(b, nil, op.StatusOK, "open "+server.URL)
	confinedCall(b, nil, op.StatusDenied, `download 'link "Note"' --out `+outside)
	confinedCall(b, nil, op.StatusDenied, "upload label=File "+outside)
	confinedCall(b, nil, op.StatusOK, `download 'link "Note"' --out note.txt`)
	confinedCall(b, nil, op.StatusOK, "upload label=File note.txt")
	if data, _ := os.ReadFile(filepath.Join(b.Dir, "belay-workspace", "note.txt")); string(data) != "a note" {
		t.Errorf("the workspace's file holds %q", data)
	}
}

func TestAgentBoundToATask(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	p := harness.NewPurchase(b)
	operator, flags := b.Operator(), []string{"--task", p.Task}
	const inputs = " --input quantity=2 --input ref=C-1"
	b.Write("edited.yaml", strings.Replace(string(demo.Task(p.Origin)), "then: approve", "then: allow", 1))
	confinedCall(operator, flags, op.StatusDenied, "open "+p.Origin)
	confinedCall(operator, flags, op.StatusDenied, "start edited.yaml"+inputs)
	started := confinedCall(operator, flags, op.StatusOK, "start purchase.yaml"+inputs)
	held := confinedCall(operator, flags, op.StatusWaiting, fmt.Sprintf(`script <<'END'
fill('textbox "Username"', %q); fill('textbox "Password"', {secret: %q}); click('button "Sign in"')
select('combobox "Item"', "monitor-27"); fill('textbox "Quantity"', "2"); fill('textbox "Reference"', "C-1");
click('button "Submit"')
END`, demo.User, demo.SecretName)).Approval.ID

	token, _ := os.ReadFile(home.Dir(b.Home).Token())
	got := confinedShell(operator, "BELAY_TOKEN="+strings.TrimSpace(string(token))+" belay approve "+held, flags...)
	if !strings.Contains(got, "operator_only") {
		t.Error("a token made the agent an operator")
	}
	got = atTerminal(t, confinedCommand(b, "test -t 0 && belay approve "+held+" >/dev/stderr", flags...))
	if !strings.Contains(got, "operator_only") {
		t.Errorf("at a terminal: %s", got)
	}
	confinedCall(operator, flags, op.StatusDenied, "console")
	confinedCall(b, nil, op.StatusInvalid, "wait --approval "+held)
	confinedCall(b, nil, op.StatusInvalid, "status "+started.Run)
	if listed := confinedCall(b, nil, op.StatusOK, "status"); listed.Text != "no runs" || p.Received() != 0 {
		t.Fatalf("another agent was shown %q, and the site had %d writes", listed.Text, p.Received())
	}

	operator.OK("approve", held)
	confinedCall(operator, flags, op.StatusOK, "wait --approval "+held)
	if done := confinedCall(operator, flags, op.StatusOK, "finish"); done.Receipt["number"] == "" || p.Received() != 1 {
		t.Errorf("the receipt is %v, after %d writes", done.Receipt, p.Received())
	}
	confinedCall(operator, flags, op.StatusOK, "close")
	confinedCall(operator, flags, op.StatusDenied, "open "+p.Origin)
}

func TestOnlyTheOperatorsBindingTrustsItsTask(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, _ := countingSite(t)
	flags := []string{
		"--task",
		b.Write("task.yaml",
			"version: 1\nname: look\ngoal: Look.\nstart: "+site+"\nin_page: true\noutput: {type: string}\n"),
	}
	for caller, want := range map[*harness.Belay]op.Status{b: op.StatusDenied, b.Operator(): op.StatusOK} {
		confinedCall(caller, flags, op.StatusOK, "start task.yaml")
		confinedCall(caller, flags, want, "js --in-page 1")
	}
}

// atTerminal runs a command on a new terminal, and gives what it showed.
func atTerminal(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)
	number, _ := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err = command.Start()
	terminal.Close()
	if err != nil {
		t.Fatal(err)
	}
	defer command.Wait()
	shown, _ := io.ReadAll(screen) // it ends in an error when the terminal's last user has gone
	return string(shown)
}

func TestConfinedCommandEndsWithAllItStarted(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]int{syscall.SIGTERM: 7, syscall.SIGKILL: -1} {
		command := confinedCommand(harness.New(t).With("TMPDIR="+t.TempDir()),
			`trap 'exit 7' TERM; sleep 3600 & echo ready; wait`)
		pipe, _ := command.StdoutPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		out := bufio.NewReader(pipe)
		out.ReadString('\n')
		command.Process.Signal(signal)
		io.Copy(io.Discard, out) // it ends only when sleep has, too
		command.Wait()
		if command.ProcessState.ExitCode() != want {
			t.Errorf("after %s: %s", signal, command.ProcessState)
		}
	}
}

func TestLabDoneConfined(t *testing.T) {
	t.Parallel()
	l := startLab(t, harness.New(t))
	flags := []string{"--allow", l.origin, "--write", "evidence"}
	confinedShell(l.Belay, "belay open "+l.origin+` && belay click 'button "Pickup"'`, flags...)
	l.verdict(lab.OneOff)
	l.helper("shipping", labInput, labClick, labCheck)
	confinedCall(l.Belay, flags, op.StatusOK, "reload")
	confinedCall(l.Belay, flags, op.StatusOK, `helper prove shipping --out "$PWD/evidence/shipping"`)
	if _, err := os.Stat(filepath.Join(l.Dir, "evidence", "shipping", "checklist.md")); err != nil {
		t.Error(err)
	}
}
