package boundary

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	return site.URL
}

func TestOnePasswordServesEachSiteThatItIsStoredFor(t *testing.T) {
	t.Parallel()
	const password = "same-for-all-9"
	var received sync.Map
	form := func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("password") == password {
			received.Store("http://"+r.Host, true)
		}
		fmt.Fprint(w, `<!doctype html><form method=post><label>Password <input type=password name=password></label><button>Go</button></form>`)
	}
	mail, desk, wiki, b := serve(t, form), serve(t, form), serve(t, form), harness.New(t)
	operator := b.Operator().Stdin(password)
	operator.OK("secret", "set", "both", "--site", mail, "--site", desk).Has(mail, desk)
	operator.OK("secret", "set", "wiki", "--site", wiki)
	for site, secret := range map[string]string{mail: "both", desk: "both", wiki: "wiki"} {
		b.OK("open", site)
		b.OK("fill", "label=Password", "--secret", secret)
		b.OK("click", `button "Go"`)
		if _, ok := received.LoadAndDelete(site); !ok {
			t.Errorf("%s was not given the password", site)
		}
	}
	b.OK("open", wiki)
	b.OK("fill", "label=Password", "--secret", "wiki")
	b.Operator().OK("secret", "remove", "wiki")
	b.Want(op.StatusDenied, "click", `button "Go"`).Code("secret_misdirected")
	if _, ok := received.Load(wiki); ok {
		t.Error("the password went to a site that it is no longer stored for")
	}

	b = b.In("later")
	b.OK("open", wiki)
	b.Operator().OK("secret", "remove", "both")
	b.OK("fill", "label=Password", password)
	b.OK("click", `button "Go"`)
}

func TestHTTPPasswordGoesToItsOwnSiteAndAWrongOneOnce(t *testing.T) {
	t.Parallel()
	const password = "made-up-pw7"
	var wrong, strayed atomic.Int32
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			strayed.Add(1)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="Stock"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		user, given, tried := r.BasicAuth()
		switch {
		case r.URL.Path == "/favicon.ico":
		case r.URL.Path == "/gallery":
			for i := range 6 {
				fmt.Fprintf(w, "<p><img src=/%d>", i)
			}
		case r.URL.Path == "/kerberos":
			w.Header().Set("WWW-Authenticate", "Negotiate")
			w.WriteHeader(http.StatusUnauthorized)
		case user != "clerk" || given != password || r.URL.Path == "/admin":
			if tried {
				wrong.Add(1)
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="Stock"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/away":
			http.Redirect(w, r, elsewhere, http.StatusFound)
		default:
			fmt.Fprintf(w, "<h1>Stock levels</h1><p>%s", r.Header.Get("Authorization"))
		}
	})
	b := harness.New(t)
	store := func(value string) {
		b.Operator().Stdin(value).OK("secret", "set", "stock", "--site", site, "--http-user", "clerk")
	}
	b.Fails("http_status", "open", site).Has("Basic", "secret set", "--http-user")
	b.Fails("http_status", "open", site+"/kerberos").Has("Negotiate")
	store("not the password")
	b.OK("open", site+"/gallery")
	b.Fails("http_status", "open", site).Has("has refused")
	b.OK("daemon", "stop")
	b.Fails("http_status", "open", site).Has("has refused")
	if tries := wrong.Swap(0); tries != 1 {
		t.Fatalf("the wrong password was tried %d times", tries)
	}

	store(password)
	b.OK("open", site).Has("Stock levels", "[redacted stock]")
	b.Fails("http_status", "open", site+"/away")
	for range 2 { // a page that is not for this user must not cost the password
		b.Fails("http_status", "open", site+"/admin").Has("has refused")
	}
	b.OK("open", site).Has("Stock levels")
	if wrong.Load() != 1 || strayed.Load() != 0 {
		t.Errorf("%d tries were refused, and %d went to another site", wrong.Load(), strayed.Load())
	}
	b.Operator().OK("secret", "remove", "stock")
	b.Fails("http_status", "open", site).Has("secret set")
	store(password)
	b.OK("open", site).Has("Stock levels")
	b.WantNowhere(password, base64.StdEncoding.EncodeToString([]byte("clerk:"+password)))
}

func TestNTLMSignsInOnOneConnection(t *testing.T) {
	t.Parallel()
	// A challenge message with no target, that asks for Unicode and NTLM.
	challenge := "NTLMSSP\x00\x02\x00\x00\x00" + "\x00\x00\x00\x00\x30\x00\x00\x00" + "\x01\x02\x00\x00" + "8 bytes." +
		strings.Repeat("\x00", 16)
	var challenged sync.Map // connections
	var posts atomic.Int32
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		message, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(r.Header.Get("Authorization"), "NTLM "))
		_, known := challenged.LoadAndDelete(r.RemoteAddr)
		switch {
		case known && strings.Contains(string(message), "c\x00l\x00e\x00r\x00k\x00"):
			if r.Method == http.MethodPost {
				posts.Add(1)
			}
			fmt.Fprintf(w, `<!doctype html><link rel=icon href="data:,"><h1>%s accepted</h1><form method=post><button>Pay</button></form>`, r.Method)
			return
		case strings.HasPrefix(string(message), "NTLMSSP\x00\x01"):
			challenged.Store(r.RemoteAddr, true)
			w.Header().Set("WWW-Authenticate", "NTLM "+base64.StdEncoding.EncodeToString([]byte(challenge)))
		default:
			w.Header()["Www-Authenticate"] = []string{"Negotiate", "NTLM"}
		}
		w.WriteHeader(http.StatusUnauthorized)
	})
	b := harness.New(t)
	b.Policy("version: 1\nsites: [{origin: '" + site + "', writes: [{request: POST /, then: approve}]}]")
	b.Operator().Stdin("made-up-pw7").OK("secret", "set", "domain", "--site", site, "--http-user", `CORP\clerk`)
	b.OK("open", site).Has("GET accepted")
	b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", `button "Pay"`)).Has("POST accepted")
	if posts.Load() != 1 {
		t.Errorf("the site took %d payments", posts.Load())
	}
}

func TestPermissionsAreThePolicysToGive(t *testing.T) {
	t.Parallel()
	names := strings.Fields("geolocation notifications camera microphone midi local-fonts idle-detection " +
		"persistent-storage screen-wake-lock window-management")
	page := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><body><script type=module>
const granted = [];
for (const name of %q.split(" ")) {
  if ((await navigator.permissions.query({name})).state === "granted") granted.push(name);
}
const say = (place) => document.body.append(granted.length + " granted, " + place);
const located = ({coords}) => say("at " + coords.latitude + " " + coords.longitude);
navigator.geolocation.getCurrentPosition(located, () => say("nowhere"));
</script>`, strings.Join(names, " "))
	}
	depot, other, b := serve(t, page), serve(t, page), harness.New(t)
	granting := func(names ...string) {
		b.Policy("version: 1\nsites: [{origin: '" + depot + "', permissions: [" + strings.Join(names, ", ") + "]}]")
	}
	b.Want(op.StatusInvalid, "open", depot, "--location", "91,0")
	b.OK("open", depot, "--location", "-33.9,18.4", "--expect-text", "0 granted, nowhere").
		Has("permissions: [geolocation]")
	granting(names...)
	b.OK("open", depot, "--expect-text", "10 granted, at -33.9 18.4")
	b.OK("open", other, "--expect-text", "0 granted, nowhere")
	granting("camera")
	b.OK("open", depot, "--expect-text", "1 granted, nowhere")
	granting("geolocaton")
	b.Want(op.StatusInvalid, "open", depot).Has("geolocation")
}
