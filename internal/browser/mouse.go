package browser

import (
	"context"

	"belay/internal/browser/cdp"
	"belay/internal/browser/snapshot"
)

// holding is what raw input has pressed and not yet released.
type holding struct {
	button    string
	modifiers Modifiers
}

// Pointer is where the pointer is.
func (t *Tab) Pointer() Point { return t.pointer }

// ElementAt is what a press at a point would land on, in whichever frame, or nil outside the viewport.
func (t *Tab) ElementAt(ctx context.Context, at Point) (element *Element, err error) {
	w, err := t.worldOf(ctx, t.main)
	for depth := 0; err == nil && depth < maxFrameDepth; depth++ {
		var corner Point
		var line *snapshot.Line
		corner, err = w.corner(ctx)
		if err == nil {
			err = w.look(ctx, "pointedAt", args{"x": at.X - corner.X, "y": at.Y - corner.Y}, &line)
		}
		if err != nil || line == nil {
			break
		}
		element = w.element(*line)
		f := locked(t.context.browser, func() *frame { return t.frames[line.Frame] })
		if f == nil {
			break
		}
		w, err = t.worldOf(ctx, f)
	}
	return element, err
}

func (t *Tab) rawMouse(ctx context.Context, kind string, at Point, params cdp.Params) error {
	if err := t.awaitWatch(ctx); err != nil {
		return err
	}
	params["modifiers"], params["buttons"] = t.holding.modifiers, buttonBit(t.holding.button)
	return afterInput(t.await(ctx, t.mouse(kind, at, params), hangTimeout, nil))
}

// MovePointer moves the pointer in a straight line, with whatever is held down.
func (t *Tab) MovePointer(ctx context.Context, to Point, steps int) error {
	from := t.pointer
	for step := 1; step <= steps; step++ {
		part, params := float64(step)/float64(steps), cdp.Params{}
		if t.holding.button != "" {
			params["button"] = t.holding.button
		}
		next := Point{from.X + (to.X-from.X)*part, from.Y + (to.Y-from.Y)*part}
		if err := t.rawMouse(ctx, "mouseMoved", next, params); err != nil {
			return err
		}
	}
	return nil
}

// Button presses or releases a button where the pointer is. count is which click of a series it is.
func (t *Tab) Button(ctx context.Context, button string, down bool, count int) error {
	send := func() error {
		kind := "mouseReleased"
		t.holding.button = ""
		if down {
			kind, t.holding.button = "mousePressed", button
		}
		return t.rawMouse(ctx, kind, t.pointer, cdp.Params{"button": button, "clickCount": count})
	}
	if button == "middle" && ownsClipboard() {
		return t.refusingPastes(ctx, send)
	}
	return send()
}

// Wheel turns the wheel where the pointer is.
func (t *Tab) Wheel(ctx context.Context, dx, dy int) error {
	if err := t.rawMouse(ctx, "mouseWheel", t.pointer, cdp.Params{"deltaX": dx, "deltaY": dy}); err != nil {
		return err
	}
	return t.NextFrames(ctx)
}

// Key presses or releases one key. A modifier stays down for the raw input that follows.
func (t *Tab) Key(ctx context.Context, chord Chord, down bool) error {
	if err := t.awaitWatch(ctx); err != nil {
		return err
	}
	k := chord.key
	for i, modifier := range modifierKeys() {
		if modifier.name == k.name {
			t.holding.modifiers &^= 1 << i
			if down {
				t.holding.modifiers |= 1 << i
			}
		}
	}
	held, kind, more := t.holding.modifiers|chord.Modifiers, "keyUp", cdp.Params{}
	if pressed := (Chord{k, held}); pressed.Editing() != "" {
		if !down {
			return nil // the page was given the whole stroke
		}
		return t.edit(ctx, pressed)
	}
	if down {
		kind = "rawKeyDown"
		if k.text != "" && held&^Shift == 0 {
			kind, more["text"] = "keyDown", k.text
		}
	}
	return afterInput(t.await(ctx, t.keyEvent(kind, k, held, more), hangTimeout, nil))
}

// HeldModifiers are the modifiers that Key has left down.
func (t *Tab) HeldModifiers() Modifiers { return t.holding.modifiers }
