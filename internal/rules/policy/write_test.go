package policy

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"belay/internal/rules/yamlfile"
)

const purchaseRules = `
- {request: POST /login, then: allow}
- {request: POST /public/**, then: allow}
- {request: POST /admin/*/wipe, then: deny}
- {request: DELETE /public/**, then: deny}
- {request: POST /rpc, when: {op: drop}, then: deny}
- {request: POST /rpc, when: {op: {one_of: [list, get]}}, then: read}
- {request: POST /aura, when: {"message.actions[].descriptor": get}, then: read}
- request: POST /aura
  when: {"message.actions[].descriptor": pay}
  then: allow
  require: {"message.actions[].amount": {max: 10}}
  once: ["message.actions[].invoice"]
- {request: POST /cart, then: allow, require: {"lines[].qty": {min: 1, max: 5}}}
- {request: POST /note, control: button "Keep", then: allow}
- request: POST /requests
  then: approve
  once: true
  require: {item: {pattern: 'monitor-\d+'}, quantity: 2, total: {max: 800}}
  ignore: [csrf_token, note]
- {control: button "Delete", then: deny}
- {control: button "Run", then: approve, once: true}
`

func inTask(t testing.TB, s Scope, trusted bool, rules string) Scope {
	t.Helper()
	c := Contract{Name: "t", Allow: patterns(t, "public", "loopback"), Trusted: trusted}
	n, err := yamlfile.Parse("task.yaml", []byte(rules))
	if err == nil {
		err = n.Decode(&c.Rules)
	}
	if err != nil {
		t.Fatal(err)
	}
	return tasked(s, c)
}

func post(url, body string) Request {
	kind := "application/x-www-form-urlencoded"
	if strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") {
		kind = "application/json"
	}
	return Request{Method: "POST", URL: url, Header: map[string][]string{"content-type": {kind}}, Body: []byte(body)}
}

func aura(actions ...string) string {
	return "message=" + url.QueryEscape(`{"actions":[`+strings.Join(actions, ",")+`]}`)
}

func TestTaskRules(t *testing.T) {
	s := inTask(t, scope(t, ""), false, purchaseRules)
	const order, get, pay = "item=monitor-27&quantity=2.0", `{"descriptor":"get"}`, `{"descriptor":"pay","amount":5,"invoice":1}`
	for _, c := range []struct {
		path, body string
		want       Verdict
		says       string
	}{
		{"/login?next=/", "u=a", Allow, "line 2"},
		{"/%6cogin", "", Allow, ""},
		{"/other", "", Approve, "no rule"},
		{"/login", "\x00", Approve, "cannot be read"},
		{"/requests", order + "&total=800.00", Approve, "asks for approval"},
		{"/requests", order + "&total=800.000000000000000001", Deny, "at most 800"},
		{"/requests", order + "&total=6,400", Deny, `total is "6,400"`},
		{"/requests", order + "&total=NaN", Deny, "at most 800"},
		{"/requests", "item=monitor-27x&quantity=2&total=1", Deny, "item is"},
		{"/requests", order, Deny, "total is missing"},
		{"/requests", order + "&total=1&total=1", Deny, "repeated"},
		{"/requests", order + "&total=1&Total=9000", Deny, "repeated"},
		{"/requests", order + "&total=1&total[]=9000", Deny, "repeated"},
		{"/requests?total=1", order + "&total=9000", Deny, "repeated"},
		{"/requests", `{"item":"monitor-1","quantity":2,"total":1,"total":9000}`, Deny, "repeated"},
		{"/requests", `{"item":`, Deny, "cannot be read"},
		{"/Requests/", order + "&total=9000", Deny, "at most 800"},
		{"/cart", `{"lines":[{"qty":1},{"qty":5}]}`, Allow, ""},
		{"/cart", `{"lines":[{"qty":1},{"qty":6}]}`, Deny, "at most 5"},
		{"/cart", `{"lines":[{"qty":1},{}]}`, Deny, "missing"},
		{"/cart", `{"lines":[]}`, Deny, "missing"},
		{"/rpc", "op=list", Read, ""},
		{"/rpc?op=list", "op=save", Approve, ""},
		{"/rpc", "op=LIST", Approve, ""},
		{"/rpc?op=list", "op=drop", Deny, ""},
		{"/rpc", "OP=Drop+", Deny, ""},
		{"/rpc", `[{"op":"list"},{"op":"get"}]`, Read, ""},
		{"/rpc", `[{"op":"list"},{}]`, Approve, ""},
		{"/rpc", `[{"op":"list"},{"op":"drop"}]`, Deny, ""},
		{"/aura", aura(get, get), Read, ""},
		{"/aura", aura(get, pay), Allow, ""},
		{"/aura", aura(get, `{"descriptor":"other"}`), Approve, ""},
		{"/aura", aura(get) + "&" + aura(`{"descriptor":"other"}`), Approve, ""},
		{"/aura", aura(`{"descriptor":"get","amount":5}`, `{"descriptor":"pay","invoice":1}`), Deny, "missing"},
		{"/aura", aura(pay, pay), Deny, "only once"},
		{"/aura", aura(slices.Repeat([]string{get}, 201)...), Deny, "more than 200"},
		{"/note", "", Approve, ""},
		{"/public/a/b", "", Allow, ""},
		{"/public/a", "_method=delete", Deny, ""},
		{"/login", "_method=PUT", Approve, ""},
	} {
		got := s.Write(post(app+c.path, c.body))
		if got.Verdict != c.want || !strings.Contains(got.Message, c.says) ||
			got.Verdict == Deny && got.Remedy == "" {
			t.Errorf("%s %.80s: %s (%s), want %s (%s)", c.path, c.body, got.Verdict, got.Message, c.want, c.says)
		}
	}
	override := post(app+"/public/a", "")
	override.Header["x-http-method-override"] = []string{"DELETE"}
	if s.Write(override).Verdict != Deny {
		t.Error("a header slipped past a deny rule")
	}
}

