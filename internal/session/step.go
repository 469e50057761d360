package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/files"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/trace"
)

// lastLook is how long a step that has run out of time may still take to say what it saw.
const lastLook = 2 * time.Second

// step is one command under way.
type step struct {
	*Session
	call    op.Call
	args    op.Args
	result  op.Result
	record  trace.Step
	gated   *gate.Step // nil until the step has told the gate what it does
	granted gate.Grant // if the step carries out what a person has approved

	tab        *browser.Tab
	element    *browser.Element    // the target, once resolved
	prefetched *browser.Prefetched // of that target, if finding it showed the page to be as it was
	watch      *browser.Watch
	told       int    // the ref whose value the result's first line gives
	ofPage     string // the part of the result that says what the page shows
	// hidesText keeps the text argument out of the trace.
	hidesText bool
	typedInto *browser.Element // the field that took the text, which may have come in the target's place
	inForm    bool             // it is one of a form call's, which tells of them together

	attaching []*files.Staged
	fetched   []fetched
	fileNotes []string
}

func handler(name string) func(*step, context.Context) error {
	return map[string]func(*step, context.Context) error{
		"snapshot": (*step).snapshot, "read": (*step).read, "extract": (*step).extract,
		"screenshot": (*step).screenshot, "pdf": (*step).pdf, "network": (*step).network, "logs": (*step).logs,
		"open": (*step).open, "back": (*step).travel, "forward": (*step).travel, "reload": (*step).reload,
		"click": (*step).click, "hover": (*step).hover, "drag": (*step).drag, "scroll": (*step).scroll,
		"fill": (*step).fill, "type": (*step).typeText, "press": (*step).press,
		"select": (*step).choose, "check": (*step).toggle, "uncheck": (*step).toggle,
		"upload": (*step).upload, "download": (*step).download, "handoff": (*step).handoff,
		"wait": (*step).wait, "tabs": (*step).tabs, "tab": (*step).switchTab, "dialog": (*step).dialog,
		"mouse": (*step).mouse, "keyboard": (*step).keyboard, "box": (*step).box, "axTree": (*step).axTree,
		"viewport": (*step).viewport, "js": (*step).inPage,
		"mock": (*step).mock, "video": (*step).video,
	}[name]
}

// Do carries out a looking or acting call whose arguments have been checked.
func (s *Session) Do(ctx context.Context, call op.Call) op.Result {
	return s.do(ctx, call, gate.Grant{})
}

func (s *Session) do(ctx context.Context, call op.Call, granted gate.Grant) op.Result {
	if answer := s.query(call.Op); answer != nil {
		return answer(ctx, call)
	}
	handle := handler(call.Op)
	if handle == nil {
		return op.Failure(op.Invalid("unknown_operation", "a session cannot %s", op.Quote(call.Op)))
	}
	return s.run(ctx, call, func(st *step, ctx context.Context) error {
		st.granted = granted
		return unlessHandedOver(handle)(st, ctx)
	})
}

// Step runs another layer's command, such as finish, in the session's turn, and redacts and records its result.
func (s *Session) Step(ctx context.Context, call op.Call, do func(context.Context) op.Result) op.Result {
	return s.run(ctx, call, func(st *step, ctx context.Context) error {
		st.result = do(ctx)
		return st.result.Err()
	})
}

