package session

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"belay/internal/browser"
	"belay/internal/op"
)

// mouse gives raw pointer input. A press or a release works whatever is under
// the pointer, and is judged as a click on that would be.
func (st *step) mouse(ctx context.Context) error {
	what, button := st.args.String("do"), cmp.Or(st.args.String("button"), "left")
	steps, count := min(max(st.args.Int("steps"), 1), 200), min(max(st.args.Int("count"), 1), 3)
	if err := st.needTab(); err != nil {
		return err
	}
	at := st.tab.Pointer()
	if st.args.Has("x") || st.args.Has("y") {
		x, errX := strconv.ParseFloat(st.args.String("x"), 64)
		y, errY := strconv.ParseFloat(st.args.String("y"), 64)
		if errX != nil || errY != nil || !(math.Abs(x)+math.Abs(y) < 1e6) {
			return op.Invalid("bad_argument", "the mouse needs x and y as numbers").
				WithHint("Take them from box(target)")
		}
		at = browser.Point{X: x, Y: y}
	}
	where := fmt.Sprintf("mouse %s at %.0f,%.0f", what, at.X, at.Y)
	if what == "move" || what == "wheel" {
		return st.act(ctx, action{passive: true, do: func(ctx context.Context) error {
			st.did(where)
			if what == "wheel" {
				return st.tab.Wheel(ctx, st.args.Int("dx"), st.args.Int("dy"))
			}
			return st.tab.MovePointer(ctx, at, steps)
		}})
	}
	// The pointer arrives before the judgement, as arriving may put another control under it.
	find := func(ctx context.Context) (*browser.Element, error) {
		if at != st.tab.Pointer() {
			if err := st.tab.MovePointer(ctx, at, steps); err != nil {
				return nil, err
			}
		}
		element, err := st.tab.ElementAt(ctx, at)
		if err == nil && element == nil && what != "up" {
			err = op.Failed(op.CodeNoMatch, "%.0f,%.0f is outside the viewport", at.X, at.Y).
				WithHint("Take the point from box(target)")
		}
		return element, err
	}
	return st.act(ctx, action{find: find, do: func(ctx context.Context) error {
		st.did(where)
		if st.element != nil {
			st.result.Text += " on " + st.element.Where()
		}
		if what != "click" {
			return st.tab.Button(ctx, button, what == "down", count)
		}
		for i := range 2 * count {
			if err := st.tab.Button(ctx, button, i%2 == 0, i/2+1); err != nil {
				return err
			}
		}
		return nil
	}})
}

// keyboard gives raw key input, which is judged by the control that has the keyboard, as press is.
func (st *step) keyboard(ctx context.Context) error {
	what, text := st.args.String("do"), st.args.String("text")
	if what != "type" {
		chord, err := browser.ParseChord(text)
		if err != nil {
			return err
		}
		return st.act(ctx, action{key: chord.Key(), enter: chord.Key() == "Enter", do: func(ctx context.Context) error {
			st.did("key " + what + " " + op.Quote(text))
			return st.tab.Key(ctx, chord, what == "down")
		}})
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return op.Invalid("bad_argument", "keyboard.type takes no control characters").
			WithHint("Press Enter and Tab with press")
	}
	st.hidesText = true // nothing here knows what kind of field it goes to
	return st.act(ctx, action{key: "text", do: func(ctx context.Context) error {
		st.did("typed " + op.Count(len([]rune(text)), "character"))
		return st.tab.Type(ctx, text)
	}})
}
