package browser

import (
	"context"
	"strings"
	"unicode/utf8"

	"belay/internal/browser/cdp"
	"belay/internal/browser/snapshot"
)

// pasteLines is how many lines an editor is given by one edit.
// Chrome takes seconds to insert hundreds, so more are pasted.
const pasteLines = 30

// Field is a field that has the keyboard.
type Field struct {
	*Element `json:"-"`
	Type     string // an input's type
	Text     string `json:"held"` // what it held on entry
	Secret   bool
	// DocumentOrigin is the document's own word, which the page cannot forge. It is "null" in a sandbox.
	DocumentOrigin string `json:"origin"`
	Editor         bool   // rich text, not an input
	Relays         bool   // it only collects keys for a code editor
	Direct         bool   // set by value, as its keys depend on the locale
	KeepFocus      bool   // leaving it would close its suggestions or end its editing
	ByKeys         bool   // it follows only keys
	Keyed          bool   // it is no input at all, and draws what its keys do
	Terminal       bool   // it passes keys on, and keeps no text
	Boxes          *Boxes // if it is the first part of a split field
	BoxesTookText  bool   // they were seen to hold what FillBoxes gave them
}

// Reading is what a control holds.
type Reading struct {
	Line      snapshot.Line
	Held      string
	Partial   bool   // Held is only the lines that an editor draws
	Checked   string // "true", "false" or "mixed"
	Complaint string // the browser's own objection to the value

	element *Element
}

// Entry says how to enter a field.
type Entry struct {
	Replace bool // select what it holds
	Secret  bool // never show its value again
	InBoxes bool // it is one part of the split field that was last entered
}

// Enter gives the keyboard to the field that e is, labels or holds.
func (e *Element) Enter(ctx context.Context, entry Entry) (*Field, error) {
	var entered struct {
		Field
		Line snapshot.Line
	}
	request := args{"ref": e.id, "replace": entry.Replace, "secret": entry.Secret, "inBoxes": entry.InBoxes}
	if err := e.world.call(ctx, "enterField", request, &entered); err != nil {
		return nil, err
	}
	entered.Element = e.world.element(entered.Line)
	return &entered.Field, nil
}

// Replace puts text in place of all that the field holds, in one edit so that
// an editor that redraws late cannot split it. It gives the text to expect back.
func (f *Field) Replace(ctx context.Context, text string) (expected string, err error) {
	t := f.world.frame.tab
	if f.Direct || f.Type == "number" {
		err = f.world.call(ctx, "setValue", args{"ref": f.id, "text": text, "trial": !f.Direct}, &expected)
		if err != nil || f.Direct {
			return expected, err
		}
	}
	if f.ByKeys && (f.Keyed || f.Terminal || f.SuitsKeys(text)) {
		return text, f.ReplaceByKeys(ctx, text, false)
	}
	var picked bool
	if isDate(text) {
		if err := f.world.call(ctx, "pickDate", args{"ref": f.id, "text": text}, &picked); err != nil || picked {
			return text, err
		}
	}
	if f.Editor { // editors keep a selection of their own, and follow only the key
		if err := t.Press(ctx, Chord{keyFor('a'), shortcutModifier(t.context.browser.isMac())}); err != nil {
			return "", err
		}
		if err := f.world.call(ctx, "twoFrames", nil, nil); err != nil {
			return "", err
		}
	}
	if text == "" {
		chord, _ := ParseChord("Backspace")
		return "", t.Press(ctx, chord)
	}
	if f.Relays || f.Editor && strings.Count(text, "\n") > pasteLines {
		var taken bool
		if err := f.world.call(ctx, "pasteInto", args{"ref": f.id, "text": text}, &taken); err != nil || taken {
			return text, err
		}
	}
	t.link.send("Input.insertText", cdp.Params{"text": text})
	// Older pages validate and search when a key comes up.
	last, _ := utf8.DecodeLastRuneInString(text)
	if last == '\n' || f.Secret {
		last = ' '
	}
	return text, afterInput(t.await(ctx, t.keyEvent("keyUp", keyFor(last), 0, nil), hangTimeout, nil))
}

// GoToEnd puts an editor's caret after all of its text, and reads that again: some editors give it only then.
func (f *Field) GoToEnd(ctx context.Context) error {
	t := f.world.frame.tab
	err := t.Press(ctx, endOfText(t.context.browser.isMac()))
	if err == nil {
		err = f.world.call(ctx, "twoFrames", nil, nil)
	}
	if err != nil {
		return err
	}
	reading, err := f.Read(ctx)
	f.Text = reading.Held
	return err
}

// Commit leaves the field and comes back, so that change and blur fire. It reports whether it did.
// One that the page has emptied of its text is not left.
func (f *Field) Commit(ctx context.Context, hasText bool) (left bool, err error) {
	if f.KeepFocus || f.Direct {
		return false, nil
	}
	err = f.world.call(ctx, "commitField", args{"ref": f.id, "hasText": hasText}, &left)
	return left, afterInput(err)
}

// Read says what e holds now.
func (e *Element) Read(ctx context.Context) (reading Reading, err error) {
	err = e.world.call(ctx, "readField", args{"ref": e.id}, &reading)
	if err == nil {
		reading.element = e.world.element(reading.Line)
		reading.Line = reading.element.Line
	}
	return reading, err
}

// Toggle finds the checkbox, radio button or switch that e is, labels or holds, and its state.
func (e *Element) Toggle(ctx context.Context) (toggle *Element, checked string, err error) {
	var found Reading
	if err := e.world.call(ctx, "findToggle", args{"ref": e.id}, &found); err != nil {
		return nil, "", err
	}
	return e.world.element(found.Line), found.Checked, nil
}

// Focus gives e the keyboard.
func (e *Element) Focus(ctx context.Context) error {
	return e.world.call(ctx, "focusOn", args{"ref": e.id}, nil)
}

// Force has the page script pay no heed to aria-disabled, until end is called.
func (e *Element) Force() (end func()) {
	e.world.send("heedAria", args{"heed": false})
	return func() { e.world.send("heedAria", args{"heed": true}) }
}
