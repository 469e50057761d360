package browser

import (
	"runtime"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"belay/internal/op"
)

// Modifiers are the keys held during an event, as CDP's bits.
type Modifiers int

// The modifier keys.
const (
	Alt Modifiers = 1 << iota
	Control
	Meta
	Shift
)

// key is one key of a US keyboard. One that has no code stands for a character that the keyboard lacks.
type key struct {
	name, code, text string
	number           int // the Windows virtual key
	shifted          bool
}

// Chord is a key and the modifiers held with it.
type Chord struct {
	key       key
	Modifiers Modifiers
}

// Key is the key's name, such as Enter or a.
func (c Chord) Key() string { return c.key.name }

const keyNames = "Enter, Tab, Escape, Space, Backspace, Delete, Insert, Home, End, PageUp, PageDown, ArrowUp, ArrowDown, ArrowLeft, ArrowRight, " +
	"F1 to F12, or one character, after any of Control+, Shift+, Alt+ and Meta+"

func namedKeys() []key {
	keys := []key{
		{name: "Enter", code: "Enter", text: "\r", number: 13},
		{name: " ", code: "Space", text: " ", number: 32},
	}
	for name, number := range map[string]int{
		"Backspace": 8, "Tab": 9, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37,
		"ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46, "ContextMenu": 93,
	} {
		keys = append(keys, key{name: name, code: name, number: number})
	}
	for n := 1; n <= 12; n++ {
		keys = append(keys, key{name: "F" + strconv.Itoa(n), code: "F" + strconv.Itoa(n), number: 111 + n})
	}
	return append(keys, modifierKeys()...)
}

// modifierKeys are in the order of their bits.
func modifierKeys() []key {
	return []key{
		{name: "Alt", code: "AltLeft", number: 18},
		{name: "Control", code: "ControlLeft", number: 17},
		{name: "Meta", code: "MetaLeft", number: 91},
		{name: "Shift", code: "ShiftLeft", number: 16},
	}
}

const (
	plainSigns   = "0123456789;=,-./`[\\]'"
	shiftedSigns = ")!@#$%^&*(:+<_>?~{|}\""
)

// keyFor is the key that types r.
func keyFor(r rune) key {
	k := key{name: string(r), text: string(r)}
	sign := max(strings.IndexRune(plainSigns, r), strings.IndexRune(shiftedSigns, r))
	switch {
	case r == '\n':
		return namedKeys()[0]
	case r == ' ':
		k.code, k.number = "Space", 32
	case r < utf8.RuneSelf && unicode.IsLetter(r):
		upper := unicode.ToUpper(r)
		k.code, k.number, k.shifted = "Key"+string(upper), int(upper), r == upper
	case sign >= 10:
		k.code = strings.Fields("Semicolon Equal Comma Minus Period Slash Backquote BracketLeft Backslash BracketRight Quote")[sign-10]
		k.number = []int{186, 187, 188, 189, 190, 191, 192, 219, 220, 221, 222}[sign-10]
	case sign >= 0:
		k.code, k.number = "Digit"+strconv.Itoa(sign), '0'+sign
	}
	k.shifted = k.shifted || strings.ContainsRune(shiftedSigns, r)
	return k
}

// ParseModifiers reads keys such as "Control+Shift".
func ParseModifiers(text string) (held Modifiers, err error) {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '+' || r == ',' || r == ' ' }) {
		switch strings.ToLower(name) {
		case "alt", "option":
			held |= Alt
		case "control", "ctrl":
			held |= Control
		case "meta", "cmd", "command":
			held |= Meta
		case "shift":
			held |= Shift
		case "controlormeta", "mod":
			held |= shortcutModifier(runtime.GOOS == "darwin")
		default:
			return 0, op.Invalid("bad_key", "%s is not a modifier", op.Quote(name)).
				WithHint("Use Control, Shift, Alt or Meta")
		}
	}
	return held, nil
}

// ParseChord reads a key such as "Enter" or "Control+Shift+a".
func ParseChord(text string) (chord Chord, err error) {
	name := text
	if cut := strings.LastIndex(text[:max(len(text)-1, 0)], "+"); cut > 0 {
		chord.Modifiers, err = ParseModifiers(text[:cut])
		if err != nil {
			return chord, err
		}
		name = text[cut+1:]
	}
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && unicode.IsPrint(r) && r != utf8.RuneError {
		if chord.Modifiers&Shift != 0 {
			r = unicode.ToUpper(r)
			if i := strings.IndexRune(plainSigns, r); i >= 0 {
				r = rune(shiftedSigns[i])
			}
		} else if chord.Modifiers != 0 {
			r = unicode.ToLower(r) // Control+A means the A key, not Shift too
		}
		chord.key = keyFor(r)
		return chord, nil
	}
	aliases := map[string]string{"return": "Enter", "esc": "Escape", "del": "Delete", "ctrl": "Control"}
	for _, k := range namedKeys() {
		if strings.EqualFold(name, k.code) || strings.EqualFold(name, k.name) ||
			strings.EqualFold("Arrow"+name, k.name) ||
			aliases[strings.ToLower(name)] == k.name {
			chord.key = k
			return chord, nil
		}
	}
	return chord, op.Invalid("bad_key", "%s is not a key", op.Quote(op.Clip(name, 40))).WithHint("Use %s", keyNames)
}
