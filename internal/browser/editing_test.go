package browser

import "testing"

func TestOnlyAMacIsToldWhatAKeyDoes(t *testing.T) {
	for text, want := range map[string]string{
		"Meta+a": "selectAll", "Control+a": "selectAll", "Meta+z": "undo", "Control+Z": "undo",
		"Meta+Shift+z": "redo", "Control+y": "redo", "Control+End": "moveToEndOfDocument",
		"Meta+ArrowDown": "moveToEndOfDocument", "Meta+Shift+ArrowUp": "moveToBeginningOfDocumentAndModifySelection",
		"Shift+Home": "moveToBeginningOfLineAndModifySelection", "Alt+Backspace": "deleteWordBackward",
		"Meta+s": "", "Meta+Alt+a": "", "Meta+Shift+a": "", "Enter": "", "a": "",
		"Meta+v": "", // Chrome's own clipboard is never used
	} {
		chord, err := ParseChord(text)
		mac := editingCommand(true, chord.key, chord.Modifiers)
		other := editingCommand(false, chord.key, chord.Modifiers)
		if err != nil || mac != want || other != "" {
			t.Errorf("%s is %q on a Mac and %q elsewhere: %v", text, mac, other, err)
		}
	}
}
