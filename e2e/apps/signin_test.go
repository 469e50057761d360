//go:build apps

package apps

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/browser/chrome"
	"belay/internal/op"
)

// payOnce has a person approve the page's form, and requires Apache to have logged it once, as logged says.
func payOnce(b *harness.Belay, apache *testbed.Apache, logged string) {
	b.T.Helper()
	held := b.Want(op.StatusWaiting, "click", `button "Pay"`).Lacks("weaker")
	b.ApproveAndContinue(held).Has("Paid")
	harness.Eventually(b.T, logged, func() bool { return apache.Requests(logged) == 1 })
}

func approvingPosts(origins ...string) (sites string) {
	for _, origin := range origins {
		sites += "  - {origin: '" + origin + "', writes: [{request: POST /**, then: approve}]}\n"
	}
	return sites
}

func TestApacheSignsInByPasswordAndByCertificate(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t, "Company root")
	apache, clerk, b := testbed.UseApache(t, authority), authority.Client(t, "clerk"), harness.New(t)
	operator := b.Operator()
	policy := "version: 1\ntrust_ca: [" + b.Write("root.pem", authority.PEM()) + "]\nsites:\n" +
		approvingPosts(apache.Origin, apache.OldTLS, apache.Certified)
	b.Policy(policy)

	for _, scheme := range []string{"Basic", "Digest"} {
		folder := "/" + strings.ToLower(scheme) + "/"
		b := b.In(scheme)
		b.Fails("http_status", "open", apache.Origin+folder).Has(scheme, "secret set")
		operator.Stdin("a wrong guess").OK("secret", "set", "web", "--site", apache.Origin, "--http-user", testbed.User)
		for _, session := range []*harness.Belay{b, b, b.In("another")} {
			session.Fails("http_status", "open", apache.Origin+folder).Has("has refused the secret")
		}
		if tries := apache.Requests("GET " + folder + " 401 user=" + testbed.User); tries != 1 {
			t.Errorf("the wrong %s password was tried %d times", scheme, tries)
		}
		operator.Stdin(testbed.Password).
			OK("secret", "set", "web", "--site", apache.Origin, "--http-user", testbed.User)
		b.OK("open", apache.Origin+folder).Has("Stock levels")
		payOnce(b, apache, "POST "+folder+"paid.html 200 user="+testbed.User)
		operator.OK("secret", "remove", "web")
		b.Fails("http_status", "open", apache.Origin+folder).Has("secret set")
	}

	b.Fails("tls_failed", "open", apache.Certified).Has("client_cert")
	b.Policy(policy + "  - {origin: '" + apache.Certified + "', client_cert: badge}\n" +
		"  - {origin: '" + apache.OldTLS + "', client_cert: badge}\n")
	b.Want(op.StatusInvalid, "open", apache.Certified).Code("bad_policy").Has("badge")
	operator.Stdin(clerk.PEM()+clerk.KeyPEM()).
		OK("secret", "set", "badge", "--site", apache.Certified, "--site", apache.OldTLS)
	b.OK("open", apache.OldTLS+"/certified/").Has("Stock levels")
	payOnce(b, apache, "POST /certified/paid.html 200 user=- cert=clerk AES128-GCM-SHA256")
	b.OK("open", apache.Certified).Has("Stock levels")
	b.Want(op.StatusDenied, "fill", "label=Amount", "--secret", "badge").Code("secret_is_key")
	payOnce(b, apache, "POST /paid.html 200 user=- cert=clerk")
	operator.OK("secret", "remove", "badge")
	b.Fails("bad_client_cert", "open", apache.Certified).Has("secret set badge")

	basic := base64.StdEncoding.EncodeToString([]byte(testbed.User + ":" + testbed.Password))
	b.WantNowhere(testbed.Password, basic, strings.Split(clerk.KeyPEM(), "\n")[2])
}

// chromeTrusting is a Chrome that accepts one more key, as one does whose own store has a company's root.
func chromeTrusting(b *harness.Belay, trusted testbed.Identity) string {
	path, err := chrome.Find(os.Getenv("BELAY_CHROME"), false)
	if err != nil {
		b.T.Fatal(err)
	}
	hash := sha256.Sum256(trusted.Certificate.RawSubjectPublicKeyInfo)
	wrapper := b.Write(filepath.Base(path), fmt.Sprintf(`#!/bin/sh
for flag; do
  shift
  case $flag in --ignore-certificate-errors-spki-list=*) flag=$flag,%s; esac
  set -- "$@" "$flag"
done
exec %s "$@"
`, base64.StdEncoding.EncodeToString(hash[:]), path))
	if err := os.Chmod(wrapper, 0o755); err != nil {
		b.T.Fatal(err)
	}
	return wrapper
}