func TestPathTricksOnlyTighten(t *testing.T) {
	s := inTask(t, scope(t, ""), true, purchaseRules)
	for want, paths := range map[Verdict]string{
		Deny: `/admin/1/wipe/ //admin//1/wipe /ADMIN/1/Wipe /admin;x/1/wipe;y /admin%2F1%2Fwipe /admin%252F1/wipe /admin/a%2Fb/wipe /admin/1/./wipe /admin\1\wipe
			/public/../admin/1/wipe /public/%2e%2e/admin/1/wipe /public/..;/admin/1/wipe /public/..%2Fadmin/1/wipe /admin/1/wipe.json /admin/1/wipe%00 /admin/1/wipe%20`,
		Approve: `/login/ /LOGIN //login /login;x /login.json /x/../login /public/../x /public/%2e%2e/x /public/..%5Cx /public/%252e%252e/x /public/..;/x /publicity /admin/1/2/wipe`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := s.Write(post(app+path, "")); got.Verdict != want {
				t.Errorf("%s: %s, want %s", path, got.Verdict, want)
			}
		}
	}
}

func TestOnceKeysAndDigests(t *testing.T) {
	s := inTask(t, scope(t, ""), false, purchaseRules)
	keys := func(invoices ...string) []string {
		for i, invoice := range invoices {
			invoices[i] = `{"descriptor":"pay","amount":5,"invoice":` + invoice + `}`
		}
		return s.Write(post(app+"/aura", aura(invoices...))).OnceKeys
	}
	both := keys("1", "2")
	if len(both) != 2 || !slices.Contains(both, keys(`"1.0"`)[0]) ||
		slices.Contains(both, keys("3")[0]) {
		t.Errorf("keys: %q", both)
	}
	order := func(at, rest string) Ruling { return s.Write(post(at, "item=monitor-1&quantity=2&"+rest)) }
	first := order(app+"/requests", "total=1&csrf_token=a&note=a")
	if same := order(app+"/requests", "total=1&csrf_token=b&note=b"); same.Digest != first.Digest {
		t.Error("an ignored field changed the digest")
	}
	other := order(app+"/requests/", "total=2")
	if other.Digest == first.Digest || !first.Once() ||
		!slices.Equal(other.OnceKeys, first.OnceKeys) {
		t.Errorf("another total or spelling: %+v", other)
	}
	if got := order(siteA+"/requests", "total=1").Ignore; !slices.Equal(got, []string{"csrf_token"}) {
		t.Errorf("an untrusted task loosened the policy's approval by %q", got)
	}
}

