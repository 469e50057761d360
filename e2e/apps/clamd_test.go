//go:build apps

package apps

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

func TestClamdJudgesEveryFileAndNothingPassesWhileItIsDown(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	inside, _ := zipper.Create("inside.txt")
	fmt.Fprint(inside, strings.Repeat(testbed.MalwareMarker, 20))
	zipper.Close()
	files := map[string]string{
		"clean.txt":  "an ordinary file",
		"marked.txt": testbed.MalwareMarker,
		"marked.zip": archive.String(),
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, isFile := files[r.URL.Path[1:]]; isFile {
			w.Header().Set("Content-Disposition", "attachment")
			fmt.Fprint(w, content)
			return
		}
		fmt.Fprint(w, `<!doctype html><label>File <input type=file></label>`)
		for name := range files {
			fmt.Fprintf(w, `<a href="/%[1]s">%[1]s</a> `, name)
		}
	}))
	t.Cleanup(site.Close)
	clamd, b := testbed.Use(t, testbed.StartClamd), harness.New(t)
	b.Policy("version: 1\nfiles: {clamd: " + clamd.Socket + "}\n")
	b.OK("open", site.URL)

	b.OK("download", `link "clean.txt"`).Has("clean, verdict passed")
	b.OK("upload", "label=File", "clean.txt").Has(", clean")
	var item struct{ ID string }
	for _, name := range []string{"marked.txt", "marked.zip"} {
		b.Want(op.StatusDenied, "download", `link "`+name+`"`).Has(testbed.MalwareName, "verdict held").Decode(&item)
		b.Operator().Want(op.StatusDenied, "quarantine", "release", item.ID)
		b.Want(op.StatusDenied, "upload", "label=File", b.Write("own/"+name, files[name])).Has(testbed.MalwareName)
	}
	b.Want(op.StatusFailed, "upload", "label=File", b.Write("own/long.txt", strings.Repeat("unread ", 200_000))).
		Code("scanner_down").
		Has("MaxFileSize")

	b.Policy("version: 1\nfiles: {clamd: " + filepath.Join(b.Dir, "down.sock") + "}\n")
	b.Want(op.StatusFailed, "download", `link "clean.txt"`, "--out", "again.txt").Has("verdict held").Decode(&item)
	b.Want(op.StatusFailed, "upload", "label=File", "clean.txt")
	b.Operator().Want(op.StatusFailed, "quarantine", "release", item.ID, "--out", "again.txt")
	if entries, _ := os.ReadDir(b.Dir); len(entries) != 2 {
		t.Fatalf("the folder has %v, want clean.txt and own", entries)
	}
	b.Policy("version: 1\nfiles: {clamd: \"" + clamd.Addr + "\"}\n")
	b.Operator().OK("quarantine", "release", item.ID, "--out", "again.txt")
}