func TestSiteThatOnlyChromeTrustsIsNotPutToAPerson(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t, "Company root")
	apache, b := testbed.UseApache(t, authority), harness.New(t)
	b = b.With("BELAY_CHROME=" + chromeTrusting(b, apache.Identity))
	sites := "sites:\n" + approvingPosts(apache.OldTLS)
	b.Policy("version: 1\n" + sites)
	b.OK("open", apache.OldTLS).Has("Stock levels")
	b.Fails("bad_certificate", "click", `button "Pay"`).Has("was not sent", "trust_ca", "end_tls: false", "again")
	b.Operator().OK("approvals").Lacks("paid.html")
	b.OK("reload").Has("Stock levels")

	trusting := "version: 1\ntrust_ca: [" + b.Write("root.pem", authority.PEM()) + "]\n" + sites
	b.Policy(trusting + "  - {origin: '" + apache.OldTLS + "', end_tls: false}\n")
	b = b.In("blind")
	b.OK("open", apache.OldTLS)
	held := b.Want(op.StatusWaiting, "click", `button "Pay"`)
	b.Operator().OK("approvals").Has("weaker")
	b.ApproveAndContinue(held).Has("Paid")
	harness.Eventually(t, "one payment", func() bool { return apache.Requests("POST /paid.html 200") == 1 })
}

const oidcSignIn = `import { helper, click, fill, tab, wait, document } from "belay";
export default helper({ about: "Sign in.", sites: [APP, ISSUER], input: {}, examples: [{}],
  observe: () => ({ text: document.body.innerText }),
  run() {
    click('button "Sign in"');
    tab("2");
    fill("label=User", "Robin");
    fill("label=Password", { secret: "password" });
    click('button "Next"');
    fill('textbox "Digit 1"', { secret: "code" });
    click('button "Verify"');
    wait('button "Sign out"');
  },
  check: (_input, _before, after) => after.text.includes("Sign out"), reset() {},
});`

const oidcNote = `import { helper, click, fill, document } from "belay";
export default helper({ about: "Add a note.", sites: [APP],
  input: { note: { type: "string" } }, examples: [{ note: "a" }],
  observe: () => ({ text: document.body.innerText }),
  run({ note }) { fill("label=Note", note); click('button "Add"'); },
  check: ({ note }, _before, after) => after.text.includes("Noted " + note), reset() {},
});`

const oidcTask = `version: 1
name: note
goal: Add the note {{note}}.
start: APP
inputs: {note: {type: string}}
key: "{{note}}"
helper: note
secrets: [password, code]
login: {signed_in: 'button "Sign out"', origins: [ISSUER], helper: signin}
writes:
  - {request: POST /notes, then: allow, once: true}
  - {request: POST %s/**, then: allow}
done: {at: '/?note={{note}}', text: 'Noted {{note}}\.', absent: No notes}
`

func TestBatchSignsInAgainThroughOpenIDConnect(t *testing.T) {
	t.Parallel()
	site, b := testbed.UseOIDC(t), harness.New(t)
	operator, filled := b.Operator(), strings.NewReplacer("APP", op.Quote(site.App), "ISSUER", op.Quote(site.Issuer))
	b.Policy("version: 1\nrecovery: {wait: 1s}\nqueue: {slots: 2}")
	operator.Stdin(testbed.Password).OK("secret", "set", "password", "--site", site.Issuer)
	operator.Stdin(site.Seed).OK("secret", "set", "code", "--site", site.Issuer, "--totp")
	b.Write("belay-workspace/helpers/signin.ts", filled.Replace(oidcSignIn))
	b.Write("belay-workspace/helpers/note.ts", filled.Replace(oidcNote))
	task := b.Write("note.yaml", fmt.Sprintf(filled.Replace(oidcTask), site.Issuer))

	site.ExpireAfter(t, 3)
	rows := []string{"n1", "n2", "n3", "n4", "n5", "n6"}
	batch := b.AwaitBatch(operator.Enqueue(task, b.Write("rows.csv", "note\n"+strings.Join(rows, "\n"))), harness.Ended)
	state := site.State(t)
	if slices.Sort(state.Notes); batch.Counts["done"] != len(rows) || !slices.Equal(state.Notes, rows) ||
		state.SignIns != 2 || state.Passwords != 2 {
		t.Fatalf("the batch is %+v, and the site has %+v", batch, state)
	}
	b.WantNowhere(append(state.Tokens, testbed.Password, site.Seed)...)
}
