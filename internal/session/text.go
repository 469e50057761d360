package session

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
)

// typing is text on its way into a field.
type typing struct {
	*step
	text     string
	stored   bool // text is a stored secret
	field    *browser.Field
	expected string
	left     bool     // the field still had text when belay left it
	pieces   []string // of the text, if the field is split into boxes
	inBlocks bool     // the editor moved the caret to a new block on the way
}

func (st *step) fill(ctx context.Context) error {
	if st.args.Has("text") == st.args.Has("secret") {
		return op.Invalid("missing_argument", "fill needs either TEXT or --secret NAME").
			WithHint(`To clear a field, give "" as its text`)
	}
	t := &typing{step: st, text: st.args.String("text"), stored: st.args.Has("secret")}
	return st.act(ctx, action{target: st.target(), typing: true, do: t.replace, verify: t.verify})
}

func (st *step) typeText(ctx context.Context) error {
	t := &typing{step: st, text: st.args.String("text")}
	// A line break is the Enter key, which may submit the form.
	return st.act(ctx, action{
		target: st.target(), typing: true, enter: strings.Contains(t.text, "\n"), do: t.append, verify: t.verify,
	})
}

func (t *typing) enter(ctx context.Context, entry browser.Entry) (err error) {
	t.field, err = t.element.Enter(ctx, entry)
	if err != nil {
		return err
	}
	t.typedInto = t.field.Element
	if t.field.Secret && t.args.Has("text") { // a password that the caller knows is still kept out of the trace
		t.redactor.AddToken("typed:password", t.text)
		t.hidesText = true
	}
	t.did("typed into " + t.field.Where() + ", and the page moved on before it could be read back")
	t.pieces, err = t.field.Boxes.Split(t.text)
	return err
}

// leave ends the watch on where keys go, however far the typing got.
func (t *typing) leave() {
	if t.field != nil {
		t.field.EndTyping()
	}
}

func (t *typing) replace(ctx context.Context) (err error) {
	name, origin := t.args.String("secret"), ""
	if t.stored {
		t.text, origin, err = t.secretFor(name, t.element)
		if err != nil {
			return err
		}
	}
	defer t.leave()
	if err := t.enter(ctx, browser.Entry{Replace: true, Secret: t.stored}); err != nil {
		return err
	}
	if t.stored && t.field.DocumentOrigin != origin {
		return errWrongOrigin(name, origin, t.field.DocumentOrigin)
	}
	switch {
	case t.pieces != nil:
		err = t.field.FillBoxes(ctx, t.pieces, t.stored)
	case t.stored:
		t.expected, err = t.field.ReplaceSecret(ctx, t.text)
	default:
		t.expected, err = t.field.Replace(ctx, t.text)
	}
	return err
}

func (t *typing) append(ctx context.Context) (err error) {
	defer t.leave()
	if err := t.enter(ctx, browser.Entry{}); err != nil {
		return err
	}
	if t.field.Direct {
		return op.Failed(op.CodeNotAField, "%s takes different keys in each locale",
			t.field.Label()).WithHint("Use fill")
	}
	if t.pieces != nil {
		err := t.field.FillBoxes(ctx, t.pieces, false)
		if err == nil && strings.HasSuffix(t.text, "\n") {
			err = t.tab.Type(ctx, "\n")
		}
		return err
	}
	if t.field.Editor {
		if err := t.field.GoToEnd(ctx); err != nil {
			return err
		}
	}
	t.expected = t.field.Text + t.text
	if t.field.Type != "" {
		t.expected, _, _ = strings.Cut(strings.ReplaceAll(t.expected, "\n", ""), "\t")
	}
	t.field.KeepFocus = true
	if t.field.Editor && !t.field.Relays {
		t.inBlocks, err = t.field.TypeInBlocks(ctx, t.text)
		return err
	}
	return t.tab.Type(ctx, t.text)
}

// verify reads the field back, and judges by what a person would see.
func (t *typing) verify(ctx context.Context) error {
	check := t.verifyField
	if t.pieces != nil {
		check = t.verifyBoxes
	} else if t.inBlocks {
		check = t.verifyBlocks
	}
	err := check(ctx)
	if op.HasCode(err, op.CodeStaleRef) && t.call.Op == "type" && t.pieces == nil {
		if lost := t.field.CancelledKeys(ctx); lost > 0 {
			total := utf8.RuneCountInString(strings.TrimRight(t.text, "\n"))
			return t.field.CutShort(total-lost, total)
		}
	}
	if op.HasCode(err, op.CodePageChanged) || op.HasCode(err, op.CodeStaleRef) || err != nil && t.isBlocked() {
		return nil // as a one-time code submits itself; the first line says so
	}
	return err
}

