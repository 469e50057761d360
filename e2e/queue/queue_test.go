package queue

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

func TestQueuedRunsWaitWithNoBrowserAndSendOnceWhenApproved(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), b.Operator()
	b.Policy("version: 1\nqueue: {slots: 2, park_after: 0s}")
	task := site.Queued(b, "limits: {steps: 9}") // enough for one go, and not for two
	id := b.Enqueue(task, b.Rows("A", 3))
	b.Write("belay-workspace/helpers/purchase.ts", "the helper was pinned before this edit")
	rows := b.AwaitBatch(id, harness.Counts(op.RowWaiting, 3)).Rows
	b.Fails("queued", "resume", rows[0].Run)
	b.Want(op.StatusWaiting, "wait", "--approval", rows[0].Approval, "--timeout", "10ms")
	person.OK("daemon", "stop")
	person.OK("sessions").Has("no sessions")
	if site.Received() != 0 {
		t.Fatal("a write left with no approval")
	}
	person.OK("approve", rows[0].Approval).Has("The queue sends it")
	person.OK("reject", rows[1].Approval, "--reason", "not with "+demo.Password)
	person.OK("trace", "show", rows[1].Run, "--all").Has("not with").Lacks(demo.Password)
	b.AwaitBatch(id, func(b op.Batch) bool { return b.Counts["done"] == 1 && b.Counts["rejected"] == 1 })
	b.OK("batch", "cancel", id).Has("1 done, 1 rejected, 1 stopped")
	person.Want(op.StatusFailed, "approve", rows[2].Approval)
	if got := site.State(); site.Received() != 1 || len(got.WithRef("A-1")) != 1 {
		t.Fatalf("the site has %+v", got)
	}

	task = site.Queued(b, "limits: {steps: 9}")
	b.Want(op.StatusDenied, "submit", task, "A.csv", "--approve")
	b.Want(op.StatusInvalid, "submit", task, b.Write("other.csv", "ref,quantity\nA-9,1\nA-1,1\n")).
		Code("key_reused").
		Has("row 3")
	again := b.AwaitBatch(person.Enqueue(task, "A.csv", "--approve"), harness.Ended)
	site.CheckOnce(b, again)
	if site.Received() != 3 || !again.Rows[0].Earlier || again.Rows[1].Earlier {
		t.Fatalf("%d writes arrived for %+v", site.Received(), again)
	}
}

func TestApprovalBeforehandCoversOnlyWhatTheTaskForesees(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), b.Operator()
	task := site.Queued(b, "")
	over := b.AwaitBatch(person.Enqueue(task, b.Write("over.csv", "ref,quantity\nBIG,3\n"), "--approve"), harness.Ended)
	if row := over.Rows[0]; row.State != "rejected" || !strings.Contains(row.Reason, "total") {
		t.Fatalf("a row that is over the task's total is %+v", row)
	}
	source, _ := os.ReadFile(task)
	unforeseen := b.Write("unforeseen.yaml",
		strings.Replace(string(source), "request: POST /requests", "request: POST /elsewhere", 1))
	b.AwaitBatch(person.Enqueue(unforeseen, b.Rows("B", 1), "--approve"), harness.Counts(op.RowWaiting, 1))
	if site.Received() != 0 {
		t.Fatal("a write left that nobody had approved")
	}
}

func TestQueueAsksTheSiteAboutEveryWriteInDoubt(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), b.Operator()
	b.Policy("version: 1\nrecovery: {wait: 1s}")
	task := site.Queued(b, "")
	for fault, want := range map[demo.Fault]struct {
		state   string
		arrived int
	}{demo.DroppedReply: {"done", 1}, demo.ResetBeforeCommit: {"done", 2}, demo.ToastOnly: {"failed", 1}} {
		before := site.Received()
		site.Arm(fault, 1)
		batch := b.AwaitBatch(person.Enqueue(task, b.Rows(string(fault), 1), "--approve"), harness.Ended)
		if batch.Rows[0].State != want.state || site.Received()-before != want.arrived {
			t.Errorf("after %s, %d writes arrived for %+v", fault, site.Received()-before, batch.Rows[0])
		}
		if want.state == "done" {
			site.CheckOnce(b, batch)
		}
	}
	person.OK("alerts").Lacks("possible_duplicate")
}

