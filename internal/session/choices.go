package session

import (
	"context"
	"strings"

	"belay/internal/browser"
	"belay/internal/op"
)

func (st *step) choose(ctx context.Context) error {
	wanted := st.args.Strings("option")
	if len(wanted) == 0 {
		return op.Invalid("missing_argument", "select needs an option").WithHint("Give its label or value")
	}
	var native *browser.Element
	var value string
	do := func(ctx context.Context) (err error) {
		native, value, err = st.element.ChooseNative(ctx, wanted)
		if native != nil || err != nil {
			st.did("chose " + op.Quote(value) + " in " + st.element.Where())
			return err
		}
		return st.chooseDrawn(ctx, wanted)
	}
	return st.act(ctx, action{target: st.target(), do: do, verify: func(ctx context.Context) error {
		if native == nil {
			return nil
		}
		reading, err := native.Read(ctx)
		switch {
		case op.HasCode(err, op.CodePageChanged) || op.HasCode(err, op.CodeStaleRef):
			return nil // choosing led to another page
		case err != nil:
			return err
		case reading.Line.Held() != value:
			return op.Failed("not_kept", "%s holds %s, not %s", native.Label(), op.Quote(reading.Line.Held()),
				op.Quote(value)).
				WithHint("The page changed it back")
		}
		st.told, st.result.Changed = reading.Line.Ref, new(native.Held() != value)
		st.did(st.where(native) + " = " + op.Quote(value))
		return nil
	}})
}

// chooseDrawn chooses in a list that the page draws itself.
func (st *step) chooseDrawn(ctx context.Context, wanted []string) error {
	settle := func() error { return st.watch.Settle(ctx) }
	var labels []string
	var option *browser.Element
	for _, name := range wanted {
		var ticked bool
		var err error
		option, ticked, err = st.element.FindOption(ctx, name, settle)
		if err == nil && option == st.element && !ticked {
			labels = append(labels, op.Quote(name))
			st.did("added " + strings.Join(labels, ", ") + " to " + st.where(st.element))
			continue
		}
		if err == nil && option == st.element {
			st.did(st.where(option) + " = " + op.Quote(name) + " already")
			st.told = option.Ref
			continue
		}
		if err == nil {
			err = st.checkOption(ctx, option)
		}
		if err != nil {
			return err
		}
		labels = append(labels, op.Quote(option.Name))
		st.did("chose " + strings.Join(labels, ", ") + " in " + st.where(st.element))
		if ticked {
			continue
		}
		if err := option.Click(ctx, browser.Press{}); err != nil {
			return err
		}
		if err := settle(); err != nil {
			return err
		}
		// A menu's item is a command, and leaves nothing to read back.
		if err := st.element.ConfirmChoice(ctx, option); err != nil && option.Role != "menuitem" && !st.isBlocked() &&
			!op.HasCode(err, op.CodePageChanged) {
			return err
		}
	}
	if option == st.element {
		return nil
	}
	return st.element.CloseIfOpen(ctx, option, settle)
}

// checkOption keeps select from being a way round a rule on one of its options.
func (st *step) checkOption(ctx context.Context, option *browser.Element) error {
	control, err := st.controlOf(ctx, option, action{}, nil)
	if err == nil && len(control.Matches) > 0 {
		return op.Denied("control_rule", "a rule covers %s, so select will not choose it", option.Label()).
			WithHint("Click it, so that the rule can judge that")
	}
	return err
}

func (st *step) toggle(ctx context.Context) error {
	wanted, word := "true", "checked"
	if st.call.Op == "uncheck" {
		wanted, word = "false", "unchecked"
	}
	var box *browser.Element
	var was string
	do := func(ctx context.Context) (err error) {
		box, was, err = st.element.Toggle(ctx)
		if err != nil || was == wanted {
			return err
		}
		if box.Role == "radio" && wanted == "false" {
			return op.Failed(op.CodeNotAToggle, "%s is a radio button, which cannot be cleared", box.Label()).
				WithHint("Check another of its group")
		}
		st.did("clicked " + box.Where())
		return box.Click(ctx, browser.Press{})
	}
	return st.act(ctx, action{target: st.target(), do: do, verify: func(ctx context.Context) error {
		reading, err := box.Read(ctx)
		if err == nil && was == "mixed" && reading.Checked != wanted {
			// From mixed, one click goes whichever way the page likes.
			err = box.Click(ctx, browser.Press{})
			if err == nil {
				err = st.settle(ctx)
			}
			if err == nil {
				reading, err = box.Read(ctx)
			}
		}
		switch {
		case op.HasCode(err, op.CodePageChanged) || op.HasCode(err, op.CodeStaleRef):
			return nil // the click took it off the page; the first line claims no more than that
		case err != nil:
			return err
		case reading.Checked != wanted:
			return op.Failed("not_kept", "%s was clicked, but is not %s", box.Label(), word).
				WithHint("The page refused or undid it")
		}
		st.told, st.result.Changed = reading.Line.Ref, new(was != wanted)
		if was == wanted {
			word += " already"
		}
		st.did(st.where(box) + " " + word)
		return nil
	}})
}
