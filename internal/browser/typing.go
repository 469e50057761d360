package browser

import (
	"context"
	"strings"
	"unicode/utf8"

	"belay/internal/browser/snapshot"
)

// maxKeys is the longest text that fill gives key by key.
const maxKeys = 200

// Fate is what became of text that its field does not hold.
type Fate struct {
	Stray  *snapshot.Line // what the page moved the keyboard to meanwhile
	Echoed bool           // the page has come to show the text
	Alone  bool           // and as an element of its own, as a tag is
}

// Trace looks for text that the field does not hold.
func (f *Field) Trace(ctx context.Context, text string) (fate Fate, err error) {
	err = f.world.call(ctx, "traceText", args{"ref": f.id, "text": text}, &fate)
	return fate, err
}

// EndTyping lets keys reach other elements again.
func (f *Field) EndTyping() {
	if f.world.frame.parent == nil { // settling follows, and Rest sends what is left
		f.world.batch("endTyping")
	} else {
		f.world.send("endTyping", nil)
	}
}

// Reenter enters the field as it now is, with its text selected once the page has had its say on the focus.
func (f *Field) Reenter(ctx context.Context, settle func() error) (*Field, error) {
	for settled := false; ; settled = true {
		reading, err := f.Read(ctx)
		if err != nil {
			return nil, err
		}
		field, err := reading.element.Enter(ctx, Entry{Replace: true})
		if err != nil || settled {
			return field, err
		}
		field.EndTyping()
		if err := settle(); err != nil {
			return nil, err
		}
		f = field
	}
}

// SuitsKeys reports whether text can be put in place of the field's by keys that do nothing else.
func (f *Field) SuitsKeys(text string) bool {
	return len(text) <= maxKeys && len(f.Text) <= maxKeys && !strings.ContainsAny(text, "\t\r\n")
}

// ReplaceByKeys is Replace for a field that follows only keys. A stored secret's reach this document or none.
func (f *Field) ReplaceByKeys(ctx context.Context, text string, stored bool) error {
	t := f.world.frame.tab
	if held := utf8.RuneCountInString(f.Text); held > 0 && held <= maxKeys && !f.Terminal {
		for _, name := range append([]string{"End"}, strings.Fields(strings.Repeat("Backspace ", held))...) {
			chord, _ := ParseChord(name)
			if err := t.Press(ctx, chord); err != nil {
				return err
			}
		}
	}
	if stored {
		return afterInput(f.world.call(ctx, "insertSecret", args{"ref": f.id, "text": text, "keys": true}, nil))
	}
	return afterInput(t.Type(ctx, text))
}
