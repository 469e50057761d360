package promises

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/state/store"
)

func TestPageThatRetriesWithANewIDSendsOneCopy(t *testing.T) {
	h := newHall(t, `for (let i = 0; i < 3; i++) try { return await (await post()).json() } catch {}`)
	h.answers(func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "100")
		io.WriteString(w, `{"room`)
	})
	b := h.start("allow", "")
	b.OK(reserve...).Has("sent POST /rooms: 200", "not sent: POST /rooms may be sent only once")
	h.wantWrites(1)
	h.list()
	b.OK("finish").Has(`room="101"`)
}

func TestAcceptedWriteStandsWhileTheSiteMayListIt(t *testing.T) {
	h := newHall(t, `say((await post()).status)`).answers(accepted)
	b := h.start("allow", "")
	b.OK(reserve...)
	b.Want(op.StatusDenied, reserve...).Code("already_sent")
	b.Want(op.StatusUnknown, "finish", "--timeout", "8s").Has("Do not repeat it").
		Lacks("nothing was committed", "submit again")
	h.wantWrites(1)
	h.list()
	b.OK("finish")
}

func TestWriteThatIsStillAbsentAfterWithinMayGoAgain(t *testing.T) {
	h := newHall(t, `say((await post()).status)`).answers(accepted)
	b := h.start("approve", "  within: 1s")
	b.Operator().OK("approve", b.Want(op.StatusWaiting, reserve...).Approval.ID)
	h.discard()
	b.Fails("not_done", "finish").Has("nothing was committed", "submit again")
	again := b.Want(op.StatusWaiting, reserve...).Approval
	if warnings := strings.Join(again.Warnings, "\n"); !strings.Contains(warnings, "for this key, as w1") {
		t.Errorf("the approver is not told of the earlier write: %q", warnings)
	}
	b.Operator().OK("approve", again.ID)
	h.list()
	b.OK("finish")
}

func TestACheckSeesNothingThatTheCheckBeforeItLeftInItsTab(t *testing.T) {
	for name, store := range map[string]string{"session storage": "sessionStorage.list", "its name": "window.name"} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, "")
			h.Page("/list", strings.ReplaceAll(`<body><script>(async () => {
				const list = STORE || await (await fetch("/api")).text();
				document.body.innerHTML = list;
				onpagehide = () => STORE = list;
				Notification.requestPermission();
			})()</script>`, "STORE", store))
			h.Handle("/api", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, h.rooms()) })
			b := h.start("allow", "  within: 1ms")
			b.OK(reserve...).Lacks("notifications")
			b.OK("finish").Has(`room="101"`).Lacks("notifications")
			h.Expect(2, "GET /api")
		})
	}
}

func TestResumeNeverGivesTheReceiptOfTheSessionsEarlierRun(t *testing.T) {
	h := newHall(t, "")
	b := h.start("allow", "")
	b.OK(reserve...)
	b.OK("finish").Has("done run r1")
	b.Operator().OK("start", h.task("allow", ""), "--input", "guest=Grace").Has("run r2")
	h.Page("/list", "No rooms")

	// As when the disk was full while the second run began.
	records, err := store.Open(home.Dir(b.Home).Database())
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	stale := store.Session{Tenant: "default", Name: "default", Run: "r1", Scope: []byte("{}")}
	if err := records.SaveSession(t.Context(), stale); err != nil {
		t.Fatal(err)
	}
	if resumed := b.OK("resume").Lacks("receipt"); resumed.Run != "r2" {
		t.Errorf("it resumed %q", resumed.Run)
	}
}

func TestListThatHasNotFinishedNeverShowsAbsent(t *testing.T) {
	const list = `<p>No rooms</p><script>setTimeout(async () => {
		const reply = await fetch("/api");
		if (reply.ok) document.body.innerHTML = await reply.text();
	}, DELAY)</script>`
	t.Run("begun by a timer", func(t *testing.T) {
		h := newHall(t, "")
		h.Page("/list", strings.Replace(list, "DELAY", "1500", 1))
		h.Handle("/api", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, h.rooms()) })
		b := h.start("allow", "  within: 1ms")
		b.OK(reserve...)
		b.OK("finish").Has(`room="101"`)
	})
	for name, api := range map[string]http.HandlerFunc{
		"was answered 503": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"has not ended": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, "")
			b := h.start("allow", "  within: 1ms")
			b.OK(reserve...)
			h.Page("/list", strings.Replace(list, "DELAY", "0", 1))
			h.Handle("/api", api)
			b.Want(op.StatusUnknown, "finish", "--timeout", "15s").Has("GET /api " + name).
				Lacks("nothing was committed")
			h.wantWrites(1)
		})
	}
}

