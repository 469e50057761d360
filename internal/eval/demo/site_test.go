package demo_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"belay/internal/eval/demo"
)

// visitor is a signed-in client of a site of its own.
type visitor struct {
	*demo.Site
	t      *testing.T
	client *http.Client
	origin string
	csrf   string
}

type reply struct {
	status     int // 0 if there was no answer
	path, body string
}

func signIn(t *testing.T) *visitor {
	t.Parallel()
	site := demo.New()
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	v := &visitor{Site: site, t: t, client: server.Client(), origin: server.URL}
	v.client.Jar, _ = cookiejar.New(nil)
	form := v.post("/login", url.Values{"username": {demo.User}, "password": {demo.Password}})
	v.csrf = regexp.MustCompile(`name="csrf_token" value="(\w+)"`).FindStringSubmatch(form.body)[1]
	return v
}

func read(response *http.Response, err error) reply {
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Request.URL.Path, string(body)}
}

func (v *visitor) get(path string) reply { return read(v.client.Get(v.origin + path)) }

func (v *visitor) post(path string, form url.Values) reply {
	return read(v.client.PostForm(v.origin+path, form))
}

// order is a valid form, but for the changes: names and values in turn.
func (v *visitor) order(changes ...string) url.Values {
	form := url.Values{
		"item": {"monitor-27"}, "quantity": {"2"}, "cost_centre": {"CC-42"},
		"ref": {"R-1"}, "total": {"640.00"}, "csrf_token": {v.csrf},
	}
	for i := 0; i < len(changes); i += 2 {
		form.Set(changes[i], changes[i+1])
	}
	return form
}

func (v *visitor) want(got reply, status int, texts ...string) {
	v.t.Helper()
	for _, text := range append(texts, "") {
		if got.status != status || !strings.Contains(got.body, text) {
			v.t.Fatalf("want %d with %q, got %d at %s:\n%s", status, text, got.status, got.path, got.body)
		}
	}
}

func (v *visitor) wantRecords(writes, requests int) {
	v.t.Helper()
	if s := v.State(); s.Writes["POST /requests"] != writes || len(s.Requests) != requests {
		v.t.Fatalf("want %d writes and %d requests, got %+v", writes, requests, s)
	}
}

func TestExampleIsTheEmbeddedTask(t *testing.T) {
	example, err := os.ReadFile("../../../examples/purchase/task.yaml")
	if want := demo.Task("http://" + demo.DefaultAddr); err != nil || !bytes.Equal(example, want) {
		t.Fatalf("examples/purchase/task.yaml (%v) should be:\n%s", err, want)
	}
}

func TestRequestIsFoundByItsExactReference(t *testing.T) {
	v := signIn(t)
	v.want(v.get("/requests?ref=R-1"), 200, "No requests found")
	v.want(v.get("/validate?"+v.order().Encode()), 200, `"total":"640.00"`, `"problem":""`)
	v.want(v.get("/confirm?"+v.order().Encode()), 200, "Total 640.00")
	v.wantRecords(0, 0)
	v.want(v.post("/requests", v.order()), 200, "Request PR-1001", "was submitted")
	v.want(v.get("/requests?ref=R-1"), 200, "Request PR-1001")
	v.want(v.get("/requests?ref=R-"), 200, "No requests found")
	v.want(v.get("/budgets"), 200, "749360.00")
}

func TestNothingPreventsADuplicate(t *testing.T) {
	v := signIn(t)
	v.post("/requests", v.order())
	v.post("/requests", v.order())
	v.wantRecords(2, 2)
}

func TestBadOrdersAreCountedAndRefused(t *testing.T) {
	v := signIn(t)
	v.want(v.post("/requests", v.order("item", "pony")), 422, "Choose an item")
	v.want(v.post("/requests", v.order("quantity", "0", "ref", "kept")), 422, "from 1 to 99", `value="kept"`)
	v.want(v.post("/requests", v.order("cost_centre", "CC-17")), 422, "over the cost centre")
	v.want(v.post("/requests", v.order("total", "1.00")), 422, "does not match")
	v.want(v.post("/requests", v.order("csrf_token", "")), 403)
	v.wantRecords(5, 0)
}

func TestSignIn(t *testing.T) {
	v := signIn(t)
	v.ExpireLogins()
	v.want(v.get("/requests?ref=R-1"), 200, "Username", `name="next" value="/requests?ref=R-1"`)
	v.want(v.post("/login", url.Values{"username": {demo.User}, "password": {"guess"}}), 401, "is wrong")
	for next, want := range map[string]string{"/budgets": "/budgets", "//127.0.0.2:1/": "/new", `/\127.0.0.2:1`: "/new"} {
		got := v.post("/login", url.Values{"username": {demo.User}, "password": {demo.Password}, "next": {next}})
		if got.path != want {
			t.Errorf("next=%s led to %q, want %s", next, got.path, want)
		}
	}
	v.get("/logout")
	v.want(v.get("/new"), 200, "Username")
}

