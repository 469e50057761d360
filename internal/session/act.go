package session

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
)

// errHeld ends the wait for a page whose write waits for a person.
var errHeld = errors.New("a write is held")

// action is what one verb adds to the common path.
type action struct {
	target  string          // "" for an action on the page as a whole
	at      *browser.Offset // the point of the target that it works
	enter   bool            // it presses Enter, which in a field submits the form
	key     string          // the key that it presses, for the rules on controls
	passive bool            // it works no control: the pointer only passes, or the page scrolls
	typing  bool            // it changes the page's key fields itself
	url     string          // for open
	leaves  bool            // it replaces the page, and so needs none that works
	answers bool            // it answers the open dialog
	// find gives the target of an action that names none, such as a press at a point.
	find    func(context.Context) (*browser.Element, error)
	fetches bool // it delivers the files that come of it
	// do gives the input. verify, if set, runs once the page has settled.
	do, verify func(context.Context) error
}

// act takes an action along the one path.
func (st *step) act(ctx context.Context, a action) error {
	before, err := st.prepare(ctx, a)
	var intent gate.Action
	if err == nil {
		intent, err = st.intent(ctx, a)
	}
	if err == nil {
		err = st.matchRules(ctx, a, &intent)
	}
	if err != nil {
		st.lookAgain(ctx, err)
		return err
	}
	intent.Edits, intent.Selection = slices.Clone(st.editsHere().changed), st.selection(before)
	return st.guard(ctx, a, intent, func(ctx context.Context) error { return st.perform(ctx, a, intent, before) })
}

// decide runs perform unless a rule on its control denies or holds it.
func (st *step) decide(ctx context.Context, intent gate.Action, perform func(context.Context) error) error {
	return st.unlessHeld(ctx, perform, func(ctx context.Context, do gate.Performer) op.Result {
		return st.gate.Act(ctx, intent, do)
	})
}

// unlessHeld runs perform if judge does so at once. If judge holds it, approving makes the whole call again.
func (st *step) unlessHeld(
	ctx context.Context, perform func(context.Context) error, judge func(context.Context, gate.Performer) op.Result,
) (err error) {
	performed := false
	decided := judge(ctx, gate.Performer{
		Granted: st.granted,
		Now: func(ctx context.Context) op.Result {
			performed = true
			err = perform(ctx)
			if err != nil {
				return op.Failure(err)
			}
			return st.result
		},
		Later: func(ctx context.Context, granted gate.Grant) op.Result {
			call := st.call
			call.ByAgent = false // it is the approver's doing
			return st.do(ctx, call, granted)
		},
	})
	if performed {
		return err
	}
	st.result.Approval = decided.Approval
	return decided.Err()
}

