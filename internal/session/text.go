package session

import (
	"context"
	"strings"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/redact"
)

// typing is text on its way into a field.
type typing struct {
	*step
	field    *browser.Field
	expected string
}

func (st *step) fill(ctx context.Context) error {
	if st.args.Has("text") == st.args.Has("secret") {
		return op.Invalid("missing_argument", "fill needs either TEXT or --secret NAME").
			WithHint(`To clear a field, give "" as its text`)
	}
	t := &typing{step: st}
	return st.act(ctx, action{target: st.target(), typing: true, do: t.replace, verify: t.verify})
}

func (st *step) typeText(ctx context.Context) error {
	t := &typing{step: st}
	text := st.args.String("text")
	// A line break is the Enter key, which may submit the form.
	return st.act(ctx,
		action{target: st.target(), typing: true, enter: strings.Contains(text, "\n"), do: t.append, verify: t.verify})
}

func (t *typing) enter(ctx context.Context, entry browser.Entry) (err error) {
	t.field, err = t.element.Enter(ctx, entry)
	if err != nil {
		return err
	}
	t.typedInto = t.field.Element
	if t.field.Secret && t.args.Has("text") { // a password that the caller knows is still kept out of the trace
		t.redactor.AddToken("typed:password", t.args.String("text"))
		t.hidesText = true
	}
	t.did("typed into " + t.field.Where() + ", and the page moved on before it could be read back")
	return nil
}

func (t *typing) replace(ctx context.Context) (err error) {
	text, name, origin := t.args.String("text"), t.args.String("secret"), ""
	if t.args.Has("secret") {
		text, origin, err = t.secretFor(name, t.element)
		if err != nil {
			return err
		}
	}
	if err := t.enter(ctx, browser.Entry{Replace: true, Secret: origin != ""}); err != nil {
		return err
	}
	if origin != "" && t.field.DocumentOrigin != origin {
		return errWrongOrigin(name, origin, t.field.DocumentOrigin)
	}
	replace := t.field.Replace
	if origin != "" {
		replace = t.field.ReplaceSecret
	}
	t.expected, err = replace(ctx, text)
	return err
}

func (t *typing) append(ctx context.Context) error {
	if err := t.enter(ctx, browser.Entry{}); err != nil {
		return err
	}
	if t.field.Direct {
		return op.Failed(op.CodeNotAField, "%s takes different keys in each locale",
			t.field.Label()).WithHint("Use fill")
	}
	if t.field.Editor {
		if err := t.field.GoToEnd(ctx); err != nil {
			return err
		}
	}
	text := t.args.String("text")
	t.expected = t.field.Text + text
	if t.field.Type != "" {
		t.expected = strings.ReplaceAll(t.expected, "\n", "")
	}
	t.field.KeepFocus = true
	return t.tab.Type(ctx, text)
}

// verify lets the page take the change as finished, and reads the field back.
func (t *typing) verify(ctx context.Context) error {
	left, err := t.field.Commit(ctx)
	if err == nil && left {
		err = t.settle(ctx)
	}
	if err != nil || t.isBlocked() {
		return err
	}
	reading, err := t.field.Read(ctx)
	if op.HasCode(err, op.CodePageChanged) || op.HasCode(err, op.CodeStaleRef) {
		return nil // as a one-time code submits itself; the first line says so
	} else if err != nil {
		return err
	}
	t.told, t.result.Changed = reading.Line.Ref, new(reading.Held != t.field.Text)
	shown := op.Quote(reading.Line.Held())
	kept := browser.Keeps(t.expected, reading.Held, t.field.Editor)
	if t.call.Op == "type" && strings.HasSuffix(t.args.String("text"), "\n") { // Enter may have taken the text
		kept = kept || reading.Held == ""
	}
	inPart := !kept && reading.Partial && browser.KeepsPart(t.expected, reading.Held)
	if !kept && !inPart {
		asked := op.Quote(op.Clip(t.expected, 200))
		if t.field.Secret {
			asked = redact.Mask
		}
		return op.Failed("not_kept", "%s holds %s, not %s", reading.Line.Label(), shown, asked).
			WithHint("The page cut or changed it, and it was not typed again")
	}
	t.did(t.where(t.field.Element) + " = " + shown)
	if inPart {
		t.result.Say("the editor draws only some of its lines, and only those were read back")
	}
	if reading.Complaint != "" && !t.field.Secret {
		t.result.Say("the browser calls it invalid: " + op.Quote(reading.Complaint))
	}
	return nil
}

func (st *step) press(ctx context.Context) error {
	chord, err := browser.ParseChord(st.args.String("key"))
	if err != nil {
		return err
	}
	return st.act(
		ctx,
		action{
			target: st.args.String("on"),
			key:    chord.Key(),
			enter:  chord.Key() == "Enter",
			do: func(ctx context.Context) error {
				if st.element != nil {
					if err := st.element.Focus(ctx); err != nil {
						return err
					}
				}
				pressed := "pressed " + op.Quote(st.args.String("key"))
				if subject := st.subject.Load(); subject != nil {
					pressed += " on " + subject.Where()
				}
				st.did(pressed)
				chord.Modifiers |= st.tab.HeldModifiers()
				return st.tab.Press(ctx, chord)
			},
			verify: st.tellFocus,
		},
	)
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
