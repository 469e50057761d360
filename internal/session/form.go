package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// maxListedFields is how many of a page's fields are named when a label matches none.
const maxListedFields = 40

// form is a form call under way. Each field is a step of its own, so that the guards and the trace see an
// ordinary fill, select or check. A closing step then says what they changed together.
type form struct {
	session *Session
	call    op.Call

	before *snapshot.View
	since  int // the last request from before it
	left   []*formField
	done   []string // what each step said that it did
	notes  []string // and the rest of what they said
	held   []heldValue
	sum    op.Result // of the steps so far
}

// heldValue is what a field held when its step ended.
type heldValue struct {
	element *browser.Element
	reading browser.Reading
}

func (s *Session) form(ctx context.Context, call op.Call) op.Result {
	fields, err := parseForm(call.Args)
	if err != nil {
		return op.Failure(err)
	}
	f := &form{session: s, call: call}
	err = f.plan(ctx, fields)
	for err == nil && len(f.left) > 0 {
		field := f.left[0]
		f.left = f.left[1:]
		result := f.set(ctx, field)
		if result.Status == op.StatusWaiting {
			result.Rest = f.rest()
			return f.stopped(result)
		}
		err = result.Err()
	}
	closing := s.run(ctx, f.closingCall(fields), unlessHandedOver(func(st *step, ctx context.Context) error {
		return f.close(ctx, st, err)
	}))
	if closing.Status != op.StatusOK {
		return f.stopped(closing)
	}
	if call.Args.Has("submit") {
		return f.submit(ctx, closing)
	}
	return f.conclude(closing)
}

// plan takes the session's turn, but is no step: the closing one tells of its failure.
func (f *form) plan(ctx context.Context, fields []*formField) error {
	if err := f.session.takeTurn(ctx); err != nil {
		return err
	}
	defer f.session.endTurn()
	f.session.catchUp(ctx)
	st := &step{Session: f.session, call: f.call, args: f.call.Args, tab: f.session.active}
	return unlessHandedOver(func(st *step, ctx context.Context) error {
		_, err := st.prepare(ctx, action{})
		if err == nil {
			f.left, err = st.planForm(ctx, fields)
		}
		f.before, f.sum.Approval = st.shown[st.tab], st.result.Approval
		return err
	})(st, ctx)
}

// stepCall is the call for one of the form's steps, with those of the form's own arguments that are named.
func (f *form) stepCall(verb string, args op.Args, passed ...string) op.Call {
	call := f.call.With(verb, maps.Clone(args))
	call.Timeout = f.call.Timeout
	for _, name := range append(passed, "why", "force") {
		if f.call.Args.Has(name) {
			call.Args[name] = f.call.Args[name]
		}
	}
	return call
}

func (f *form) endingArguments() []string {
	return []string{"quiet", "expect_text", "expect_url", "expect_response"}
}

// take makes one step, and keeps what it has to tell. after is called if the step went well, still in its turn.
func (f *form) take(ctx context.Context, call op.Call, after func(context.Context, *step)) op.Result {
	spec, _ := op.Lookup(call.Op)
	ctx, cancel := context.WithTimeout(ctx, spec.Limit(call))
	defer cancel()
	result := f.session.run(ctx, call, unlessHandedOver(func(st *step, ctx context.Context) error {
		st.inForm = true
		err := handler(call.Op)(st, ctx)
		if st.watch != nil && f.sum.Changed == nil {
			f.since, f.sum.Changed = st.watch.Since, new(false)
		}
		if err == nil && st.tab != nil && !st.isBlocked() {
			after(ctx, st)
		}
		return err
	}))
	f.sum.Writes = append(f.sum.Writes, result.Writes...)
	if result.Changed != nil && *result.Changed {
		f.sum.Changed = result.Changed
	}
	notes := withoutOK(result.Text)
	if first, _, _ := strings.Cut(result.Text, "\n"); notes != result.Text {
		f.done = append(f.done, strings.TrimPrefix(first, "ok "))
	}
	f.notes = append(f.notes, strings.Split(notes, "\n")...)
	result.Text, result.Writes = "", nil
	return result
}

