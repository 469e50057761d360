package policy

import (
	"slices"
	"strings"
)

// dismissControls put away a guide or a notice.
const dismissControls lexicon = `close dismiss skip got_it close_dialog close_panel close_settings close_sidebar
	schliessen fermer cerrar fechar 关闭 閉じる 닫기`

// remembersView reports whether the page stores only its preferences, by itself or as something is put away.
// Under any other control they may be the account's settings, which a person must see.
func (e evidence) remembersView(s subject) bool {
	unprompted := e.Cause == CausePage || e.Cause == CauseAction && dismissControls.is(e.control)
	otherMethod := func(method string) bool { return method != "POST" && method != "PUT" && method != "PATCH" }
	if !unprompted || e.Navigation || slices.ContainsFunc(s.target.methods, otherMethod) {
		return false
	}
	if e.files || e.passwords > 0 || len(e.actions) > 0 || moneyFields.has(e.names) || contentFields.has(e.names) {
		return false
	}
	found := false
	for _, f := range s.share.Leaves() {
		if f.InQuery {
			continue
		}
		holder := f.Path[:max(0, strings.LastIndexAny(f.Path, ".["))]
		if !lexicon("preferences prefs").has(newPhrase(holder)) {
			return false
		}
		found = true
	}
	return found
}

// keepsEditLock reports whether the page, by itself, renews or gives up its lock on what it is editing.
func (e evidence) keepsEditLock() bool {
	const (
		verbs lexicon = `release remove refresh renew`
		locks lexicon = `edit_lock editing_lock editor_lock post_lock page_lock document_lock record_lock`
		// A prefix, a verb and the lock's two words.
		maxWords = 4
	)
	if e.Cause != CausePage || e.Navigation || len(e.actions) != 1 || consequence(e.last) != "" {
		return false
	}
	if e.files || moneyFields.has(e.names) || contentFields.has(e.names) {
		return false
	}
	words := strings.Fields(string(e.actions[0].words))
	if len(words) < maxWords-1 || len(words) > maxWords {
		return false
	}
	verb := len(words) - 3
	prefix := newPhrase(strings.Join(words[:verb], " "))
	return verbs.is(phrase(words[verb])) && locks.is(phrase(strings.Join(words[verb+1:], " "))) &&
		!writeVerbs.has(prefix) && consequence(prefix) == ""
}
