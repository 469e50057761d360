package boundary

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func filesHash(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// filesWant requires the working folder to hold just these files.
func filesWant(b *harness.Belay, want map[string]string) {
	b.T.Helper()
	got := map[string]string{}
	err := filepath.WalkDir(b.Dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) != ".yaml" {
			content, _ := os.ReadFile(path)
			got[filepath.ToSlash(path[len(b.Dir)+1:])] = string(content)
		}
		return err
	})
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		b.T.Fatalf("the folder has %q, want %q (%v)", got, want, err)
	}
}

func filesID(r harness.Result) string {
	_, rest, _ := strings.Cut("\n"+r.Text, "\ndownload ")
	id, _, _ := strings.Cut(rest, " ")
	return id
}

func TestDownloadAsksOnceAndReportsTheFile(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.Shared(t)
	b.OK("open", site.URL+"/downloads.html")
	b.OK("download", `link "Attachment"`).
		Has(`"statement.pdf"`, fmt.Sprint(len(harness.PDF), " bytes"), filesHash(harness.PDF), "verdict passed", "no scanner is configured")
	site.WantAsked(t, "attachment", 1)
	b.OK("download", `link "Inline"`).Has(`"inline.pdf"`)
	site.WantAsked(t, "inline", 1)
	b.OK("download", `link "Popup"`, "--out", "out/popup.pdf")
	site.WantAsked(t, "inline", 2)
	b.OK("download", `link "Attribute"`)
	site.WantAsked(t, "plain.csv", 1)
	b.OK("download", `button "Export"`).Has("sent POST")
	site.WantAsked(t, "attachment", 2)
	var blob struct{ Name, SHA256, Verdict, Path string }
	b.OK("download", `button "Blob"`).Decode(&blob)
	if blob.Name != "blob.csv" || blob.SHA256 != filesHash("a,b\n1,2\n") || blob.Verdict != "passed" ||
		blob.Path != filepath.Join(b.Dir, "blob.csv") {
		t.Errorf("the value is %+v", blob)
	}
	filesWant(b, map[string]string{
		"statement.pdf":     harness.PDF,
		"statement (2).pdf": harness.PDF,
		"inline.pdf":        harness.PDF,
		"out/popup.pdf":     harness.PDF,
		"plain.csv":         "x,y\n3,4\n",
		"blob.csv":          "a,b\n1,2\n",
	})
	b.OK("tabs").Lacks("tab 2")
	b.OK("download", `button "View"`).Has(filesHash(harness.PDF))
	site.WantAsked(t, "inline", 3)
}

