package helper

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
)

const (
	maxDepth     = 8 // of helpers that call helpers
	maxLines     = 2000
	maxFileBytes = 64 << 20
	sightBudget  = 2500
)

// execution is everything that one call has sandboxed code do.
type execution struct {
	runner  *Runner
	host    Host
	call    op.Call
	sources *sources
	// onHold gives the outcome of a step that waits for a person.
	onHold func(ctx context.Context, held op.Result) op.Result
	// progress, if set, is that of the run which a done helper is asked about, in a session of no run's.
	progress *op.Progress
	paused   time.Duration // spent in onHold
	signedIn bool          // the latest hold was a login helper's, which has since ended

	steps     []step
	forgery   string // the first try to change the page without real input
	measured  bool   // whether the code has asked where something is
	lines     []string
	notes     []string  // of the steps, for a recap
	stepLines []string  // those of lines that only say that a step was done
	recap     []string  // what a script has done to the page, once it has ended
	last      op.Result // of the latest action
	changed   bool
	writes    []op.Write
	untold    []op.Write // those that have left since the caller last heard
	files     []op.File
	run       string
}

// step is an action that was tried.
type step struct {
	op.Call
	at      string
	changed bool
}

// frame is what one piece of code may do. A helper that another calls keeps its caller's limits.
type frame struct {
	deadline time.Time // not counting pauses
	depth    int
	helpers  []*definition   // those that are running
	readOnly string          // what is running that may not act
	reading  <-chan struct{} // set while a read helper runs, and closed when that ends
	loading  bool
}

func (r *Runner) newExecution(host Host, call op.Call) *execution {
	return &execution{runner: r, host: host, call: call, sources: workspace{call.Workspace, r.home}.sources()}
}

func (e *execution) now() time.Time { return time.Now().Add(-e.paused) }

func (e *execution) top() frame {
	spec, _ := op.Lookup(e.call.Op)
	return frame{deadline: e.now().Add(spec.Limit(e.call))}
}

func (e *execution) within(f frame, limit time.Duration) frame {
	if end := e.now().Add(limit); limit > 0 && end.Before(f.deadline) {
		f.deadline = end
	}
	return f
}

func (e *execution) left(f frame) time.Duration { return f.deadline.Sub(e.now()) }

func (e *execution) reach(f frame) sandbox.Host {
	return sandbox.Host{
		Do:     func(ctx context.Context, call op.Call, at string) op.Result { return e.do(ctx, f, call, at) },
		Read:   e.sources.get,
		Log:    func(line string) { e.say("log " + op.Quote(op.Clip(line, 2000))) },
		Forged: func(what, at string) { e.forgery = cmp.Or(e.forgery, strings.TrimSpace(at+" "+what)) },
		Left:   func() time.Duration { return e.left(f) },
	}
}

func (e *execution) say(line string) {
	e.lines = append(e.lines, line)
	if len(e.lines) > maxLines {
		e.lines = slices.Delete(e.lines, 0, maxLines/2)
	}
}

func (e *execution) evaluate(ctx context.Context, f frame, name, source string) (json.RawMessage, error) {
	p, end, err := e.runner.process()
	if err != nil {
		return nil, err
	}
	defer end()
	if name == "js" {
		return p.Expression(ctx, e.reach(f), name, source)
	}
	return p.Script(ctx, e.reach(f), name, source)
}

// do carries out what sandboxed code asked for.
func (e *execution) do(ctx context.Context, f frame, asked op.Call, at string) op.Result {
	spec, known := op.Lookup(asked.Op)
	if !known || !spec.Has(op.Scriptable) || asked.Args.Has("approval") {
		return op.Failure(
			op.Denied("not_allowed",
				"a script may only look, act and call helpers, and goes on from an approval by itself"),
		)
	}
	call := e.call.With(spec.Name, asked.Args)
	call.Unread = true
	if f.reading != nil {
		call.ReadOnly = f.reading
	}
	err := e.attachFiles(spec, call.Args)
	if err == nil {
		call.Args, err = spec.Check(call.Args)
	}
	if err == nil {
		err = e.admit(ctx, f, spec, call)
	}
	if err != nil {
		return op.Failure(err)
	}
	if spec.Name == "progress" && e.progress != nil {
		return op.Result{Status: op.StatusOK, Value: *e.progress}
	}
	f = e.within(f, asked.Timeout)
	if spec.Name == "call" || spec.Name == "js" && !call.Args.Bool("in_page") {
		return e.nest(ctx, f, call)
	}
	call.Timeout = min(spec.Limit(asked), e.left(f))
	if call.Timeout <= 0 {
		return op.Failure(context.DeadlineExceeded)
	}
	if spec.Name == "js" {
		e.forgery = cmp.Or(e.forgery, at+" runs script in the page")
	}
	e.measured = e.measured || spec.Name == "box" || isGeometry(call.Args.String("member"))
	if e.isQuiet() && slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.Name == "quiet" }) {
		call.Args["quiet"] = true
	}
	result := e.perform(ctx, call, at)
	if acts(spec, call) {
		changed := result.Changed != nil && *result.Changed
		e.steps, e.changed, e.last = append(e.steps, step{call, at, changed}), e.changed || changed, result
		if result.Status == op.StatusOK && e.isQuiet() {
			e.sayNotes(result.Text, at)
		} else if result.Status == op.StatusOK {
			e.say(at + " " + firstLine(result.Text))
			e.stepLines = append(e.stepLines, e.lines[len(e.lines)-1])
		}
	}
	if spec.Name == "read" && result.Value == nil {
		result.Text = strings.ReplaceAll("\n"+result.Text, "\n| ", "\n")[1:]
	}
	return result
}

