package browser

import (
	"context"
	"errors"
	"slices"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// optionSeekTimeout bounds the search through a virtual list of options.
const optionSeekTimeout = 6 * time.Second

// ChooseNative chooses options of a native select, and gives it with the value
// that it should now have. It gives nil if e is another kind of list.
func (e *Element) ChooseNative(ctx context.Context, wanted []string) (list *Element, value string, err error) {
	var chosen *struct {
		Line  snapshot.Line
		Value string
	}
	err = e.world.call(ctx, "chooseNative", args{"ref": e.id, "wanted": wanted}, &chosen)
	if err != nil || chosen == nil {
		return nil, "", err
	}
	return e.world.element(chosen.Line), chosen.Value, nil
}

type options struct {
	Found        []snapshot.Line
	Chosen       bool
	Holds        bool // the control's own value is what is wanted
	Typed        bool // and may only have been typed
	Tokens       bool // it turns typed text into tokens
	InDialog     bool
	Labels       []string
	Search, List *snapshot.Line
}

// FindOption opens a drawn list as a person would, and searches or scrolls it
// for an option. settle is called after each thing that it does. An option that is
// ticked already must not be clicked, which would clear it. It gives e itself, as ticked, if that holds what is
// wanted and offers nothing to click for it, and as not ticked if it has just made a token of it.
func (e *Element) FindOption(
	ctx context.Context, wanted string, settle func() error,
) (option *Element, ticked bool, err error) {
	var shown options
	look := func() error {
		shown = options{}
		return e.world.look(ctx, "findOption", args{"ref": e.id, "wanted": wanted}, &shown)
	}
	then := func(err error) error {
		if err == nil {
			err = settle()
		}
		if err == nil {
			err = look()
		}
		return err
	}
	err = look()
	first := shown
	if err == nil && first.Holds && !first.Typed && len(first.Labels) == 0 {
		return e, true, nil
	}
	if err == nil && len(shown.Labels) == 0 {
		err = then(e.Click(ctx, Press{}))
	}
	choices := shown.Labels
	var search *Field
	// Typing a value again can undo the choice behind it.
	if err == nil && len(shown.Found) != 1 && shown.Search != nil && !first.Holds {
		search, err = e.world.element(*shown.Search).Enter(ctx, Entry{Replace: true})
		if err == nil {
			_, err = search.Replace(ctx, wanted)
			search.EndTyping()
		}
		err = then(err)
	}
	if err == nil && len(shown.Found) == 0 && shown.List != nil {
		target := locator.Locator{{By: locator.ByRole, Role: "option", Value: wanted, Named: true}}
		sought := Sought{Target: target, Within: e.world.element(*shown.List)}
		_, err = e.world.frame.tab.Seek(ctx, sought, optionSeekTimeout)
		err = then(err)
	}
	if err != nil {
		return nil, false, err
	}
	if len(shown.Found) == 1 {
		return e.world.element(shown.Found[0]), shown.Chosen, nil
	}
	if search != nil && shown.Tokens && len(shown.Labels) == 0 {
		if made, err := e.makeToken(ctx, wanted, settle); made || err != nil {
			return e, false, err
		}
	}
	opened := len(first.Labels) == 0 && len(shown.Labels)+len(choices) > 0
	if first.Holds && len(shown.Found) == 0 {
		return e, true, e.closeList(ctx, nil, opened, first.InDialog)
	}
	if len(choices) == 0 {
		choices = shown.Labels
	}
	return nil, false, errors.Join(shown.failure(e, wanted, choices), e.closeList(ctx, search, opened, first.InDialog))
}

// makeToken has a field turn the text that it holds into a token, and reports whether it did.
// Its Enter has no keypress, so Chrome does not submit the form.
func (e *Element) makeToken(ctx context.Context, text string, settle func() error) (made bool, err error) {
	t := e.world.frame.tab
	focused, err := t.Focused(ctx)
	if err != nil || focused == nil || focused.Held() != text {
		return false, err
	}
	t.keyEvent("rawKeyDown", keyFor('\n'), 0, nil)
	err = t.await(ctx, t.keyEvent("keyUp", keyFor('\n'), 0, nil), hangTimeout, nil)
	if err == nil {
		err = settle()
	}
	if err == nil {
		err = e.world.call(ctx, "hasToken", args{"ref": e.id, "text": text}, &made)
	}
	return made, err
}

func (o options) failure(list *Element, wanted string, choices []string) error {
	if len(o.Found) == 0 {
		return errNoOption(list.Label(), wanted,
			slices.DeleteFunc(choices, func(label string) bool { return label == "" }))
	}
	names := make([]string, len(o.Found))
	for i, line := range o.Found {
		names[i] = line.Name
	}
	return errManyOptions(list.Label(), wanted, names)
}

// closeList undoes what FindOption did to a list that lacks the option.
func (e *Element) closeList(ctx context.Context, search *Field, open, inDialog bool) error {
	if search != nil {
		original := search.Text
		if field, err := search.Enter(ctx, Entry{Replace: true}); err == nil {
			_, err := field.Replace(ctx, original)
			field.EndTyping()
			if err != nil {
				return err
			}
		}
	}
	if !open || e.Role == "listbox" {
		return nil
	}
	if inDialog {
		var next string
		err := e.world.call(ctx, "leaveList", args{"ref": e.id}, &next)
		if err == nil && next == "click" {
			_ = e.Click(ctx, Press{}) // a list that stays open is shown in the result
		}
		if next != "escape" {
			return err
		}
	}
	escape, _ := ParseChord("Escape")
	return e.world.frame.tab.Press(ctx, escape)
}

// CloseIfOpen closes a list that stays open for more choices, as it would cover the page.
func (e *Element) CloseIfOpen(ctx context.Context, option *Element, settle func() error) error {
	var list struct{ Open, Expanded, InDialog bool }
	request := args{"ref": e.id, "option": option.id}
	if err := e.world.call(ctx, "listState", request, &list); err != nil {
		return afterInput(err)
	}
	if err := e.closeList(ctx, nil, list.Open, list.InDialog); err != nil || !list.Open {
		return err
	}
	err := e.world.call(ctx, "leaveIfOpen", request, nil)
	if err != nil || !list.Expanded {
		return afterInput(err)
	}
	// Some close only at a click, and apply their choices only then.
	if err = settle(); err == nil {
		err = e.world.call(ctx, "listState", request, &list)
	}
	if err == nil && list.Open && list.Expanded {
		_ = e.Click(ctx, Press{}) // a list that stays open is shown in the result
	}
	return afterInput(err)
}

// ConfirmChoice fails unless the drawn list e now shows option as chosen.
func (e *Element) ConfirmChoice(ctx context.Context, option *Element) error {
	var chosen bool
	err := e.world.call(ctx, "isChosen", args{"ref": e.id, "option": option.id, "label": option.Name}, &chosen)
	if err != nil || chosen {
		return err
	}
	return op.Failed("not_kept", "%s was clicked, but %s does not show it as chosen", option.Label(), e.Label()).
		WithHint("See what changed before you try again")
}
