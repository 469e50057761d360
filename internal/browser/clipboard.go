package browser

import (
	"context"
	"strings"

	"belay/internal/op"
	"belay/internal/platform/faults"
)

// Clip is what a context's own clipboard holds. Chrome's, which every context and the user share, is never used.
type Clip struct {
	Text string `json:"text"`
	HTML string `json:"html"`
	// Around is the text that a copied selection was part of.
	Around string `json:"around,omitempty"`
}

func ownsClipboard() bool { return !faults.Off("clipboard") }

// Editing is what a clipboard key does.
type Editing string

// The editing commands.
const (
	Copy  Editing = "copy"
	Cut   Editing = "cut"
	Paste Editing = "paste"
)

// Editing is the clipboard command that Chrome would take the chord for on any platform, or "".
func (c Chord) Editing() Editing {
	name, shortcut := strings.ToLower(c.key.name), c.Modifiers&(Control|Meta) != 0
	switch {
	case !ownsClipboard():
	case shortcut && name == "v", c.Modifiers&Shift != 0 && name == "insert":
		return Paste
	case c.Modifiers&Shift != 0 && !shortcut && name == "delete", c.Modifiers&Shift == 0 && shortcut && name == "x":
		return Cut
	case c.Modifiers&Shift == 0 && shortcut && (name == "c" || name == "insert"):
		return Copy
	}
	return ""
}

// Clipboard is what a paste would insert.
func (c *Context) Clipboard() Clip { return locked(c.browser, func() Clip { return c.clip }) }

// keepClip needs the lock. A selection may be any few letters of a secret, so the text around it counts too.
func (c *Context) keepClip(clip Clip) error {
	if c.options.SecretsIn != nil && len(c.options.SecretsIn(clip.Text+"\n"+clip.Around)) > 0 {
		return errSecretCopied()
	}
	if clip.Text != "" || clip.HTML != "" {
		c.clip = Clip{Text: clip.Text, HTML: clip.HTML}
	}
	return nil
}

func errSecretCopied() error {
	return op.Denied("secret_shown", "the selection is in a secret, or beside one, so nothing was copied").
		WithHint("Use fill --secret to type a secret")
}

// edit plays a clipboard key where the keyboard is. The key itself is not sent, as Chrome would act on it.
func (t *Tab) edit(ctx context.Context, chord Chord) error {
	w, err := t.keyboardWorld(ctx)
	if err != nil {
		return err
	}
	held := chord.Modifiers
	request := args{"command": chord.Editing(), "key": args{
		"key": chord.key.name, "code": chord.key.code, "keyCode": chord.key.number,
		"ctrlKey": held&Control != 0, "metaKey": held&Meta != 0, "shiftKey": held&Shift != 0, "altKey": held&Alt != 0,
	}}
	if chord.Editing() == Paste {
		request["clip"] = t.context.Clipboard()
		return afterInput(w.call(ctx, "clipboardKey", request, nil))
	}
	var copied struct {
		Clip
		Secret bool
	}
	if err := w.call(ctx, "clipboardKey", request, &copied); err != nil {
		return afterInput(err)
	}
	if copied.Secret {
		return errSecretCopied()
	}
	err = locked(t.context.browser, func() error { return t.context.keepClip(copied.Clip) })
	if err != nil || chord.Editing() == Copy {
		return err
	}
	return afterInput(w.call(ctx, "finishCut", nil, nil))
}

func (t *Tab) keyboardWorld(ctx context.Context) (*world, error) {
	focused, err := t.Focused(ctx)
	if err != nil || focused == nil {
		return t.worldOf(ctx, t.main)
	}
	if inner := locked(t.context.browser, func() *frame { return t.frames[focused.Frame] }); inner != nil {
		return t.worldOf(ctx, inner)
	}
	return focused.world, nil
}

// refusingPastes gives input with every frame deaf to the system's selection, which
// every context shares and which the middle button pastes on Linux.
func (t *Tab) refusingPastes(ctx context.Context, input func() error) error {
	var deaf []*world
	defer func() {
		for _, w := range deaf {
			w.send("refusePastes", args{"on": false})
		}
	}()
	err := t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		deaf = append(deaf, w)
		return false, w.call(ctx, "refusePastes", args{"on": true}, nil)
	})
	if err != nil {
		return err
	}
	return input()
}

// middleClick gives a field that is clicked the context's clipboard, in place of the system's selection.
func (e *Element) middleClick(ctx context.Context, click func() error) error {
	t := e.world.frame.tab
	if err := t.refusingPastes(ctx, click); err != nil || t.Fetching() {
		return err
	}
	pasteErr := e.world.call(ctx, "pasteAtClick", args{"ref": e.id, "clip": t.context.Clipboard()}, nil)
	if !op.HasCode(pasteErr, op.CodeStaleRef) {
		return afterInput(pasteErr)
	}
	return nil
}
