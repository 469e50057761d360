package boundary

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"belay/e2e/harness"
	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// tokenSite gives a token at /enter, and knows a page as signed in if it shows that token in each of its places.
// With rolling set, each token is good once, and is answered with the next.
type tokenSite struct {
	*httptest.Server
	mu      sync.Mutex
	valid   map[string]bool
	rolling bool
}

const tokenPage = `<!doctype html><link rel=icon href="data:,"><main></main><script type=module>
const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
const records = async (mode) => {
  const opening = indexedDB.open("auth", 3);
  opening.onupgradeneeded = () => opening.result.createObjectStore("users", { keyPath: "id" }).createIndex("at", "at");
  return (await done(opening)).transaction("users", mode).objectStore("users");
};
const file = async () => (await navigator.storage.getDirectory()).getFileHandle("token", { create: true });
const all = {
  cookie: { get: () => document.cookie.match(/PORT=(\w+)/)?.[1], put: (t) => (document.cookie = "PORT=" + t) },
  local: { get: () => localStorage.who, put: (t) => (localStorage.who = t) },
  session: { get: () => sessionStorage.who, put: (t) => (sessionStorage.who = t) },
  indexed: {
    get: async () => {
      const record = await done((await records()).index("at").get(new Date(5)));
      return new TextDecoder().decode(record?.keys.get("t"));
    },
    put: async (t) => {
      const keys = new Map([["t", new TextEncoder().encode(t)]]);
      return done((await records("readwrite")).put({ id: 1, at: new Date(5), keys }));
    },
  },
  cache: {
    get: async () => (await caches.match("/token"))?.text(),
    put: async (t) => (await caches.open("auth")).put("/token", new Response(t)),
  },
  file: {
    get: async () => (await (await file()).getFile()).text(),
    put: async (t) => {
      const writer = await (await file()).createWritable();
      await writer.write(t);
      await writer.close();
    },
  },
  name: { get: () => window.name, put: (t) => (window.name = t) },
};
const places = "PLACES".split(" ").map((name) => all[name]);
async function ask(path) {
  main.innerHTML = "<p aria-busy=true>Loading…";
  const held = new Set(await Promise.all(places.map((place) => place.get())));
  const token = await (await fetch(path + [...held].join("+"), { cache: "no-store" })).text();
  if (token) await Promise.all(places.map((place) => place.put(token)));
  main.innerHTML = token ? "<button>Sign out</button>" : "<button>Sign in</button>";
  const signOut = () => { places.forEach((place) => place.put("gone")); main.innerText = "Goodbye" };
  main.firstChild.onclick = token ? signOut : () => ask("/enter?");
}
const main = document.querySelector("main");
ask("/check?");
</script>`

func newTokenSite(t *testing.T, places string, rolling bool) *tokenSite {
	s := &tokenSite{valid: map[string]bool{}, rolling: rolling}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		token := r.URL.RawQuery
		switch {
		case r.URL.Path == "/":
			_, port, _ := strings.Cut(r.Host, ":")
			fmt.Fprint(w, strings.NewReplacer("PLACES", places, "PORT", "s"+port).Replace(tokenPage))
		case r.URL.Path == "/enter", s.valid[token] && s.rolling:
			delete(s.valid, token)
			token = rand.Text()
			s.valid[token] = true
			fallthrough
		case s.valid[token]:
			fmt.Fprint(w, token)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *tokenSite) signIn(b *harness.Belay) {
	b.T.Helper()
	b.OK("open", s.URL)
	b.OK("click", `button "Sign in"`, "--expect-text", "Sign out")
}

func (s *tokenSite) signEveryoneOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.valid)
}

func TestLoginIsKeptWhereverTheSiteKeepsIt(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	desk, mail := newTokenSite(t, "cookie local session indexed cache file", false), newTokenSite(t, "cookie", false)
	desk.signIn(b)
	b.Operator().OK("login", "desk", "--signed-in", `button "Sign out"`)
	mail.signIn(b.In("mail"))
	b.In("mail").Operator().OK("login", "mail")
	b.In("mail").Operator().OK("login", "second")

	both := b.In("both")
	both.OK("open", mail.URL, "--account", "mail", "--account", "desk").Has("Sign out")
	both.OK("open", desk.URL, "--expect-text", "Sign out")
	both.OK("network").Lacks("belay-blank")
	both.OK("back").Has(mail.URL)
	both.Fails("no_history", "back")
	both.Want(op.StatusInvalid, "open", mail.URL, "--account", "second").Code("other_account")
	task := b.Write("task.yaml", fmt.Sprintf("version: 1\nname: look\ngoal: Look.\nstart: %s/\nallow: [%[1]s, %s]\n"+
		"output: {type: string}\naccount: [mail, desk]\n", desk.URL, mail.URL))
	b.In("run").OK("start", task)
	b.In("run").OK("wait", `button "Sign out"`)
	b.In("run").OK("open", mail.URL).Has("Sign out")

	for account, site := range map[string]*tokenSite{"desk": desk, "mail": mail} {
		site.signEveryoneOut()
		b.In("late-"+account).Fails("login_expired", "open", site.URL, "--account", account).
			Has("no longer accepts", "belay login "+account)
	}
	b.Operator().OK("revoke", "desk").Has("4 sessions")
	both.Fails("no_page", "snapshot")

	bound := newTokenSite(t, "cookie name", false) // a window's name goes into no login
	bound.signIn(b.In("bound"))
	for _, flags := range [][]string{nil, {"--signed-in", `button "Sign out"`}} {
		args := append([]string{"login", "bound"}, flags...)
		b.In("bound").Operator().Fails("login_failed", args...).Has("new browser")
	}
	b.Operator().OK("logins").Lacks("bound")
}