// prepare checks the page's identity and the preconditions, resolves the target, and gives the page as it then is.
func (st *step) prepare(ctx context.Context, a action) (*snapshot.View, error) {
	st.prefetched = nil
	if err := st.checkExpectations(); err != nil {
		return nil, err
	}
	if err := st.needTab(); err != nil {
		return nil, err
	}
	if now := policy.OriginOf(st.tab.URL()); a.url == "" && now != st.origin {
		return nil, op.Failed("page_moved", "tab %d has moved from %s to %s since the last result, so nothing was tried", st.tab.ID, st.origin, snapshot.Address(st.tab.URL())).
			WithHint("Check that this is the page you mean")
	}
	if a.leaves || a.answers {
		return st.shown[st.tab], st.checkPreconditions(ctx)
	}
	err := st.needPage(ctx)
	if err == nil {
		err = st.checkPreconditions(ctx)
	}
	if err == nil && a.target != "" {
		st.element, err = st.resolveAhead(ctx, a)
	} else if err == nil && a.find != nil {
		st.element, err = a.find(ctx)
	}
	// A large page is seen through a window, which must be on the target both before and after.
	if last := st.shown[st.tab]; err == nil && st.element != nil && st.call.Op != "scroll" &&
		(last == nil || last.CutAbove || last.CutBelow) {
		_, err = st.element.Box(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	if last := st.shown[st.tab]; st.prefetched != nil ||
		last != nil && last == st.lastLook && st.tab.IsAsViewed(ctx, last) {
		return last, nil
	}
	return st.look(ctx)
}

// intent describes an action to the gate: its control, and what the page shows.
func (st *step) intent(ctx context.Context, a action) (intent gate.Action, err error) {
	intent = gate.Action{Verb: st.call.Op, Tab: st.tab.ID, OpenURL: a.url, Risk: st.args.String("risk")}
	subject := st.element
	if subject == nil && a.key != "" {
		subject, err = st.tab.Focused(ctx)
		if err != nil {
			return intent, err
		}
	}
	intent.PageURL = pageURL(st.tab, subject)
	if a.leaves || a.answers || a.passive {
		return intent, nil
	}
	st.subject.Store(subject)
	var reading sync.WaitGroup // the questions travel together
	var readErr, charsetErr error
	if st.prefetched != nil {
		intent.KeyFields, intent.Charset = st.prefetched.KeyFields, st.prefetched.Charset
	} else if !a.typing {
		reading.Go(func() { intent.KeyFields, readErr = st.tab.KeyFields(ctx, subject) })
	}
	if st.prefetched == nil {
		reading.Go(func() { intent.Charset, charsetErr = st.tab.FormCharset(ctx, subject) })
	}
	if subject != nil {
		intent.Control, err = st.controlOf(ctx, subject, a, st.prefetched)
	}
	reading.Wait()
	return intent, cmp.Or(err, readErr, charsetErr, st.learnOptions(ctx))
}

// controlQuestion is what must be asked of the page to name an action's control, or nil if the target says enough.
func controlQuestion(a action, names []string) (question *browser.ControlQuestion, err error) {
	if a.typing && len(names) == 0 {
		return question, nil
	}
	question = &browser.ControlQuestion{At: a.at, Enter: a.enter, Rules: make([]locator.Locator, len(names))}
	for i, name := range names {
		question.Rules[i], err = locator.Parse(name)
		if err != nil {
			return nil, err
		}
	}
	return question, nil
}

// controlOf names the control that an action on element works, and the rules that name it.
func (st *step) controlOf(
	ctx context.Context, element *browser.Element, a action, prefetched *browser.Prefetched,
) (gate.Control, error) {
	names := st.Scope().Controls()
	question, err := controlQuestion(a, names)
	if question == nil {
		return gate.Control{Role: element.Role, Name: element.Name}, err
	}
	var activated browser.ActivatedControl
	if prefetched != nil &&
		reflect.DeepEqual(prefetched.Asked.Control, question) { // the policy may have changed meanwhile
		activated = prefetched.ActivatedControl
	} else {
		activated, err = element.ActivatedControl(ctx, *question)
	}
	control := gate.Control{Role: activated.Line.Role, Name: activated.Line.Name, IsLink: activated.Link}
	// A key that only moves on from a control does not work it.
	if slices.Contains([]string{"Tab", "Escape", "Shift", "Control", "Alt", "Meta"}, a.key) {
		return control, err
	}
	for i, matches := range activated.Matches {
		if matches {
			control.Matches = append(control.Matches, names[i])
		}
	}
	return control, err
}

// perform acts, settles, verifies, and says what changed.
func (st *step) perform(ctx context.Context, a action, intent gate.Action, before *snapshot.View) error {
	st.begin(intent)
	meanwhile := st.meanwhile(before)
	if st.suspended != nil && a.answers {
		st.watch = st.suspended.watch
	} else {
		st.watch = st.tab.Watch(st.element)
	}
	st.suspended, st.since = nil, st.watch.Since

	if st.args.Bool("force") && st.element != nil {
		defer st.element.Force()()
	}
	err := st.giveInput(ctx, a, intent)
	if err == nil {
		err = st.settle(ctx)
	}
	if err == nil {
		err = st.finishPage(ctx)
	}
	err = st.admitDelivery(a, err)
	if err == nil {
		err = st.checkLanding(a.leaves)
	}
	if err == nil && a.fetches && st.gated.Report().Error == nil && st.tab.Dialog() == nil {
		err = st.fetchDownloads(ctx)
	}
	if err == nil && a.verify != nil && !st.isBlocked() {
		err = a.verify(ctx)
	}
	if err == nil && st.gated.Report().Error == nil {
		err = st.awaitExpectations(ctx, st.call)
	}
	// Meeting an expectation may have been only the first of a chain of writes.
	if err == nil && st.gated.Report().Busy() {
		err = st.settle(ctx)
	}
	if st.tab.Dialog() != nil && op.HasCode(err, op.CodeDialogOpen) || st.tab.Closed() &&
		op.HasCode(err, op.CodeTabClosed) {
		err = nil // the action did that, and the result says so
	}
	if unreadable := st.tellChanges(ctx, before, err); unreadable != nil && err == nil && a.leaves {
		st.result.Text, err = "", unreadable // a load is for the page, and there is none to show
	}
	st.noteEdit(before)
	st.result.Say(meanwhile)
	if err == nil && st.tab != nil && st.tab.Dialog() == nil {
		return st.awaitWrites(ctx)
	}
	return err
}

// giveInput runs the action. A row may change as the pointer comes over it, before anything is pressed. A locator is
// then resolved again, and used if it names a control that the rules judge alike.
func (st *step) giveInput(ctx context.Context, a action, intent gate.Action) error {
	err := st.untilHeld(ctx, a.do)
	aimsOnce := slices.Contains([]string{"click", "hover", "check", "uncheck", "download"}, st.call.Op)
	if !op.HasCode(err, op.CodeStaleRef) || !aimsOnce || strings.HasPrefix(strings.TrimSpace(a.target), "@") {
		return err
	}
	st.prefetched = nil
	found, lookErr := st.resolve(ctx, a.target)
	if lookErr != nil {
		return lookErr
	}
	st.element = found
	again, lookErr := st.intent(ctx, a)
	if lookErr == nil {
		lookErr = st.matchRules(ctx, a, &again)
	}
	if lookErr != nil {
		return lookErr
	}
	if !reflect.DeepEqual(again.Control, intent.Control) {
		return op.Failed("moved", "the target became %s as the pointer came, so nothing was pressed", found.Where()).
			WithHint("Look at the page again")
	}
	return st.untilHeld(ctx, a.do)
}

// admitDelivery keeps a press that reached the page from passing for one that never happened, when the
// page has then stopped answering. Its handler may still be running, and may yet write.
func (st *step) admitDelivery(a action, err error) error {
	if err == nil || errors.Is(err, errHeld) || a.leaves || a.passive || a.typing && !a.enter {
		return err
	}
	cause := op.AsError(err)
	lostTrack := []string{
		op.CodeHung, op.CodeTimeout, op.CodeCancelled, op.CodeCrashed, op.CodeBrowserGone, op.CodeChromeExited,
	}
	if !slices.Contains(lostTrack, cause.Code) {
		return err
	}
	if st.tab.Fetching() && !policy.IsWrite(st.tab.Document().Method) { // it has led to a page, and only that is slow
		return op.Failed(cause.Code, "the %s was made, and %s", st.call.Op, cause.Message).WithHint("%s", cause.Hint)
	}
	return op.Unknown(cause.Code, "the %s reached the page, which may yet act on it: %s", st.call.Op, cause.Message).
		WithHint("Do not repeat it. Run belay wait, and look at what came of it")
}

// isBlocked reports whether the page cannot be read just now.
func (st *step) isBlocked() bool { return st.tab.Obstacle() != nil || st.tab.Fetching() }

// settle waits for the page, and for the replies to the step's own writes.
func (st *step) settle(ctx context.Context) error {
	for {
		err := st.untilHeld(ctx, st.watch.Settle)
		if !st.gated.Report().Busy() || ctx.Err() != nil || st.tab.Dialog() != nil {
			return err
		}
		if err := st.awaitWrites(ctx); err != nil {
			return err
		}
	}
}

func (st *step) awaitWrites(ctx context.Context) error {
	for st.gated.Report().Busy() {
		select {
		case <-st.gated.Changed():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// untilHeld runs do, and cuts it short with errHeld if the page comes to wait for a person.
func (st *step) untilHeld(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		for {
			if st.gated.Report().Status == op.StatusWaiting {
				cancel(errHeld)
			}
			select {
			case <-st.gated.Changed():
			case <-ctx.Done():
				return
			}
		}
	})
	return do(ctx)
}