func acts(spec op.Spec, call op.Call) bool {
	return spec.Has(op.Acts|op.EndsSession) || call.Args.Bool("in_page")
}

func isGeometry(member string) bool {
	return strings.Contains(member, "Rect") || strings.HasPrefix(member, "offset") || member == "getBBox"
}

// admit holds code to what its helper declares.
func (e *execution) admit(ctx context.Context, f frame, spec op.Spec, call op.Call) error {
	switch {
	case f.loading:
		return op.Invalid("bad_helper", "a helper may not use the page while its file is loaded").
			WithHint("Move that into run or observe")
	case f.readOnly != "" && acts(spec, call):
		return op.Failed("read_only", "%s may only read, and it calls %s", f.readOnly, spec.Name).
			WithHint("Act in run or reset")
	case len(f.helpers) == 0 ||
		slices.Contains([]string{"call", "js", "tabs", "close", "back", "wait", "progress"}, spec.Name):
		return nil
	}
	d, url := f.helpers[len(f.helpers)-1], e.host.URL(ctx, call)
	switch spec.Name {
	case "open":
		url = call.Args.String("url")
	case "tab":
		url = call.Args.String("subject")
		if call.Args.String("which") != "new" || url == "" {
			return nil
		}
	}
	if !d.worksOn(url) {
		return op.Failed("wrong_site", "%s works on %s, not on %s", d.name, d.sites,
			op.Quote(op.Clip(cmp.Or(url, "about:blank"), 200))).
			WithHint("Open its site first, or add this one to its sites")
	}
	return nil
}

// attachFiles reads what a front end would have read from its caller's disk. Code has only the workspace.
func (e *execution) attachFiles(spec op.Spec, args op.Args) error {
	for _, p := range spec.Params {
		if name := args.String(p.From); p.Type == op.Bytes && name != "" {
			data, err := e.sources.read(name, maxUpload)
			if err != nil {
				return err
			}
			args[p.Name] = base64.StdEncoding.EncodeToString(data)
		}
	}
	if out := args.Out(); out != "" && !filepath.IsLocal(out) {
		return op.Invalid("bad_argument", "%s is outside the workspace", op.Quote(op.Clip(out, 200))).
			WithHint("Give out as a path from the workspace")
	}
	return nil
}

func (e *execution) nest(ctx context.Context, f frame, call op.Call) op.Result {
	f.depth++
	if f.depth > maxDepth {
		return op.Failure(
			op.Failed("too_deep", "helpers call each other more than %d deep", maxDepth).WithHint("Use a loop"),
		)
	}
	var value json.RawMessage
	var err error
	if call.Op == "js" {
		value, err = e.evaluate(ctx, f, "js", call.Args.String("expr"))
	} else {
		value, err = e.callHelper(ctx, f, call.Args.String("name"), call.Args.Values("input"))
	}
	return resultOf(value, err)
}

// perform sends one call down the action path, and sees it through a hold.
func (e *execution) perform(ctx context.Context, call op.Call, at string) op.Result {
	result := e.collect(call, e.host.Do(ctx, call))
	var rest op.Args // of a form, after the field that is held
	for result.Status == op.StatusWaiting && result.Approval != nil {
		untried := op.HasCode(result.Err(), op.CodePageHeld)
		if untried && len(e.steps) == 0 { // the hold is another call's, and so is what follows it
			break
		}
		result.Text = at + " is suspended here"
		if result.Rest != nil {
			rest = result.Rest
		}
		result = e.collect(call, e.onHold(ctx, result))
		if e.signedIn {
			e.signedIn = false
			result = e.collect(call, e.afterSignIn(ctx, call))
			continue
		}
		if rest != nil && !untried && result.Status == op.StatusOK {
			call.Args, rest = rest, nil
			result = e.collect(call, e.host.Do(ctx, call))
			continue
		}
		// A page may give up its request while that is held. The approval then covers the same again.
		if untried && result.Status == op.StatusOK || !untried && op.HasCode(result.Err(), op.CodeApprovedNotSent) {
			result = e.collect(call, e.host.Do(ctx, call))
		}
	}
	return result
}