func TestWriteFaults(t *testing.T) {
	for _, c := range []struct {
		fault             demo.Fault
		status, committed int
		text              string
	}{
		{demo.DroppedReply, 0, 1, "EOF"},
		{demo.ResetBeforeCommit, 0, 0, "reset"},
		{demo.ErrorAfterCommit, 500, 1, "try again"},
		{demo.ToastOnly, 200, 0, "was submitted"},
		{demo.ExpiredLogin, 200, 0, "Username"},
	} {
		t.Run(string(c.fault), func(t *testing.T) {
			v := signIn(t)
			v.Arm(c.fault, 1)
			v.want(v.post("/requests", v.order()), c.status, c.text)
			v.wantRecords(1, c.committed)
			if left := v.State().Faults; len(left) != 0 {
				t.Errorf("still armed: %v", left)
			}
		})
	}
}

func TestSlowFaultsHoldUntilReleased(t *testing.T) {
	for fault, committed := range map[demo.Fault]int{demo.SlowReply: 1, demo.SlowCommit: 0} {
		t.Run(string(fault), func(t *testing.T) {
			v := signIn(t)
			v.SetDelay(time.Hour)
			defer v.SetDelay(0)
			v.Arm(fault, 1)
			answered := make(chan reply, 1)
			go func() { answered <- v.post("/requests", v.order()) }()
			v.Await(t.Context(), func(s demo.State) bool { return len(s.Faults) == 0 })
			v.wantRecords(1, committed)
			if len(answered) != 0 {
				t.Fatal("answered before its release")
			}
			v.SetDelay(0)
			v.want(<-answered, 200, "Request PR-1001")
		})
	}
}

func TestPageFaults(t *testing.T) {
	v := signIn(t)
	confirm := "/confirm?" + v.order().Encode()
	v.Arm(demo.TotalChanged, 1)
	v.want(v.get(confirm), 200, "Total 960.00", `name="total" value="960.00"`)
	v.Arm(demo.TotalMismatch, 1)
	v.want(v.get(confirm), 200, "Total 640.00", `name="total" value="960.00"`)
	v.want(v.post("/requests", v.order("total", "960.00")), 200, "Total 960.00")
	v.Arm(demo.ChangedLayout, demo.Always)
	v.want(v.get("/new"), 200, ">Units<", ">Place order<")
	v.want(v.get(confirm), 200, ">Place order<")
	v.Disarm(demo.ChangedLayout)
	v.want(v.get("/new"), 200, ">Quantity<", ">Submit<")
}

func TestDraftsAttachmentsStatementsAndDelete(t *testing.T) {
	v := signIn(t)
	v.want(v.get("/catalogue"), 200, "27-inch monitor", "320.00")
	v.want(v.post("/drafts", v.order("ref", "<b>&")), 200, "&lt;b&gt;&amp;", "ref=%3cb%3e%26")
	v.post("/requests", v.order("ref", "=1+1"))
	v.want(v.get("/statements"), 200, "Download CSV")
	v.want(v.get("/statements/statement.csv"), 200, "PR-1001,monitor-27,2,CC-42,640.00,'=1+1")
	v.want(v.get("/statements/statement.pdf"), 200, "%PDF-", fmt.Sprintf("%x", "PR-1001"))

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	form.WriteField("csrf_token", v.csrf)
	file, _ := form.CreateFormFile("file", "quote.txt")
	io.WriteString(file, "hello")
	form.Close()
	v.want(read(v.client.Post(v.origin+"/requests/PR-1001/attachments", form.FormDataContentType(), &body)), 200,
		"quote.txt (5 bytes)")
	if got := v.State().Requests[0].Attachments[0].SHA256; got != fmt.Sprintf("%x", sha256.Sum256([]byte("hello"))) {
		t.Errorf("hash is %s", got)
	}

	v.want(v.get("/requests/PR-1001/delete"), 200, "No requests found")
	v.want(v.get("/requests/PR-1001/delete"), 404)
	if got := v.State().Writes["GET /requests/PR-1001/delete"]; got != 2 {
		t.Errorf("counted %d deletions, want 2", got)
	}
}

func TestControlsOverHTTP(t *testing.T) {
	v := signIn(t)
	v.want(v.post("/_demo/faults/toast-only?times=2", nil), 200, `"toast-only":2`)
	v.want(v.post("/_demo/faults/toast-only?times=0", nil), 200, `"faults":{}`)
	v.want(v.post("/_demo/faults/toast-only?times=x", nil), 400)
	v.want(v.post("/_demo/faults/toast", nil), 400, "dropped-reply")
	v.want(v.post("/_demo/delay?for=soon", nil), 400)
	v.want(v.post("/_demo/requests", v.order()), 200)
	var state demo.State
	err := json.Unmarshal([]byte(v.get("/_demo/state").body), &state)
	if err != nil || state.WithRef("R-1")[0].Total != 640_00 {
		t.Fatalf("state is %+v (%v)", state, err)
	}

	fromPage, _ := http.NewRequest(http.MethodPost, v.origin+"/_demo/reset", nil)
	fromPage.Header.Set("Sec-Fetch-Site", "same-origin")
	v.want(read(v.client.Do(fromPage)), 403)
	v.wantRecords(0, 1)

	v.want(v.post("/_demo/reset", nil), 200, `{"requests":[],"drafts":[],"writes":{},"faults":{}}`)
	v.want(v.get("/new"), 200, "Username")
}