// set gives a field its value. If the page then suggests just that, it is chosen, as a person would.
func (f *form) set(ctx context.Context, field *formField) op.Result {
	var suggestion *browser.Element
	var element *browser.Element
	note := func(ctx context.Context, _ *step) {
		if reading, err := element.Read(ctx); err == nil && suggestion == nil {
			f.held = append(f.held, heldValue{element, reading})
		}
	}
	passed := []string{"risk"}
	if f.call.Args.Has("submit") { // the risk that was declared is that of submitting
		passed = nil
	}
	result := f.take(ctx, f.stepCall(field.verb, field.args, passed...), func(ctx context.Context, st *step) {
		element = cmp.Or(st.typedInto, st.element)
		if field.args.Has("text") && !st.hidesText {
			suggestion = element.ExactSuggestion(ctx)
		}
		note(ctx, st)
	})
	if result.Status != op.StatusOK || suggestion == nil {
		return result
	}
	click := f.stepCall("click", op.Args{"target": "@e" + strconv.Itoa(suggestion.Ref)}, passed...)
	suggestion = nil
	if result = f.take(ctx, click, note); result.Status == op.StatusOK {
		f.done = f.done[:len(f.done)-1]
		f.done[len(f.done)-1] += " (chosen)"
	}
	return result
}

// closingCall has no value in it, as the trace keeps its arguments.
func (f *form) closingCall(fields []*formField) op.Call {
	labels := []string{}
	for _, field := range fields {
		labels = append(labels, field.label)
	}
	if f.call.Args.Has("submit") {
		return f.stepCall("form", op.Args{"field": labels}, "quiet")
	}
	return f.stepCall("form", op.Args{"field": labels}, f.endingArguments()...)
}

// close checks that no field has undone another, and says how the page differs from before the first.
func (f *form) close(ctx context.Context, st *step, failure error) error {
	if f.sum.Changed == nil && failure != nil { // nothing was tried
		st.result.Approval = f.sum.Approval
		st.lookAgain(ctx, failure)
		if view := st.shown[st.tab]; view != nil && op.HasCode(failure, op.CodeNoMatch) {
			st.result.Say(listFields(view))
		}
		return failure
	}
	if st.tab == nil {
		return failure
	}
	st.resumeWatch()
	if f.sum.Changed != nil {
		st.since = f.since
	}
	st.result.Changed, st.told = f.sum.Changed, -1
	if failure == nil && !st.isBlocked() {
		failure = f.checkHeld(ctx)
	}
	if failure == nil {
		failure = st.awaitExpectations(ctx, st.call)
	}
	_ = st.tellChanges(ctx, f.asTold(), failure) // it says so if the page cannot be read
	return failure
}

// checkHeld fails if a field has lost its value since its own step. One that the page has completed has not.
func (f *form) checkHeld(ctx context.Context) error {
	for _, was := range f.held {
		now, err := was.element.Read(ctx)
		if err != nil {
			continue // a form may take away the fields that it has finished with
		}
		then, holds := was.reading.Line.Held(), now.Line.Held()
		kept := browser.Keeps(then, holds, false) ||
			strings.ContainsFunc(then, unicode.IsLetter) &&
				strings.Contains(strings.ToLower(holds), strings.ToLower(then))
		if now.Checked != was.reading.Checked {
			then, holds, kept = was.reading.Checked, now.Checked, false
		}
		if !kept && then != "" {
			return op.Failed("not_kept", "%s took %s, but the page then made it %s", now.Line.Label(),
				op.Quote(then), op.Quote(holds)).WithHint("A later field may reset it: set it after that one")
		}
	}
	return nil
}

