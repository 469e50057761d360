package browser

import (
	"context"
	"slices"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// Frame is one picture of a tab as it is drawn. Nothing in it is covered.
type Frame struct {
	JPEG   string  `json:"jpeg"` // in base64
	Width  float64 `json:"width"`
	Height float64 `json:"height"` // of the viewport, in CSS pixels
}

// screencast is a tab's viewers. Chrome makes frames only while there is one.
type screencast struct {
	viewers []chan Frame
	latest  Frame
}

// Frames gives what the tab draws until stop is called. A slow viewer gets only the newest frame.
func (t *Tab) Frames() (frames <-chan Frame, stop func()) {
	b, viewer := t.context.browser, make(chan Frame, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	t.cast.viewers = append(t.cast.viewers, viewer)
	if len(t.cast.viewers) == 1 {
		t.link.send("Page.startScreencast",
			cdp.Params{"format": "jpeg", "quality": 75, "maxWidth": 1600, "maxHeight": 1600})
	} else if t.cast.latest.JPEG != "" {
		viewer <- t.cast.latest
	}
	return viewer, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		t.cast.viewers = slices.DeleteFunc(t.cast.viewers, func(other chan Frame) bool { return other == viewer })
		if len(t.cast.viewers) == 0 {
			t.cast.latest = Frame{}
			t.link.send("Page.stopScreencast", nil)
		}
	}
}

type screencastFrame struct {
	Data      string
	SessionID int
	Metadata  struct{ DeviceWidth, DeviceHeight float64 }
}

func (t *Tab) onScreencastFrame(frame *screencastFrame) {
	t.link.send("Page.screencastFrameAck", cdp.Params{"sessionId": frame.SessionID})
	for _, viewer := range t.cast.viewers {
		t.cast.latest = Frame{frame.Data, frame.Metadata.DeviceWidth, frame.Metadata.DeviceHeight}
		select {
		case <-viewer:
		default:
		}
		viewer <- t.cast.latest
	}
}

// Gesture is one piece of a person's input.
type Gesture struct {
	Kind   string  `json:"kind"` // move, down, up, wheel, key, text, choose, accept or dismiss
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	DX     float64 `json:"dx"`
	DY     float64 `json:"dy"`
	Button string  `json:"button"` // the one pressed, released or held
	Count  int     `json:"count"`
	Index  int     `json:"index"` // of the Choice to choose, or -1
	Text   string  `json:"text"`  // a key as press spells it, text to insert, or a prompt's answer
}

// Relay gives the tab a person's input. It keeps no state, so it is safe beside the tab's other methods.
func (t *Tab) Relay(ctx context.Context, g Gesture) error {
	var reply *cdp.Reply
	mouse := map[string]string{
		"move": "mouseMoved", "down": "mousePressed", "up": "mouseReleased", "wheel": "mouseWheel",
	}[g.Kind]
	switch {
	case g.Kind == "accept", g.Kind == "dismiss":
		return t.AnswerDialog(ctx, g.Kind == "accept", g.Text)
	case t.Obstacle() != nil:
		return t.Obstacle()
	case g.Kind == "choose":
		return t.closeDropdown(ctx, g.Index)
	case g.Kind == "text":
		reply = t.link.send("Input.insertText", cdp.Params{"text": g.Text})
	case g.Kind == "key":
		chord, err := ParseChord(g.Text)
		if err != nil || chord.Editing() != "" { // the machine's clipboard is not this person's
			return op.Invalid("bad_argument", "that key cannot be pressed from here")
		}
		reply = t.stroke(chord.key, chord.Modifiers)
	case g.Button == "middle": // it would paste what was last selected, in any session
		return op.Invalid("bad_argument", "that button cannot be pressed from here")
	case mouse != "" && slices.Contains([]string{"", "left", "right"}, g.Button):
		params := cdp.Params{"type": mouse, "x": g.X, "y": g.Y, "deltaX": g.DX, "deltaY": g.DY, "clickCount": g.Count}
		if g.Button != "" {
			params["button"] = g.Button
		}
		if g.Kind != "up" {
			params["buttons"] = buttonBit(g.Button)
		}
		reply = t.link.send("Input.dispatchMouseEvent", params)
	default:
		return op.Invalid("bad_argument", "that is not a kind of input")
	}
	if err := afterInput(t.await(ctx, reply, hangTimeout, nil)); t.Dialog() == nil {
		return err
	}
	return nil
}
