package browser

import (
	"context"
	"maps"

	"belay/internal/browser/cdp"
)

func (t *Tab) keyEvent(kind string, k key, held Modifiers, more cdp.Params) *cdp.Reply {
	if k.shifted {
		held |= Shift
	}
	params := cdp.Params{
		"type":                  kind,
		"key":                   k.name,
		"code":                  k.code,
		"windowsVirtualKeyCode": k.number,
		"modifiers":             held,
	}
	if command := editingCommand(t.context.browser.isMac(), k, held); command != "" && kind == "rawKeyDown" {
		params["commands"] = []string{command}
	}
	maps.Copy(params, more)
	return t.link.send("Input.dispatchKeyEvent", params)
}

// stroke sends a key down and up, and gives the reply to the last event.
func (t *Tab) stroke(k key, held Modifiers) *cdp.Reply {
	if k.text != "" && held&^Shift == 0 {
		t.keyEvent("keyDown", k, held, cdp.Params{"text": k.text})
	} else {
		t.keyEvent("rawKeyDown", k, held, nil)
	}
	return t.keyEvent("keyUp", k, held, nil)
}

// Press presses a key where the keyboard is, with its modifiers down around it.
func (t *Tab) Press(ctx context.Context, chord Chord) error {
	if err := t.Obstacle(); err != nil {
		return err
	}
	if err := t.awaitWatch(ctx); err != nil {
		return err
	}
	if chord.Editing() != "" {
		return t.edit(ctx, chord)
	}
	var held Modifiers
	for i, modifier := range modifierKeys() {
		if bit := Modifiers(1 << i); chord.Modifiers&bit != 0 {
			held |= bit
			t.keyEvent("rawKeyDown", modifier, held, nil)
		}
	}
	last := t.stroke(chord.key, held)
	for i, modifier := range modifierKeys() {
		if bit := Modifiers(1 << i); held&bit != 0 {
			held &^= bit
			last = t.keyEvent("keyUp", modifier, held, nil)
		}
	}
	return afterInput(t.await(ctx, last, hangTimeout, nil))
}

// Type presses a key for each character. One that no key has is inserted, as an input method does.
func (t *Tab) Type(ctx context.Context, text string) error {
	if err := t.awaitWatch(ctx); err != nil {
		return err
	}
	for _, r := range text {
		var err error
		if k := keyFor(r); k.code != "" {
			err = t.await(ctx, t.stroke(k, 0), hangTimeout, nil)
		} else if r != '\r' {
			err = t.Insert(ctx, string(r))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Insert puts text in place of the selection, in one edit.
func (t *Tab) Insert(ctx context.Context, text string) error {
	if err := t.awaitWatch(ctx); err != nil {
		return err
	}
	return t.do(ctx, "Input.insertText", cdp.Params{"text": text}, nil)
}
