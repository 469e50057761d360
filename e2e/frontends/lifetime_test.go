//go:build unix

package frontends

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// processesWith lists the ids of the processes whose command line has each text.
func processesWith(t *testing.T, texts ...string) (ids []int) {
	t.Helper()
	output, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,args=").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		var id int
		matches := true
		for _, text := range texts {
			matches = matches && strings.Contains(line, text)
		}
		if _, err := fmt.Sscan(line, &id); err == nil && matches {
			ids = append(ids, id)
		}
	}
	return ids
}

// Each command's output is a pipe here, and Output returns only once that has closed.
func TestTenFirstCommandsShareOneDaemon(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	var commands sync.WaitGroup
	for i := range 10 {
		commands.Go(func() {
			output, err := site.In(fmt.Sprint("s", i)).
				Command("open", site.URL+"/cookie", "--timeout", "2m").
				CombinedOutput()
			if err != nil || !strings.Contains(string(output), "0 cookies") {
				t.Errorf("session %d: %v\n%s", i, err, output)
			}
		})
	}
	commands.Wait()
	site.OK("daemon", "status").Has("10 sessions")
	site.In("s3").OK("reload").Has("1 cookies")
	site.In("s3").OK("close")
	site.In("s3").Fails("no_page", "snapshot")
	site.In("s3").OK("open", site.URL+"/cookie").Has("0 cookies")
}

func TestKilledDaemonLeavesNothingAndTheLossIsTold(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	site.OK("open", site.URL+"/names.html")
	profiles := filepath.Join(site.Home, "profiles")
	if len(processesWith(t, profiles)) == 0 {
		t.Fatal("no browser was found to begin with")
	}
	syscall.Kill(site.OK("daemon", "status").PID, syscall.SIGKILL)
	harness.Eventually(t, "the browser and its profile are gone", func() bool {
		left, _ := os.ReadDir(profiles)
		return len(left) == 0 && len(processesWith(t, profiles)) == 0
	})
	site.Fails("session_lost", "snapshot").Has(site.URL + "/names.html")
	site.OK("open", site.URL+"/article.html").Has("lost its cookies")
}

func TestCrashedRendererIsRecovered(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	site.OK("open", site.URL+"/names.html")
	// The daemon runs its browser in a process group of its own, whose leader names the profile.
	group, err := syscall.Getpgid(processesWith(t, filepath.Join(site.Home, "profiles"))[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range processesWith(t, "--type=renderer") {
		if own, _ := syscall.Getpgid(id); own == group {
			syscall.Kill(id, syscall.SIGKILL)
		}
	}
	site.Fails("crashed", "click", `button "Save"`).Has("reload")
	site.In("other").OK("open", site.URL+"/article.html")
	site.OK("reload").Has(`button "Save"`)
	site.OK("snapshot").Has("tab 1")
}

func TestAnotherBuildReplacesOnlyAnIdleDaemon(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	self, _ := os.Executable()
	program, err := os.ReadFile(self)
	newer := filepath.Join(t.TempDir(), "belay")
	syscall.ForkLock.RLock() // a child forked while the copy is open for writing would make it "busy"
	if err == nil {
		err = os.WriteFile(newer, append(program, 0), 0o755)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	withNewer := func(args ...string) string {
		command := site.Command(args...)
		command.Path = newer
		output, _ := command.Output()
		return string(output)
	}
	site.OK("open", site.URL+"/names.html")
	old := site.OK("daemon", "status").PID
	output := withNewer("snapshot")
	if !strings.Contains(output, `button "Save"`) || !strings.Contains(output, "another build") {
		t.Errorf("with a page open:\n%s", output)
	}
	site.OK("close")
	output = withNewer("open", site.URL+"/names.html")
	if strings.Contains(output, "another build") || site.OK("daemon", "status").PID == old {
		t.Errorf("the idle daemon was kept:\n%s", output)
	}
}

func TestNoChromeSaysWhatToDo(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.With("PATH=/nonexistent", "BELAY_CHROME=/nonexistent/chrome").
		Fails("no_chrome", "open", "http://127.0.0.1:1").
		Has("BELAY_CHROME")
	b.With("BELAY_CHROME=/bin/false").Fails("chrome_exited", "open", "http://127.0.0.1:1").Has("doctor")
	b.With("BELAY_CHROME=/nonexistent/chrome").Fails("doctor", "doctor").Has("FAIL browser")
	b.OK("doctor").Has("ok   browser")
	b.Want(op.StatusInvalid, "clik")
	b.Want(op.StatusInvalid, "click")
	b.Want(op.StatusInvalid, "snapshot", "--timeout", "5").Has("30s")
}

func TestAttachingLeavesTheUsersTabsAlone(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	debugger := harness.StartUsersChrome(t)
	for _, page := range []string{"/article.html", "/frozen.html"} {
		request, _ := http.NewRequest(http.MethodPut, debugger.String()+"/json/new?"+site.URL+page, nil)
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		}
	}
	harness.Eventually(t, "the user's tabs are open", func() bool { return len(usersTabs(t, debugger, site.URL)) == 2 })
	before := usersTabs(t, debugger, site.URL)

	// A browser that asks for consent describes nothing, and takes its time over the one connection.
	var described struct{ WebSocketDebuggerURL string }
	getJSON(t, debugger.String()+"/json/version", &described)
	socket, _ := url.Parse(described.WebSocketDebuggerURL)
	var connections atomic.Int32
	asking := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/devtools/browser" {
			http.NotFound(w, r)
			return
		}
		connections.Add(1)
		r.URL.Path = socket.Path
		httputil.NewSingleHostReverseProxy(debugger).ServeHTTP(w, r)
	}))
	t.Cleanup(asking.Close)

	attached := site.With("BELAY_CDP=" + asking.URL)
	attached.OK("open", site.URL+"/names.html")
	attached.OK("snapshot").Has("tab 1")
	attached.OK("click", `button "Save"`)
	site.got("save")
	attached.OK("tabs").Lacks("article", "frozen")
	attached.OK("daemon", "stop")
	harness.Eventually(t, "only the user's tabs are left",
		func() bool { return fmt.Sprint(usersTabs(t, debugger, site.URL)) == fmt.Sprint(before) })
	if connections.Load() != 1 {
		t.Errorf("belay connected %d times", connections.Load())
	}
}

func usersTabs(t *testing.T, debugger *url.URL, origin string) map[string]string {
	t.Helper()
	var targets []struct{ ID, Type, URL string }
	getJSON(t, debugger.String()+"/json/list", &targets)
	tabs := map[string]string{}
	for _, target := range targets {
		if target.Type == "page" && strings.HasPrefix(target.URL, origin) {
			tabs[target.ID] = target.URL
		}
	}
	return tabs
}

func getJSON(t *testing.T, url string, into any) {
	t.Helper()
	response, err := http.Get(url)
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestDemoRunsToAReceipt(t *testing.T) {
	t.Parallel()
	if result := harness.New(t).OK("demo"); result.Receipt["number"] != "PR-1001" || result.State != "done" {
		t.Errorf("the demo ended with %s", result.Raw)
	}
}
