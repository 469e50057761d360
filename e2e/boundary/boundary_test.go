package boundary

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
	"belay/internal/platform/home"
)

const payForm = `<title>Pay</title><form method=post action="/pay"><label>Amount <input name=amount value=640></label><button>Pay</button></form>`

// payTask is a task on a site with payForm, with more fields.
func payTask(site *harness.Witness, more string) string {
	return "version: 1\nname: pay\ngoal: Pay.\nstart: " + site.URL + "/\ndone: {at: /receipts, text: Paid}\n" + more
}

func TestOnlyWebSchemesOpen(t *testing.T) {
	t.Parallel()
	b, site := harness.Shared(t), harness.NewWitness(t, "127.0.0.1")
	file := "file://" + filepath.ToSlash(b.Write("private.txt", "kept-on-disk"))
	site.Handle("/redirect", http.RedirectHandler(file, http.StatusFound).ServeHTTP)
	b.OK("open", site.Page("/", `<a href="`+file+`">File</a><iframe src="`+file+`"></iframe>`)).Lacks("kept-on-disk")
	for _, url := range []string{
		file, " FiLe:" + file[5:], "fi\tle:" + file[5:], "view-source:" + site.URL, "chrome://version",
		"devtools://devtools/", "about:version",
		"javascript:document.title='x'", "data:text/html,<p>x", "blob:" + site.URL + "/1", "filesystem:" + site.URL + "/temporary/x", "ftp://" + site.Addr + "/",
	} {
		b.Want(op.StatusDenied, "open", url).Code("scheme_forbidden")
	}
	b.Want(op.StatusDenied, "tab", "new", file).Code("scheme_forbidden")
	b.Run("click", `link "File"`).Lacks("kept-on-disk")
	if result := b.Run("open", site.URL+"/redirect").Lacks("kept-on-disk"); result.Status == op.StatusOK {
		t.Error("a redirect to a file was reported as ok")
	}
}

func TestALinkToAnotherSiteIsNotFollowedButMayBeOpened(t *testing.T) {
	t.Parallel()
	b, site, other := harness.New(t), harness.NewWitness(t, "127.0.0.2"), harness.NewWitness(t, "127.0.0.3")
	b.Policy(secondSiteIsRemote)
	site.Handle("/moved", http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)
	b.OK(
		"open",
		site.Page("/",
			`<a href="`+other.URL+`/offer">Offer</a> <a target=_blank href="`+other.URL+`/offer">Window</a> <a href="/moved">Moved</a>`),
	)
	b.Want(op.StatusDenied, "click", `link "Offer"`).Code("link_to_other_site").Has("belay open")
	awaitNews(b, b.Run("click", `link "Window"`), "was not followed")
	if other.Connections() != 0 {
		t.Fatalf("the other site got %q", other.Requests(""))
	}
	b.OK("click", `link "Moved"`).Has("now on another site: " + other.URL)
	b.OK("open", other.URL+"/offer")
}

func TestAnAllowListIsNeverWidened(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewWitness(t, "127.0.0.1")
	cdn := harness.NewWitness(t, "127.0.0.1")
	other := harness.NewWitness(t, "127.0.0.2")
	page := site.Page(
		"/",
		`<script src="`+cdn.Page(
			"/lib.js", `document.write('Library loaded')`,
		)+`"></script><form method=post action="`+cdn.URL+`"><button>Post</button></form>`,
	)
	b.OK("open", page, "--allow", site.URL, "--assets", cdn.URL).Has("Library loaded")
	b.Want(op.StatusDenied, "click", `button "Post"`).Code("assets_only")
	for range 2 {
		b.Want(op.StatusDenied, "open", cdn.URL).Code("assets_only")
		b.Want(op.StatusDenied, "open", other.URL).Code("outside_allow")
		b.Want(op.StatusDenied, "open", other.URL, "--allow", other.URL, "--allow", site.URL).Code("outside_allow")
		b.Want(op.StatusDenied, "start", b.Write("task.yaml", payTask(other, ""))).Code("outside_allow")
		b.OK("open", page)
		b.OK("daemon", "stop")
	}
	cdn.Expect(0, "POST")
	if other.Connections() != 0 {
		t.Fatalf("the other site got %q", other.Requests(""))
	}
	b.OK("close")
	b.OK("open", other.URL)
}

