package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy/fields"
)

// evidence is what the default judgement reads from a request that is no protocol's call. An agent can
// choose parts of a URL and the values that it types, so only the control's
// name, the names of fields and the actions named in the body are firm.
type evidence struct {
	Request
	control   phrase
	path      phrase
	last      phrase // the last segment that is not a number
	parent    phrase // the one before it
	actions   []action
	names     phrase // of the body's fields
	passwords int
	files     bool
	// unlikePoll says that the body has a field that a long poll would not.
	unlikePoll bool
}

// action is the value of a field that may say what the request is for.
type action struct {
	words   phrase
	sense   sense
	inBody  bool
	inBatch bool
}

func gather(r Request, s subject) evidence {
	e := evidence{Request: r}
	if r.Cause != CausePage {
		e.control = newPhrase(r.Control.Name)
	}
	segments := slices.DeleteFunc(strings.Split(path.Clean(fields.Unescape(s.target.path)), "/"),
		func(s string) bool { return strings.Trim(s, "v0123456789") == "" })
	for _, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";")
		e.parent, e.last = e.last, newPhrase(segment)
		e.path += e.last
	}
	set := s.share
	if s.Part != "" && s.Protocol != "" {
		set = s.Fields()
	}
	var names strings.Builder
	seen := map[string]phrase{}
	for _, f := range set.Fields {
		name, known := seen[f.Name()]
		if !known {
			name = newPhrase(strings.TrimRight(f.Name(), "0123456789"))
			seen[f.Name()] = name
		}
		if f.Value == "" {
			continue
		}
		if strings.Count(f.Path, ".") <= 2 && len(e.actions) < fields.MaxOperations && namesAction(name) {
			a := newAction(f, s)
			if a.sense == validating && !lexicon("validate confirm").has(e.control) {
				a.sense = reading
			}
			e.actions = append(e.actions, a)
		}
		if f.InQuery {
			continue
		}
		names.WriteString(string(name))
		if !e.unlikePoll && channelRequests.is(e.last) {
			e.unlikePoll = !channelFields.has(newPhrase(f.Path))
		}
		e.files = e.files || f.File != nil
		if lexicon("password passwd pass pwd retype").has(name) {
			e.passwords++
		}
	}
	e.names = phrase(names.String())
	return e
}

// namesAction also knows a second action field by its ending: subaction, authAction, or one letter and action.
func namesAction(name phrase) bool {
	prefix, isAction := strings.CutSuffix(strings.TrimSpace(string(name)), "action")
	return operationFields.is(name) || name == " eventtarget " ||
		isAction && (len(prefix) == 1 && prefix != "f" || prefix == "sub" || prefix == "sub " || prefix == "auth ")
}

func newAction(f fields.Field, s subject) action {
	a := action{words: newPhrase(f.Value), inBody: !f.InQuery, inBatch: !f.InQuery && strings.Contains(f.Path, "[")}
	// The subject knows what a dispatcher or a postback's target was told to do.
	if len(s.Names) == 1 && (s.Command != "" && f.Value == s.Name() || s.Part != "" && !f.InQuery && !a.inBatch) {
		a.sense = s.sense()
	} else {
		a.sense = senseOf(op.Clip(f.Value, 512))
	}
	return a
}

func (e evidence) anyAction(test func(action) bool) bool { return slices.ContainsFunc(e.actions, test) }