func TestMissingScriptIsExcusedOnlyIfThePageAsksAboutTheKeyWithoutIt(t *testing.T) {
	for asks, want := range map[string]op.Status{"/api?guest=Ada": op.StatusFailed, "/api?me": op.StatusUnknown} {
		t.Run(asks, func(t *testing.T) {
			h := newHall(t, "").answers(accepted)
			h.Page("/list", `<p>No rooms<script src=/custom.js></script><script>fetch("`+asks+`")</script>`)
			h.Handle("/custom.js", http.NotFound)
			h.Handle("/api", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "[]") })
			b := h.start("allow", "  within: 1ms")
			b.OK(reserve...)
			b.Want(want, "finish")
		})
	}
}

func TestDisabledLongPollIsExcusedOnlyIfThePageAsksAboutTheKey(t *testing.T) {
	for asks, want := range map[string]op.Status{"/api?guest=Ada": op.StatusFailed, "/api?me": op.StatusUnknown} {
		t.Run(asks, func(t *testing.T) {
			h := newHall(t, "").answers(accepted)
			h.Page("/list", `<p>No rooms<script>fetch("/bus"); fetch("`+asks+`")</script>`)
			h.Handle("/bus", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotImplemented) })
			h.Handle("/api", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "[]") })
			b := h.start("allow", "  within: 1ms")
			b.OK(reserve...)
			b.Want(want, "finish")
		})
	}
}

func TestPageThatMatchesBothPatternsIsNamedSo(t *testing.T) {
	h := newHall(t, "").answers(accepted)
	h.Page("/list", `<p>No rooms<p>Room 101`)
	b := h.start("allow", "  within: 1ms")
	b.OK(reserve...)
	b.Want(op.StatusUnknown, "finish").Has("both done.text and done.absent")
}

func TestLongPollDoesNotKeepAListFromFinishing(t *testing.T) {
	h := newHall(t, "").answers(accepted)
	h.Page("/list", `<p>No rooms<script>fetch("/bus")</script>`)
	h.Handle("/bus", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	b := h.start("allow", "  within: 1ms")
	b.OK(reserve...)
	b.Fails("not_done", "finish")
}

func TestDoneHelperIsNotBelievedOfAListWhoseCallFailed(t *testing.T) {
	h := newHall(t, "")
	h.Page("/list", `<p>No rooms<script>fetch("/api")</script>`)
	h.Handle("/api", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	h.b.Write("belay-workspace/helpers/rooms.ts", `import { helper, open } from "belay";
		export default helper({ kind: "read", about: "Rooms", sites: ["`+h.URL+`"], input: {},
			run() { open("`+h.URL+`/list"); return "absent"; } });`)
	source, _ := os.ReadFile(h.task("allow", ""))
	head, _, _ := strings.Cut(string(source), "done:")
	h.b.Operator().OK("start", h.b.Write("task.yaml", head+"done: {helper: rooms, within: 1ms}"))
	h.b.OK(reserve...)
	h.b.Want(op.StatusUnknown, "finish").Has("GET /api was answered 502")
}

func TestRefusedPatternLetsAWriteBeCorrectedAtOnce(t *testing.T) {
	for name, handler := range map[string]string{"form": "", "script": `say(""); say(await (await post()).text())`} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, handler)
			h.answers(func(w http.ResponseWriter) { h.discard(); io.WriteString(w, hallForm+"<p>Guest is barred") })
			b := h.start("approve", "  refused: Guest is \\w+")
			id := b.Want(op.StatusWaiting, reserve...).Approval.ID
			b.Operator().OK("approve", id)
			b.Fails("write_refused", "wait", "--approval", id).Has(`the page says "Guest is barred"`)
			h.answers(func(w http.ResponseWriter) { h.list(); io.WriteString(w, "Thank you") })
			b.Operator().OK("approve", b.Want(op.StatusWaiting, reserve...).Approval.ID)
			b.OK("finish")
			h.wantWrites(2)
		})
	}
}