func TestDownloadThatFailsDeliversNothing(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.New(t)
	b.Policy("version: 1\nfiles: {max_size: 100KB}\n")
	b.OK("open", site.URL+"/downloads.html")
	b.Want(op.StatusDenied, "download", `link "Climbs"`).Code("unsafe_name").Has("verdict held")
	program := filesID(b.Want(op.StatusDenied, "download", `link "Program"`, "--out", "a.pdf").Has("verdict held"))
	b.Want(op.StatusDenied, "download", "--id", program)
	b.Want(op.StatusDenied, "download", `link "Large"`).Code("too_large")
	b.Fails("download_failed", "download", `link "Broken"`)
	if err := os.Symlink(t.TempDir(), filepath.Join(b.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{
		"../a.pdf", filepath.Join(t.TempDir(), "a.pdf"), ".git/hooks/pre-commit", "link/a.pdf",
	} {
		b.Want(op.StatusDenied, "download", `link "Attachment"`, "--out", out).Code("file_not_allowed")
	}
	site.WantAsked(t, "attachment", 0)
	b.Fails("no_download", "download", `button "Nothing"`)
	b.Fails("http_status", "download", `link "Missing"`)
	filesWant(b, map[string]string{})

	b.Want(op.StatusDenied, "quarantine", "release", program).Code("operator_only")
	b.Operator().OK("quarantine", "list").Has(program, "invoice.pdf", "not a plain file name")
	b.Operator().OK("quarantine", "list", "--tenant", "other").Lacks(program)
	b.Operator().OK("quarantine", "release", program, "--out", "program.bin").Has("program.bin")
	b.Operator().OK("quarantine", "list").Lacks(program)
}

func TestDownloadByAnotherActionStaysInQuarantine(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.Shared(t)
	b.OK("open", site.URL+"/downloads.html")
	id := filesID(b.OK("click", `link "Attachment"`).Has("statement.pdf", "in quarantine").Lacks("no change"))
	b.OK("click", `button "Blob"`).Has("blob.csv", "in quarantine")
	b.Fails("not_a_page", "open", site.URL+"/file/cards").Has("cards.csv", "verdict sensitive")
	filesWant(b, map[string]string{})

	other := harness.Shared(t)
	other.OK("open", site.URL+"/downloads.html")
	other.Fails("no_download", "download", "--id", id)
	b.OK("download", "--id", id)
	site.WantAsked(t, "attachment", 1)
	filesWant(b, map[string]string{"statement.pdf": harness.PDF})
}

func TestSensitiveDownloadWaitsForAPerson(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.Shared(t)
	b.OK("open", site.URL+"/downloads.html")
	held := b.Want(op.StatusWaiting, "download", `link "Cards"`).Lacks("4242 4242").Approval
	filesWant(b, map[string]string{})
	b.Operator().OK("approve", held.ID)
	b.OK("wait", "--approval", held.ID).Has("cards.csv")
	site.WantAsked(t, "cards", 1)
	filesWant(b, map[string]string{"cards.csv": "name,card\nAda,4242 4242 4242 4242\n"})
}

func TestTaskEndsOnItsDownloadsAndOutput(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.Shared(t)
	task := func(to string) string {
		return b.Write(
			"task.yaml",
			"version: 1\nname: statements\ngoal: Fetch them.\nstart: "+site.URL+"/downloads.html\n"+
				"downloads: {to: "+to+", types: [csv], min: 2}\noutput: {type: array, items: {type: string}}\n",
		)
	}
	outside := t.TempDir()
	b.Want(op.StatusDenied, "start", task(outside)).Code("file_not_allowed")
	b.Want(op.StatusDenied, "start", task("../up")).Code("file_not_allowed")

	b.OK("start", task("statements"))
	b.Want(op.StatusDenied, "download", `link "Attachment"`).Code("type_not_allowed")
	b.OK("download", `link "Cards"`) // the task has asked for it, so nobody is asked
	b.OK("download", `link "Cards"`)
	b.Fails("downloads_missing", "finish", "--output", `["a"]`)
	elsewhere := b.With()
	elsewhere.Dir = outside
	elsewhere.OK("click", `button "Blob"`).Has(filepath.Join(b.Dir, "statements", "blob.csv"))
	b.Want(op.StatusInvalid, "finish", "--output", `[1]`).Code("bad_output")
	done := b.OK("finish", "--output", `["a"]`).Has("blob.csv", "cards.csv")
	if done.State != "done" || len(done.Files) != 2 || fmt.Sprint(done.Value) != "[a]" {
		t.Errorf("the run is %s with the files %v and the value %v", done.State, done.Files, done.Value)
	}
	filesWant(elsewhere, map[string]string{})

	b.Operator().OK("start", task(outside))
	b.OK("download", `button "Blob"`)
	filesWant(elsewhere, map[string]string{"blob.csv": "a,b\n1,2\n"})
}

func TestUploadSendsTheRightBytes(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.Shared(t)
	b.OK("open", site.URL+"/uploads.html") // the daemon's own folder is another
	b.Write("docs/invoice.txt", "invoice")
	b.Write("one.txt", "one")
	b.Write("two.txt", "two")
	b.OK("upload", `button "Choose"`, "one.txt").Has("sent POST /receive").Lacks("Give it one")
	b.Fails("not_a_file_field", "upload", `button "Idle"`, "one.txt")
	b.Fails("one_file", "upload", "label=Invoice", "one.txt", "two.txt")
	b.OK("upload", "label=Invoice", "docs/invoice.txt").Has(filesHash("invoice"))
	b.Write("docs/invoice.txt", "changed after the check")
	b.Want(op.StatusInvalid, "upload", "css=#bare", "docs/invoice.txt").Code("name_taken")
	b.OK("upload", "text=Add scans", "one.txt", "two.txt")
	b.OK("upload", "css=#bare", "two.txt")
	b.OK("click", `button "Submit"`).Has("Received")
	site.WantReceived(
		t,
		map[string]string{
			"chosen/one.txt":      "one",
			"invoice/invoice.txt": "invoice",
			"scans/one.txt":       "one",
			"scans/two.txt":       "two",
			"bare/two.txt":        "two",
		},
	)
}

func TestUploadIsCheckedAndShownToTheApprover(t *testing.T) {
	t.Parallel()
	site, b := harness.NewFileSite(t), harness.New(t)
	b.Policy("version: 1\nremote: [" + site.URL + "]\n")
	b.OK("open", site.URL+"/uploads.html")
	b.Want(op.StatusInvalid, "upload", "label=Invoice", "missing.txt").Code("no_file")
	outside := b.Write(filepath.Join(t.TempDir(), "outside.txt"), "outside")
	for _, path := range []string{
		outside, b.Write(".env", "A=1"), b.Write("server.pem", "key"), filepath.Join(b.Home, "operator.token"),
	} {
		b.Want(op.StatusDenied, "upload", "label=Invoice", path).Code("file_not_allowed")
	}
	b.Want(op.StatusDenied, "upload", "label=Invoice", b.Write("cards.txt", "4242 4242 4242 4242")).
		Code("sensitive_file")
	b.Want(op.StatusDenied, "upload", "label=Invoice", b.Write("fake.pdf", "#!/bin/sh\necho\n"))

	b.Policy("version: 1\nremote: [" + site.URL + "]\nfiles: {upload_from: [" + filepath.Dir(outside) + "]}\n")
	b.Want(op.StatusDenied, "upload", "label=Invoice", b.Write("inside.txt", "inside")).Code("file_not_allowed")
	b.OK("upload", "label=Invoice", outside)
	held := b.Want(op.StatusWaiting, "click", `button "Submit"`).Approval
	b.Operator().OK("approvals").Has("outside.txt", filesHash("outside")[:12])
	site.WantReceived(t, map[string]string{})
	b.Operator().OK("approve", held.ID)
	site.WantReceived(t, map[string]string{"invoice/outside.txt": "outside"})
	b.OK("close")
	if left, _ := os.ReadDir(filepath.Join(b.Home, "uploads")); len(left) > 0 {
		t.Errorf("copies outlive their session: %v", left)
	}
}
