package boundary

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/internal/browser/cdp"
	"belay/internal/browser/chrome"
	"belay/internal/op"
)

const loginPassword = "l0gin-Passphrase"

// loginSite is an application that signs people in through a sign-on site on another host.
type loginSite struct {
	app, sso      string
	tokens        sync.Map
	signIns       atomic.Int32
	ssoRequests   atomic.Int32
	latest, heard atomic.Value // the last token given, and the cookies of the last page asked for
}

func newLoginSite(t *testing.T) *loginSite {
	s := &loginSite{}
	app := httptest.NewServer(http.HandlerFunc(s.serveApp))
	sso := httptest.NewServer(http.HandlerFunc(s.serveSignOn))
	t.Cleanup(app.Close)
	t.Cleanup(sso.Close)
	s.app, s.sso = app.URL, strings.Replace(sso.URL, "127.0.0.1", "localhost", 1)
	return s
}

func (s *loginSite) serveApp(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	cookie, err := r.Cookie("sid")
	if err == nil {
		if _, valid := s.tokens.Load(cookie.Value); !valid {
			err = http.ErrNoCookie
		}
	}
	switch {
	case r.URL.Path == "/callback":
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: r.FormValue("code"), HttpOnly: true})
		http.SetCookie(w, &http.Cookie{Name: "_ga", Value: "tracker"})
		fmt.Fprint(w, `<script>localStorage.desk = "north"; location = "/"</script>`)
	case r.URL.Path == "/public":
		s.heard.Store(r.Header.Get("Cookie"))
		fmt.Fprint(w, `<!doctype html><p id=p></p><script>p.textContent = "desk " + localStorage.desk</script>`)
	case r.URL.Path == "/favicon.ico":
	case err != nil:
		http.Redirect(w, r, s.sso, http.StatusFound)
	default:
		fmt.Fprintf(w, `<!doctype html><h1>Page %s</h1><a href=/reports>Reports</a><button>Sign out</button>`,
			r.URL.Path)
	}
}

func (s *loginSite) serveSignOn(w http.ResponseWriter, r *http.Request) {
	s.ssoRequests.Add(1)
	if r.URL.Path == "/public" {
		s.heard.Store(r.Header.Get("Cookie"))
	}
	if r.FormValue("password") != loginPassword {
		fmt.Fprint(w,
			`<!doctype html><form method=post action=/login><label>Password <input type=password name=password autofocus></label><button>Sign in</button></form>`)
		return
	}
	token := rand.Text()
	s.tokens.Store(token, true)
	s.latest.Store(token)
	s.signIns.Add(1)
	http.SetCookie(w, &http.Cookie{Name: "master", Value: "everything", HttpOnly: true})
	http.Redirect(w, r, s.app+"/callback?code="+token, http.StatusSeeOther)
}

// saveAs signs in, in a session that is then closed, and saves that login.
func (s *loginSite) saveAs(b *harness.Belay, account string, more ...string) {
	b.T.Helper()
	person := b.In("person").Operator()
	person.OK(append([]string{"open", s.app}, more...)...)
	person.OK(append([]string{"fill", "label=Password", loginPassword}, more...)...)
	person.OK(append([]string{"click", `button "Sign in"`, "--expect-text", "Sign out"}, more...)...)
	person.OK(append([]string{"login", account, "--signed-in", `button "Sign out"`}, more...)...)
	person.OK(append([]string{"close"}, more...)...)
}

func (s *loginSite) task(b *harness.Belay, more string) string {
	return b.Write(
		"task.yaml",
		fmt.Sprintf("version: 1\nname: look\ngoal: Look.\nstart: %s/\noutput: {type: string}\nsecrets: [pass]\n"+
			"writes: [{request: POST /login, then: allow}]\n%s\n", s.app, more),
	)
}

func (s *loginSite) helper(b *harness.Belay) {
	b.Write("belay-workspace/helpers/signin.ts", `import { helper, fill, click, document } from "belay";
export default helper({ about: "Sign in.", sites: ["`+s.sso+`", "`+s.app+`"], input: {}, examples: [{}],
  observe: () => ({ text: document.body.innerText }),
  run() { fill("label=Password", { secret: "pass" }); click('button "Sign in"'); },
  check: (_input, _before, after) => after.text.includes("Sign out"), reset() {},
});`)
}

