package trace

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"belay/internal/op"
	"belay/internal/state/store"
)

const secret = "hunter2-secret"

func redact(s string) string { return strings.ReplaceAll(s, secret, "[redacted]") }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLog(t testing.TB) (log *Log, home string) {
	home = t.TempDir()
	db, err := store.Open(filepath.Join(home, "belay.db"))
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return New(db, filepath.Join(home, "artefacts")), home
}

// stepSaying has text in every field that a page or an agent can influence.
func stepSaying(text string) Step {
	return Step{
		Verb:      "click",
		Status:    op.StatusFailed,
		Args:      []op.Field{{Name: text, Value: text}},
		Why:       text,
		URLBefore: text,
		URLAfter:  text + "/next",
		Locator:   text,
		Resolved:  text,
		Seen:      strings.Repeat(".", maxText-10) + text,
		Decisions: []Decision{{Subject: text, Verdict: "allow", Reason: text}},
		Network:   []Exchange{{Method: "POST", URL: text, Status: 422, Outcome: "answered"}},
		Error:     op.Failed("refused", "%s", text).WithHint("%s", text),
		Receipt:   map[string]string{"number": text},
	}
}

// recorded is a trace of three steps, the last with a snapshot.
func recorded(t testing.TB, log *Log) (ID, Artefact) {
	id := For("acme", "s", "r1")
	page, err := log.KeepText(id, Snapshot, "page "+secret, redact)
	check(t, err)
	for _, step := range []Step{{Verb: "open", Why: "<first> é"}, stepSaying(secret), {Verb: "finish", Artefacts: []Artefact{page}}} {
		check(t, log.Record(t.Context(), id, step, redact))
	}
	return id, page
}

func TestNoFileHoldsASecret(t *testing.T) {
	log, home := newLog(t)
	id, _ := recorded(t, log)
	step := stepSaying(secret)
	check(t, log.Record(t.Context(), id, step, redact))
	if !reflect.DeepEqual(step, stepSaying(secret)) {
		t.Error("Record changed its caller's step")
	}
	var all []byte
	check(t, filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			all = append(all, data...)
		}
		return err
	}))
	if bytes.Contains(all, []byte(secret[:7])) || !bytes.Contains(all, []byte("page [redacted]")) {
		t.Error("the files hold the secret, or lack the redacted text")
	}
}

func TestTamperingShows(t *testing.T) {
	for name, query := range map[string]string{
		"edited":     `UPDATE steps SET body = replace(body, 'click', 'hover')`,
		"removed":    `DELETE FROM steps WHERE seq = 2`,
		"truncated":  `DELETE FROM steps WHERE seq = 3`,
		"emptied":    `DELETE FROM steps`,
		"reordered":  `UPDATE steps SET seq = 9 WHERE seq = 2`,
		"head moved": `UPDATE chains SET length = 2`,
		"head lost":  `DELETE FROM chains`,
	} {
		t.Run(name, func(t *testing.T) {
			log, home := newLog(t)
			id, _ := recorded(t, log)
			if summary, err := log.Verify(t.Context(), id); err != nil || summary.Steps != 3 {
				t.Fatal(summary, err)
			}
			db, err := sql.Open("sqlite", filepath.Join(home, "belay.db"))
			check(t, err)
			_, err = db.ExecContext(t.Context(), query)
			check(t, err)
			check(t, db.Close())
			if _, err := log.Verify(t.Context(), id); !op.HasCode(err, "trace_damaged") {
				t.Errorf("Verify: %v", err)
			}
		})
	}
}

func TestArtefactsAreCheckedKeptApartAndPruned(t *testing.T) {
	log, _ := newLog(t)
	id, page := recorded(t, log)
	stranger := ID{Tenant: "other", Name: id.Name}
	if _, err := log.Artefact(stranger, page); err == nil {
		t.Error("another tenant read the artefact")
	}
	if _, err := log.Steps(t.Context(), stranger); !op.HasCode(err, "no_trace") {
		t.Errorf("another tenant's steps: %v", err)
	}
	check(t, os.WriteFile(filepath.Join(log.folder(id), page.Hash), []byte("forged"), 0o600))
	if _, err := log.Verify(t.Context(), id); !op.HasCode(err, "trace_damaged") {
		t.Errorf("Verify: %v", err)
	}
	n, err := log.Prune(t.Context(), time.Now().Add(time.Hour))
	if _, gone := os.Stat(log.folder(id)); n != 1 || err != nil || gone == nil {
		t.Errorf("pruned %d (%v); folder: %v", n, err, gone)
	}
}

