//go:build unix

package pages

import (
	"bytes"
	"encoding/json"
	"image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

// fetchingPage shows what came of a request, with the method and address of its button.
const fetchingPage = `<script>
const ask = (method, url, body) =>
  fetch(url, {method, body, headers: {"Content-Type": "application/json", "X-Api-Key": "k3y-0f-th3-p4g3-91"}})
    .then(async (r) => "got " + r.status + " " + await r.text(), () => "offline")
    .then((text) => { out.textContent = text })
</script><p id=out></p>`

func TestAMockAnswersInTheServersPlaceAndSaysSo(t *testing.T) {
	t.Parallel()
	b, site, api := harness.Shared(t), harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
	b.OK("open", site.Page("/", fetchingPage+`<input aria-label=Key>
		<button onclick="ask('POST', '/orders', '{}')">Order</button>
		<button onclick="ask('PUT', '`+api.URL+`/prices', '{}')">Price</button>`))
	for _, bad := range []string{"/orders", "/orders --fail --status 500", "/orders --status 99", "orders --fail"} {
		b.Want(op.StatusInvalid, strings.Fields("mock "+bad)...)
	}
	b.Want(op.StatusDenied, "mock", "https://shop.example/*", "--fail").Code("not_own_app")

	b.OK("mock", "POST /orders", "--status", "503", "--body", `{"error":"busy"}`)
	b.OK("mock", "PUT "+api.URL+"/*", "--body", "42")
	ordered := b.OK("click", `button "Order"`).Has("got 503", `mock is on: "POST /orders" gets 503 (1 request)`)
	if !ordered.Mocked || len(ordered.Writes) > 0 {
		t.Errorf("the result is %s", ordered.Raw)
	}
	b.OK("click", `button "Price"`).Has("got 200 42")
	b.OK("mock", "POST /orders", "--fail")
	b.OK("click", `button "Order"`).Has("offline")
	b.OK("network").Has("POST /orders (mocked) 503", "mock is on")
	b.Stdin(`1`).OK("script").Has("mock is on")
	site.Expect(0, "/orders")
	api.Expect(0, "")

	b.OK("mock", "GET /next", "--body", `<html><p id=p>Still</p><script>p.textContent = "Ran"</script>`)
	b.OK("open", site.URL+"/next").Has("Still")
	b.Want(op.StatusDenied, "helper", "prove", "any").Code("mock_in_task")
	b.OK("mock", "--clear").Has("3 mocks")
	b.OK("open", site.URL)
	b.Want(op.StatusDenied, "fill", "label=Key", "--secret", "any").Code("secret_after_mock")
	b.OK("click", `button "Order"`).Has("got 200").Lacks("mock")
	site.Expect(1, "POST /orders")
}

func TestAMockCannotForgeAReceiptNorStandInForARemoteSite(t *testing.T) {
	t.Parallel()
	b, remote := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	b.Policy("version: 1\nremote: [" + remote.URL + "]\n")
	site := harness.NewPurchase(b)
	b.OK("open", site.Origin)
	b.OK("mock", "*", "--body", "Request PR-1")
	b.OK("open", remote.URL).Has("Received")
	b.Want(op.StatusDenied, "mock", "/", "--fail").Code("not_own_app")
	start := []string{"start", site.Task, "--input", "quantity=2", "--input", "ref=A"}
	b.Want(op.StatusDenied, start...).Code("mock_in_task")
	b.OK("close")
	b.OK(start...).Has("Sign in")
	b.Want(op.StatusDenied, "mock", "/requests", "--body", "Request PR-1").Code("mock_in_task")
}

func TestAHARHasTheRequestsAndNoSecret(t *testing.T) {
	t.Parallel()
	b, site := harness.Shared(t), harness.NewWitness(t, "127.0.0.1")
	site.Handle("/login", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "sid=c00k13-0f-th3-s1t3")
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, `{"access_token":"t0k3n-0f-th3-s1t3","name":"Robin"}`)
	})
	site.Handle("/list", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, `["a<b"]`)
	})
	b.OK("open", site.Page("/", fetchingPage+`<input type=hidden value=h1dd3n-1n-th3-p4g3>
		<button onclick="ask('POST', '/login', JSON.stringify({password: 'pl41n-w0rd'}))
			.then(() => ask('GET', '/list?page=2&token=1n-th3-qu3ry'))">Go</button>`))
	b.OK("click", `button "Go"`, "--expect-response", "GET /list")
	b.OK("network", "--har", "all.har").Has("saved")
	data, _ := os.ReadFile(filepath.Join(b.Dir, "all.har"))
	var har struct {
		Log struct {
			Version string
			Entries []struct {
				Request  struct{ QueryString []op.Field }
				Response struct {
					Status  int
					Content struct{ Text string }
				}
			}
		}
	}
	err := json.Unmarshal(data, &har)
	listed := false
	for _, e := range har.Log.Entries {
		listed = listed || e.Response.Status == 200 && e.Response.Content.Text == `["a<b"]` &&
			e.Request.QueryString[0] == op.Field{Name: "page", Value: "2"}
	}
	if err != nil || har.Log.Version != "1.2" || !listed || !bytes.Contains(data, []byte("Robin")) {
		t.Fatalf("%v: %s", err, data)
	}
	for _, secret := range strings.Fields("c00k13 t0k3n k3y-0f pl41n h1dd3n qu3ry") {
		if bytes.Contains(data, []byte(secret)) {
			t.Errorf("the HAR has %s: %s", secret, data)
		}
	}
	b.OK("network", "--find", "/list", "--har", "one.har").Has("1 request,")
}

// The real ffmpeg runs in make test-clients. This one keeps the pictures that it is given.
func TestAVideosPicturesHaveTheirSecretsCovered(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	frames := t.TempDir()
	browser := writeProgram(b, "chrome-headless-shell", `PATH=/usr/bin:/bin exec "$chrome" "$@"`)
	b = b.With("BELAY_CHROME="+browser, "PATH="+filepath.Join(b.Dir, "bin"))
	b.Operator().Stdin(demo.Password).OK("secret", "set", "key", "--site", site.URL)
	b.OK("open", site.Page("/", `<body style="margin:0"><input aria-label=Key style="width:600px;height:80px">`))
	b.Fails("no_ffmpeg", "video", "start").Has("Install it with")
	writeProgram(b, "bin/ffmpeg", `/bin/cp *.png `+frames+` && echo made >video.webm`)
	b.Fails("not_recording", "video", "stop")
	b.OK("video", "start")
	b.OK("fill", "label=Key", "--secret", "key")
	b.Want(op.StatusInvalid, "video", "stop", "--out", "a.gif")
	b.OK("video", "stop", "--out", "a.webm").Has("saved")
	b.Fails("not_recording", "video", "stop")

	names, _ := filepath.Glob(filepath.Join(frames, "*.png"))
	for _, name := range names {
		data, _ := os.ReadFile(name)
		picture, err := png.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		red, _, _, _ := picture.At(500, 40).RGBA()
		if covered := red == 0; covered != (filepath.Base(name) != "0.png") {
			t.Errorf("in %s, the field is covered: %v", name, covered)
		}
	}
	if len(names) < 2 {
		t.Errorf("the pictures are %v", names)
	}
}