func TestSavedLoginIsTheLeastStateAndIsRevokedAtOnce(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	b.Fails("no_login", "open", site.app, "--account", "erp")
	site.saveAs(b, "erp")
	token := site.latest.Load().(string)
	b.Want(op.StatusDenied, "login", "erp", site.app).Code("operator_only")
	b.Operator().Want(op.StatusInvalid, "login", "erp", site.app, "--lifetime", "9999h")
	b.OK("daemon", "stop")

	b.OK("open", site.app, "--account", "erp").Has("Sign out")
	b.OK("open", site.app+"/public").Has("desk north")
	if heard := site.heard.Load(); heard != "sid="+token {
		t.Errorf("the application was sent %q", heard)
	}
	b.OK("open", site.sso+"/public")
	if site.heard.Load() != "" {
		t.Errorf("the sign-on site's cookie was saved: %q", site.heard.Load())
	}
	b.Operator().OK("logins").Has("erp", site.app, "until").Lacks(token)
	secretsWantNowhere(b, token, loginPassword)

	runner, bystander := b.In("runner"), b.In("bystander")
	run := runner.OK("start", site.task(b, "account: erp")).Has("Sign out").Run
	bystander.OK("open", site.app+"/public")
	b.Want(op.StatusDenied, "revoke", "erp").Code("operator_only")
	b.Operator().OK("revoke", "erp").Has("2 sessions")
	b.Fails("no_page", "snapshot")
	runner.Fails("stopped", "resume", run).Has("revoked")
	bystander.OK("snapshot")
	b.Fails("no_login", "open", site.app, "--account", "erp")
	if ended := runner.Fails("login_failed", "start", site.task(b, "account: erp")); ended.State != "login_failed" {
		t.Errorf("the run is %s", ended.State)
	}
}

func TestRevokeReachesARunThatWasCutOff(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	site.saveAs(b, "erp")
	run := b.OK("start", site.task(b, "account: erp")).Run
	b.OK("daemon", "stop")
	b.OK("resume", run).Has("Sign out")
	b.OK("open", site.app+"/public").Has("desk north")
	b.OK("daemon", "stop")
	b.Operator().OK("revoke", "erp")
	b.Fails("login_failed", "resume", run).Lacks("Sign out")
}

func TestSavedLoginExpires(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	b.Policy("version: 1\nlogins: {lifetime: 1ms}\n")
	site.saveAs(b, "erp")
	b.Fails("login_expired", "open", site.app, "--account", "erp")
}

func TestTenantsShareNothing(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	site.saveAs(b, "erp", "--tenant", "acme")
	b.Operator().Stdin(loginPassword).OK("secret", "set", "pass", "--site", site.sso, "--tenant", "acme")
	run := b.OK("start", site.task(b, "account: erp"), "--tenant", "acme").Has("Sign out").Run

	b.Fails("no_page", "snapshot", "--tenant", "globex")
	b.Fails("no_login", "open", site.app, "--account", "erp", "--tenant", "globex")
	b.OK("open", site.app+"/public", "--tenant", "globex").Has("desk undefined")
	if site.heard.Load() != "" {
		t.Errorf("the other tenant sent %q", site.heard.Load())
	}
	b.OK("open", site.app, "--tenant", "globex").Has("Sign in")
	b.Run("fill", "label=Password", "--secret", "pass", "--tenant", "globex").Code("no_secret")
	for _, command := range []string{"status", "trace", "resume"} {
		if b.Run(command, run, "--tenant", "globex").Lacks(site.app).Exit == 0 {
			t.Errorf("%s shows another tenant's run", command)
		}
	}
	b.Operator().Fails("no_login", "revoke", "erp", "--tenant", "globex")
	b.OK("snapshot", "--tenant", "acme").Has("Sign out")
}

