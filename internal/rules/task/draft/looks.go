package draft

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"belay/internal/rules/policy/fields"
)

// Page is an address and what a person could read there.
type Page struct{ URL, Text string }

// Look is a page as it was seen at one moment.
type Look struct {
	Page
	Fields string // a line for each that has a value: "Label: value"
	At     time.Time
}

// field is a line of Look.Fields.
type field struct{ label, value string }

func (l Look) fields() (all []field) {
	for _, line := range linesIn(l.Fields) {
		if label, value, ok := strings.Cut(line, ": "); ok && isPlain(line) {
			all = append(all, field{label, value})
		}
	}
	return all
}

// valueOf is the value of the only field with the label, or "" if there is none or several.
func (l Look) valueOf(label string) string {
	found := slices.DeleteFunc(l.fields(), func(f field) bool { return f.label != label })
	if len(found) != 1 {
		return ""
	}
	return found[0].value
}

func linesIn(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func collapsed(text string) string { return strings.Join(strings.Fields(text), " ") }

// looksAfter lists what was seen between a step and the next, the latest first.
func (d *drafter) looksAfter(step int) (looks []Look) {
	steps := d.transaction.steps
	for _, l := range slices.Backward(d.Looks) {
		if l.At.After(steps[step].At) && (step == len(steps)-1 || l.At.Before(steps[step+1].At)) {
			looks = append(looks, l)
		}
	}
	return looks
}

// states gives what read finds after each step but the last. Unless each has a state of its own,
// which is not the final one, it gives none: a page that lagged would pass one step off as the next.
func (d *drafter) states(final string, read func(Look) string) (states []string) {
	for i := range len(d.transaction.steps) - 1 {
		looks := d.looksAfter(i)
		at := slices.IndexFunc(looks, func(l Look) bool { return read(l) != "" })
		if at < 0 || slices.Contains(append(states, final), read(looks[at])) {
			return nil
		}
		states = append(states, read(looks[at]))
	}
	return states
}

func (d *drafter) statesOfField(f field) []string {
	return d.states(f.value, func(l Look) string { return l.valueOf(f.label) })
}

// stateField finds the field that says how far the record has come: each step changed it, or its
// value says that the last has happened.
func (d *drafter) stateField(page Look) (field, bool) {
	t := d.transaction
	var best field
	most := 0
	for _, f := range page.fields() {
		wasEntered := slices.ContainsFunc(d.Entries,
			func(e Entry) bool { return e.How != Clicked && e.Text == f.value })
		wasBefore := slices.ContainsFunc(d.Looks, func(l Look) bool {
			return l.At.Before(t.steps[len(t.steps)-1].At) && l.URL == page.URL && l.valueOf(f.label) == f.value
		})
		if wasEntered || wasBefore || strings.ContainsFunc(f.value, unicode.IsDigit) || page.valueOf(f.label) == "" {
			continue
		}
		score := 2 * len(d.statesOfField(f))
		if hasWord(f.label, "state", "status") && t.doneWord(f.value) != "" {
			score++
		}
		if score > most {
			best, most = f, score
		}
	}
	return best, most > 0
}

// formReceipt drafts a done from a record's own form, whose fields say what its text does not.
func (d *drafter) formReceipt(page Look, isByID bool) receipt {
	t, r := d.transaction, receipt{fields: true}
	state, hasState := d.stateField(page)
	lines := func(stateValue string, withNumber bool) string {
		var patterns []string
		for _, f := range page.fields() {
			start := "^" + regexp.QuoteMeta(f.label) + ": "
			switch key := t.key(); {
			case page.valueOf(f.label) == "":
			case hasState && f == state:
				patterns = append(patterns, start+regexp.QuoteMeta(stateValue)+"$")
			case key != nil && f.value == key.example && likeness(f.label, key.label) > 0:
				patterns = append(patterns, start+"{{"+key.input+"}}$")
			case withNumber && d.isRecordNumber(f):
				patterns, withNumber = append(patterns, start+numberCapture+"$"), false
			}
		}
		return "(?ms)" + strings.Join(patterns, ".*")
	}
	r.text = lines(state.value, true)
	// An address that has only the key may as well open a new form with the key filled in.
	if !hasState && (len(t.steps) > 1 || !isByID || !strings.Contains(r.text, "{{")) {
		return receipt{}
	}
	for _, value := range d.statesOfField(state) {
		r.partly = append(r.partly, lines(value, false)) // a draft may have no number yet
	}
	return r
}

// isRecordNumber reports whether a field has the number that the site gave the record.
func (d *drafter) isRecordNumber(f field) bool {
	return hasWord(f.label, "number", "no", "id") && len(fields.Words(f.label)) <= 2 &&
		strings.ContainsFunc(f.value, unicode.IsDigit) && !strings.Contains(f.value, " ") &&
		!slices.ContainsFunc(d.Entries,
			func(e Entry) bool { return e.Text == f.value && likeness(e.Label, f.label) > 0 })
}

// partly is a done's text with the word of each earlier state in the place of the final one. It captures
// nothing: a number that equalled the record's id in one example may be another record's id in the next.
func (d *drafter) partly(pattern, final string) (patterns []string) {
	pattern = strings.Replace(pattern, numberCapture, `\S+`, 1)
	at := strings.LastIndex(pattern, final)
	if final == "" || at < 0 {
		return nil
	}
	before, after := pattern[:at], pattern[at+len(final):]
	states := d.states(final, d.wordBetween(before, after))
	for _, l := range d.looksAfter(len(d.transaction.steps) - 1) { // a list may show what was seen on a form
		for _, f := range l.fields() {
			if states == nil && f.value == final {
				states = d.statesOfField(f)
			}
		}
	}
	for _, state := range states {
		patterns = append(patterns, before+wholeWord(state, regexp.QuoteMeta(state))+after)
	}
	return patterns
}

// wordBetween reads the word that a page has between two patterns, or "".
func (d *drafter) wordBetween(before, after string) func(Look) string {
	probe, err := regexp.Compile(d.transaction.filled(before + `(?P<state>\pL+)` + after))
	return func(l Look) string {
		if err != nil {
			return ""
		}
		if match := probe.FindStringSubmatch(collapsed(l.Text)); match != nil {
			return match[probe.SubexpIndex("state")]
		}
		return ""
	}
}

// changeReceipt drafts a pattern without knowing any state's name.
// It matches from the key up to the first word that every step changed.
func (d *drafter) changeReceipt(page Look) receipt {
	const maxWords = 20
	t, key := d.transaction, d.transaction.key()
	if key == nil {
		return receipt{}
	}
	_, rest, _ := strings.Cut(collapsed(page.Text), key.example+" ")
	words := strings.Fields(rest)
	for i, word := range words[:min(len(words), maxWords)] {
		line := key.example + " " + strings.Join(words[:i+1], " ")
		pattern, _, _ := t.pattern(line)
		before, endsInWord := strings.CutSuffix(pattern, " "+word)
		if !endsInWord || !isPlain(line) || strings.Contains(pattern, anyName) {
			continue
		}
		// The views spell a page a little otherwise than its text does, so the last must agree with it.
		read := d.wordBetween(before+" ", "")
		agrees := slices.ContainsFunc(d.looksAfter(len(t.steps)-1), func(l Look) bool { return read(l) == word })
		if agrees && d.states(word, read) != nil {
			return receipt{text: before + " " + wholeWord(word, word), partly: d.partly(pattern, word)}
		}
	}
	return receipt{}
}

// filled is a pattern with the example's inputs in it.
func (t *transaction) filled(pattern string) string {
	for _, b := range t.inputs {
		pattern = strings.ReplaceAll(pattern, "{{"+b.input+"}}", regexp.QuoteMeta(b.example))
	}
	return pattern
}

// unusedKey is a key that no record is likely to have.
const unusedKey = "zq7305918"

// absent finds the words by which a page that looks the key up says that there is no such record.
func (d *drafter) absent(found Look, at string) string {
	key := d.transaction.key()
	if key == nil || d.Load == nil || !strings.Contains(at, "{{"+key.input+"}}") {
		return ""
	}
	page := d.Load(strings.ReplaceAll(at, "{{"+key.input+"}}", unusedKey))
	withRecord := collapsed(found.Text)
	for _, line := range linesIn(page.Text) {
		denies := hasWord(line, "no", "not", "none", "nothing", "empty", "0")
		isNew := !strings.Contains(withRecord, strings.ReplaceAll(line, unusedKey, key.example))
		if denies && isNew && isPlain(line) && len(line) >= 3 {
			return strings.ReplaceAll(regexp.QuoteMeta(line), unusedKey, "{{"+key.input+"}}")
		}
	}
	return ""
}

// listsEveryState reports whether a page was seen to show the record after each step. One that
// lists only finished records would call a draft absent, and have it made again.
func (d *drafter) listsEveryState(r receipt, page Look) bool {
	for i := range len(d.transaction.steps) - 1 {
		shows := func(l Look) bool {
			isAbsent, _ := regexp.MatchString(d.transaction.filled(r.absent), collapsed(l.Text))
			return l.URL == page.URL && !isAbsent
		}
		if !slices.ContainsFunc(d.looksAfter(i), shows) {
			return false
		}
	}
	return true
}
