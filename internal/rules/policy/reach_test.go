package policy

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

const (
	siteA = "https://www.a.example"
	siteB = "https://b.example"
	app   = "http://127.0.0.1:8000"
)

func opened(s Scope, url string) Scope {
	s, _ = s.Open(url)
	return s
}

func tasked(s Scope, c Contract) Scope {
	s.Task = &c
	return s
}

func TestReach(t *testing.T) {
	plain, report := scope(t, ""), scope(t, "mode: report\nallow: [https://b.example]")
	fenced := plain.Narrow(patterns(t, siteA, app), patterns(t, "public"), false)
	remote := scope(t, "remote: [http://127.0.0.1:3000, http://127.0.0.2:3000]")
	forbids := scope(t, "sites: [{origin: https://b.example, automation: forbidden}]")
	private := Contract{Allow: patterns(t, "http://10.0.0.5"), Login: patterns(t, siteB)}
	trusted := private
	trusted.Trusted = true
	hosted := tasked(plain, trusted)
	hosted.Hosted = true
	signingIn := tasked(plain, private)
	signingIn.SigningIn = true
	tenants := scope(t, "tenants: {acme: {allow: [https://b.example]}}")
	acme := tenants
	acme.Tenant = "acme"
	for i, c := range []struct {
		s         Scope
		via       Channel
		from, url string
		allowed   bool
		reason    Reason
	}{
		{Scope{}, ByOpen, "", siteA, false, ReasonNoPolicy},
		{plain, ByOpen, "", siteA, true, ReasonAllowed},
		{plain, ByOpen, siteA, app, true, ReasonAllowed},
		{plain, ByOpen, "", "about:blank", true, ReasonAllowed},
		{plain, ByOpen, "", "a.example", false, ReasonBadURL},
		{plain, ByOpen, "", "data:text/html,x", false, ReasonScheme},
		{plain, ByOpen, "", "view-source:" + siteA, false, ReasonScheme},
		{plain, ByOpen, "", "http://10.0.0.5", false, ReasonPrivate},
		{plain, ByLink, siteA, "https://docs.a.example", true, ReasonAllowed},
		{plain, ByLink, siteA, siteB, false, ReasonOtherSite},
		{plain, ByLink, "https://x.github.io", "https://y.github.io", false, ReasonOtherSite},
		{plain, ByLink, app, siteB, false, ReasonOtherSite},
		{opened(plain, siteB), ByLink, siteA, siteB, true, ReasonAllowed},
		{plain, ByLink, siteA, siteB + "/auth?client_id=1&response_type=code", true, ReasonSignIn},
		{plain, ByRedirect, siteA, siteB, true, ReasonAllowed},
		{plain, BySubresource, app, "ws://localhost:9000", true, ReasonAllowed},
		{plain, ByRedirect, siteA, app, false, ReasonLoopback},
		{opened(plain, app), ByRedirect, siteA, app, true, ReasonAllowed},
		{opened(plain, app), ByFrame, siteA, app, false, ReasonLoopback},
		{opened(plain, app), BySubresource, "null", app, false, ReasonLoopback},
		{opened(plain, app), BySubresource, "", app, true, ReasonAllowed},
		{remote, BySubresource, "http://127.0.0.1:3000", app, false, ReasonLoopback},
		{remote, ByLink, "http://127.0.0.1:3000", "http://127.0.0.2:3000", false, ReasonOtherSite},
		{fenced, ByLink, siteA, app, true, ReasonAllowed},
		{fenced, BySubresource, siteA, siteB, true, ReasonAsset},
		{fenced, ByFrame, siteA, siteB, false, ReasonAssetsOnly},
		{fenced, BySubresource, app, "http://127.0.0.1:8001", false, ReasonOutsideAllow},
		{plain.Narrow(patterns(t, "http://10.0.0.5"), nil, false), ByOpen, "", "http://10.0.0.5", false, ReasonPrivate},
		{scope(t, "allow: [http://10.0.0.5]"), ByOpen, "", "http://10.0.0.5", true, ReasonAllowed},
		{scope(t, "allow: []"), ByOpen, "", siteA, false, ReasonOutsidePolicy},
		{tasked(plain, private), ByOpen, "", "http://10.0.0.5", false, ReasonPrivate},
		{tasked(plain, trusted), ByOpen, "", "http://10.0.0.5", true, ReasonAllowed},
		{hosted, ByOpen, "", "http://10.0.0.5", false, ReasonPrivate},
		{tasked(scope(t, "allow: [public]"), trusted), ByOpen, "", "http://10.0.0.5", false, ReasonOutsidePolicy},
		{tasked(plain, private), ByRedirect, siteA, siteB, false, ReasonOutsideTask},
		{signingIn, ByRedirect, siteA, siteB, true, ReasonAllowed},
		{forbids, ByOpen, "", siteB, false, ReasonSiteForbids},
		{forbids, ByOpen, "", "http://b.example.", false, ReasonSiteForbids},
		{tenants, ByOpen, "", siteB, false, ReasonTenant},
		{acme, ByOpen, "", siteB, true, ReasonAllowed},
		{acme, ByOpen, "", siteA, false, ReasonOutsidePolicy},
		{report, ByOpen, "", siteA, true, ReasonOutsidePolicy},
		{report, ByOpen, "", "file:///etc/hosts", false, ReasonScheme},
		{report, ByOpen, "", "http://0xa9fea9fe", false, ReasonForbiddenAddress},
		{report, ByOpen, "", "http://[fe80::1]", false, ReasonForbiddenAddress},
		{report.Narrow(patterns(t, siteB), nil, false), ByOpen, "", siteA, false, ReasonOutsideAllow},
	} {
		d := c.s.Reach(Hop{URL: c.url, Via: c.via, From: c.from})
		if d.Allowed != c.allowed || d.Reason != c.reason || !d.Allowed && d.Remedy == "" ||
			(d.Err() == nil) != d.Allowed {
			t.Errorf("%d: %s from %q to %s: %+v, want %s", i, c.via, c.from, c.url, d, c.reason)
		}
	}
	if fenced.Reach(Hop{URL: siteB, Via: BySubresource, Method: "POST"}).Allowed ||
		fenced.Write(Request{Method: "POST", URL: siteB}).Verdict != Deny {
		t.Error("an asset origin took a write")
	}
	d := scope(
		t, "sites: [{origin: https://b.example, automation: robots}]",
	).Reach(Hop{URL: siteB, Via: ByRedirect, From: siteA})
	if !d.Robots || !d.SiteChanged {
		t.Errorf("got %+v", d)
	}
}