func TestRefusalThatIsNotAboutTheWriteIsNoEvidence(t *testing.T) {
	t.Run("left from before", func(t *testing.T) {
		h := newHall(t, `const text = await (await post()).text(); if (text) say(text)`)
		h.answers(func(w http.ResponseWriter) { h.discard(); io.WriteString(w, "Guest is barred") })
		b := h.start("allow", "  refused: is barred")
		b.Fails("write_refused", reserve...)
		h.answers(accepted)
		b.OK(reserve...)
		b.Want(op.StatusDenied, reserve...)
		h.wantWrites(2)
	})
	t.Run("typed by the agent", func(t *testing.T) {
		h := newHall(t, `await post(); say("Thank you, " + form.guest.value)`).answers(accepted)
		b := h.start("allow", "  refused: is barred")
		b.OK("fill", "label=Guest", "Ada is barred")
		b.OK(reserve...)
		b.Want(op.StatusDenied, reserve...)
		h.wantWrites(1)
	})
}

func TestRunWhoseWriteWasAnswered4xxIsNotInDoubt(t *testing.T) {
	h := newHall(t, `say((await post()).status)`)
	h.answers(func(w http.ResponseWriter) { h.discard(); w.WriteHeader(http.StatusUnprocessableEntity) })
	b := h.start("allow", "")
	b.Fails("write_refused", reserve...)
	b.Fails("not_done", "finish").Has("submit again")
	b.OK("close")
	b.OK("status", "r1").Has("stopped")
}

func TestTwoReceiptsForOneKeyRaiseAnAlert(t *testing.T) {
	h := newHall(t, "")
	b := h.start("allow", "")
	b.OK(reserve...)
	h.Page("/list", "<p>Room 101<p>Room 101<p>Room 102")
	if done := b.OK("finish").Has("possible_duplicate", `room="102"`); len(done.Duplicates) != 1 {
		t.Errorf("duplicates: %v", done.Duplicates)
	}
	b.Operator().OK("alerts").Has("possible_duplicate")
}

func TestBadWithinAndRefusedAreNamedWithTheirLine(t *testing.T) {
	h := newHall(t, "")
	h.b.Want(op.StatusInvalid, "start", h.task("allow", "  within: 5s")).Has("line 12", "only a trusted task")
	h.b.Want(op.StatusInvalid, "task", "check", h.task("allow", "  refused: '(unclosed'")).Has("line 12")
	h.b.Want(op.StatusInvalid, "task", "check", h.task("allow", "  refused: 'x*'")).Has("line 12", "empty page")
	h.b.OK("start", h.task("allow", "  within: 5m"))
}

func TestNothingIsSentOnceTheLedgersFileIsGone(t *testing.T) {
	h := newHall(t, "")
	b := h.start("allow", "")
	files, _ := filepath.Glob(filepath.Join(b.Home, "belay.db*"))
	for _, file := range files {
		os.Remove(file)
	}
	b.Fails("ledger_unavailable", reserve...).Has("deleted or replaced")
	h.wantWrites(0)
}

func TestReadHelperCannotWriteFromASessionThatItOpensAnew(t *testing.T) {
	h := newHall(t, "")
	h.b.Write("belay-workspace/helpers/peek.ts", strings.ReplaceAll(`import { helper, click, close, open } from "belay";
		export default helper({ kind: "read", about: "Peek", sites: ["URL"], input: {},
			run() { close(); open("URL/"); click('button "Reserve"'); return 1; } });`, "URL", h.URL))
	h.b.OK("open", h.URL)
	h.b.Want(op.StatusDenied, "call", "peek").Code("read_helper")
	h.wantWrites(0)
	h.b.OK(reserve...)
	h.wantWrites(1)
}
