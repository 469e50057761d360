package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
)

// matchRules finds the control rules that an action meets by other means than
// its target: its keys, an access key, or what it is dropped on.
func (st *step) matchRules(ctx context.Context, a action, intent *gate.Action) (err error) {
	scope := st.Scope()
	if len(scope.Controls())+len(scope.Keys()) == 0 {
		return nil
	}
	if a.leaves && a.url == "" || intent.Control.IsLink {
		st.rememberLinks(ctx)
	}
	if a.leaves {
		return nil
	}
	if err := st.matchKeys(a, intent); err != nil {
		return err
	}
	if other := st.otherControl(ctx, a); other != nil {
		control, err := st.controlOf(ctx, other, action{}, nil)
		if err != nil {
			return err
		}
		if len(control.Matches) > 0 {
			control.Matches = append(control.Matches, intent.Control.Matches...)
			intent.Control = control
		}
	}
	if intent.Control.Role == "iframe" && len(scope.Controls()) > 0 && a.key == "" {
		return op.Denied("control_rule", "rules cover some controls here, and belay cannot tell which one a press on a frame would reach").
			WithHint("Name the control inside the frame")
	}
	if len(intent.Control.Matches) == 0 {
		return nil
	}
	for _, name := range []string{"text", "secret", "key", "option", "onto"} {
		if st.args.Has(name) {
			intent.Input = append(intent.Input, op.Field{Name: name, Value: argumentText(st.args[name])})
		}
	}
	if a.typing { // its approval is for the page as it is now
		intent.KeyFields, err = st.tab.KeyFields(ctx, st.element)
	}
	return err
}

// typesKeys reports whether the call presses a key for each character of its text.
func (st *step) typesKeys() bool {
	return st.call.Op == "type" || st.call.Op == "keyboard" && st.args.String("do") == "type"
}

// chord is the one key that the action presses, with all that is held down, or zero.
func (st *step) chord(a action) (chord browser.Chord) {
	if a.key != "" && !st.typesKeys() {
		chord, _ = browser.ParseChord(cmp.Or(st.args.String("key"), st.args.String("text"))) // its verb has checked it
		chord.Modifiers |= st.tab.HeldModifiers()
	}
	return chord
}

func (st *step) matchKeys(a action, intent *gate.Action) error {
	pressed := []browser.Chord{st.chord(a)}
	if st.typesKeys() {
		for _, r := range st.args.String("text") {
			key := strings.ReplaceAll(string(r), "\n", "Enter")
			chord, _ := browser.ParseChord(key) // one that no key has matches no rule
			chord.Modifiers = st.tab.HeldModifiers()
			pressed = append(pressed, chord)
		}
	}
	for _, rule := range st.Scope().Keys() {
		text, _ := policy.KeyOf(rule)
		ruled, err := browser.ParseChord(text)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(pressed, func(chord browser.Chord) bool { return sameShortcut(chord, ruled) }) {
			intent.Control.Matches = append(intent.Control.Matches, rule)
		}
	}
	return nil
}

// sameShortcut takes Control and Meta for one key, as pages do, and a capital for Shift.
func sameShortcut(a, b browser.Chord) bool {
	held := func(c browser.Chord) browser.Modifiers {
		if c.Modifiers&browser.Meta != 0 {
			c.Modifiers = c.Modifiers&^browser.Meta | browser.Control
		}
		if key := c.Key(); len(key) == 1 && key != strings.ToLower(key) {
			c.Modifiers |= browser.Shift
		}
		return c.Modifiers
	}
	return strings.EqualFold(a.Key(), b.Key()) && held(a) == held(b)
}

// otherControl is an element besides the target that the action works, or nil.
func (st *step) otherControl(ctx context.Context, a action) *browser.Element {
	var target locator.Locator
	switch {
	case st.call.Op == "drag":
		target, _ = locator.Parse(st.args.String("onto"))
	case st.chord(a).Modifiers&browser.Alt != 0:
		target = locator.Locator{{By: locator.ByCSS, Value: "[accesskey=" + op.Quote(a.key) + " i]", Named: true}}
	}
	if target == nil {
		return nil
	}
	// A target that cannot be found fails the action itself.
	if matches, err := st.tab.Match(ctx, target, a.key != ""); err == nil && len(matches.Elements) > 0 {
		return matches.Elements[0]
	}
	return nil
}

// maxRuledLinks is how many links that rules name a session remembers.
const maxRuledLinks = 50_000

// rememberLinks keeps the addresses of the ruled links on a page that is being left.
func (st *step) rememberLinks(ctx context.Context) {
	for _, rule := range st.Scope().Controls() {
		steps, err := locator.Parse(rule)
		if err != nil || st.tab == nil || st.isBlocked() || policy.OriginOf(st.tab.URL()) == "" {
			continue
		}
		links, _ := st.tab.LinksNamed(ctx, steps) // a page that cannot be read must not stop the way out of it
		for _, link := range links {
			if len(st.ruledLinks) > maxRuledLinks {
				break
			}
			known := st.ruledLinks[link.URL]
			if !slices.Contains(known.control.Matches, rule) {
				known.control.Matches = append(known.control.Matches, rule)
			}
			known.control.Role, known.control.Name, known.page = link.Role, link.Name, st.tab.URL()
			st.ruledLinks[link.URL] = known
		}
	}
}

// guardOpen runs load unless the address carries what was read elsewhere, or is that of a ruled link, which it then
// counts as a click on.
func (st *step) guardOpen(ctx context.Context, url string, load func(context.Context) error) error {
	st.rememberLinks(ctx)
	if len(st.ruledLinks) > maxRuledLinks {
		return op.Failed(op.CodeTooLarge, "this session has seen more than %d links that control rules name, "+
			"so it cannot tell whether an address is one of them", maxRuledLinks).
			WithHint("Click a link instead, or run belay close and open the page again")
	}
	address, _, _ := strings.Cut(url, "#")
	link := st.ruledLinks[address]
	intent := gate.Action{
		Verb:    "open",
		Control: link.control,
		PageURL: link.page,
		Input:   []op.Field{{Name: "url", Value: address}},
	}
	return st.carry(ctx, gate.Transfer{Verb: "open", URL: url},
		func(ctx context.Context) error { return st.decide(ctx, intent, load) })
}

// ruledLink is a link that a control rule names.
type ruledLink struct {
	control gate.Control
	page    string
}
