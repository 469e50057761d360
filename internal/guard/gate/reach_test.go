package gate

import (
	"net/http"
	"net/url"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
)

func TestOnlyABlockedNavigationDeniesTheStep(t *testing.T) {
	w, other := newWorld(t, ""), newSite(t, false)
	b := w.open(Config{})
	b.Narrow(must(policy.ParsePatterns(w.site.URL)), nil, false)
	report := b.during(b.pressing("More"), func() {
		b.request(Request{Method: http.MethodGet, URL: other.URL + "/a.png"})
		b.request(Request{Method: http.MethodPost, URL: other.URL + "/x", Kind: Beacon})
		// A socket is not intercepted, and meets only the proxy.
		direct := must(
			b.transport.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodPost, other.URL, nil))),
		)
		check(t, direct.Body.Close())
	})
	if report.Status != op.StatusOK || len(report.Blocked) != 1 || report.Blocked[0].Count != 3 ||
		len(other.committed()) != 0 {
		t.Errorf("report: %+v", report)
	}
	wantMention(t, report.Notes(), "blocked 3 requests to "+other.URL)
	report = b.during(b.pressing("More"),
		func() { b.request(Request{Method: http.MethodGet, URL: other.URL, Kind: Page}) })
	wantReport(t, report, op.StatusDenied, "outside_allow")
	b.want(op.StatusDenied, "outside_allow", other.URL+"/orders", "a=1")
	report = b.during(b.pressing("Submit"), func() { <-b.post("/moved?to="+other.URL, "a=1").ended })
	wantReport(t, report, op.StatusDenied, "outside_allow")
	report = b.during(Action{Verb: "snapshot"}, func() {})
	if err := b.CheckOpen(other.URL); !op.HasCode(err, "outside_allow") || len(report.Blocked) != 0 {
		t.Errorf("CheckOpen: %v; blocks told twice: %+v", err, report.Blocked)
	}
}

func TestRobots(t *testing.T) {
	for _, secure := range []bool{false, true} {
		w := newWorldAt(t, newSite(t, secure), "sites: [{origin: 'SITE', automation: robots}]")
		b := w.open(Config{TerminateTLS: true})
		if err := b.CheckOpen(w.site.URL + "/private/1"); !op.HasCode(err, "site_forbids") {
			t.Errorf("CheckOpen: %v", err)
		}
		report := b.during(b.pressing("More"),
			func() { b.request(Request{Method: http.MethodGet, URL: "/private/2", Kind: Page}) })
		wantReport(t, report, op.StatusDenied, "site_forbids")
	}
}

func TestMisdirectedSecretTripsTheWire(t *testing.T) {
	const password = "correct horse/9"
	w, other := newWorld(t, ""), newSite(t, false)
	secrets, tripped := new(redact.Redactor), make(chan string, 1)
	secrets.Add("erp", password)
	b := w.open(
		Config{
			Redactor:    secrets,
			Misdirected: onlyTo(w.site.URL, secrets),
			Tripped:     func(why string) { tripped <- why },
		},
	)
	b.want(op.StatusOK, "", "/login", "p="+url.QueryEscape(password))
	var leak *sent
	report := b.during(b.pressing("More"), func() {
		leak = b.request(Request{Method: http.MethodGet, URL: other.URL + "/a.png?x=" + url.QueryEscape(password)})
	})
	wantReport(t, report, op.StatusDenied, "secret_misdirected")
	wantMention(t, []string{<-tripped}, other.URL)
	if <-leak.ended != "aborted" {
		t.Error("the request went out")
	}
	b.want(op.StatusDenied, "frozen", "/notes", "a=1")
}

func TestBackgroundWritesDoNotBuryTheApproverOrDecideAStep(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(w.task("", onceApproved))
	for _, n := range []string{"1", "2", "3"} {
		b.post("/analytics", "event=view&n="+n)
		b.post("/tick", "n="+n)
	}
	report := b.during(b.pressing("Next"), func() {
		b.post("/analytics", "event=click")
		b.post("/tick", "n=4")
		b.request(Request{Method: http.MethodPost, URL: "/tick", Body: []byte("b=1"), Kind: Beacon})
	})
	if report.Status != op.StatusOK || len(report.Held) != 1 || len(w.pending()) != 1 {
		t.Errorf("report: %+v; pending: %+v", report, w.pending())
	}
	b.held("/tick", "do=something+else")
	w.wantCommits()
}

func TestLateWriteIsJudgedByItsControlAndToldNext(t *testing.T) {
	w := newWorld(t, "remote: ['SITE']")
	b := w.open(Config{})
	if ended := <-b.post("/x", "a=1").ended; ended != "200 OK" {
		t.Fatalf("the page's own harmless write: %s", ended)
	}
	b.during(b.pressing("Pay now"), func() {})
	b.post("/x", "a=2")
	if report := b.during(Action{Verb: "snapshot"}, func() {}); report.Status != op.StatusOK || len(report.Held) != 1 {
		t.Errorf("report: %+v", report)
	}
	w.wantCommits("/x a=1")
}

func TestReportModePassesAndSaysWhatItWouldHaveDone(t *testing.T) {
	w := newWorld(t, "mode: report\n"+approveOrders)
	if report := w.open(Config{}).want(op.StatusOK, "", "/orders", "a=1"); report.Decisions[0].Verdict != "would hold" {
		t.Errorf("decisions: %+v", report.Decisions)
	}
	w.wantCommits("/orders a=1")
}

func BenchmarkInterceptGET(b *testing.B) {
	w := newWorld(b, "")
	secrets := new(redact.Redactor)
	secrets.Add("erp", "correct horse/9")
	browser := w.open(Config{Redactor: secrets, Misdirected: onlyTo(w.site.URL, secrets)})
	request := Request{
		Method:  http.MethodGet,
		URL:     w.site.URL + "/assets/app.js?v=3",
		PageURL: browser.pageURL(),
		Header: http.Header{
			"Accept":     {"*/*"},
			"Referer":    {browser.pageURL()},
			"User-Agent": {"Mozilla/5.0 (X11; Linux x86_64) Chrome/156"},
		},
		Continue: func(http.Header, func(int, http.Header, string)) error { return nil },
	}
	for b.Loop() {
		browser.Intercept(request)
	}
}

// onlyTo binds all of a redactor's secrets to one origin.
func onlyTo(home string, secrets *redact.Redactor) func(text, origin string) (string, []string) {
	return func(text, origin string) (string, []string) {
		if name, found := secrets.Find(text); found && origin != home {
			return name, []string{home}
		}
		return "", nil
	}
}
