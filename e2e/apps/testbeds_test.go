//go:build apps

package apps

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/e2e/testbed"
)

// These tests use no part of belay: they show that each application runs, and that its
// judge sees a change made through the application's own front door.

func TestTestbedGitea(t *testing.T) {
	gitea, other := testbed.Use(t, testbed.StartGitea), testbed.Use(t, testbed.StartGitea)
	client := &http.Client{}
	client.Jar, _ = cookiejar.New(nil)
	wantAnswer(
		t, "Dashboard",
	)(
		client.PostForm(gitea.URL+"/user/login",
			url.Values{"user_name": {testbed.User}, "password": {testbed.Password}}),
	)
	wantAnswer(t, "enhancement")(client.Get(gitea.URL + testbed.GiteaRepo + "/issues/new"))

	for _, post := range [][2]string{
		{"/issues", `{"title": "Typo", "body": "On page 2", "labels": [1]}`},
		{"/issues/1/comments", `{"body": "Seen"}`},
		{"/contents/new.txt", fmt.Sprintf(`{"content": %q}`, base64.StdEncoding.EncodeToString([]byte("hello")))},
	} {
		if err := gitea.Post(t.Context(), "/repos"+testbed.GiteaRepo+post[0], post[1]); err != nil {
			t.Fatal(err, gitea.Log())
		}
	}
	want := []testbed.Issue{
		{Number: 1, Title: "Typo", Body: "On page 2", Labels: []string{"bug"}, Comments: []string{"Seen"}},
	}
	if got, err := gitea.Issues(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("issues are %+v (%v), want %+v", got, err, want)
	}
	if got, err := gitea.File("new.txt"); got != "hello" {
		t.Errorf("new.txt is %q (%v)", got, err)
	}
	if got, err := other.Issues(); err != nil || len(got) != 0 {
		t.Errorf("another instance has the issues %+v (%v)", got, err)
	}
	if got, err := other.File("README.md"); !strings.HasPrefix(got, "# handbook") {
		t.Errorf("README.md is %q (%v)", got, err)
	}
}

func TestTestbedMediaWiki(t *testing.T) {
	wiki := testbed.Use(t, testbed.StartMediaWiki)
	api := wiki.URL + "/api.php?format=json&page=" + testbed.WikiPage
	wantAnswer(t, testbed.WikiText)(http.Get(api + "&action=visualeditor&paction=parse"))
	wantAnswer(t, `"result":"success"`)(http.PostForm(api, url.Values{
		"action": {
			"visualeditoredit",
		},
		"paction": {"save"},
		"token":   {`+\`},
		"html":    {"<html><body><p>Open at <b>ten</b>.</p></body></html>"},
	}))
	want := []string{testbed.WikiText, "Open at '''ten'''."}
	if got, err := wiki.Revisions(testbed.WikiPage); !slices.Equal(got, want) {
		t.Errorf("revisions are %q (%v), want %q", got, err, want)
	}
	if got, err := wiki.Text(testbed.WikiPage); got != want[1] {
		t.Errorf("text is %q (%v)", got, err)
	}

	if err := wiki.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(wiki.DB); err == nil {
		t.Error("Close left the database")
	}
}

func TestTestbedJupyter(t *testing.T) {
	jupyter := testbed.Use(t, testbed.StartJupyter)
	wantAnswer(t, "@jupyter/docprovider-extension")(http.Get(jupyter.Page(testbed.JupyterFile)))
	put := func(path, body string) (*http.Response, error) {
		request, _ := http.NewRequest(http.MethodPut, jupyter.URL+path+testbed.JupyterFile+"?token="+jupyter.Token,
			strings.NewReader(body))
		return http.DefaultClient.Do(request)
	}
	wantAnswer(t, "sessionId")(put("/api/collaboration/session/", `{"format": "text", "type": "file"}`))
	wantAnswer(
		t, testbed.JupyterFile,
	)(
		put("/api/contents/", `{"format": "text", "type": "file", "content": "Changed."}`),
	)
	if err := jupyter.AwaitFile(withinAMinute(t), testbed.JupyterFile, "Changed."); err != nil {
		t.Error(err)
	}
}

func TestTestbedClamd(t *testing.T) {
	clamd := testbed.Use(t, testbed.StartClamd)
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	file, _ := zipper.Create("inside.txt")
	io.WriteString(file, strings.Repeat(testbed.MalwareMarker, 20))
	zipper.Close()

	for content, want := range map[string]string{
		"an ordinary file": "stream: OK", testbed.MalwareMarker: testbed.MalwareName,
		archive.String(): testbed.MalwareName,
	} {
		conn, err := net.Dial("unix", clamd.Socket)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "zINSTREAM\x00%s%s\x00\x00\x00\x00", binary.BigEndian.AppendUint32(nil, uint32(len(content))),
			content)
		if verdict, err := io.ReadAll(conn); !strings.Contains(string(verdict), want) {
			t.Errorf("verdict on %.20q is %q (%v), want %q", content, verdict, err, want)
		}
		conn.Close()
	}
}

func TestTestbedPages(t *testing.T) {
	pages := testbed.Use(t, testbed.StartPages)
	for path, text := range map[string]string{
		testbed.PythonContents: "Python Documentation contents", testbed.PythonOS: "os.getcwd",
		testbed.PostgresIndex: "VACUUM",
	} {
		wantAnswer(t, text)(http.Get(pages.URL + path))
	}
}

func TestTestbedWidgets(t *testing.T) {
	widgets := testbed.Use(t, testbed.StartWidgets)
	for _, page := range testbed.WidgetPages() {
		t.Run(page, func(t *testing.T) {
			showInBareChromium(t, widgets.Page(page))
			if err := widgets.Await(withinAMinute(t), page, "ready", true); err != nil {
				t.Fatal(err)
			}
		})
	}
	if err := widgets.Await(withinAMinute(t), "ag-grid", "rows", 10_000); err != nil {
		t.Error(err)
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if widgets.Await(over, "ag-grid", "rows", 1) == nil {
		t.Error("Await accepted a state that the page never had")
	}
}

// showInBareChromium keeps a page open until the test ends. Chromium exits when its pipe closes.
func showInBareChromium(t *testing.T, address string) {
	program, err := exec.LookPath("chromium-headless-shell")
	if err != nil {
		t.Fatalf("%v; install Debian's chromium-headless-shell", err)
	}
	args := []string{"--remote-debugging-pipe", "--disable-background-networking", "--disable-gpu", address}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	commands, hangUp, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer commands.Close()
	replies, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer replies.Close()
	chromium := exec.Command(program, args...)
	chromium.ExtraFiles = []*os.File{commands, replies}
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		hangUp.Close()
		chromium.Wait()
	})
}

func withinAMinute(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func wantAnswer(t *testing.T, text string) func(*http.Response, error) {
	return func(response *http.Response, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode/100 != 2 || !strings.Contains(string(body), text) {
			t.Fatalf("%s answered %s without %q:\n%.2000s", response.Request.URL, response.Status, text, body)
		}
	}
}
