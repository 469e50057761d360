package browser

import (
	"context"
	"math"
	"slices"

	"belay/internal/browser/cdp"
	"belay/internal/browser/picture"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// What models accept of an image.
const (
	maxImageSide  = 7680
	maxImageBytes = 3_700_000 // 5 MB in base64
)

// Shot says what to take a picture of.
type Shot struct {
	Element *Element // nil for the viewport, or with Full the whole page
	Full    bool
	Marks   []snapshot.Line // controls to number
}

// Image is a PNG and the part of the page that it shows.
type Image struct {
	PNG           []byte
	Width, Height int
	Scale         float64 // image pixels for each CSS pixel

	covers []picture.Box
}

// Screenshot takes a picture at one pixel for each CSS pixel, whatever the
// device's scale, so that a point read from it can be used as it is. A large one is scaled down.
func (t *Tab) Screenshot(ctx context.Context, shot Shot) (Image, error) {
	area, scroll, beyond, err := t.areaOf(ctx, shot)
	if err != nil {
		return Image{}, err
	}
	marks, covers, err := t.boxesToDraw(ctx, shot)
	if err != nil {
		return Image{}, err
	}
	var device float64
	if err := t.onPage(ctx, func(top *world) error { return top.call(ctx, "deviceScale", nil, &device) }); err != nil {
		return Image{}, err
	}
	for scale := min(1, maxImageSide/max(area.Width, area.Height)); ; scale *= 0.7 {
		var taken struct{ Data []byte }
		clip := cdp.Params{
			"x":      area.X + scroll.X,
			"y":      area.Y + scroll.Y,
			"width":  area.Width,
			"height": area.Height,
			"scale":  scale / device,
		}
		reply := t.link.send("Page.captureScreenshot",
			cdp.Params{"clip": clip, "captureBeyondViewport": beyond, "optimizeForSpeed": !beyond})
		if err := t.await(ctx, reply, 4*hangTimeout, &taken); err != nil {
			return Image{}, err
		}
		place := func(boxes []picture.Box) []picture.Box {
			placed := slices.Clone(boxes)
			for i, box := range boxes {
				placed[i].X, placed[i].Y = (box.X-area.X)*scale, (box.Y-area.Y)*scale
				placed[i].Width, placed[i].Height = box.Width*scale, box.Height*scale
			}
			return placed
		}
		image := Image{Scale: scale, covers: covers}
		image.PNG, image.Width, image.Height, err = picture.Annotate(taken.Data, place(marks), place(covers))
		if err != nil || len(image.PNG) <= maxImageBytes {
			return image, err
		}
	}
}

// SteadyScreenshot is a PNG of the viewport, for a page that may be changing as it is taken.
// It fails if a secret came or moved meanwhile, as that may not be covered.
func (t *Tab) SteadyScreenshot(ctx context.Context) ([]byte, error) {
	image, err := t.Screenshot(ctx, Shot{})
	if err != nil {
		return nil, err
	}
	_, covers, err := t.boxesToDraw(ctx, Shot{})
	if err == nil && !slices.Equal(covers, image.covers) {
		err = errPageChanged()
	}
	return image.PNG, err
}

// areaOf gives the part of the viewport's plane to capture, how far the page is scrolled, and whether the part reaches
// past the viewport.
func (t *Tab) areaOf(ctx context.Context, shot Shot) (area Box, scroll Point, beyond bool, err error) {
	if shot.Element != nil {
		area, err = shot.Element.Box(ctx, true)
		if err != nil {
			return area, scroll, false, err
		}
	}
	var metrics struct {
		CSSContentSize    Box
		CSSVisualViewport struct{ PageX, PageY, ClientWidth, ClientHeight float64 }
	}
	if err := t.do(ctx, "Page.getLayoutMetrics", nil, &metrics); err != nil {
		return area, scroll, false, err
	}
	viewport := metrics.CSSVisualViewport
	scroll = Point{viewport.PageX, viewport.PageY}
	switch {
	case shot.Element != nil:
		area.Width, area.Height = math.Ceil(area.Width), math.Ceil(area.Height)
	case shot.Full:
		area = Box{-scroll.X, -scroll.Y, metrics.CSSContentSize.Width, metrics.CSSContentSize.Height}
	default:
		area = Box{0, 0, viewport.ClientWidth, viewport.ClientHeight}
	}
	if area.Width < 1 || area.Height < 1 {
		return area, scroll, false, op.Failed(op.CodeHidden, "there is nothing to picture: it has no size").
			WithHint("Take a screenshot of the page")
	}
	return area, scroll, area.X < 0 || area.Y < 0 || area.X+area.Width > viewport.ClientWidth+1 ||
		area.Y+area.Height > viewport.ClientHeight+1, nil
}

// boxesToDraw measures the marked controls, and whatever shows a secret. They
// are drawn on the picture and not in the page, which must see no change.
func (t *Tab) boxesToDraw(ctx context.Context, shot Shot) (marks, covers []picture.Box, err error) {
	cover := func(corner Point, boxes []picture.Box) {
		for _, box := range boxes {
			covers = append(covers,
				picture.Box{X: box.X + corner.X, Y: box.Y + corner.Y, Width: box.Width, Height: box.Height})
		}
	}
	// Chrome still draws a frame that does not answer, and nobody can say where its secrets are.
	coverWhole := func(ctx context.Context, holder *world, id string, _ error) error {
		var boxes []picture.Box
		if err := holder.call(ctx, "frameBoxes", args{"frame": id}, &boxes); err != nil {
			return err
		}
		corner, err := holder.corner(ctx)
		cover(corner, boxes)
		return err
	}
	err = t.walkFrames(ctx, func(ctx context.Context, w *world) (bool, error) {
		ids, refs := []int{}, []int{}
		for _, line := range shot.Marks {
			if h, err := t.handleOf(line.Ref); err == nil && h.world == w {
				ids, refs = append(ids, h.id), append(refs, line.Ref)
			}
		}
		var boxes struct{ Marks, Covers []picture.Box }
		if err := w.look(ctx, "boxesToDraw", args{"refs": ids}, &boxes); err != nil {
			return false, err
		}
		corner, err := w.corner(ctx)
		for i, box := range boxes.Marks {
			box.X, box.Y, box.Ref = box.X+corner.X, box.Y+corner.Y, refs[i]
			marks = append(marks, box)
		}
		cover(corner, boxes.Covers)
		return false, err
	}, coverWhole)
	return marks, covers, err
}

// PDF prints the page.
func (t *Tab) PDF(ctx context.Context, landscape bool) ([]byte, error) {
	var printed struct{ Data []byte }
	err := t.await(ctx, t.link.send("Page.printToPDF", cdp.Params{"landscape": landscape, "printBackground": true}),
		4*hangTimeout, &printed)
	return printed.Data, err
}
