package browser

import (
	"bytes"
	"context"
	"image/png"
	"slices"

	"belay/internal/browser/picture"
	"belay/internal/op"
)

// submitting is what a page measured of itself as its form was submitted.
type submitting struct {
	Width  float64
	Text   string
	Masked []string // the secrets in Text that Covers hide
	Mark   Box
	Covers []picture.Box
}

// ApprovalScreenshot is a picture of the viewport with its secrets covered, and where in it one control is.
type ApprovalScreenshot struct {
	PNG  []byte
	Mark Box // in the picture's pixels; it has no size if the control is not known
}

// ScreenshotForApproval pictures the tab, even while a form's navigation is held. Chrome then runs
// no script but still draws, so the page's last measure of itself says what to cover.
func (t *Tab) ScreenshotForApproval(ctx context.Context, control *Element) (ApprovalScreenshot, error) {
	if !t.Fetching() {
		image, err := t.Screenshot(ctx, Shot{})
		shot := ApprovalScreenshot{PNG: image.PNG}
		if err == nil && control != nil && control.In(t) {
			box, _ := control.Box(ctx, false) // one that has gone is not marked
			shot.Mark = scaled(box, image.Scale)
		}
		return shot, err
	}
	if request, _ := t.Awaited(); request.Synchronous {
		return ApprovalScreenshot{}, op.Failed("not_readable", "the page's script waits for its request")
	}
	measured := locked(t.context.browser, func() submitting {
		defer func() { t.submitting = submitting{} }()
		return t.submitting
	})
	if measured.Width == 0 {
		return ApprovalScreenshot{}, op.Failed("not_readable", "the page was not measured before it was held")
	} else if !t.coversAll(measured) {
		return ApprovalScreenshot{}, op.Failed("secret_shown", "the page has a secret whose place is not known")
	}
	var taken struct{ Data []byte }
	if err := t.link.send("Page.captureScreenshot", map[string]any{"optimizeForSpeed": true}).
		Wait(ctx, &taken); err != nil {
		return ApprovalScreenshot{}, explain(err)
	}
	size, err := png.DecodeConfig(bytes.NewReader(taken.Data))
	if err != nil {
		return ApprovalScreenshot{}, err
	}
	scale := float64(size.Width) / measured.Width
	for i, c := range measured.Covers {
		measured.Covers[i] = picture.Box{
			X:      c.X * scale,
			Y:      c.Y * scale,
			Width:  c.Width * scale,
			Height: c.Height * scale,
		}
	}
	covered, _, _, err := picture.Annotate(taken.Data, nil, measured.Covers)
	return ApprovalScreenshot{PNG: covered, Mark: scaled(measured.Mark, scale)}, err
}

// coversAll reports whether the page knew of every secret in its text when it measured what to cover.
func (t *Tab) coversAll(measured submitting) bool {
	if secretsIn := t.context.options.SecretsIn; secretsIn != nil {
		for _, piece := range secretsIn(measured.Text) {
			if !slices.Contains(measured.Masked, squash(piece.Text)) {
				return false
			}
		}
	}
	return true
}

func scaled(b Box, by float64) Box { return Box{b.X * by, b.Y * by, b.Width * by, b.Height * by} }