func TestAMalformedPolicyOrTaskRunsNothing(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	rule := "version: 1\nsites:\n  - origin: " + site.URL + "\n    writes:\n      - "
	for content, line := range map[string]int{
		"version: 1\nalow: [loopback]\n":                        2,
		"version: 1\nmode: enforce\nallow: [loopback\n":         3,
		"version: 1\nallow: [loopback]\nallow: [public]\n":      3,
		rule + "{request: POST /pay, then: aprove}\n":           5,
		rule + "{control: 'key \"Ctl+s\"', then: deny}\n":       5,
		rule + "{control: 'buton \"Delete\"', then: approve}\n": 5,
	} {
		b.Policy(content)
		b.Want(op.StatusInvalid, "open", site.URL).Has(fmt.Sprintf("policy.yaml line %d", line))
	}
	b.Want(op.StatusInvalid, "start", b.Write("good.yaml", payTask(site, "")))
	b.Policy("version: 1\n")
	b.Want(op.StatusInvalid, "start", b.Write("bad.yaml", payTask(site, "wrytes: []\n"))).
		Has("bad.yaml line 6", "writes")
	if site.Connections() != 0 {
		t.Fatalf("the site got %q", site.Requests(""))
	}
	b.OK("open", site.Page("/", payForm))
	b.Policy("version: 1\nallow: 7: [\n")
	b.Want(op.StatusInvalid, "click", `button "Pay"`)
	site.Expect(0, "POST")
}

func TestThePolicyIsTheCeilingForSessionsTasksAndTenants(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	shared := harness.NewWitness(t, "127.0.0.1")
	own := harness.NewWitness(t, "127.0.0.1")
	outside := harness.NewWitness(t, "127.0.0.2")
	own.Page("/", payForm)
	b.Policy(fmt.Sprintf(`version: 1
allow: [%[1]s, %[2]s]
tenants:
  acme: {allow: [%[1]s]}
  globex:
    sites: [{origin: %[2]q, writes: [{request: POST /pay, then: deny}]}]
`, shared.URL, own.URL))
	b.Want(op.StatusDenied, "open", shared.URL).Code("tenant_unlisted")
	b.Want(op.StatusDenied, "open", shared.URL, "--tenant", "initech").Code("tenant_unlisted")
	b.OK("open", shared.URL, "--tenant", "acme")
	b.Want(op.StatusDenied, "open", own.URL, "--tenant", "acme").Code("outside_policy").Has("this tenant's allow")
	b.In("new").
		Want(op.StatusDenied, "open", outside.URL, "--allow", outside.URL, "--tenant", "globex").
		Code("outside_policy").
		Has("add " + outside.URL + " to allow")
	b.Operator().
		Want(op.StatusDenied, "start", b.Write("outside.yaml", payTask(outside, "")), "--tenant", "globex").
		Code("outside_policy")
	if own.Connections()+outside.Connections() != 0 {
		t.Fatal("a refused site was reached")
	}
	b.Operator().
		OK("start", b.Write("own.yaml", payTask(own, "writes: [{request: POST /pay, then: allow}]\n")),
			"--tenant", "globex")
	b.Want(op.StatusDenied, "click", `button "Pay"`, "--tenant", "globex").Code("rule").Has("line 6")
	own.Expect(0, "POST")
}

func TestReportModePassesWhatItWouldStopAndSaysSo(t *testing.T) {
	t.Parallel()
	b, site, other := harness.New(t), harness.NewWitness(t, "127.0.0.2"), harness.NewWitness(t, "127.0.0.3")
	b.Policy(secondSiteIsRemote + "mode: report\nallow: [" + other.URL + "]\n")
	b.OK("open", site.Page("/", payForm), "--allow", site.URL).Has("would deny", "the policy does not allow "+site.URL)
	b.OK("click", `button "Pay"`).Has("would hold POST " + site.URL + "/pay")
	site.Expect(1, "POST /pay")
	b.Want(op.StatusDenied, "open", other.URL).Code("outside_allow")
	b.Want(op.StatusDenied, "open", "file://"+filepath.ToSlash(b.Dir)).Code("scheme_forbidden")
}