// readBack lets the page take the change as finished first.
func (t *typing) readBack(ctx context.Context) (reading browser.Reading, err error) {
	t.left, err = t.field.Commit(ctx, t.text != "")
	if err == nil && t.left {
		err = t.settle(ctx)
	}
	if err != nil {
		return reading, err
	}
	if t.isBlocked() {
		return reading, op.Failed(op.CodePageChanged, "the page cannot be read")
	}
	return t.field.Read(ctx)
}

func (t *typing) verifyField(ctx context.Context) error {
	reading, err := t.readBack(ctx)
	if err != nil {
		return err
	}
	var fate browser.Fate
	if !t.keeps(reading) {
		if fate, err = t.field.Trace(ctx, t.text); err != nil {
			return err
		}
		if t.wasPassedOn(reading, fate) {
			return nil
		}
	}
	if !t.keeps(reading) && !fate.Echoed && t.hadNoEffect(reading) {
		if reading, err = t.retype(ctx); err != nil {
			return err
		}
	}
	t.told, t.result.Changed = reading.Line.Ref, new(reading.Held != t.field.Text)
	if !t.keeps(reading) {
		return t.undo(ctx, reading, fate)
	}
	t.did(t.where(t.field.Element) + " = " + op.Quote(reading.Line.Held()))
	if reading.Partial && !browser.Keeps(t.expected, reading.Held, true) {
		t.result.Say("the editor draws only some of its lines, and only those were read back")
	}
	if reading.Complaint != "" && !t.field.Secret {
		t.result.Say("the browser calls it invalid: " + op.Quote(reading.Complaint))
	}
	return nil
}

func (t *typing) keeps(reading browser.Reading) bool {
	tookByEnter := t.call.Op == "type" && strings.HasSuffix(t.text, "\n") && reading.Held == "" && !t.field.Keyed
	return tookByEnter || browser.Keeps(t.expected, reading.Held, t.field.Editor) ||
		reading.Partial && browser.KeepsPart(t.expected, reading.Held) ||
		!t.field.Editor && !t.field.Secret && browser.Completes(t.expected, reading.Held, t.field.Text)
}

// wasPassedOn reports whether the page took the text out of the field for its own use, and then says so.
func (t *typing) wasPassedOn(reading browser.Reading, fate browser.Fate) bool {
	emptied := reading.Held == "" || strings.HasSuffix(t.text, reading.Held) && reading.Held != t.text
	where := t.where(t.field.Element)
	switch {
	case fate.Stray != nil || t.text == "":
		return false
	case t.field.Keyed && reading.Held != t.field.Text && strings.Contains(reading.Held, strings.TrimSpace(t.text)),
		(emptied || t.field.Terminal) && fate.Echoed && (!t.left || fate.Alone):
		t.did("typed into " + where + ", and the page shows the text")
	case reading.Held == "" && !t.left && t.wasSent():
		t.did("typed into " + where + ", and the page sent the text and cleared the field")
	case t.field.Terminal, t.field.Keyed && strings.HasSuffix(t.text, "\n"):
		t.did("typed into " + where + ", which keeps no text to read back")
	default:
		return false
	}
	return true
}

// wasSent reports whether a request of the step's has carried the text.
func (t *typing) wasSent() bool {
	return slices.ContainsFunc(t.context.Exchanges(t.since), func(x browser.Exchange) bool {
		sent := strings.TrimPrefix(x.URL, policy.OriginOf(x.URL)) + "\n" + x.RequestBody
		decoded, _ := url.QueryUnescape(sent) // what is not encoded is searched as it is
		return !x.Background && (strings.Contains(sent, t.text) || strings.Contains(decoded, t.text))
	})
}

// hadNoEffect reports whether fill's one edit came to nothing at all, so that typing it again repeats nothing.
func (t *typing) hadNoEffect(reading browser.Reading) bool {
	field, report := t.field, t.gated.Report()
	return t.call.Op == "fill" && !field.Editor && !field.Direct && !field.ByKeys && field.SuitsKeys(t.text) &&
		browser.Keeps(field.Text, reading.Held, false) && len(report.Sent) == 0 && report.Error == nil
}

// retype is for a field that follows only keys, or that rewrites itself a moment after it is entered.
func (t *typing) retype(ctx context.Context) (reading browser.Reading, err error) {
	err = t.again(ctx, func(field *browser.Field) error { return field.ReplaceByKeys(ctx, t.text, t.stored) })
	if err != nil {
		return reading, err
	}
	return t.readBack(ctx)
}

