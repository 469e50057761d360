package session

import (
	"context"

	"belay/internal/browser"
	"belay/internal/op"
)

func (st *step) press(ctx context.Context) error {
	chord, err := browser.ParseChord(st.args.String("key"))
	if err != nil {
		return err
	}
	do := func(ctx context.Context) error {
		if st.element != nil {
			if err := st.element.Focus(ctx); err != nil {
				return err
			}
		}
		pressed := "pressed " + op.Quote(st.args.String("key"))
		if subject := st.subject.Load(); subject != nil {
			pressed += " on " + st.where(subject)
		}
		st.did(pressed)
		chord.Modifiers |= st.tab.HeldModifiers()
		return st.tab.Press(ctx, chord)
	}
	key := chord.Key()
	return st.act(ctx, action{
		target: st.args.String("on"), key: key, enter: key == "Enter", do: do, verify: st.tellFocus,
	})
}

// tellFocus says where a key has moved the keyboard.
func (st *step) tellFocus(ctx context.Context) error {
	before := st.subject.Load()
	if now, err := st.tab.Focused(ctx); err == nil && now != nil && (before == nil || now.Key != before.Key) {
		st.result.Say("focus is on " + now.InRow())
		st.result.Changed = new(true)
	}
	return nil
}