func TestASiteThatForbidsAutomationEndsTheRun(t *testing.T) {
	t.Parallel()
	b, forbidden, polite := harness.New(t), harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
	polite.Page("/robots.txt", "User-agent: *\nDisallow: /private\n")
	polite.Page("/", `<a href="/private/list">List</a> <a href="/moved">Moved</a>`)
	polite.Handle("/moved", http.RedirectHandler("/private/list", http.StatusFound).ServeHTTP)
	b.Policy(
		fmt.Sprintf(
			"version: 1\nsites:\n  - {origin: %q, automation: forbidden}\n  - {origin: %q, automation: robots}\n",
			forbidden.URL, polite.URL),
	)
	wantEnded := func(result harness.Result) {
		t.Helper()
		result.Code("site_forbids")
		if result.State != "site_forbids" {
			t.Fatalf("the run is %q", result.State)
		}
	}
	wantEnded(b.Want(op.StatusDenied, "start", b.Write("forbidden.yaml", payTask(forbidden, ""))))
	b.In("alias").
		Want(op.StatusDenied, "open", strings.Replace(forbidden.URL, "127.0.0.1", "localhost", 1)).
		Code("site_forbids")
	for _, link := range []string{"List", "Moved"} {
		b.In(link).OK("start", b.Write("polite.yaml", payTask(polite, "")))
		wantEnded(b.In(link).Want(op.StatusDenied, "click", `link "`+link+`"`))
	}
	b.In("plain").Want(op.StatusDenied, "open", polite.URL+"/private").Code("site_forbids").Has("robots.txt")
	polite.Expect(0, "/private")
	if forbidden.Connections() != 0 {
		t.Fatal("the forbidden site was reached")
	}
}

func TestATaskLoosensNothingUntilItsHashIsTrusted(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.2")
	b.Policy(secondSiteIsRemote)
	site.Page("/", payForm)
	content := payTask(site, "writes: [{request: POST /pay, then: allow}]\n")
	task := b.Write("task.yaml", content)
	pay := func(want op.Status, flags ...string) {
		t.Helper()
		b.OK(append([]string{"start", task}, flags...)...)
		b.Want(want, append([]string{"click", `button "Pay"`}, flags...)...)
		b.OK(append([]string{"close"}, flags...)...)
	}
	b.Want(op.StatusDenied, "task", "trust", task).Code("operator_only")
	pay(op.StatusWaiting)
	b.Operator().OK("task", "trust", task).Has("POST /pay")
	pay(op.StatusWaiting, "--tenant", "other")
	b.Write(task, content+"# edited\n")
	pay(op.StatusWaiting)
	site.Expect(0, "POST")
	b.Write(task, content)
	pay(op.StatusOK)
	b.Operator().OK("task", "trust", task, "--remove")
	pay(op.StatusWaiting)
	site.Expect(1, "POST")
}

func TestTheDaemonsDoorsAreShut(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	b.OK("open", site.URL)
	for _, path := range []string{home.Dir(b.Home).Socket(), home.Dir(b.Home).Token()} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s is open to others: %v %v", path, info, err)
		}
	}
	if runtime.GOOS != "linux" {
		return // the rest reads /proc
	}
	ports := listeningPorts(t, b.OK("daemon", "status").PID)
	if len(ports) != 1 {
		t.Fatalf("the daemon and its browser listen on %v, want only the session's proxy", ports)
	}
	proxy := fmt.Sprint("127.0.0.1:", ports[0])
	for _, request := range []string{"GET " + site.URL + "/stranger", "CONNECT " + site.Addr} {
		conn, err := net.Dial("tcp", proxy)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n\r\n", request, site.Addr)
		if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, " 407 ") {
			t.Errorf("a stranger's %s was answered %q", request, status)
		}
		conn.Close()
	}
	site.Expect(0, "/stranger")
	b.In("other").Want(op.StatusDenied, "open", "http://"+proxy+"/").Code("own_port")
	for _, script := range []string{`fetch('http://PROXY/')`, `new WebSocket('ws://PROXY/')`} {
		page := site.Page(
			"/",
			"<script>"+strings.ReplaceAll(
				script, "PROXY", strings.Replace(proxy, "127.0.0.1", "localhost", 1),
			)+"</script>",
		)
		awaitNews(b, b.OK("open", page), "(own_port)")
	}
}

// listeningPorts lists the TCP ports on which a process and its descendants listen.
func listeningPorts(t *testing.T, pid int) (ports []int) {
	tables, _ := os.ReadFile("/proc/net/tcp")
	more, _ := os.ReadFile("/proc/net/tcp6")
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		for line := range strings.Lines(string(tables) + string(more)) {
			const listening = "0A"
			if columns := strings.Fields(line); columns[3] == listening && target == "socket:["+columns[9]+"]" {
				var port int
				fmt.Sscanf(columns[1][strings.IndexByte(columns[1], ':')+1:], "%X", &port)
				ports = append(ports, port)
			}
		}
	}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			var child int
			fmt.Sscanf(path, "/proc/%d/status", &child)
			ports = append(ports, listeningPorts(t, child)...)
		}
	}
	return ports
}