func TestTaskSignsInAgainThroughASignOnSite(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	site.saveAs(b, "erp")
	site.helper(b)
	b.Operator().Stdin(loginPassword).OK("secret", "set", "pass", "--site", site.sso)
	task := site.task(b, `account: erp
login: {signed_in: 'button "Sign out"', origins: [`+site.sso+`], helper: signin}`)
	wantSignIns := func(want int32) {
		t.Helper()
		if got := site.signIns.Load(); got != want {
			t.Fatalf("there have been %d sign-ins, want %d", got, want)
		}
	}
	b.Operator().OK("start", task).Has("Sign out")
	b.OK("open", site.app+"/public") // a page without the mark is no lapse
	wantSignIns(1)

	site.tokens.Clear()
	b.OK("open", site.app+"/reports").Has("Page /reports", "signed in again")
	site.tokens.Clear()
	b.Fails("signed_out", "click", `link "Reports"`).Has("Sign out")
	wantSignIns(3)
	before := site.ssoRequests.Load()
	b.Want(op.StatusDenied, "open", site.sso)
	if site.ssoRequests.Load() != before {
		t.Error("the sign-on site stayed open")
	}
	b.OK("finish", "--output", `"seen"`)
	b.In("later").OK("open", site.app, "--account", "erp").Has("Sign out") // the renewed login was saved

	site.tokens.Clear()
	b.Operator().Stdin("a wrong password").OK("secret", "set", "pass", "--site", site.sso)
	if ended := b.Fails("login_failed", "start", task); ended.State != "login_failed" {
		t.Errorf("the run is %s", ended.State)
	}
	wantSignIns(3)
	secretsWantNowhere(b, loginPassword)
}

func TestARowWhoseLoginHasLapsedSignsInThroughASignOnSite(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	site.saveAs(b, "erp")
	site.helper(b)
	b.Operator().Stdin(loginPassword).OK("secret", "set", "pass", "--site", site.sso)
	b.Write("belay-workspace/helpers/look.ts", `import {helper, click} from "belay";
		export default helper({about: "Look.", kind: "read", sites: ["`+site.app+`"], input: {},
			run() { click('link "Reports"', {expectText: "Page /reports"}); return "seen" }})`)
	task := site.task(b, `account: erp
inputs: {ref: {type: string}}
key: "{{ref}}"
helper: look
login: {signed_in: 'button "Sign out"', origins: [`+site.sso+`], helper: signin}`)
	site.tokens.Clear()
	batch := b.AwaitBatch(b.Operator().Enqueue(task, b.Write("rows.csv", "ref\nA\nB\n")), harness.Ended)
	if batch.Counts["done"] != 2 || site.signIns.Load() != 2 {
		t.Fatalf("there have been %d sign-ins, want 2, for %+v", site.signIns.Load(), batch)
	}
}

func TestTaskWithNoHelperAsksAPersonToSignIn(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	task := site.task(b, `account: erp
login: {signed_in: 'button "Sign out"', origins: [`+site.sso+`]}`)
	person := b.Operator()
	for _, decision := range []string{"reject", "approve"} { // the second without having signed in
		id := b.Want(op.StatusWaiting, "start", task).Approval.ID
		person.OK(decision, id)
		if ended := b.Run("wait", "--approval", id); ended.State != "login_failed" || ended.Exit != 1 {
			t.Fatalf("after %s the run is %s, with exit code %d", decision, ended.State, ended.Exit)
		}
	}
	id := b.Want(op.StatusWaiting, "start", task).Approval.ID
	b.Want(op.StatusWaiting, "open", site.sso)
	person.OK("fill", "label=Password", loginPassword)
	person.OK("click", `button "Sign in"`, "--expect-text", "Sign out")
	person.OK("approve", id)
	b.OK("wait", "--approval", id).Has("signed in", "Sign out")
	b.Want(op.StatusDenied, "open", site.sso)
	person.OK("logins").Has("erp")
}