// judgeByDefault judges an operation on a site that is not the user's own, where no rule of the operator's does.
func judgeByDefault(r Request, s subject) Ruling {
	switch {
	case slices.Contains(s.target.methods, "DELETE"):
		return risky("delete", "its method")
	case s.speaksForItself():
		return judgeCall(s, r.Cause)
	}
	e := gather(r, s)
	plainPost := slices.Equal(s.target.methods, []string{"POST"})
	if ruling, ok := e.recognised(); ok && plainPost {
		return ruling
	}
	if plainPost && len(s.Hints) == 0 && e.keepsEditLock() {
		return Ruling{Verdict: Allow, Reason: ReasonUpkeep, Message: "it looks like the page's lock on what it edits"}
	}
	if does := e.requestDoes(s); does != "" {
		return risky(does, "the request")
	}
	if e.remembersView(s) {
		return Ruling{Verdict: Allow, Reason: ReasonUpkeep, Message: "it looks like the page's display preferences"}
	}
	if ruling, ok := e.harmlessRequest(s); ok && plainPost {
		return ruling
	}
	if does := consequence(e.control); does != "" {
		return risky(does, "the control "+brief(r.Control.Name))
	}
	switch {
	case moneyFields.has(e.names):
		return risky("pay", "its fields")
	case e.files:
		return risky("send a file", "its fields")
	case e.anyAction(action.submits):
		return risky("submit", "the request")
	}
	if ruling, ok := e.harmlessControl(); ok && plainPost {
		return ruling
	}
	unknownAction := s.Protocol == operation.FormAction && s.sense() == unknownVerb
	switch {
	case submits.has(e.last):
		return risky("submit", "the request")
	case submits.has(e.control) && r.Cause == CauseAction:
		return risky("submit", "the control "+brief(r.Control.Name))
	case r.Cause != CauseAction && plainPost && !r.Navigation && !contentFields.has(e.names) && !unknownAction:
		return Ruling{
			Verdict: Allow,
			Reason:  ReasonBackground,
			Message: "no click or key caused it, and nothing in it suggests a consequence",
		}
	}
	return Ruling{
		Verdict: Approve,
		Reason:  ReasonUnclassified,
		Message: "it may change something, and nothing shows it to be harmless",
	}
}

func (a action) reads() bool { return a.sense == reading }

func (a action) submits() bool { return !a.reads() && submits.has(a.words) }

// requestDoes says what the request's actions or its path would do, or "".
func (e evidence) requestDoes(s subject) string {
	for _, a := range e.actions {
		// Whether a bare "submit" does harm is for the control to say. In JSON, an action is often an event's data.
		if a.sense == writing && !submits.is(a.words) && (s.Protocol == operation.FormAction || !e.isAnalytics()) {
			return cmp.Or(consequence(a.words), "change something")
		}
		if !a.reads() && a.sense != keepingLayout && consequence(a.words) != "" {
			return consequence(a.words)
		}
	}
	if slices.ContainsFunc(s.Hints, leadsWithWrite) {
		return "change something"
	}
	return consequence(e.last)
}

// recognised finds harmless requests that carry a risky word, such as "Add to
// cart", or a preview that is posted to a form's submit address.
func (e evidence) recognised() (Ruling, bool) {
	deleting := e.anyAction(func(a action) bool { return a.inBody && deletes.has(a.words) })
	if moneyFields.has(e.names) || e.files || deleting {
		return Ruling{}, false
	}
	asks := consequence(e.control)
	mild := func(p phrase) bool { return !deletes.has(p) && !pays.has(p) && !sends.has(p) && !authorises.has(p) }
	consentPath := lexicon("consent consents").has(e.path) && !grantWords.has(e.path+e.names) &&
		!lexicon("allow").is(e.control)
	switch {
	case previewControls.names(e.control) && asks == "" && e.pressedPreview():
		return harmless(Read, "a preview"), true
	case e.passwords == 1 && signInControls.names(e.control) && asks == "" && !deletes.has(e.last):
		return harmless(Allow, "a sign-in"), true
	case contentFields.has(e.names) || !mild(e.last) || !mild(e.control):
	case cartControls.is(e.control):
		return harmless(Allow, "adding to a cart"), true
	case consentPath,
		cookieWords.has(e.last+e.parent) && (asks == "" || cookieWords.has(e.control)),
		cookieWords.has(e.control) && submits.has(e.control) && asks == "":
		return harmless(Allow, "cookie consent"), true
	}
	return Ruling{}, false
}

// pressedPreview reports whether the form names a preview button as the one pressed.
func (e evidence) pressedPreview() bool {
	return lexicon("preview diff").has(e.names) && !lexicon("save publish").has(e.names)
}

// bodyReads reports whether the actions in the body read. One read does not vouch for its batch.
func (e evidence) bodyReads() (reads, mixed bool) {
	mixed = e.anyAction(func(a action) bool { return a.inBatch && a.reads() }) &&
		e.anyAction(func(a action) bool { return a.inBatch && !a.reads() })
	reads = e.anyAction(func(a action) bool { return a.inBody && a.reads() }) &&
		!e.anyAction(func(a action) bool { return a.inBody && a.submits() })
	return reads, mixed
}

func (e evidence) isAnalytics() bool {
	named := analyticsRequests.has(e.last) || lexicon("analytics telemetry beacon").has(e.parent)
	return named && !e.Navigation && consequence(e.parent) == "" && !pays.has(e.path) && !deletes.has(e.path) &&
		!submits.has(e.parent)
}

