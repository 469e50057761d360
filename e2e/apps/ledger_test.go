//go:build apps

package apps

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

func TestGiteaHasOneIssueAfterADroppedReplyOverHTTPS(t *testing.T) {
	t.Parallel()
	const title = "Opening hours differ"
	b := harness.New(t)
	gitea := newGiteaExample(t, b)
	behind, _ := url.Parse(gitea.URL)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(behind)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}}
	var submissions atomic.Int32
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/issues/new") {
			proxy.ServeHTTP(w, r)
			return
		}
		submissions.Add(1)
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(func() { testbed.HangUp(front) })

	authority := b.Write("authority.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	b.Policy("version: 1\ntrust_ca: [" + authority + "]\n")
	task, err := os.ReadFile(gitea.task)
	if err != nil {
		t.Fatal(err)
	}
	b.Write(gitea.task, strings.ReplaceAll(string(task), gitea.URL, front.URL))
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "gitea_password", "--site", front.URL)

	gitea.fillIn(title)
	held := gitea.submit(op.StatusWaiting)
	b.Operator().Want(op.StatusUnknown, "approve", held.Approval.ID)
	gitea.submit(op.StatusDenied)
	b.OK("daemon", "stop")
	if resumed := b.OK("resume", held.Run); resumed.State != "done" || resumed.Receipt["number"] != "1" {
		t.Errorf("the run is %s with the receipt %v, want done with the number 1", resumed.State, resumed.Receipt)
	}
	gitea.wantIssues(title)
	if submissions.Load() != 1 {
		t.Errorf("%d copies arrived", submissions.Load())
	}
}