// frontOf puts a function before each request to the purchasing site.
func frontOf(b *harness.Belay, before func(*demo.Site, *http.Request)) *harness.Purchase {
	site := demo.New()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(site, r)
		site.ServeHTTP(w, r)
	}))
	b.T.Cleanup(func() { testbed.HangUp(server) })
	b.Operator().Stdin(demo.Password).OK("secret", "set", demo.SecretName, "--site", server.URL)
	return &harness.Purchase{Site: site, Origin: server.URL}
}

func TestBatchSignsInOnceEachTimeItsLoginLapses(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Policy("version: 1\nrecovery: {wait: 1s}\nqueue: {slots: 3}")
	var submitted atomic.Int32
	site := frontOf(b, func(site *demo.Site, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.Path == "/requests" && submitted.Add(1) == 4 {
			site.ExpireLogins()
		}
	})
	batch := b.AwaitBatch(b.Operator().Enqueue(site.Queued(b, harness.SignsInByHelper), b.Rows("L", 8), "--approve"),
		harness.Ended)
	site.CheckOnce(b, batch)
	if site.State().Writes["POST /login"] != 2 {
		t.Fatalf("the site saw %v", site.State().Writes)
	}
}

func TestARowsOwnPagesShowThatItIsSignedIn(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Policy("version: 1\nqueue: {slots: 1}")
	var forms, lists atomic.Int32
	site := frontOf(b, func(_ *demo.Site, r *http.Request) {
		switch {
		case r.Method != http.MethodGet:
		case r.URL.Path == "/new":
			forms.Add(1)
		case r.URL.Path == "/requests" && r.URL.Query().Get("ref") == "O-2":
			lists.Add(1)
		}
		if r.URL.Path == "/requests" && r.URL.Query().Get("ref") == "O-1" {
			forms.Store(0) // the first row has signed in for the batch
		}
	})
	batch := b.AwaitBatch(b.Operator().Enqueue(site.Queued(b, harness.SignsInByHelper), b.Rows("O", 2), "--approve"),
		harness.Ended)
	site.CheckOnce(b, batch)
	if forms.Load() != 1 || lists.Load() != 2 {
		t.Fatalf("the second row loaded its form %d times and done %d times, want 1 and 2", forms.Load(), lists.Load())
	}
}

func TestAReceiptOnASignedOutPageIsNotBelieved(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), demo.New()
	var signedOut atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost && r.URL.Path == "/login":
			signedOut.Store(false)
		case r.URL.Path == "/requests" && r.Method == http.MethodGet && signedOut.Load():
			w.Header().Set("Content-Type", "text/html")
			_, _ = w.Write([]byte("<p>Sign in to look up a record, such as Request PR-0000"))
			return
		}
		site.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { testbed.HangUp(server) })
	person, purchase := b.Operator(), &harness.Purchase{Site: site, Origin: server.URL}
	person.Stdin(demo.Password).OK("secret", "set", demo.SecretName, "--site", server.URL)
	purchase.Task = purchase.Queued(b, harness.SignsInByHelper)
	purchase.Start(b, "S-1")
	purchase.FillIn(b, "S-1")
	held := b.Want(op.StatusWaiting, "click", `button "Submit"`).Approval.ID
	person.OK("approve", held)
	b.OK("wait", "--approval", held)
	site.ExpireLogins()
	signedOut.Store(true)
	if got, want := b.OK("finish").Receipt["number"], site.State().WithRef("S-1")[0].Number; got != want {
		t.Fatalf("the receipt is %s, and the site has %s", got, want)
	}
}

func TestBatchPausesForOnePersonToSignIn(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), b.Operator()
	task := site.Queued(b, "account: erp\nlogin: {signed_in: 'link \"Sign out\"'}")
	id := person.Enqueue(task, b.Rows("P", 5), "--approve")
	paused := b.AwaitBatch(id, func(b op.Batch) bool { return b.Paused != "" && b.Counts[op.RowQueued] == 4 })
	var waiting []op.Approval
	person.OK("approvals").Decode(&waiting)
	if len(waiting) != 1 || !strings.Contains(paused.Paused, "belay login") {
		t.Fatalf("the batch is %+v, and asks for %+v", paused, waiting)
	}
	person.OK("open", site.Origin+"/new")
	site.SignIn(person)
	person.OK("login", "erp")
	site.CheckOnce(b, b.AwaitBatch(id, harness.Ended))
	if site.State().Writes["POST /login"] != 1 {
		t.Fatalf("the site saw %v", site.State().Writes)
	}
}