// afterSignIn ends a call that was cut short by a sign-in. The next call in the session concludes that sign-in.
func (e *execution) afterSignIn(ctx context.Context, call op.Call) op.Result {
	if call.Op == "open" { // it names its own page
		return e.host.Do(ctx, call)
	}
	result := e.host.Do(ctx, call.With("snapshot", op.Args{}))
	if result.Status == op.StatusOK && call.Op != "start" { // an action is never done again unasked
		result.Fail(op.Failed(op.CodeSignedOut,
			"the login had lapsed when the %s was done. belay has signed in again, and is on the task's first page",
			call.Op).WithHint("Check whether it took effect before you repeat it"))
	}
	return result
}

// collect keeps what the caller must hear of, whatever the code does next.
func (e *execution) collect(call op.Call, result op.Result) op.Result {
	e.untold, e.notes = append(e.untold, result.Writes...), append(e.notes, result.Notes...)
	for _, w := range result.Writes {
		// A write whose reply came late is told twice, and the later word counts.
		e.writes = slices.DeleteFunc(e.writes, func(told op.Write) bool {
			return w.ID != "" && told.ID == w.ID && told.Count == w.Count
		})
		e.writes = append(e.writes, w)
	}
	e.run = cmp.Or(result.Run, e.run)
	if file := result.File; file != nil && file.Data != nil {
		size := len(file.Data)
		for _, kept := range e.files {
			size += len(kept.Data)
		}
		if size > maxFileBytes {
			result.Fail(
				op.Failed(op.CodeTooLarge, "one call may make at most %d MB of files", maxFileBytes>>20).
					WithHint("Split it into several"),
			)
			return result
		}
		name := cmp.Or(call.Args.Out(),
			fmt.Sprintf("out/%d-%s", len(e.files)+1, filepath.Base(cmp.Or(file.Name, call.Op))))
		e.files = append(e.files, op.File{Under: e.sources.dir, Path: name, Data: file.Data})
		e.say("saved " + op.Quote(filepath.Join(e.sources.dir, name)))
	}
	return result
}

func resultOf(value json.RawMessage, err error) op.Result {
	if err == nil {
		result := op.OK("")
		if value != nil {
			result.Value = value
		}
		return result
	}
	var result op.Result
	if failure, ok := errors.AsType[*sandbox.Failure](err); ok {
		result = failure.Result
	}
	result.Fail(err)
	return result
}

// conclude is the result of the whole call.
func (e *execution) conclude(value json.RawMessage, err error) op.Result {
	result := resultOf(value, err)
	if result.Status == op.StatusInvalid && len(e.steps) > 0 && err != nil { // invalid promises that nothing was done
		result.Status = op.StatusFailed
	}
	result.AdmitWrites(e.untold)
	if err == nil && e.isQuiet() {
		return e.concludeQuietly(result, value)
	}
	if e.recap != nil {
		result.Text = ""
		result.Say(e.recap...)
	} else if err == nil {
		_, changes, _ := strings.Cut(e.last.Text, "\n")
		result.Say(op.Clip(changes, op.Budget/4))
	}
	if err == nil {
		if len(e.steps) == 0 || e.isOwn(value) {
			result.Say(showJSON(value, op.Budget))
		}
		if len(value) > op.Budget {
			result.Say(fmt.Sprintf("the value has %d bytes: --json gives all of it", len(value)))
		}
	}
	return e.report(result)
}

// report adds what has happened since the caller last heard.
func (e *execution) report(result op.Result) op.Result {
	text := result.Text
	result.Text = ""
	result.Say(append(lastWithin(e.lines, op.Budget/2), text)...)
	result.Writes, result.Files, result.File = slices.Clone(e.writes), e.files, nil
	result.Page, result.Run = cmp.Or(result.Page, e.last.Page), cmp.Or(result.Run, e.run)
	if len(e.steps) > 0 {
		result.Changed = new(e.changed)
	}
	e.lines, e.stepLines, e.notes, e.files, e.untold = nil, nil, nil, nil, nil
	return result
}

// withSight shows the page on which a step could not find its target.
func (e *execution) withSight(ctx context.Context, result op.Result) op.Result {
	if op.HasCode(result.Err(), op.CodeNoMatch) {
		if seen := e.host.Do(ctx, e.call.With("snapshot", op.Args{"budget": sightBudget})); seen.Status == op.StatusOK {
			result.Say("it saw:", seen.Text)
		}
	}
	return result
}
