package browser

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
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

// CancelledKeys is how many characters were kept from landing outside the field. It is 0 once the document has gone.
func (f *Field) CancelledKeys(ctx context.Context) (count int) {
	_ = f.world.call(ctx, "cancelledKeys", nil, &count)
	return count
}

// TypeInBlocks types into a rich editor, and follows the caret into the blocks that the editor makes meanwhile.
// It reports whether the caret moved to one, and fails if the editor lost it before the text ended.
func (f *Field) TypeInBlocks(ctx context.Context, text string) (moved bool, err error) {
	t := f.world.frame.tab
	keys := []rune(text)
	hasLetter := false // in this line
	for i, r := range keys {
		if err := t.Type(ctx, string(r)); err != nil {
			return moved, err
		}
		hasLetter = r != '\n' && (hasLetter || unicode.IsLetter(r))
		caret := "lost"
		// A mark such as "## " and a line break are what make a block.
		err := f.world.call(ctx, "followCaret", args{"pause": !hasLetter && unicode.IsSpace(r)}, &caret)
		if op.HasCode(err, op.CodePageChanged) && (r == '\n' || r == '\t') {
			caret = "free"
		} else if err != nil && !op.HasCode(err, op.CodePageChanged) {
			return moved, err
		}
		switch {
		case caret == "free":
			return moved, t.Type(ctx, string(keys[i+1:]))
		case caret == "lost" && i+1 < len(keys):
			return moved, f.CutShort(i+1, len(keys))
		}
		moved = moved || caret == "moved"
	}
	return moved, nil
}

// CutShort is the failure of typing that the page ended early.
func (f *Field) CutShort(typed, total int) error {
	return op.Failed("not_kept", "%s lost the keyboard after %d of %d characters, and the rest was not typed",
		f.Label(), typed, total).WithHint("See what the page made of them before you type the rest")
}

// ReadBlocks gives the text of the blocks that TypeInBlocks went through, and the last one if it is still there.
func (f *Field) ReadBlocks(ctx context.Context) (held string, last *Element, err error) {
	var blocks struct {
		Held string
		Line *snapshot.Line
	}
	if err := f.world.call(ctx, "readBlocks", nil, &blocks); err != nil || blocks.Line == nil {
		return blocks.Held, nil, err
	}
	return blocks.Held, f.world.element(*blocks.Line), nil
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