func (s *Session) run(ctx context.Context, call op.Call, handle func(*step, context.Context) error) op.Result {
	if err := s.takeTurn(ctx); err != nil {
		return op.Failure(err)
	}
	defer s.endTurn()
	if s.config.Task != nil && (call.Timeout == 0 || call.Unread) { // a limit that the caller gave is kept exactly
		var cancel context.CancelFunc
		ctx, cancel = pauseFor(ctx, &s.checking, maxCheckTime)
		defer cancel()
	}
	st := &step{Session: s, call: call, args: call.Args, result: op.OK(""), tab: s.active}
	st.record = trace.Step{
		Time:    time.Now(),
		Session: s.Name(),
		Run:     s.Run(),
		Verb:    call.Op,
		Why:     call.Args.String("why"),
		Risk:    call.Args.String("risk"),
	}
	if st.tab != nil {
		st.record.URLBefore = st.tab.URL()
	}
	if call.ReadOnly != nil {
		s.gate.DenyWritesUntil(call.ReadOnly)
	}
	s.catchUp(ctx)
	refusedBefore := s.noteRefusal(ctx)
	s.context.LimitDownloads(cmp.Or(s.checks().MaxSize, files.DefaultMaxSize)) // the policy may have changed
	err := handle(st, ctx)
	if refusedBefore != nil && !errors.Is(err, refusedBefore) {
		st.result.Say("before this: " + refusedBefore.Error())
	}
	st.tellFiles(ctx)
	st.conclude(ctx, err)
	s.takeFrame(ctx, true)
	return st.result
}

// begin tells the gate what the step is about to do. Requests from now on are the step's.
func (st *step) begin(action gate.Action) {
	if st.gated == nil {
		action.Files, action.ReadOnly = st.attachedFiles(), st.call.ReadOnly != nil
		st.gated = st.gate.Begin(action)
	}
}

// conclude joins what the network did to what the page showed, and records it.
func (st *step) conclude(ctx context.Context, err error) {
	st.begin(gate.Action{Verb: "snapshot"}) // a step that did nothing still tells what happened before it
	report := st.lastReport(ctx, err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer cancel()
	st.gated.End()

	// What became of a write matters more than anything that the page then did.
	if report.Error != nil {
		err, st.result.Approval = report.Error, report.Approval
	}
	if refused := st.noteRefusal(ctx); refused != nil && report.Error == nil && st.watch != nil {
		err, st.result.Text = refused, withoutOK(st.result.Text)
	} else if refused != nil {
		st.result.Say(refused.Error())
	}
	if err != nil && !errors.Is(err, errHeld) {
		st.result.Fail(err)
	}
	sent := slices.Concat(st.result.Writes, report.Sent)
	st.keepExpectations()
	st.tellWrites(report)
	told := report
	// A wait fails with an earlier step's denial, which needs no note too.
	told.Error = cmp.Or(report.Error, st.result.Error)
	st.result.Say(told.Notes()...)
	if st.watch != nil {
		st.result.AdmitWrites(sent)
	}
	st.tellTabs(ctx)
	if st.active != nil {
		st.origin = policy.OriginOf(st.active.URL())
		st.active.Rest()
	}
	st.result.Run = cmp.Or(st.result.Run, st.Run())
	st.redactResult()
	st.keepNotes()
	st.noteReading(ctx)
	if err := errors.Join(st.save(ctx), st.keepRecord(ctx, report)); err != nil {
		st.result.Say("warning: this step could not be recorded: " + err.Error())
	}
	st.tellWatchers(ctx, report)
	st.rollAccounts(ctx)
}

func (st *step) redactResult() {
	r, hide := &st.result, st.redactor.Text
	r.Text = hide(r.Text)
	if r.Error != nil {
		hidden := *r.Error
		hidden.Message, hidden.Hint = hide(hidden.Message), hide(hidden.Hint)
		r.Error = &hidden
	}
	if r.Page != nil {
		r.Page.URL, r.Page.Title = hide(r.Page.URL), hide(r.Page.Title)
	}
}

// budget is the most bytes that the step may print.
func (st *step) budget() int {
	if st.args.Has("budget") {
		return max(st.args.Int("budget"), 600)
	}
	return op.Budget
}

// shorten drops the origin of a URL on the active tab's own.
func (st *step) shorten(url string) string {
	if st.active != nil {
		if origin := policy.OriginOf(st.active.URL()); origin != "" && policy.OriginOf(url) == origin &&
			len(url) > len(origin) {
			url = url[len(origin):]
		}
	}
	return snapshot.Address(url)
}
