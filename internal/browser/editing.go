package browser

import "strings"

// isMac reports whether the browser runs on macOS. An attached one may be on another machine than this.
func (b *Browser) isMac() bool { return strings.Contains(b.userAgent, "Macintosh") }

// shortcutModifier is the key of a platform's shortcuts.
func shortcutModifier(mac bool) Modifiers {
	if mac {
		return Meta
	}
	return Control
}

// endOfText is the chord that puts the caret after all of an editor's text.
func endOfText(mac bool) Chord {
	chord, _ := ParseChord("Control+End")
	if mac {
		chord, _ = ParseChord("Meta+ArrowDown")
	}
	return chord
}

// editingCommand names what a key does in a field, where Chrome must be told, or is "". On macOS the system binds
// these keys and not Chrome, so an event alone does nothing. Control does there what it does everywhere else.
func editingCommand(mac bool, k key, held Modifiers) string {
	if !mac {
		return ""
	}
	name, selects := strings.ToLower(k.name), held&Shift != 0
	if held &^= Shift; held == Meta || held == Control {
		switch {
		case name == "a" && !selects:
			return "selectAll"
		case name == "z" && !selects:
			return "undo"
		case name == "z", name == "y" && held == Control:
			return "redo"
		}
	}
	command := map[Modifiers]map[string]string{
		0: {"home": "moveToBeginningOfLine", "end": "moveToEndOfLine"},
		Meta: {
			"arrowup": "moveToBeginningOfDocument", "arrowdown": "moveToEndOfDocument",
			"arrowleft": "moveToLeftEndOfLine", "arrowright": "moveToRightEndOfLine",
			"backspace": "deleteToBeginningOfLine",
		},
		Control: {
			"home": "moveToBeginningOfDocument", "end": "moveToEndOfDocument",
			"arrowleft": "moveWordLeft", "arrowright": "moveWordRight",
			"backspace": "deleteWordBackward", "delete": "deleteWordForward",
		},
		Alt: {
			"arrowleft": "moveWordLeft", "arrowright": "moveWordRight",
			"backspace": "deleteWordBackward", "delete": "deleteWordForward",
		},
	}[held][name]
	if selects && strings.HasPrefix(command, "move") {
		command += "AndModifySelection"
	}
	return command
}
