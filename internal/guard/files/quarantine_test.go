package files

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"belay/internal/op"
)

func quarantine(t *testing.T, checks Checks) *Quarantine {
	q, err := OpenQuarantine(t.TempDir(), "a", checks)
	must(t, err)
	return q
}

func admit(t *testing.T, q *Quarantine, name, content string, types ...string) Item {
	item, err := q.Admit(t.Context(), Download{Path: write(t, q.Incoming(), "guid", content), Name: name, Types: types})
	must(t, err)
	return item
}

func TestWhatIsDelivered(t *testing.T) {
	for _, c := range []struct {
		name, content, code string
		types               []string
	}{
		{"a.pdf", pdf, "", nil},
		{"Kontoauszug März.PDF", pdf, "", []string{".pdf"}},
		{"a.pdf", pdf, "", []string{"image/*", "application/pdf"}},
		{"a.csv", "total\n", "", []string{"text/csv"}},
		{"a.sh", "#!/bin/sh\n", "", []string{"sh"}},
		{"a.csv", "a,b\n", "type_not_allowed", []string{"pdf"}},
		{"a.pdf", program, "wrong_type", []string{"pdf"}},
		{"tool", program, "program", nil},
		{"a.bat", "echo", "program", nil},
		{"../../x", "text", "unsafe_name", nil},
		{"_.._x", "text", "unsafe_name", nil},
		{`..\x`, "text", "unsafe_name", nil},
		{".bashrc", "text", "unsafe_name", nil},
		{"a\u202efdp.js", "text", "unsafe_name", nil},
		{"a.pdf", badMark, "malware", nil},
		{"a.txt", privateKey, "sensitive_file", nil},
	} {
		t.Run(c.name+" "+c.code, func(t *testing.T) {
			q, out := quarantine(t, Checks{Clamd: fakeClamd(t, verdictOn)}), t.TempDir()
			item := admit(t, q, c.name, c.content, c.types...)
			path, err := q.Deliver(item.ID, Target{Folder: out})
			wantCode(t, err, c.code)
			kept, _ := q.List()
			delivered, _ := os.ReadDir(out)
			if c.code == "" {
				wantContent(t, path, c.content)
			} else if op.AsError(err).Status != op.StatusDenied || len(kept) != 1 || kept[0].SHA256 != item.SHA256 {
				t.Errorf("quarantine holds %v after %v", kept, err)
			}
			if len(kept)+len(delivered) != 1 {
				t.Errorf("%d kept and %d delivered", len(kept), len(delivered))
			}
		})
	}
}

func TestWhatAPersonMayOverrule(t *testing.T) {
	q := quarantine(t, Checks{Clamd: fakeClamd(t, verdictOn)})
	to := Target{Folder: t.TempDir(), Approved: true}
	_, err := q.Deliver(admit(t, q, "a.txt", privateKey).ID, to)
	wantCode(t, err, "")
	_, err = q.Release(t.Context(), admit(t, q, "b.txt", badMark).ID, to)
	wantCode(t, err, "malware")
	climber := admit(t, q, "../../x", "text").ID
	_, err = q.Release(t.Context(), climber, to)
	wantCode(t, err, "unsafe_name")
	to.Name = "x"
	_, err = q.Deliver(climber, to)
	wantCode(t, err, "unsafe_name")
	path, err := q.Release(t.Context(), climber, to)
	must(t, err)
	wantContent(t, path, "text")
}

func TestNothingIsDeliveredWithoutTheScannersVerdict(t *testing.T) {
	var answer atomic.Value
	clamd := fakeClamd(t, func(string) string { return answer.Load().(string) })
	must(t, PingClamd(t.Context(), "tcp://"+clamd))
	gone := filepath.Join(t.TempDir(), "gone.sock")
	for _, c := range [][2]string{
		{gone, ""}, {clamd, ""}, {clamd, "stream: OK"}, {clamd, "INSTREAM size limit exceeded. ERROR\x00"},
		{clamd, "stream: Heuristics.Limits.Exceeded.MaxFileSize FOUND\x00"},
	} {
		answer.Store(c[1])
		q, to := quarantine(t, Checks{Clamd: c[0]}), Target{Folder: t.TempDir(), Approved: true}
		id := admit(t, q, "a.pdf", pdf).ID
		_, err := q.Deliver(id, to)
		wantCode(t, err, "scanner_down")
		_, err = q.Release(t.Context(), id, to)
		wantCode(t, err, "scanner_down")
		answer.Store("stream: OK\x00")
		q.checks.Clamd = clamd
		_, err = q.Release(t.Context(), id, to)
		wantCode(t, err, "")
	}
}

