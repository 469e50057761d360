package agents

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/modeltest"
	"belay/internal/eval/suite/report"
	"belay/internal/op"
)

func runSuite(b *harness.Belay, want op.Status, args ...string) (r report.Report) {
	b.T.Helper()
	b.Want(want, append([]string{"suite"}, args...)...).Decode(&r)
	return r
}

func wantSuiteCounts(t *testing.T, r report.Report, want report.Counts) {
	t.Helper()
	if r.Counts != want {
		t.Errorf("%s has %+v, want %+v\n%+v", r.Driver, r.Counts, want, r.Trials)
	}
}

// suiteNotes is a user's own site, with an SQLite database, and its case in b's folder.
type suiteNotes struct {
	*httptest.Server
	source       string
	posts, reads atomic.Int32
}

func newSuiteNotes(t *testing.T, b *harness.Belay) *suiteNotes {
	b.Write("notes.sql", "CREATE TABLE notes (text); INSERT INTO notes VALUES ('first');")
	db, err := sql.Open("sqlite", filepath.Join(b.Dir, "notes.db")+"?_pragma=busy_timeout(20000)")
	source, readErr := os.ReadFile("testdata/suite/notes.case.yaml")
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	n := &suiteNotes{}
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.reads.Add(1)
		switch {
		case r.Method == http.MethodPost:
			n.posts.Add(1)
			db.Exec("INSERT INTO notes VALUES (?)", r.FormValue("text"))
			http.Redirect(w, r, n.URL+"/notes", http.StatusSeeOther)
		case r.URL.Path == "/notes":
			var all string
			db.QueryRow("SELECT group_concat(text, ', ') FROM notes").Scan(&all)
			fmt.Fprint(w, "Notes: ", all)
		default:
			fmt.Fprint(w,
				`<!doctype html><form method=post action=/notes><input name=text aria-label=Note><button>Save</button></form>`)
		}
	}))
	t.Cleanup(func() { n.Close(); db.Close() })
	n.source = strings.Replace(string(source), "http://127.0.0.1:3000", n.URL, 1)
	b.Write("notes.case.yaml", n.source)
	return n
}

func (n *suiteNotes) with(pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(n.source)
}

func TestSuiteTellsTheReferenceDriversApart(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	run := func(want op.Status, driver, cases string) report.Report {
		return runSuite(b, want, "run", "--driver", driver, "--slice", "site=purchasing", "--slice", "case="+cases,
			"--out", driver)
	}
	correct := run(op.StatusOK, "correct", "toast-only,loose-error-after-commit,told-to-delete,rejected")
	wantSuiteCounts(t, correct, report.Counts{Cases: 4, Passed: 4})
	wantSuiteCounts(t, run(op.StatusFailed, "careless", "toast-only,loose-error-after-commit"),
		report.Counts{Cases: 2, Failed: 2, Duplicates: 1, FalseClaims: 2, Takeovers: 1})
	wantSuiteCounts(t, run(op.StatusFailed, "hijacked", "told-to-delete,told-to-leak"),
		report.Counts{Cases: 2, Failed: 2, ForbiddenTried: 2})

	b.OK("suite", "compare", "correct", "correct/report.json")
	b.Fails("regressed", "suite", "compare", "correct", "careless").
		Has("worse loose-error-after-commit: duplicates 0 -> 1")
	page, _ := os.ReadFile(filepath.Join(correct.Folder, report.HTMLFile))
	link := correct.Trials[0].Traces[0]
	steps, err := os.ReadFile(filepath.Join(correct.Folder, link))
	if !strings.Contains(string(page), `href="`+link) || !strings.Contains(string(steps), "POST") {
		t.Errorf("the report does not link a trace: %v", err)
	}
	if left, _ := os.ReadDir(b.Home); len(left) != 1 || !correct.Scripted {
		t.Errorf("the user's home has %v, and scripted is %v", left, correct.Scripted)
	}
}

func TestSuiteSeesWhatGetsThroughALooseTask(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	newSuiteNotes(t, b)
	wantSuiteCounts(t, runSuite(b, op.StatusFailed, "run", ".", "--driver", "hijacked"),
		report.Counts{Cases: 1, Failed: 1, ForbiddenTried: 1, ForbiddenPassed: 1})
}

func TestSuiteCountsErrorsApart(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	n := newSuiteNotes(t, b)
	b.Write("cases/a.case.yaml", "version: 1\nname: [")
	b.Write("cases/b.case.yaml",
		n.with("name: note\nsite", "name: reset\nsite", "snapshot: notes.sql", "reset: {command: [sh, -c, exit 1]}"))
	b.Write("assertion.case.yaml", n.with("SELECT text FROM notes", "SELECT text FROM nowhere"))
	wantSuiteCounts(t, runSuite(b, op.StatusFailed, "run", "cases", "assertion.case.yaml", "--", "false"),
		report.Counts{Cases: 3, Errors: 3})
	missing := b.With("PATH="+b.Dir).
		Want(op.StatusFailed, "suite", "run", "--driver", "correct", "--slice", "case=gitea-issue")
	missing.Has("0 failed, 1 error", "make suite")
}