func TestConnectAndAddress(t *testing.T) {
	plain := scope(t, "")
	fenced := plain.Narrow(patterns(t, app), patterns(t, siteB), false)
	named := scope(t, "allow: [public, https://*.a.example]")
	at := func(s Scope, url, addr string) Decision { return s.Address(origin(t, url), netip.MustParseAddr(addr)) }
	for i, c := range []struct {
		got  Decision
		want Reason
	}{
		{opened(plain, siteA).Connect("http", "127.0.0.1", 8000), ReasonLoopback},
		{opened(plain, app).Connect("http", "::1", 8001), ReasonAllowed},
		{fenced.Connect("http", "127.0.0.1", 8000), ReasonAllowed},
		{fenced.Connect("https", "b.example", 443), ReasonAsset},
		{fenced.Connect("http", "b.example", 80), ReasonOutsideAllow},
		{at(plain, siteA, "203.0.113.1"), ReasonAllowed},
		{at(plain, siteA, "127.0.0.1"), ReasonPrivate},
		{at(plain, siteA, "::ffff:10.0.0.1"), ReasonPrivate},
		{at(plain, "http://localhost", "::1"), ReasonAllowed},
		{at(plain, "http://localhost", "10.0.0.1"), ReasonForbiddenAddress},
		{at(named, siteA, "10.0.0.1"), ReasonAllowed},
		{at(named, siteB, "10.0.0.1"), ReasonPrivate},
		{at(named, siteA, "169.254.169.254"), ReasonForbiddenAddress},
		{at(tasked(plain, Contract{Allow: patterns(t, siteA)}), siteA, "10.0.0.1"), ReasonPrivate},
		{at(tasked(plain, Contract{Allow: patterns(t, siteA), Trusted: true}), siteA, "10.0.0.1"), ReasonAllowed},
	} {
		if c.got.Reason != c.want || c.got.Allowed != (c.want == ReasonAllowed || c.want == ReasonAsset) ||
			c.got.Allowed && c.got.AssetsOnly != (c.want == ReasonAsset) {
			t.Errorf("%d: %+v, want %s", i, c.got, c.want)
		}
	}
}

func TestInPage(t *testing.T) {
	task := Contract{Allow: patterns(t, siteB), InPage: true}
	trusted := task
	trusted.Trusted = true
	says := func(value string) Scope { return scope(t, "sites: [{origin: https://b.example, in_page: "+value+"}]") }
	var got []bool
	for _, s := range []Scope{scope(t, ""), says("true"), tasked(scope(t, ""), task), tasked(scope(t, ""), trusted),
		tasked(says("false"), trusted)} {
		got = append(got, s.Terms(origin(t, siteB)).InPage)
	}
	if !reflect.DeepEqual(got, []bool{false, true, false, true, false}) {
		t.Errorf("got %v", got)
	}
}

func TestALaterListNeverWidens(t *testing.T) {
	urls := []string{siteA, siteB, app, "http://localhost:1", "http://10.0.0.5"}
	lists := rapid.SliceOfN(rapid.SampledFrom(append([]string{"public", "loopback", "https://*.a.example"}, urls...)),
		1, 3)
	for seed := range 200 {
		draw := func(n int) Patterns { return patterns(t, lists.Example(4*seed+n)...) }
		first := scope(t, "").Narrow(draw(0), draw(1), true)
		second := first.Narrow(draw(2), draw(3), false)
		for _, url := range urls {
			for _, via := range []Channel{ByOpen, ByFrame, BySubresource} {
				if hop := (Hop{URL: url, Via: via, From: app}); !second.ReadOnly ||
					second.Reach(hop).Allowed && !first.Reach(hop).Allowed {
					t.Fatalf("%+v opened %+v", second.Fences, hop)
				}
			}
		}
	}
}

func TestScopeSurvivesARestart(t *testing.T) {
	s := opened(
		inTask(
			t, scope(t, ""), false, purchaseRules,
		).Narrow(patterns(t, "loopback", "https://*.a.example:*"), patterns(t, "public"), true),
		app,
	)
	data, err := json.Marshal(s)
	restored := Scope{Policy: s.Policy}
	if err != nil || json.Unmarshal(data, &restored) != nil || !reflect.DeepEqual(s, restored) ||
		len(restored.Opened) != 1 {
		t.Fatalf("%v: %s", err, data)
	}
}