// again enters the field once more, has edit change it, and waits for the page.
func (t *typing) again(ctx context.Context, edit func(*browser.Field) error) error {
	field, err := t.field.Reenter(ctx, func() error { return t.settle(ctx) })
	if err != nil {
		return err
	}
	err = edit(field)
	field.EndTyping()
	if err != nil {
		return err
	}
	field.Text, t.field = t.field.Text, field
	return t.settle(ctx)
}

// undo puts back what a field held, as it has not kept its new text, and words the failure.
func (t *typing) undo(ctx context.Context, reading browser.Reading, fate browser.Fate) error {
	asked := op.Quote(op.Clip(t.expected, 200))
	if t.field.Secret {
		asked = redact.Mask
	}
	cause := fmt.Sprintf("%s holds %s, not %s", reading.Line.Label(), op.Quote(reading.Line.Held()), asked)
	hint := "The page cut or changed it"
	// An editor's formatting could not be typed again, and Enter may have sent the text on.
	if reading.Held != t.field.Text && !t.field.Editor && !t.field.Direct && !t.field.Keyed &&
		(t.call.Op == "fill" || !strings.Contains(t.text, "\n")) && t.putBack(ctx) {
		cause = fmt.Sprintf("%s made %s of %s, so it was put back as it was", reading.Line.Label(),
			op.Quote(reading.Line.Held()), asked)
		hint, t.result.Changed = "Give it the text as the page writes it", new(false)
	}
	if fate.Stray != nil {
		hint = "The page moved the keyboard to " + fate.Stray.Label() + ", and nothing was typed there"
	}
	return op.Failed("not_kept", "%s", cause).WithHint("%s", hint)
}

func (t *typing) putBack(ctx context.Context) bool {
	original := t.field.Text
	t.text = original
	err := t.again(ctx, func(field *browser.Field) (err error) {
		if field.Secret && original != "" {
			_, err = field.ReplaceSecret(ctx, original)
		} else {
			_, err = field.Replace(ctx, original)
		}
		return err
	})
	if err != nil {
		return false
	}
	reading, err := t.readBack(ctx)
	return err == nil && reading.Held == original
}

func (t *typing) verifyBlocks(ctx context.Context) error {
	held, last, err := t.field.ReadBlocks(ctx)
	if err != nil {
		return err
	}
	t.result.Changed = new(true)
	shown, asked := op.Quote(op.Clip(held, 200)), op.Quote(op.Clip(t.expected, 200))
	if t.field.Secret {
		shown, asked = redact.Mask, redact.Mask
	}
	// A composer that is drawn anew once Enter has sent its text is empty.
	sent := strings.HasSuffix(t.text, "\n") && strings.TrimSpace(held) == ""
	switch {
	case sent:
		t.did("typed into " + t.where(t.field.Element) + ", and the page has cleared it")
	case !browser.KeepsBlocks(t.expected, held):
		return op.Failed("not_kept", "the editor made %s of %s", shown, asked).WithHint("The page cut or changed it")
	case last != nil:
		t.did("typed " + shown + ", ending in " + last.InRow())
	default:
		t.did("typed " + shown + " into " + t.where(t.field.Element))
	}
	return nil
}

func (t *typing) verifyBoxes(ctx context.Context) error {
	boxes, err := t.field.ReadBoxes(ctx)
	if err != nil {
		return err
	}
	var held []string
	for _, box := range boxes {
		held = append(held, box.Held)
	}
	shown := op.Quote(strings.Join(held, " "))
	if t.field.Secret {
		shown = op.Quote(boxes[0].Line.Held())
	}
	where := fmt.Sprintf("%s and the %d boxes after it", t.where(t.field.Element), len(boxes)-1)
	t.told, t.result.Changed = boxes[0].Line.Ref, new(true)
	same := func(piece, held string) bool {
		return strings.EqualFold(strings.TrimLeft(piece, "0"), strings.TrimLeft(held, "0")) && len(held) >= len(piece)
	}
	switch {
	case slices.EqualFunc(t.pieces, held, same):
		t.did(where + " = " + shown)
	case strings.Join(held, "") == "" && t.field.BoxesTookText:
		t.did("typed into " + where + ", and the page has cleared them")
	default:
		return op.Failed("not_kept", "%s hold %s", where, shown).WithHint("The page cut or changed the text")
	}
	return nil
}
