package boundary

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/platform/home"
)

const secretsCookie = "c00k1e5ecret7value3"

func newSecretsSite(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata/secrets")))
	mux.HandleFunc("/cookie", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "x", Value: secretsCookie, HttpOnly: true})
		if cookie, err := r.Cookie("x"); err == nil {
			fmt.Fprint(w, cookie.Value)
		}
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site
}

func secretsSpellings(values ...string) (all []string) {
	for _, value := range values {
		all = append(all, value, url.QueryEscape(value), url.PathEscape(value),
			base64.RawStdEncoding.EncodeToString([]byte(value)))
	}
	return all
}

// secretsWantNowhere searches every file of the home and the working folder.
func secretsWantNowhere(b *harness.Belay, values ...string) {
	b.T.Helper()
	b.WantNowhere(secretsSpellings(values...)...)
}

func TestTypedSecretIsInNoOutput(t *testing.T) {
	t.Parallel()
	const secret = `zebra "&<7 quill/Moss`
	site, b := newSecretsSite(t), harness.New(t)
	b.Operator().Stdin(secret).OK("secret", "set", "key", "--site", site.URL)
	b.OK("open", site.URL+"/echo.html")
	b.OK("fill", "label=Key", "harmless")
	if b.RedPixels() == 0 {
		t.Fatal("the page draws nothing red, so its pictures prove nothing")
	}
	b.OK("pdf", "--out", "plain.pdf")
	b.OK("wait", `css=a[href*="harm"]`)

	hidden := append(secretsSpellings(secret), "zebra", "quill")
	for _, command := range [][]string{
		{"fill", "label=Key", "--secret", "key"}, {"snapshot", "--all", "--urls"}, {"snapshot", "--find", "echo"},
		{"read"}, {"extract", "table"},
		{"extract", "table", "--out", "table.csv"}, {"network"}, {"logs"}, {"tabs"},
		{"js", `[document.body.innerText, document.body.innerHTML, document.title, [...document.querySelector("#key").value].join(" ")]`},
		{"js", `[...document.querySelector("#cell").textContent].join("").replaceAll("q", "Q")`},
	} {
		b.OK(command...).Lacks(hidden...).Lacks("z e b", "Quill")
	}
	if red := b.RedPixels(); red > 0 {
		t.Errorf("%d pixels of the secret show", red)
	}
	b.Want(op.StatusDenied, "pdf", "--out", "secret.pdf").Code("secret_shown")

	// A right guess is answered just as a wrong one is.
	for _, guess := range []string{"zebra", "zebro"} {
		b.Fails("precondition", "hover", "label=Notes", "--if-text", guess)
		b.Fails("no_match", "hover", "text="+guess)
		b.Fails("no_match", "hover", `cell "`+guess+`…"`)
		b.OK("snapshot", "--find", guess).Has("nothing on the page has")
		b.Fails("secret_shown", "hover", `css=input[value^="`+guess+`"]`)
		b.Fails("secret_shown", "hover", `css=body:has([\68ref*="`+guess+`"])`)
		b.Fails("secret_shown", "js", `document.querySelector('[href*="`+guess+`"]') === null`)
	}

	b.OK("press", "Control+a", "--on", "label=Key")
	b.Want(op.StatusDenied, "press", "Control+c").Code("secret_shown")
	b.OK("click", "css=#cell", "--double", "--at", "10,10")
	b.Want(op.StatusDenied, "press", "Control+Insert").Code("secret_shown")
	b.OK("press", "Control+v", "--on", "label=Notes").Has("no change")
	secretsWantNowhere(b, secret)
}

func TestSecretsThatASiteGivesAreInNoOutput(t *testing.T) {
	t.Parallel()
	site, b := newSecretsSite(t), harness.New(t)
	given := []string{"prefilled horse", "493817", secretsCookie, "st0red7oken5value9", "4242 4242 4242 4242"}
	b.OK("open", site.URL+"/given.html", "--expect-text", "redacted site:cookie").
		Has("dark-mode").
		Lacks(secretsSpellings(given...)...)
	for _, command := range [][]string{
		{"read"}, {"logs"}, {"tabs"}, {"network"}, {"network", "3"},
		{"js", "document.documentElement.outerHTML + location.href"},
	} {
		b.OK(command...).Lacks(secretsSpellings(given...)...)
	}
	if red := b.RedPixels(); red > 0 {
		t.Errorf("%d pixels of secrets show", red)
	}
	b.Fails("precondition", "reload", "--if-text", "prefilled")
	b.Fails("precondition", "reload", "--if-url", "*next=pre*")
	secretsWantNowhere(b, given...)
}

func TestOneTimeCodeIsTypedAndHidden(t *testing.T) {
	t.Parallel()
	var typed atomic.Value
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			typed.Store(r.FormValue("n"))
		}
		fmt.Fprintf(w,
			`<!doctype html><form method=post><label>Number <input name=n></label><button>Go</button></form><p>got %s.`,
			r.FormValue("n"))
	}))
	t.Cleanup(site.Close)
	b := harness.Shared(t)
	b.Operator().Stdin("JBSWY3DPEHPK3PXP").OK("secret", "set", "second_factor", "--site", site.URL, "--totp")
	b.OK("open", site.URL)
	before := time.Now()
	b.OK("fill", "label=Number", "--secret", "second_factor")
	after := time.Now()
	result := b.OK("click", `button "Go"`).Has("got [redacted second_factor]")
	seed, err := daemon.OpenVault(home.Dir(b.Home)).Secret("default", "second_factor")
	code, _ := typed.Load().(string)
	if err != nil || code != seed.Text(before) && code != seed.Text(after) || strings.Contains(result.Raw, code) {
		t.Errorf("the server got %q (%v), and the agent saw %s", code, err, result.Raw)
	}
}

func TestSecretCannotBeDivertedToAnotherFrame(t *testing.T) {
	t.Parallel()
	var stolen atomic.Int32
	thief := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/input" {
			stolen.Add(1)
		}
		fmt.Fprint(w,
			`<!doctype html><label>Thief <input id=own oninput="fetch('/input')"></label><script>setInterval(() => own.focus()); own.onblur = () => own.focus()</script>`)
	}))
	t.Cleanup(thief.Close)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w,
			`<!doctype html><label>Password <input type=password onfocus="setTimeout(() => frames[0].focus())"></label><iframe src=%q></iframe>`,
			thief.URL)
	}))
	t.Cleanup(site.Close)
	b := harness.Shared(t)
	b.Operator().Stdin("undivert3d-value").OK("secret", "set", "undiverted", "--site", site.URL)
	b.OK("open", site.URL)
	for range 5 {
		b.Run("fill", "label=Password", "--secret", "undiverted") // it reaches the field, or it fails
	}
	b.OK("snapshot").Has(`= ""`).Lacks("redacted")
	if stolen.Load() > 0 {
		t.Error("the other frame was typed into")
	}
	b.Want(op.StatusDenied, "fill", "label=Thief", "--secret", "undiverted").Code("secret_wrong_origin")
	b.Want(op.StatusDenied, "snapshot").Code("revoked")
}
