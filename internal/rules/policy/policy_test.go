package policy

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func scope(t testing.TB, file string) Scope {
	t.Helper()
	p, err := Parse("policy.yaml", []byte("version: 1\n"+file))
	if err != nil {
		t.Fatal(err)
	}
	return Scope{Policy: p}
}

func TestParseEveryField(t *testing.T) {
	data, _ := os.ReadFile("testdata/policy.yaml")
	p, err := Parse("policy.yaml", data)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{
		int64(p.Files.MaxSize),
		p.Files.Clamd,
		p.Files.UploadFrom,
		p.Approvals.Expire,
		p.Logins.Lifetime,
		p.Tripwire.Denials,
		p.Recovery.Wait,
		p.Trace.Retention,
		p.Trace.Sample,
		p.Trace.Bodies,
		p.TrustCA,
		Scope{Policy: p}.Terms(origin(t, "https://erp.corp.example")),
	}
	want := []any{
		int64(20 << 20),
		"127.0.0.1:3310",
		[]string{"uploads"},
		10 * time.Minute,
		48 * time.Hour,
		5,
		90 * time.Second,
		14 * 24 * time.Hour,
		0.05,
		true,
		[]string{"corp.pem"},
		Terms{Automation: AutomationAllowed, ClearedBy: "Legal, ticket 4411"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if p.CheckTenant("") != nil || p.CheckTenant("acme") != nil || p.CheckTenant("other") == nil {
		t.Error("the tenants are not those listed")
	}
	if !reflect.DeepEqual(scope(t, "").Policy, Default()) {
		t.Error("a bare file is not the default")
	}
}

func TestBadPolicies(t *testing.T) {
	rule := "sites:\n- origin: https://a.example\n  writes:\n  - "
	for file, want := range map[string]string{
		"allow: [a.example]":                                               "line 2: an item of allow",
		"allow: [http://169.254.169.254]":                                  "never reachable",
		"remote: [https://a.example]":                                      "loopback origins only",
		"mode: reprot":                                                     `nearest is "report"`,
		"trace:\n  sample: 5":                                              "line 3: sample must be from 0 to 1",
		"approvals: {expire: 0s}":                                          "more than 0",
		"sites:\n- automation: forbidden":                                  "line 3: this site has no origin",
		rule + "{request: POST /a}":                                        "line 5: this rule has no then",
		rule + "{then: deny}":                                              "matches nothing",
		rule + "{request: GET /a, then: deny}":                             "control rule",
		rule + "{request: POST a, then: deny}":                             "must start with /",
		rule + "{control: '@e1', then: deny}":                              "not a ref",
		rule + "{request: 'POST /a?b=1', then: deny}":                      "without its query",
		rule + "{request: POST /a, then: read, once: true}":                "cannot be once",
		rule + "{request: POST /a, then: allow, require: {n: {mx: 1}}}":    `nearest is "max"`,
		rule + "{request: POST /a, then: allow, require: {n: {}}}":         "needs a value",
		rule + "{request: POST /a, then: allow, when: {n: {max: '1,2'}}}":  "not a plain number",
		rule + "{request: POST /a, then: deny, when: {n: {pattern: '('}}}": "missing closing",
	} {
		if _, err := Parse(
			"policy.yaml", []byte("version: 1\n"+file),
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestRobots(t *testing.T) {
	general := "\ufeffUser-agent: other\nDisallow: /\n\nuser-agent: x\r\nUser-Agent: * # all\r\nDisallow: /private\nAllow: /private/open\nDisallow: /*.pdf$\nDisallow: /caf%C3%A9\nDisallow:\n"
	for target, want := range map[string]bool{"": true, "/private/x": false, "/%70rivate": false,
		"/private/open/1": true, "/a/b.pdf": false, "/b.pdf?x": true, "/café": false} {
		if RobotsAllow([]byte(general), target) != want {
			t.Errorf("%q: want %t", target, want)
		}
	}
	ours := []byte(general + "User-agent: Belay/1\nDisallow: /mine\n")
	if !RobotsAllow(ours, "/private") || RobotsAllow(ours, "/mine") {
		t.Error("the group for belay does not replace the general one")
	}
	for status, want := range map[int]bool{200: false, 404: true, 429: false, 503: false, 0: false} {
		if d := scope(t, "").Robots("https://a.example/private", status, []byte(general)); d.Allowed != want {
			t.Errorf("status %d: %+v", status, d)
		}
	}
}
