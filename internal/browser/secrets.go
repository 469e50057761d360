package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"belay/internal/browser/cdp"
	"belay/internal/rules/locator"
	"belay/internal/rules/redact"
)

// offer asks a document for its text, if method matches text or draws it. It travels with
// that method, so that a page with no secret costs no further call. It gives nil if there is no need.
func (w *world) offer(method string, request args) *followUp {
	options := &w.frame.tab.context.options // a copy would read fields that the browser's lock guards
	searching := []string{"locate", "find", "showsText", "seek", "boxesToDraw", "holdsSecret", "readDOM"}
	if options.SecretsIn == nil || !slices.Contains(searching, method) {
		return nil
	}
	steps, _ := request["steps"].(locator.Locator)
	asked, _ := json.Marshal(request) // it is about to be sent as JSON
	mayProbe := bytes.ContainsRune(asked, '=')
	if method == "readDOM" && !mayProbe || len(steps) == 1 && steps[0].By == locator.ByRef {
		return nil
	}
	return &followUp{"offerText", args{
		"attributes": mayProbe || method == "holdsSecret",
		"known":      options.SecretsKnown(),
		"searched":   w.searched.Load(),
	}}
}

// maskSecrets tells a document which of the text that it offers in a line of reply is secret, and reports
// whether that was news to it. No secret is ever sent to a document that did not have it.
func (w *world) maskSecrets(ctx context.Context, reply *cdp.Reply, line int) (news bool, err error) {
	var offered struct {
		Text   string
		Serial int64
	}
	a, err := w.receiveLine(ctx, reply, line, hangTimeout)
	if err == nil {
		err = w.decode(a, &offered)
	}
	if err != nil || offered.Serial == 0 {
		return false, err
	}
	found := slices.DeleteFunc(w.frame.tab.context.options.SecretsIn(offered.Text), func(piece redact.Piece) bool {
		_, told := w.masked.Load(piece)
		return told
	})
	if len(found) > 0 {
		err = w.call(ctx, "setMaskedTexts", args{"found": found}, &news)
	}
	if err == nil { // an offer that was cut short is made again
		w.searched.Store(offered.Serial)
		for _, piece := range found {
			w.masked.Store(piece, true)
		}
	}
	return news, err
}

// HoldsSecret reports whether a print of the page could have a secret in it.
func (t *Tab) HoldsSecret(ctx context.Context) (holds bool, err error) {
	err = t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		err := w.look(ctx, "holdsSecret", nil, &holds)
		return holds, err
	})
	return holds, err
}

// ReplaceSecret is Replace for text that must reach this field's document or none.
func (f *Field) ReplaceSecret(ctx context.Context, text string) (expected string, err error) {
	if f.Direct {
		return f.Replace(ctx, text)
	}
	if f.ByKeys {
		return text, f.ReplaceByKeys(ctx, text, true)
	}
	if err := f.world.call(ctx, "insertSecret", args{"ref": f.id, "text": text}, nil); err != nil {
		return text, afterInput(err)
	}
	t := f.world.frame.tab
	return text, afterInput(t.await(ctx, t.keyEvent("keyUp", keyFor(' '), 0, nil), hangTimeout, nil))
}