func TestHandoffShutsTheAgentOutUntilItIsOver(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.Shared(t)
	b.OK("open", site.app, "--read-only")
	id := b.Want(op.StatusWaiting, "handoff", "enter the second factor").
		Has("has no window", "wait --approval").
		Approval.ID
	for _, command := range [][]string{
		{"snapshot"}, {"screenshot"}, {"network"}, {"logs"}, {"tabs"}, {"js", "document.title"}, {"click", `button "Sign in"`}, {"open", site.app}, {"handoff", "again"},
		{"wait", "--approval", id, "--timeout", "50ms"},
	} {
		if waiting := b.Want(op.StatusWaiting, command...).Lacks("Password"); waiting.Approval.ID != id {
			t.Fatalf("%s waits for %s, want %s", command, waiting.Approval.ID, id)
		}
	}
	b.Want(op.StatusDenied, "approve", id)
	person := b.Operator()
	person.OK("approvals").Has("enter the second factor")
	person.OK("fill", "label=Password", loginPassword)
	person.OK("click", `button "Sign in"`, "--expect-text", "Sign out")
	person.OK("approve", id).Has("handed back")
	b.OK("wait", "--approval", id)
	b.OK("snapshot").Has("Sign out")

	id = b.Want(op.StatusWaiting, "handoff", "solve the CAPTCHA").Approval.ID
	person.OK("reject", id, "--reason", "not today")
	b.Want(op.StatusDenied, "wait", "--approval", id).Has("not today")
	b.OK("snapshot")
}

// loginPerson is somebody at the window of a Chrome that belay is attached to.
type loginPerson struct {
	t    *testing.T
	conn *cdp.Conn
}

func newLoginPerson(t *testing.T, debugger *url.URL) loginPerson {
	transport, err := chrome.Attach(t.Context(), debugger)
	if err != nil {
		t.Fatal(err)
	}
	p := loginPerson{t, cdp.New(transport)}
	go p.conn.Listen(func(cdp.Event) {})
	t.Cleanup(func() { p.conn.Close() })
	return p
}

// awaitPage waits for a tab whose page makes condition true.
func (p loginPerson) awaitPage(ctx context.Context, condition string) (target, session string) {
	harness.Eventually(p.t, condition, func() bool {
		var all struct {
			TargetInfos []struct{ TargetID, Type, URL string }
		}
		_ = p.conn.Call(ctx, "", "Target.getTargets", nil, &all)
		for _, info := range all.TargetInfos {
			var attached struct{ SessionID string }
			var answer struct{ Result struct{ Value bool } }
			if info.Type == "page" && strings.HasPrefix(info.URL, "http") &&
				p.conn.Call(
					ctx, "", "Target.attachToTarget", cdp.Params{"targetId": info.TargetID, "flatten": true}, &attached,
				) == nil &&
				p.conn.Call(
					ctx, attached.SessionID, "Runtime.evaluate", cdp.Params{"expression": condition}, &answer,
				) == nil && answer.Result.Value {
				target, session = info.TargetID, attached.SessionID
			}
		}
		return target != ""
	})
	return target, session
}

func TestLoginOpensAWindowForAPerson(t *testing.T) {
	t.Parallel()
	site, debugger, ctx := newLoginSite(t), harness.StartUsersChrome(t), t.Context()
	b, person := harness.New(t).With("BELAY_CDP="+debugger.String()), newLoginPerson(t, debugger)
	for account, flags := range map[string][]string{"closed": nil, "marked": {"--signed-in", `button "Sign out"`}} {
		var output strings.Builder
		login := b.Operator().Command(append([]string{"login", account, site.app}, flags...)...)
		login.Stdout = &output
		if err := login.Start(); err != nil {
			t.Fatal(err)
		}
		_, tab := person.awaitPage(ctx, `document.activeElement.type === "password"`)
		b.Operator().OK("sessions").Has("no sessions") // no agent can name the window
		person.conn.Send(tab, "Input.insertText", cdp.Params{"text": loginPassword})
		person.conn.Send(tab, "Input.dispatchKeyEvent",
			cdp.Params{"type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"})
		if flags == nil {
			window, _ := person.awaitPage(ctx, `document.body.innerText.includes("Sign out")`)
			person.conn.Send("", "Target.closeTarget", cdp.Params{"targetId": window})
		}
		if err := login.Wait(); err != nil || strings.Contains(output.String(), "checked only") != (flags == nil) {
			t.Fatalf("login ended with %v: %s", err, &output)
		}
		b.OK("open", site.app, "--account", account).Has("Sign out")
		b.OK("open", site.app+"/public").Has("desk north")
		b.OK("close")
	}
	b.Operator().Fails("login_failed", "login", "nobody", site.app, "--timeout", "2s")
	b.Operator().OK("logins").Lacks("nobody")
}