func TestExportRoundTrips(t *testing.T) {
	log, _ := newLog(t)
	id, page := recorded(t, log)
	var export bytes.Buffer
	check(t, log.Export(t.Context(), id, &export))
	got, err := Import(bytes.NewReader(export.Bytes()))
	check(t, err)
	steps, err := log.Steps(t.Context(), id)
	check(t, err)
	if !reflect.DeepEqual(got.Steps, steps) || string(got.Artefacts[page.Hash]) != "page [redacted]" {
		t.Errorf("imported %+v", got)
	}
	for _, c := range []struct{ old, changed, code string }{
		{`"format": 1`, `"format": 2`, "newer_format"},
		{`"acme"`, `"other"`, "trace_damaged"},
		{`"finish"`, `"close"`, "trace_damaged"},
		{`"cGFn`, `"AAAA`, "trace_damaged"},
		{`{`, `[`, "bad_export"},
	} {
		_, err := Import(strings.NewReader(strings.Replace(export.String(), c.old, c.changed, 1)))
		if !op.HasCode(err, c.code) {
			t.Errorf("with %s: %v, want %s", c.changed, err, c.code)
		}
	}
}

func TestFormat1SampleImports(t *testing.T) {
	sample, err := os.ReadFile("testdata/format-1.json")
	check(t, err)
	got, err := Import(bytes.NewReader(sample))
	if err != nil || len(got.Steps) != 2 || got.Steps[1].Receipt["number"] != "PR-1" {
		t.Fatal(got, err)
	}
}

func TestPageTextCannotPassForAStep(t *testing.T) {
	for _, line := range strings.Split(stepSaying("x\n9 forged").String(), "\n")[1:] {
		if !strings.HasPrefix(line, "  ") {
			t.Errorf("line %q", line)
		}
	}
}

func FuzzImport(f *testing.F) {
	sample, err := os.ReadFile("testdata/format-1.json")
	check(f, err)
	original, err := Import(bytes.NewReader(sample))
	check(f, err)
	f.Add(sample)
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Import(bytes.NewReader(data))
		if err == nil && !reflect.DeepEqual(got, original) {
			altered, _ := json.Marshal(got)
			t.Fatalf("an altered export verified: %s", altered)
		}
	})
}

// BenchmarkRecordInARun is all that a step stores when it moves to another page of a run.
func BenchmarkRecordInARun(b *testing.B) {
	log, _ := newLog(b)
	run, err := log.store.CreateRun(b.Context(), store.Run{Tenant: "acme", TaskSource: strings.Repeat("task ", 200)})
	check(b, err)
	step := stepSaying("http://127.0.0.1:8766/new")
	step.Seen = strings.Repeat("seen ", 100)
	for i := 0; b.Loop(); i++ {
		page := step.URLAfter + strconv.Itoa(i)
		check(b, log.Record(b.Context(), For("acme", "s", run.ID), step, redact))
		check(
			b,
			log.store.SaveSession(b.Context(),
				store.Session{Tenant: "acme", Name: "s", Scope: []byte(step.Seen), Tabs: []string{page}}),
		)
		check(b, log.store.SaveCheckpoint(b.Context(), "acme", run.ID, []byte(step.Seen+page)))
	}
}

func BenchmarkRecord(b *testing.B) {
	log, _ := newLog(b)
	step := stepSaying("http://127.0.0.1:8766/new")
	step.Seen = strings.Repeat("seen ", 100)
	for b.Loop() {
		check(b, log.Record(b.Context(), For("acme", "s", ""), step, redact))
	}
}