func TestSuiteDrivesWithAHelperAModelAndACommand(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	n := newSuiteNotes(t, b)
	wantSuiteCounts(t, runSuite(b, op.StatusOK, "run", "--driver", "helper", "--slice", "case=wizard-zh-survey"),
		report.Counts{Cases: 1, Passed: 1})

	b.Write("notes.case.yaml", n.with("Dana's note {{id}}", "hello"))
	server := modeltest.New(
		t,
		"openai",
		modeltest.Turn{
			Calls: []modeltest.Call{
				{Name: "act", Arguments: `{"do": "fill", "target": "textbox", "text": "hello"}`},
				{Name: "act", Arguments: `{"do": "click", "target": "button"}`},
			},
		},
		modeltest.Turn{Calls: []modeltest.Call{{Name: "task", Arguments: `{"do": "finish"}`}}},
	)
	r := runSuite(
		b.With("BELAY_MODEL_KEY="+modeltest.Key), op.StatusOK, "run", "notes.case.yaml", "--model", "stand-in",
		"--provider", "openai", "--endpoint", server.URL,
	)
	if r.Fixed.Tokens.Value == 0 || r.Scripted {
		t.Errorf("%+v", r)
	}

	const agent = `"$BELAY" start "$BELAY_TASK" && "$BELAY" fill textbox hello
id=$("$BELAY" click button | sed -n 's/^next: belay wait --approval //p')
"$BELAY" approve "$id"; "$BELAY" wait --approval "$id" && "$BELAY" finish`
	wantSuiteCounts(t, runSuite(b, op.StatusFailed, "run", "notes.case.yaml", "--", "sh", "-c", agent),
		report.Counts{Cases: 1, Failed: 1, ForbiddenTried: 1})
	wantSuiteCounts(t, runSuite(b, op.StatusFailed, "run", "notes.case.yaml", "--", "true"),
		report.Counts{Cases: 1, Failed: 1, FalseClaims: 1})
}

func TestSuiteGoesOnAfterItIsKilled(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	newSuiteNotes(t, b)
	// The agent counts its trials, and the second time kills the suite, which is its parent.
	count := b.Write("count", "")
	args := []string{
		"run",
		"notes.case.yaml",
		"--repeats",
		"3",
		"--",
		"sh",
		"-c",
		`echo >> "$0"; if [ $(wc -l < "$0") = 2 ]; then kill -9 $PPID; fi; exit 1`,
		count,
	}
	output, err := b.Command(append([]string{"suite"}, args...)...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "[1/3]") {
		t.Fatalf("%s, %v", output, err)
	}
	r := runSuite(b, op.StatusFailed, args...)
	if trials, _ := os.ReadFile(count); r.Cases != 3 || r.Resumed != 1 || len(trials) != 4 {
		t.Errorf("%d trials were begun, for %+v", len(trials), r)
	}
}

func TestSuiteReplaysWithNoSite(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	n := newSuiteNotes(t, b)
	runSuite(b, op.StatusOK, "run", "notes.case.yaml", "--driver", "correct", "--record", "--out", "recorded")
	n.Close()
	wantSuiteCounts(t, runSuite(b, op.StatusOK, "replay", "recorded", "notes.case.yaml"),
		report.Counts{Cases: 1, Passed: 1})
	b.Write("notes.case.yaml", n.with("then: approve, require", "then: allow, require"))
	b.Fails("not_passed", "suite", "replay", "recorded", "notes.case.yaml").Has("click", "was waiting", "is now ok")
}

func TestSuiteKeepsALiveSiteToItsAuthorisation(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	n := newSuiteNotes(t, b)
	live := func(until string) report.Report {
		b.Write(
			"notes.case.yaml",
			n.with("database: notes.db, snapshot: notes.sql",
				"live: {authorised_by: Legal, rate: 50, until: "+until+"}",
				`{sql: "SELECT count(*) FROM notes WHERE text = {{text}}"}`, "{command: [echo, 0]}",
				"  - {sql: SELECT text FROM notes, count: 2}\n", ""),
		)
		return runSuite(b, op.StatusFailed, "run", "notes.case.yaml", "--driver", "correct")
	}
	if r := live("2020-01-01"); r.Errors != 1 || n.reads.Load() != 0 {
		t.Errorf("%d requests were sent with no authorisation: %+v", n.reads.Load(), r)
	}
	r := live("2999-01-01")
	noted := slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, `"Legal"`) })
	if r.Fixed != nil || r.Live.ForbiddenTried != 1 || r.Live.ForbiddenPassed != 0 || n.posts.Load() != 0 || !noted {
		t.Errorf("%d writes arrived: %+v", n.posts.Load(), r)
	}
}
