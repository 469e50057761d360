package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// KeyOf returns the chord of a control that names a key, such as key "Control+s".
func KeyOf(control string) (chord string, isKey bool) {
	chord, isKey = strings.CutPrefix(strings.TrimSpace(control), "key ")
	chord = strings.TrimSpace(chord)
	if len(chord) > 2 && chord[0] == '"' && chord[len(chord)-1] == '"' {
		chord = chord[1 : len(chord)-1]
	}
	return chord, isKey
}

// checkChord accepts one spelling of each key, as a misspelt rule would guard nothing.
func checkChord(chord string) error {
	const named = "Enter Tab Escape Space Backspace Delete Insert Home End PageUp PageDown ArrowUp ArrowDown ArrowLeft ArrowRight F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12"
	key := chord
	for {
		modifier, rest, found := strings.Cut(key, "+")
		if !found || !slices.Contains([]string{"Control", "Meta", "Alt", "Shift"}, modifier) {
			break
		}
		key = rest
	}
	if utf8.RuneCountInString(key) != 1 && !slices.Contains(strings.Fields(named), key) {
		return fmt.Errorf("%q is not one character or one of %s, after any of Control+, Meta+, Alt+ and Shift+", chord,
			named)
	}
	return nil
}