func TestWhoseVerdictWins(t *testing.T) {
	const sites = "remote: [http://127.0.0.1:3000]\nsites: [{origin: https://b.example, writes: [{request: POST /pay, then: deny}, {request: POST /send, then: allow}]}]"
	const lax = `[{request: "* /**", then: read}]`
	plain, report := scope(t, sites), scope(t, "mode: report\n"+sites)
	for i, c := range []struct {
		s    Scope
		url  string
		risk Risk
		want Verdict
	}{
		{Scope{}, app, "", Deny},
		{plain, app + "/pay", "", Allow},
		{plain, "http://127.0.0.1:3000/pay", "", Approve},
		{plain, "http://localhost:3000/pay", "", Approve},
		{plain, siteB + "/send", "", Allow},
		{plain, "http://b.example/send", "", Approve},
		{plain, "http://b.example/pay", "", Deny},
		{inTask(t, plain, false, lax), app + "/pay", "", Read},
		{inTask(t, plain, false, lax), siteA + "/pay", "", Approve},
		{inTask(t, plain, true, lax), siteA + "/pay", "", Read},
		{inTask(t, plain, true, lax), siteB + "/pay", "", Deny},
		{inTask(t, plain, true, lax), siteB + "/send", "", Allow},
		{inTask(t, plain, false, "[]"), siteB + "/send", "", Approve},
		{plain, app, RiskIrreversible, Approve},
		{plain, siteA + "/search", RiskWrite, Allow},
		{plain, siteA + "/pay", RiskRead, Approve},
		{plain.Narrow(nil, nil, true), siteA + "/pay", "", Deny},
		{plain.Narrow(nil, nil, true), siteA + "/search", "", Read},
		{report, siteB + "/pay", "", Allow},
		{report.Narrow(nil, nil, true), siteA + "/pay", "", Deny},
		{inTask(t, report, false, "[]"), siteB + "/pay", "", Approve},
	} {
		r := post(c.url, "")
		r.Risk = c.risk
		if got := c.s.Write(r); got.Verdict != c.want {
			t.Errorf("%d: %s: %s (%s), want %s", i, c.url, got.Verdict, got.Message, c.want)
		}
	}
	if got := report.Write(post(siteB+"/pay", "")); got.Reported != Deny {
		t.Errorf("not reported: %+v", got)
	}
	for url, want := range map[string]Verdict{siteB + "/send": Approve, siteA + "/search": Approve, app: Allow} {
		if got := plain.Write(post(url, "\x00")); got.Verdict != want {
			t.Errorf("binary to %s: %s", url, got.Verdict)
		}
	}
}

func TestControlRules(t *testing.T) {
	s := inTask(t, scope(t, ""), false, purchaseRules)
	if got := s.Controls(); !slices.Equal(got, []string{`button "Keep"`, `button "Delete"`, `button "Run"`}) {
		t.Fatalf("controls: %q", got)
	}
	using := func(name string) Control { return Control{Matches: []string{`button "` + name + `"`}} }
	for name, want := range map[string]Verdict{"Keep": Read, "Delete": Deny, "Run": Approve} {
		if got := s.Act(app, using(name), Facts{}); got.Verdict != want || got.Once() != (name == "Run") {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if s.Narrow(nil, nil, true).Act(app, using("Run"), Facts{}).Verdict != Deny {
		t.Error("read-only let a control wait")
	}
	approved := using("Run")
	approved.Approved = true
	for i, control := range []Control{using("Keep"), using("Run"), approved, using("Delete")} {
		r := post(app+"/note", "")
		r.Control = control
		if got, want := s.Write(r).Verdict, []Verdict{Allow, Approve, Allow, Deny}[i]; got != want {
			t.Errorf("%+v: %s, want %s", control, got, want)
		}
	}
}

func FuzzAnUntrustedTaskOnlyNarrows(f *testing.F) {
	plain := scope(f,
		"sites: [{origin: https://b.example, writes: [{request: POST /rpc, when: {op: get}, then: deny}]}]")
	narrowed := inTask(f, plain, false, purchaseRules)
	f.Add("rpc?op=list", `[{"op":"get"}]`, "Search")
	f.Add("public/..;/%2e/login", aura(`{"descriptor":"get"}`), "支付")
	f.Fuzz(func(t *testing.T, path, body, control string) {
		r := post(siteB+"/"+path, body)
		r.Control.Name = control
		if without, with := plain.Write(
			r,
		), narrowed.Write(
			r,
		); without.Verdict == "" ||
			with.Verdict.rank() < min(without.Verdict.rank(), Approve.rank()) {
			t.Fatalf("the task turned %+v into %+v", without, with)
		}
	})
}

func BenchmarkReach(b *testing.B) {
	s := opened(scope(b, ""), siteA)
	for b.Loop() {
		s.Reach(Hop{URL: siteB + "/app.js", Via: BySubresource, From: siteA + "/"})
	}
}

func BenchmarkWrite(b *testing.B) {
	s, r := inTask(
		b, scope(b, ""), false, purchaseRules,
	), post(siteA+"/requests", "item=monitor-27&quantity=2&total=640.00&csrf_token=x")
	for b.Loop() {
		s.Write(r)
	}
}
