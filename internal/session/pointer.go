package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// did writes the first line of an action's result. It is dropped if the action fails after all.
func (st *step) did(what string) {
	st.result.Text = "ok " + what
	if len(st.announced) > 1 {
		st.result.Text += fmt.Sprintf(" in tab %d", st.tab.ID)
	}
}

func (st *step) pointerArguments() (at *browser.Offset, held browser.Modifiers, err error) {
	at, err = browser.ParseOffset(st.args.String("at"))
	if err == nil {
		held, err = browser.ParseModifiers(st.args.String("modifiers"))
	}
	return at, held, err
}

func (st *step) click(ctx context.Context) error {
	at, held, err := st.pointerArguments()
	if err != nil {
		return err
	}
	press, verb := browser.Press{At: at, Modifiers: held}, "clicked "
	if st.args.Bool("double") {
		press.Count, verb = 2, "double-clicked "
	}
	for _, button := range []string{"right", "middle"} {
		if st.args.Bool(button) {
			press.Button, verb = button, button+"-clicked "
		}
	}
	return st.act(ctx, action{target: st.target(), at: at, do: func(ctx context.Context) error {
		st.did(verb + st.element.Where())
		return st.element.Click(ctx, press)
	}})
}

// target is the call's target. An empty one is kept from meaning the whole page.
func (st *step) target() string {
	if target := st.args.String("target"); target != "" {
		return target
	}
	return " "
}

func (st *step) hover(ctx context.Context) error {
	at, _, err := st.pointerArguments()
	if err != nil {
		return err
	}
	return st.act(ctx, action{target: st.target(), passive: true, do: func(ctx context.Context) error {
		st.did("hovering over " + st.element.Where())
		return st.element.Hover(ctx, at)
	}})
}

func (st *step) drag(ctx context.Context) (err error) {
	var drag browser.Drag
	drag.At, drag.Modifiers, err = st.pointerArguments()
	if err != nil {
		return err
	}
	for _, point := range append(st.args.Strings("via"), st.args.String("to")) {
		offset, pointErr := browser.ParseOffset(point)
		drag.Via, err = append(drag.Via, offset), errors.Join(err, pointErr)
	}
	if err != nil {
		return err
	}
	drag.Via, drag.To = drag.Via[:len(drag.Via)-1], drag.Via[len(drag.Via)-1]
	if st.args.Bool("before") || st.args.Bool("after") {
		return st.dragBeside(ctx, drag)
	}
	return st.act(ctx, action{target: st.target(), at: drag.At, do: func(ctx context.Context) (err error) {
		drag.Onto, err = st.resolve(ctx, st.args.String("onto"))
		if err != nil {
			return err
		}
		st.did("dragged " + st.element.Where() + " onto " + drag.Onto.Where())
		return st.element.Drag(ctx, drag)
	}})
}

// dragBeside moves an item to just before or after another, and checks where it has landed.
func (st *step) dragBeside(ctx context.Context, given browser.Drag) error {
	side, places := " before ", -1
	if st.args.Bool("after") {
		side, places = " after ", 1
	}
	if st.args.Bool("before") == st.args.Bool("after") || given.To != nil || len(given.Via) > 0 {
		return op.Invalid("bad_argument", "a drag lands in one place").
			WithHint("Give one of --before, --after, or --to with any --via")
	}
	var other *browser.Element
	do := func(ctx context.Context) (err error) {
		if other, err = st.resolve(ctx, st.args.String("onto")); err != nil {
			return err
		}
		drag, err := st.element.Beside(ctx, other, places > 0)
		if err != nil || drag.Onto == nil {
			st.did(st.element.Label() + " is" + side + other.Label() + " already")
			return err
		}
		st.did("dragged " + st.element.Label() + side + other.Label())
		drag.At, drag.Modifiers = given.At, given.Modifiers
		return st.element.Drag(ctx, drag)
	}
	return st.act(ctx, action{target: st.target(), at: given.At, do: do, verify: func(ctx context.Context) error {
		if landed := other.LandedAt(ctx); landed != nil && *landed != places {
			return op.Failed("not_kept", "%s was dragged, but is not just%s%s", st.element.Label(), side,
				other.Label()).WithHint("See where it is before you try again")
		}
		return nil
	}})
}

func (st *step) scroll(ctx context.Context) error {
	target, direction := st.args.String("target"), st.args.String("direction")
	if slices.Contains([]string{"up", "down", "left", "right", "top", "bottom"}, target) {
		target, direction = "", target
	}
	return st.act(ctx, action{target: target, passive: true, do: func(ctx context.Context) error {
		if st.args.Has("until") {
			return st.scrollUntil(ctx, st.args.String("until"))
		}
		scrolled, err := st.tab.Scroll(ctx, st.element, direction, st.args.Int("by"))
		st.result.Changed = &scrolled.Moved
		st.did(fmt.Sprintf("scrolled to %d of %d", scrolled.At, scrolled.Of))
		if !scrolled.Moved {
			st.did(fmt.Sprintf("nothing moved: it is at %d of %d", scrolled.At, scrolled.Of))
		}
		return err
	}})
}

// scrollUntil brings text into view, going through virtual and endless lists for it.
func (st *step) scrollUntil(ctx context.Context, text string) error {
	sought := locator.Locator{{By: locator.ByText, Value: text, Named: true}}
	matches, err := st.tab.Match(ctx, sought, false)
	outcome := browser.SeekFound
	if err == nil && matches.Count == 0 {
		outcome, err = st.tab.Seek(ctx, browser.Sought{Target: sought, Within: st.element, Anywhere: true},
			share(ctx, time.Hour))
		if err == nil {
			matches, err = st.tab.Match(ctx, sought, false)
		}
	}
	switch {
	case err != nil:
		return err
	case matches.Count == 0 && outcome == browser.SeekTime:
		return op.Failed(op.CodeTimeout, "%s had not shown when time ran out", op.Quote(text)).
			WithHint("Raise --timeout, or use the page's own search")
	case matches.Count == 0:
		return op.Failed(op.CodeNoMatch, "%s did not show anywhere down to the end", op.Quote(text)).
			WithHint("It must match whole words")
	}
	st.did("scrolled to " + matches.Elements[0].Where())
	st.result.Changed = new(true)
	_, err = st.tab.Scroll(ctx, matches.Elements[0], "", 0)
	return err
}