// isLongPoll reports whether the request goes to a channel, and says only what it listens to.
func (e evidence) isLongPoll() bool {
	return !e.Navigation && channelRequests.is(e.last) && len(e.actions) == 0 && !e.unlikePoll &&
		!pays.has(e.path) && !deletes.has(e.path)
}

func (e evidence) signsIn() bool {
	named := signInRequests.has(e.last) || lexicon("saml_response saml_request id_token wresult").has(e.names) ||
		e.anyAction(func(a action) bool { return a.inBody && (a.sense == signingIn || signInRequests.has(a.words)) })
	nextStep := signInRequests.has(e.path) && !submits.has(e.last) && !grantWords.has(e.last) &&
		(e.passwords == 1 || lexicon("next continue verify").is(e.control))
	return e.passwords <= 1 && (named || nextStep) ||
		e.passwords == 1 && lexicon("session sessions auth token").has(e.last)
}

func (e evidence) harmlessRequest(s subject) (Ruling, bool) {
	asks := consequence(e.control) != ""
	carries := contentFields.has(e.names) || moneyFields.has(e.names)
	reads, mixed := e.bodyReads()
	onlyAction := func(meaning sense) bool { return len(e.actions) == 1 && e.actions[0].sense == meaning }
	// A path's word does not vouch for a name that does two things.
	plainPath := senseOf(string(e.last)) != writing
	switch {
	case e.files, mixed:
	case e.isLongPoll():
		return Ruling{Verdict: Read, Reason: ReasonUpkeep, Message: "it looks like a long poll"}, true
	case reads:
		return harmless(Read, "a read or a preview"), true
	case !asks && !e.Navigation && e.anyAction(func(a action) bool { return a.inBody && preferenceOps.is(a.words) }):
		return harmless(Allow, "a display preference"), true
	case !carries && !e.Navigation && s.Protocol != "" && (onlyAction(signalling) || onlyAction(keepingLayout)):
		return Ruling{Verdict: Allow, Reason: ReasonUpkeep, Message: "it looks like the page's own upkeep"}, true
	case e.isAnalytics() && (!asks || !carries):
		return Ruling{Verdict: Read, Reason: ReasonAnalytics, Message: "it looks like analytics"}, true
	case asks && (e.Navigation || carries), e.anyAction(func(a action) bool { return submits.is(a.words) }):
	case plainPath && previewRequests.has(e.last) && !submits.is(e.control),
		plainPath && readRequests.has(e.last) && (!carries || e.Cause != CauseAction):
		return harmless(Read, "a search or a preview"), true
	// The path may say preview before the name of what is previewed.
	case !asks && previewControls.names(e.control) && lexicon("preview").has(e.path):
		return harmless(Read, "a preview"), true
	case asks || carries:
	case e.anyAction(action.reads) && !submits.has(e.control) && !e.Navigation:
		return harmless(Read, "a read or a preview"), true
	case e.signsIn():
		return harmless(Allow, "a sign-in"), true
	}
	return Ruling{}, false
}

// harmlessControl passes a request on the control's word alone, and so keeps it in the ledger.
func (e evidence) harmlessControl() (Ruling, bool) {
	// Options and check boxes are named by data, such as a label called "search".
	if !slices.Contains([]string{"button", "link", "tab", "searchbox", "textbox", "combobox", ""}, e.Control.Role) {
		return Ruling{}, false
	}
	switch {
	case submits.is(e.last) && (e.Navigation || contentFields.has(e.names) || !searchControls.names(e.control)):
	case previewControls.names(e.control):
		return harmless(Allow, "a preview"), true
	case contentFields.has(e.names):
	case e.Control.Role == "searchbox", searchControls.names(e.control):
		return harmless(Allow, "a search"), true
	// "Anmelden" also means "register".
	case signInControls.names(e.control) && e.passwords <= 1 && !lexicon("anmelden").names(e.control):
		return harmless(Allow, "a sign-in"), true
	case consentControls.is(e.control) && !grantWords.has(e.path+e.names):
		return harmless(Allow, "cookie consent"), true
	}
	return Ruling{}, false
}

func risky(does, by string) Ruling {
	return Ruling{Verdict: Approve, Reason: ReasonRisky, Message: fmt.Sprintf("it would %s, judging by %s", does, by)}
}

func harmless(verdict Verdict, what string) Ruling {
	return Ruling{Verdict: verdict, Reason: ReasonHarmless, Message: "it looks like " + what}
}