func TestRollingTokensAreSavedAndAnAgentsSignOutIsNot(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	rolling := newTokenSite(t, "cookie local session indexed", true)
	rolling.signIn(b)
	b.Operator().OK("login", "rolling", "--signed-in", `button "Sign out"`)
	b.OK("reload", "--expect-text", "Sign out") // though the trial has spent the token that it had
	b.OK("close")
	for _, session := range []string{"first", "second"} {
		b := b.In(session)
		b.OK("open", rolling.URL, "--account", "rolling", "--expect-text", "Sign out")
		b.OK("reload", "--expect-text", "Sign out")
	}
	b.In("second").OK("click", `button "Sign out"`, "--expect-text", "Goodbye")
	b.In("second").OK("close")
	b.In("first").OK("reload", "--expect-text", "Sign in") // its token is spent
	b.In("first").OK("close")
	b.In("third").OK("open", rolling.URL, "--account", "rolling", "--expect-text", "Sign out")
}

func TestLoginIsTakenFromTheUsersOwnChrome(t *testing.T) {
	t.Parallel()
	desk, other := newTokenSite(t, "cookie local session indexed", false), newLoginSite(t)
	debugger, ctx := harness.StartUsersChrome(t), t.Context()
	b, person := harness.New(t), newLoginPerson(t, debugger)
	b.Operator().Fails("no_chrome", "login", "desk", "--from-chrome", desk.URL).Has("BELAY_CDP")
	operator := b.Operator().With("BELAY_CDP=" + debugger.String())
	operator.Fails("login_failed", "login", "desk", "--from-chrome", desk.URL)

	person.conn.Send("", "Storage.setCookies",
		cdp.Params{"cookies": []cdp.Params{{"name": "private", "value": "theirs", "domain": "localhost"}}})
	person.conn.Send("", "Target.createTarget", cdp.Params{"url": desk.URL})
	_, tab := person.awaitPage(ctx, `document.body.innerText === "Sign in"`)
	person.conn.Send(tab, "Runtime.evaluate", cdp.Params{"expression": `document.querySelector("button").click()`})
	person.awaitPage(ctx, `document.body.innerText === "Sign out"`)
	b.Want(op.StatusDenied, "login", "desk", "--from-chrome", desk.URL).Code("operator_only")
	operator.OK("login", "desk", "--from-chrome", desk.URL, "--signed-in", `button "Sign out"`).Has("saved")
	person.awaitPage(ctx, `document.body.innerText === "Sign out"`)

	b.OK("open", desk.URL, "--account", "desk", "--expect-text", "Sign out")
	if b.OK("open", other.sso+"/public"); other.heard.Load() != "" {
		t.Errorf("another site's cookie was taken: %q", other.heard.Load())
	}
}

func TestRunWaitsWhileItsSignInIsHeld(t *testing.T) {
	t.Parallel()
	site, b := newLoginSite(t), harness.New(t)
	site.helper(b)
	b.Write("belay-workspace/helpers/look.ts", `import { helper, document } from "belay";
export default helper({ about: "Look.", sites: ["`+site.app+`"], input: {}, examples: [{}], kind: "read",
  run: () => document.querySelector("h1").innerText,
});`)
	b.Operator().Stdin(loginPassword).OK("secret", "set", "pass", "--site", site.sso)
	b.Policy("version: 1\nsites: [{origin: '" + site.sso + "', writes: [{request: POST /login, then: approve}]}]")
	task := site.task(b, `helper: look
login: {signed_in: 'button "Sign out"', origins: [`+site.sso+`], helper: signin}`)

	refused := b.In("refused")
	id := refused.Want(op.StatusWaiting, "run", task).Approval.ID
	b.Operator().OK("reject", id)
	refused.Want(op.StatusDenied, "wait", "--approval", id)
	done := b.ApproveAndContinue(b.Want(op.StatusWaiting, "run", task))
	if done.State != "done" || site.signIns.Load() != 1 {
		t.Errorf("the run is %s, after %d sign-ins", done.State, site.signIns.Load())
	}
}
