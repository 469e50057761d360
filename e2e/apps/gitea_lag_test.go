//go:build apps

package apps

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

// retryingFetch has a page try a new issue three times, each with a new request id, until a whole reply comes.
const retryingFetch = `
	const plainFetch = fetch;
	window.fetch = async (to, options) => {
		const files = options?.method?.toUpperCase() === "POST" && String(to).endsWith("/issues/new");
		if (!files) return plainFetch(to, options);
		for (let attempt = 0; attempt < 3; attempt++) {
			options.body.set("request_id", crypto.randomUUID());
			try {
				const reply = await plainFetch(to, options);
				await reply.clone().text();
				return reply;
			} catch {}
		}
		await plainFetch("/front/gave-up");
		throw new Error("no reply");
	};`

// laggingFront stands before Gitea. Its pages retry, its reply to a new issue breaks
// off, and its search shows no issue until the test lets it catch up.
type laggingFront struct {
	proxy       *httputil.ReverseProxy
	caughtUp    atomic.Bool
	submissions atomic.Int32
	gaveUp      atomic.Int32 // how often a page has used up its tries
}

func newLaggingFront(behind *url.URL) *laggingFront {
	return &laggingFront{proxy: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(behind)
			r.SetXForwarded()
			r.Out.Host = r.In.Host
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: addRetries,
	}}
}

func addRetries(reply *http.Response) error {
	if reply.Request.Method != http.MethodGet || !strings.HasSuffix(reply.Request.URL.Path, "/issues/new") {
		return nil
	}
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	page = bytes.Replace(page, []byte("</head>"), []byte(`<script src="/front/retry.js"></script></head>`), 1)
	reply.Body = io.NopCloser(bytes.NewReader(page))
	reply.Header.Set("Content-Length", strconv.Itoa(len(page)))
	return err
}

func (f *laggingFront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/front/retry.js":
		w.Header().Set("Content-Type", "text/javascript")
		io.WriteString(w, retryingFetch)
	case r.URL.Path == "/front/gave-up":
		f.gaveUp.Add(1)
	case r.Method == http.MethodPost && r.URL.Path == testbed.GiteaRepo+"/issues/new":
		f.submissions.Add(1)
		f.proxy.ServeHTTP(httptest.NewRecorder(), r)
		w.Header().Set("Content-Length", "100")
		io.WriteString(w, `{"redir`)
	case r.URL.Path == testbed.GiteaRepo+"/issues" && !f.caughtUp.Load():
		r.URL.RawQuery = "state=all&q=unindexed"
		fallthrough
	default:
		f.proxy.ServeHTTP(w, r)
	}
}

func TestGiteaHasOneIssueBehindAFrontThatLagsAndRetries(t *testing.T) {
	t.Parallel()
	for _, rule := range []string{"approve", "allow"} {
		t.Run(rule, func(t *testing.T) { fileIssueBehindLaggingFront(t, rule) })
	}
}

func fileIssueBehindLaggingFront(t *testing.T, rule string) {
	const title = "Opening hours differ"
	b := harness.New(t)
	gitea := newGiteaExample(t, b)
	behind, _ := url.Parse(gitea.URL)
	front := newLaggingFront(behind)
	server := httptest.NewServer(front)
	t.Cleanup(func() { testbed.HangUp(server) })
	task, err := os.ReadFile(gitea.task)
	if err != nil {
		t.Fatal(err)
	}
	edits := strings.NewReplacer(
		gitea.URL, server.URL,
		"then: approve", "then: "+rule,
		"done:\n", "done:\n  within: 1h\n",
	)
	b.Write(gitea.task, edits.Replace(string(task)))
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "gitea_password", "--site", server.URL)

	gitea.fillIn(title)
	if rule == "approve" {
		b.Operator().OK("approve", gitea.submit(op.StatusWaiting).Approval.ID)
	} else {
		gitea.submit(op.StatusOK).Has("sent POST")
	}
	harness.Eventually(t, "the page has used up its tries", func() bool { return front.gaveUp.Load() == 1 })
	gitea.wantIssues(title)
	b.Operator().OK("approvals").Lacks(title)

	b.Want(op.StatusUnknown, "finish").Code("not_listed_yet").Has("Do not repeat it").Lacks("nothing was committed")
	gitea.submit(op.StatusDenied).Code("already_sent")
	harness.Eventually(t, "the page has used up its tries again", func() bool { return front.gaveUp.Load() == 2 })

	front.caughtUp.Store(true)
	finished := b.OK("finish")
	if finished.State != "done" || finished.Receipt["number"] != "1" || len(finished.Duplicates) > 0 {
		t.Errorf("finish gave %s, want done with the number 1 alone", finished.Raw)
	}
	gitea.wantIssues(title)
	if copies := front.submissions.Load(); copies != 1 {
		t.Errorf("%d copies arrived", copies)
	}
}