// asTold is the page before the form, with the values that its result gives already.
func (f *form) asTold() *snapshot.View {
	if f.before == nil {
		return nil
	}
	view := *f.before
	view.Lines = slices.Clone(view.Lines)
	for _, held := range f.held {
		told := held.reading.Line
		if i := slices.IndexFunc(view.Lines, func(l snapshot.Line) bool { return l.Key == told.Key }); i >= 0 {
			line := &view.Lines[i]
			line.Value, line.Options = told.Value, told.Options
			if held.reading.Checked != "" {
				line.States = told.States
			}
		}
	}
	return &view
}

func listFields(view *snapshot.View) string {
	roles := strings.Fields("textbox searchbox spinbutton slider combobox listbox checkbox switch radio radiogroup")
	var labels []string
	for _, line := range view.Lines {
		label := op.Clip(cmp.Or(line.Name, line.Near), 60)
		if label == "" && line.Role == "combobox" {
			label = op.Clip(line.Held(), 60)
		}
		if slices.Contains(roles, line.Role) && !line.Behind && label != "" && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	switch {
	case len(labels) == 0:
		return ""
	case len(labels) > maxListedFields:
		return "its fields are " + snapshot.QuoteAll(labels[:maxListedFields]) + " and more"
	}
	return "its fields are " + snapshot.QuoteAll(labels)
}

// submit clicks the form's button. What the fields changed is of no use once that has left their page.
func (f *form) submit(ctx context.Context, closing op.Result) op.Result {
	call := f.stepCall("click", op.Args{"target": f.call.Args["submit"]}, append(f.endingArguments(), "risk")...)
	result := f.session.Do(ctx, call)
	f.sum.Writes = append(f.sum.Writes, closing.Writes...)
	if len(closing.Writes) > 0 || result.Page == nil || closing.Page == nil || result.Page.URL == closing.Page.URL {
		f.notes = append(f.notes, strings.Split(closing.Text, "\n")...)
	}
	if result.Status != op.StatusOK {
		return f.conclude(result)
	}
	first, rest, _ := strings.Cut(result.Text, "\n")
	f.done, result.Text = append(f.done, strings.TrimPrefix(first, "ok ")), rest
	return f.conclude(result)
}

// rest is the arguments of a call that goes on after the field that is held, or nil if nothing is left to do.
func (f *form) rest() op.Args {
	args := f.stepCall("form", op.Args{}, append(f.endingArguments(), "submit", "risk")...).Args
	for _, field := range f.left {
		name := "field"
		if field.secret {
			name = "secret"
		}
		args[name] = append(args.Strings(name), field.given...)
	}
	if len(f.left) == 0 && !args.Has("submit") && !hasExpectations(args) {
		return nil
	}
	return args
}

// stopped says what a form that did not reach its end has left undone.
func (f *form) stopped(result op.Result) op.Result {
	var undone []string
	for _, field := range f.left {
		undone = append(undone, op.Quote(field.label))
	}
	if f.call.Args.Has("submit") && (f.sum.Changed != nil || len(f.left) > 0) {
		undone = append(undone, "the click on "+op.Printable(f.call.Args.String("submit")))
	}
	if len(undone) > 0 {
		f.notes = slices.Insert(f.notes, 0, "not tried: "+strings.Join(undone, ", "))
	}
	return f.conclude(result)
}

// conclude puts what the earlier steps did ahead of the last one's result.
func (f *form) conclude(result op.Result) op.Result {
	last := strings.Split(result.Text, "\n")
	result.Text = ""
	switch done := strings.Join(f.done, ", "); {
	case result.Status == op.StatusOK:
		result.Say(strings.TrimSpace("ok " + done))
	case done != "":
		result.Say("done before that: " + done)
	}
	for _, note := range f.notes {
		if strings.HasPrefix(note, "sent ") || !slices.Contains(last, note) {
			result.Say(note)
		}
	}
	result.Say(last...)
	result.Writes = op.Tally(slices.Concat(f.sum.Writes, result.Writes))
	result.AdmitWrites(result.Writes)
	if f.sum.Changed != nil && (*f.sum.Changed || result.Changed == nil) {
		result.Changed = f.sum.Changed
	}
	return result
}