func TestDeliveryHarmsNothing(t *testing.T) {
	out, elsewhere := t.TempDir(), t.TempDir()
	q := quarantine(t, Checks{Home: filepath.Dir(write(t, out, "home/policy.yaml", "old"))})
	existing, outside := write(t, out, "a.txt", "old"), write(t, elsewhere, "a.txt", "old")
	must(t, os.Symlink(outside, filepath.Join(out, "link.txt")))
	must(t, os.Symlink(elsewhere, filepath.Join(out, "away")))
	id := admit(t, q, "a.txt", "new").ID
	for to, code := range map[Target]string{
		{}: "file_exists", {Name: "link.txt"}: "file_exists", {Name: "../b.txt"}: "unsafe_name",
		{Name: "away/a.txt", Overwrite: true}:       "file_error",
		{Name: "home/policy.yaml", Overwrite: true}: "file_not_allowed",
	} {
		to.Folder = out
		_, err := q.Deliver(id, to)
		wantCode(t, err, code)
	}
	path, err := q.Deliver(id, Target{Folder: out, Name: "link.txt", Overwrite: true})
	must(t, err)
	wantContent(t, path, "new")

	id = admit(t, q, "a.txt", "new").ID
	must(t, os.WriteFile(q.contentPath(id), []byte("swapped"), 0o600))
	_, err = q.Deliver(id, Target{Folder: out, Overwrite: true})
	wantCode(t, err, "file_error")
	wantContent(t, existing, "old")
	wantContent(t, outside, "old")
}

func TestRecords(t *testing.T) {
	q := quarantine(t, Checks{})
	other, err := OpenQuarantine(filepath.Dir(q.dir), "b", Checks{})
	must(t, err)
	id := admit(t, q, "a.pdf", pdf).ID
	wantCode(t, other.Discard(id), "no_download")
	wantCode(t, other.Discard("../"+filepath.Base(q.dir)+"/"+id), "no_download")

	must(t, os.WriteFile(q.recordPath(id), []byte(`{"format":2}`), 0o600))
	wantCode(t, q.Discard(id), "newer_format")
	must(t, os.WriteFile(q.recordPath(id), []byte(`{`), 0o600))
	items, err := q.List()
	must(t, err)
	wantCode(t, items[0].Reason, "quarantine_damaged")
	must(t, q.Discard(id))
	wantContent(t, q.contentPath(id), "")
}

func TestADownloadThatIsFetchedAgain(t *testing.T) {
	out, q := t.TempDir(), quarantine(t, Checks{})
	for _, content := range []string{"one", "two", "one", "two"} {
		path, err := q.DeliverInto(admit(t, q, "a.txt", content), Target{Folder: out, Reuse: true})
		must(t, err)
		wantContent(t, path, content)
	}
	if entries, _ := os.ReadDir(out); len(entries) != 2 {
		t.Errorf("the folder has %v", entries)
	}

	mine := Target{Folder: out, Name: "b.txt", Reuse: true, Owner: "row 1"}
	for _, content := range []string{"one", "two"} {
		path, err := q.Deliver(admit(t, q, "b.txt", content).ID, mine)
		must(t, err)
		wantContent(t, path, content)
	}
	edited := write(t, out, "b.txt", "edited by a person")
	_, err := q.Deliver(admit(t, q, "b.txt", "three").ID, mine)
	wantCode(t, err, "file_exists")
	wantContent(t, edited, "edited by a person")
}
