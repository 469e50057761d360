//go:build apps

package apps

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
	"belay/internal/service/alerts"
)

// serveBehindProxy runs belay serve behind a proxy that ends TLS, and gives the proxy's origin.
func serveBehindProxy(t *testing.T, b *harness.Belay) (origin string) {
	inner := &url.URL{Scheme: "http", Host: testbed.ReservePort(t).Addr()}
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(inner))
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	t.Cleanup(func() { testbed.HangUp(proxy) })
	server := b.Command("serve", "--json", "--listen", inner.Host, "--behind-proxy", "--url", proxy.URL)
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Process.Signal(syscall.SIGTERM); server.Wait() })
	var ready op.Result
	if err := json.NewDecoder(output).Decode(&ready); err != nil || ready.URL != inner.String() {
		t.Fatalf("belay serve did not start: %v %v", err, ready)
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	b.Write("proxy.pem", string(authority))
	return proxy.URL
}

func TestConsoleOfAFleetBehindAProxyFromAWebhooksLink(t *testing.T) {
	t.Parallel()
	links := make(chan string, 9)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event alerts.Event
		if json.NewDecoder(r.Body).Decode(&event) == nil && event.Type == "approval" {
			links <- event.Link
		}
	}))
	t.Cleanup(hook.Close)
	machine, worker := twoHomes(t, testbed.Postgres(t).NewDatabase(t))
	machine.Write(filepath.Join(machine.Home, "hook.key"), "signing-secret")
	machine.Policy("version: 1\nwebhook: {url: '" + hook.URL + "', secret_file: hook.key}")
	site := harness.NewPurchase(machine)
	origin := serveBehindProxy(t, machine)
	worker.Worker()
	remote := &harness.Server{Belay: machine, URL: origin, CA: filepath.Join(machine.Dir, "proxy.pem")}
	erin := remote.As(remote.Token("erin", "operator", "default"))
	dana := remote.As(remote.Token("dana", "approver", "default"))

	batch := erin.Enqueue(site.Queued(erin, ""), erin.Rows("S", 1))
	link := <-links
	if !strings.HasPrefix(link, origin+"/approvals/") {
		t.Fatalf("the webhook links to %s", link)
	}
	person := harness.Open(t, link).Sees("Sign in to belay")
	person.Go(strings.TrimPrefix(dana.OK("console").URL, origin)).Sees("Approval a1", "S-1", "approver of default")
	person.Click("Approve a1").SeesInView(".notice.good", "PR-1001")
	site.CheckOnce(erin, erin.AwaitBatch(batch, harness.Ended))

	person.Click("Trace of").Sees("Done, with a receipt", "POST "+site.Origin+"/requests")
	person.Click("Batches").Click(batch).Sees("1 done", "PR-1001").Click("For a person").Sees("No such rows")
	results := person.Downloads("S.results.csv", func() { person.Click("Download the results") })
	if !strings.Contains(results, "S-1,2,done,r1,PR-1001") {
		t.Errorf("the results are %q", results)
	}
}

func TestConsoleReleasesNothingThatClamdHasNotPassed(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		files := map[string]string{"/clean.txt": "an ordinary file", "/marked.txt": testbed.MalwareMarker}
		if content, isFile := files[r.URL.Path]; isFile {
			w.Header().Set("Content-Disposition", "attachment")
			fmt.Fprint(w, content)
			return
		}
		fmt.Fprint(w, `<!doctype html><a href=/clean.txt>clean</a> <a href=/marked.txt>marked</a>`)
	}))
	t.Cleanup(site.Close)
	clamd, b := testbed.Use(t, testbed.StartClamd), harness.New(t)
	b.Policy("version: 1\nfiles: {clamd: " + filepath.Join(b.Dir, "down.sock") + "}\n")
	b.OK("open", site.URL)
	var clean, marked struct{ ID string }
	b.Want(op.StatusFailed, "download", `link "clean"`).Decode(&clean)
	b.Want(op.StatusFailed, "download", `link "marked"`).Decode(&marked)

	person := harness.NewPerson(b).Go("/alerts")
	release := func(id string) *harness.Person { return person.Click("Release " + id).Click("Release " + id) }
	release(clean.ID).SeesInView(".told .bad", "could not be scanned")
	b.Policy("version: 1\nfiles: {clamd: " + clamd.Socket + "}\n")
	release(marked.ID).SeesInView(".told .bad", testbed.MalwareName).Look("quarantine")
	release(clean.ID).SeesInView(".told .notice", "saved")
	if entries, _ := os.ReadDir(b.Dir); len(entries) != 1 || entries[0].Name() != "clean.txt" {
		t.Errorf("the folder has %v", entries)
	}
	b.Operator().OK("quarantine", "list").Has(marked.ID).Lacks(clean.ID)
}
