package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// evidence is what the default judgement reads from one operation. An agent can
// choose parts of a URL and the values that it types, so only the control's
// name, the names of fields and the operations named in the body are firm.
type evidence struct {
	Request
	set        fields.Set
	control    phrase
	path       phrase
	last       phrase // the last segment that is not a number
	parent     phrase // the one before it
	operations []phrase
	bodyOps    []phrase
	batchOps   []phrase // those of bodyOps that are in a list
	names      phrase   // of the body's fields
	passwords  int
	files      bool
}

func gather(r Request, t target, set fields.Set) evidence {
	e := evidence{Request: r, set: set}
	if r.Cause != CausePage {
		e.control = newPhrase(r.Control.Name)
	}
	segments := slices.DeleteFunc(strings.Split(path.Clean(fields.Unescape(t.path)), "/"),
		func(s string) bool { return strings.Trim(s, "v0123456789") == "" })
	for _, segment := range segments {
		segment, _, _ = strings.Cut(segment, ";")
		e.parent, e.last = e.last, newPhrase(segment)
		e.path += e.last
	}
	var names strings.Builder
	seen := map[string]phrase{}
	for _, f := range set.Fields {
		name, known := seen[f.Name()]
		if !known {
			name = newPhrase(f.Name())
			seen[f.Name()] = name
		}
		if strings.Count(f.Path, ".") <= 2 && len(e.operations) < fields.MaxOperations && operationFields.is(name) &&
			f.Value != "" {
			e.operations = append(e.operations, newPhrase(f.Value))
			if !f.InQuery {
				e.bodyOps = append(e.bodyOps, newPhrase(f.Value))
			}
			if !f.InQuery && strings.Contains(f.Path, "[") {
				e.batchOps = append(e.batchOps, newPhrase(f.Value))
			}
		}
		if f.InQuery || f.Value == "" {
			continue
		}
		names.WriteString(string(name))
		e.files = e.files || f.File != nil
		if lexicon("password passwd pass pwd retype").has(name) {
			e.passwords++
		}
	}
	e.names = phrase(names.String())
	return e
}

// judgeByDefault judges a write to a site that is not the user's own, where no rule of the operator's does.
func judgeByDefault(r Request, t target, set fields.Set) Ruling {
	if slices.Contains(t.methods, "DELETE") {
		return risky("delete", "its method")
	}
	if mutations, ok := set.GraphQL(); ok {
		return judgeGraphQL(mutations)
	}
	e := gather(r, t, set)
	plainPost := len(t.methods) == 1 && t.methods[0] == "POST"
	if ruling, ok := e.recognised(); ok && plainPost {
		return ruling
	}
	for _, named := range append(slices.Clip(e.operations), e.last) {
		if does := consequence(named); does != "" {
			return risky(does, "the request")
		}
	}
	if ruling, ok := e.harmlessRequest(); ok && plainPost {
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
	case slices.ContainsFunc(e.operations, submits.has):
		return risky("submit", "the request")
	}
	if ruling, ok := e.harmlessControl(); ok && plainPost {
		return ruling
	}
	switch {
	case submits.has(e.last):
		return risky("submit", "the request")
	case submits.has(e.control) && r.Cause == CauseAction:
		return risky("submit", "the control "+brief(r.Control.Name))
	case r.Cause != CauseAction && plainPost && !r.Navigation && !contentFields.has(e.names):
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

func judgeGraphQL(mutations []string) Ruling {
	ruling := harmless(Read, "a GraphQL query")
	for _, mutation := range mutations {
		name := newPhrase(mutation)
		if does := consequence(
			name,
		); does != "" || !signInRequests.has(name) && !analyticsRequests.names(name) ||
			submits.has(name) {
			return risky(cmp.Or(does, "submit"), "the mutation "+brief(mutation))
		}
		ruling = harmless(Allow, "a sign-in or analytics")
	}
	return ruling
}

// recognised finds harmless requests that carry a risky word, such as "Add to
// cart", or a preview that is posted to a form's submit address.
func (e evidence) recognised() (Ruling, bool) {
	if moneyFields.has(e.names) || e.files || slices.ContainsFunc(e.bodyOps, deletes.has) {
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

func (e evidence) harmlessRequest() (Ruling, bool) {
	reads := func(p phrase) bool { return readRequests.has(p) || previewRequests.has(p) }
	signsIn := signInRequests.has(e.last) || slices.ContainsFunc(e.bodyOps, signInRequests.has) ||
		lexicon("saml_response saml_request id_token wresult").has(e.names)
	asks := consequence(e.control) != ""
	carries := contentFields.has(e.names) || moneyFields.has(e.names)
	switch {
	case e.files:
	// one read does not vouch for its batch
	case slices.ContainsFunc(e.batchOps, reads) && share(e.batchOps, reads) != yes:
	case slices.ContainsFunc(e.bodyOps, reads) && !slices.ContainsFunc(e.bodyOps, func(p phrase) bool { return submits.has(p) && !reads(p) }):
		return harmless(Read, "a read or a preview"), true
	case slices.ContainsFunc(e.bodyOps, preferenceOps.is) && !asks:
		return harmless(Allow, "a display preference"), true
	case !e.Navigation && (analyticsRequests.has(e.last) || lexicon("analytics telemetry beacon").has(e.parent)) &&
		consequence(e.parent) == "" && !pays.has(e.path) && !deletes.has(e.path) && !submits.has(e.parent) && (!asks || !carries):
		return Ruling{Verdict: Read, Reason: ReasonAnalytics, Message: "it looks like analytics"}, true
	case asks && (e.Navigation || carries), slices.ContainsFunc(e.operations, submits.is):
	case previewRequests.has(e.last) && !submits.is(e.control),
		readRequests.has(e.last) && (!carries || e.Cause != CauseAction):
		return harmless(Read, "a search or a preview"), true
	// before the name of what is previewed
	case !asks && previewControls.names(e.control) && lexicon("preview").has(e.path):
		return harmless(Read, "a preview"), true
	case asks || carries:
	case slices.ContainsFunc(e.operations, reads) && !submits.has(e.control) && !e.Navigation:
		return harmless(Read, "a read or a preview"), true
	case e.passwords <= 1 && (signsIn || signInRequests.has(e.path) && !submits.has(e.last) && !grantWords.has(e.last) && (e.passwords == 1 || lexicon("next continue verify").is(e.control))):
		return harmless(Allow, "a sign-in"), true
	case e.passwords == 1 && lexicon("session sessions auth token").has(e.last):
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
	// which is also "register"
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
