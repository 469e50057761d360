package compat

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

const (
	homeArchive = "testdata/home.zip"     // the home, and the working folder that went with it
	answersFile = "testdata/answers.json" // what the release said of that home, by command

	// siteAddress is fixed, as secrets, logins and runs are bound to their origin.
	siteAddress = "127.0.0.1:18766"
	// recordingFolder is where the home was made.
	recordingFolder = "/tmp/belay-compat"

	doneRun, doubtfulRun, heldRun = "r1", "r2", "r3"
	heldApproval                  = "a3"
)

func TestAHomeOfTheReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	b := unpack(t)
	site := serveSite(t)
	operator := b.Operator()

	var released map[string]any
	readJSON(t, answersFile, &released)
	for command, answer := range released {
		wantWithin(t, command, answer, decode(t, operator.Run(strings.Fields(command)...).Raw))
	}

	t.Log("the secret is typed, and the login brings its cookie")
	b.In("secret").OK("start", "task.yaml", "--input", "quantity=2", "--input", "ref=NEW")
	site.SignIn(b.In("secret")).Has("Quantity")
	b.In("login").OK("open", site.Origin+"/cookies", "--account", "erp").Has("1 cookies")

	t.Log("the done run and the batch give their receipts, and send nothing")
	b.In("done").OK("run", "task.yaml", "--input", "quantity=2", "--input", "ref=DONE").Has("PR-1001")
	operator.OK("submit", "task.yaml", "rows.csv", "--approve")

	t.Log("the write in doubt is not sent again, and can be reconciled")
	b.In("doubt").Want(op.StatusUnknown, "run", "task.yaml", "--input", "quantity=2", "--input", "ref=DOUBT")
	operator.OK("reconcile", doubtfulRun, "--committed", "--receipt", "number=PR-1002")
	b.OK("status", doubtfulRun).Has("done", "PR-1002")
	if site.Received() != 0 {
		t.Fatalf("the site got %d submissions, want none", site.Received())
	}

	t.Log("the held write is approved, and goes through once")
	operator.OK("approve", heldApproval)
	held := b.In("held")
	held.OK("resume", heldRun)
	site.SignIn(held)
	held.OK("open", site.Origin+"/new")
	site.FillIn(held, "HELD")
	held.OK("click", `button "Submit"`)
	held.OK("finish").Has("done")
	if site.Received() != 1 || len(site.State().WithRef("HELD")) != 1 {
		t.Fatalf("the site has %+v, want one request for HELD", site.State())
	}

	t.Log("the proof holds, and the token opens the API")
	b.OK("helper", "list").Has("find-request", " proven 2").Lacks("void")
	operator.OK("daemon", "stop")
	token, err := os.ReadFile(filepath.Join(b.Dir, "token.txt"))
	check(t, err)
	harness.Serve(b).As(string(token)).OK("status", doneRun).Has("PR-1001")
}

// wantWithin requires an answer to have all that the release's had. It may have more, and other words.
func wantWithin(t *testing.T, path string, released, now any) {
	t.Helper()
	switch released := released.(type) {
	case map[string]any:
		for name, value := range released {
			isProse := slices.Contains([]string{"text", "message", "hint"}, name)
			if !isProse || member(now, name) == nil {
				wantWithin(t, path+"."+name, value, member(now, name))
			}
		}
	case []any:
		if len(array(now)) != len(released) {
			t.Errorf("%s has %d items, and had %d", path, len(array(now)), len(released))
			return
		}
		for i, item := range released {
			wantWithin(t, fmt.Sprintf("%s[%d]", path, i), item, array(now)[i])
		}
	default:
		if now != released {
			t.Errorf("%s is %v, and was %v", path, now, released)
		}
	}
}

// unpack gives a caller whose home and working folder are copies of the archive's.
func unpack(t *testing.T) *harness.Belay {
	archive, err := zip.OpenReader(homeArchive)
	check(t, err)
	defer archive.Close()
	b := harness.New(t)
	b.Env = []string{"TZ=UTC"}
	folders := map[string]string{"home": b.Home, "work": b.Dir}
	for _, file := range archive.File {
		folder, name, _ := strings.Cut(file.Name, "/")
		content, err := fs.ReadFile(archive, file.Name)
		check(t, err)
		path := filepath.Join(folders[folder], name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, content, 0o600))
	}
	return b
}

// serveSite serves a new purchasing site, which knows none of the archive's requests and logins.
func serveSite(t *testing.T) *harness.Purchase {
	var listener net.Listener
	harness.Eventually(t, siteAddress+" is free", func() bool {
		var err error
		listener, err = net.Listen("tcp", siteAddress)
		return err == nil
	})
	site := demo.New()
	mux := http.NewServeMux()
	mux.Handle("/", site)
	mux.HandleFunc("/cookies", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<p>%d cookies", len(r.Cookies()))
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.Start()
	t.Cleanup(func() { testbed.HangUp(server) })
	return &harness.Purchase{Site: site, Origin: server.URL, Task: "task.yaml"}
}
