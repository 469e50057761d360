package policyfile

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/testbed"
	"belay/internal/guard/egress"
	"belay/internal/helper/sandbox"
	"belay/internal/service/servicetest"
	"belay/internal/state/vault"
)

func TestMain(m *testing.M) {
	if sandbox.IsChild() {
		sandbox.Serve()
	}
	os.Exit(m.Run())
}

func writeFiles(t *testing.T, files map[string]string) (policyPath string) {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "policy.yaml")
}

func TestWhatThePolicyNamesIsCheckedWhenItIsRead(t *testing.T) {
	const site = "https://erp.test"
	authority := testbed.NewAuthority(t, "root")
	clerk, other, secrets := authority.Client(t, "clerk"), authority.Client(t, "other"), vault.Open(t.TempDir(), nil)
	for name, value := range map[string]string{
		"good":    clerk.KeyPEM() + clerk.PEM(),
		"keyless": clerk.PEM(),
		"mixed":   clerk.PEM() + other.KeyPEM(),
		"p12":     "0\x82",
	} {
		if err := secrets.SetSecret("acme", vault.SecretInfo{Name: name, Origins: []string{site}}, value); err != nil {
			t.Fatal(err)
		}
	}
	certified := func(origin, name string) string {
		return "sites: [{origin: " + origin + ", client_cert: " + name + "}]"
	}
	for source, want := range map[string]string{
		certified(site, "good"):                 "<nil>",
		certified(site, "keyless"):              "has no private key",
		certified(site, "mixed"):                "does not match",
		certified(site, "p12"):                  "is not PEM",
		certified(site, "missing"):              `no secret named "missing"`,
		certified("https://other.test", "good"): "is stored for that site",
		certified(site, "good, end_tls: false"): "client_cert needs end_tls",
		"pac: missing.pac":                      "missing.pac",
		"pac: bad.pac":                          "SyntaxError: line 1",
		"pac: http://wpad.test/wpad.dat":        "reads only a file",
	} {
		file := New(writeFiles(t, map[string]string{"policy.yaml": "version: 1\n" + source, "bad.pac": "function ("}))
		file.Vault = secrets
		if err := file.Refresh(); !strings.Contains(fmt.Sprint(err), want) || (err == nil) != (file.Current() != nil) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestFleetSharesThePACFile(t *testing.T) {
	db := servicetest.OpenStore(t)
	server := New(writeFiles(t, map[string]string{
		"policy.yaml": "version: 1\npac: corp.pac",
		"corp.pac":    "\ufefffunction FindProxyForURL() {\r\n return 'PROXY a.test:1; PROXY b.test:2' }",
	}))
	worker := New(writeFiles(t, nil))
	server.Share(db, "server", false)
	worker.Share(db, "worker", true)
	environment := func(context.Context, egress.Destination) ([]*url.URL, error) {
		return []*url.URL{{Scheme: "http", Host: "b.test:2", User: url.UserPassword("me", "pw")}}, nil
	}
	for _, file := range []*File{server, worker} {
		if err := file.Refresh(); err != nil {
			t.Fatal(err)
		}
		site := egress.Destination{Scheme: "https", Host: "site.test", Port: 443}
		got := fmt.Sprint(file.Upstream(environment)(t.Context(), site))
		if want := "[http://a.test:1 http://me:pw@b.test:2] <nil>"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