func TestWrongPasswordIsTriedOnceForAWholeBatch(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site, person := harness.NewPurchase(b), b.Operator()
	person.Stdin("not the password").OK("secret", "set", demo.SecretName, "--site", site.Origin)
	batch := b.AwaitBatch(person.Enqueue(site.Queued(b, harness.SignsInByHelper), b.Rows("W", 6), "--approve"),
		harness.Ended)
	if batch.Counts["login_failed"] != 6 || site.State().Writes["POST /login"] != 1 {
		t.Fatalf("the site saw %v for %+v", site.State().Writes, batch)
	}
}

func TestQueueKeepsToASitesLimitAndWaitsOutAFreeze(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	var mu sync.Mutex
	var order []string
	site := frontOf(b, func(_ *demo.Site, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPost {
			order = append(order, r.URL.Path)
		}
	})
	b.Policy("version: 1\nsessions: {per_browser: 2}\nsites: [{origin: " + site.Origin + ", limits: {concurrency: 1}}]")
	person := b.Operator()
	person.OK("freeze", "--site", site.Origin)
	id := person.Enqueue(site.Queued(b, ""), b.Rows("F", 3), "--approve")
	b.OK("batch", "status", id).Has("3 queued", "frozen")
	person.OK("unfreeze", "--site", site.Origin)
	site.CheckOnce(b, b.AwaitBatch(id, harness.Ended))
	if got := strings.Join(order, ""); got != strings.Repeat("/login/requests", 3) {
		t.Fatalf("the runs overlapped: %s", got)
	}
}

func TestRunningRowWaitsOutAFreezeOrABadPolicy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		login, at   string
		hold, letGo func(*harness.Belay)
	}{
		"frozen before its write":   {"", "GET /new", freezeAll, unfreezeAll},
		"frozen before its sign-in": {harness.SignsInByHelper, "GET /login", freezeAll, unfreezeAll},
		"typo before its write":     {"", "POST /login", mistypePolicy, mendPolicy},
		"typo after its write":      {"", "POST /requests", mistypePolicy, mendPolicy},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t)
			reached, held := make(chan struct{}), make(chan struct{})
			var once sync.Once
			site := frontOf(b, func(_ *demo.Site, r *http.Request) {
				if r.Method+" "+r.URL.Path == c.at {
					once.Do(func() { close(reached); <-held })
				}
			})
			release := sync.OnceFunc(func() { close(held) })
			defer release()
			person := b.Operator()
			id := person.Enqueue(site.Queued(b, c.login), b.Rows("H", 1), "--approve")
			<-reached
			c.hold(person)
			release()
			harness.Eventually(t, "its turn ends",
				func() bool { return strings.Contains(person.OK("daemon", "status").Text, " 0 sessions") })
			c.letGo(person)
			site.CheckOnce(b, b.AwaitBatch(id, harness.Ended))
			if site.Received() != 1 {
				t.Fatalf("%d writes arrived", site.Received())
			}
		})
	}
}

func freezeAll(b *harness.Belay)   { b.OK("freeze", "--all") }
func unfreezeAll(b *harness.Belay) { b.OK("unfreeze", "--all") }
func mendPolicy(b *harness.Belay)  { b.Policy("version: 1\n") }

func mistypePolicy(b *harness.Belay) {
	b.Policy("version: 1\nalow: []\n")
	b.Want(op.StatusInvalid, "batch", "list").Code("bad_policy").Has("line 2")
}

func TestApprovingAFileAgainReachesRowsThatWaitWithABrowser(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	b.Policy("version: 1\nqueue: {park_after: 1h}")
	task, rows := site.Queued(b, ""), b.Rows("A", 2)
	b.AwaitBatch(b.Enqueue(task, rows), harness.Counts(op.RowWaiting, 2))
	site.CheckOnce(b, b.AwaitBatch(b.Operator().Enqueue(task, rows, "--approve"), harness.Ended))
}
