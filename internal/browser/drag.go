package browser

import (
	"context"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// dragSteps is how many moves each leg of a drag takes. Libraries wait for several before they believe it.
const dragSteps = 6

// Drag says where a drag goes.
type Drag struct {
	At        *Offset
	Onto      *Element
	Via       []*Offset // on Onto, as To is
	To        *Offset
	Modifiers Modifiers
}

// Drag presses e, moves to another element and lets go.
func (e *Element) Drag(ctx context.Context, drag Drag) error {
	t := e.world.frame.tab
	// Aiming at the end first brings both into view when they fit, and refuses a bad point before anything is pressed.
	for _, at := range append(drag.Via, drag.To) { //nolint:gocritic // a new list
		if _, err := drag.Onto.aim(ctx, aimOptions{at: at}); err != nil {
			return err
		}
	}
	// Whatever the pointer leaves may close and move the rest.
	if err := e.Hover(ctx, drag.At); err != nil {
		return err
	}
	start, err := e.aim(ctx, aimOptions{at: drag.At, press: true})
	if err != nil {
		return err
	}
	path, pathErr := drag.path(ctx, true)

	hand := &dragging{tab: t, modifiers: drag.Modifiers}
	t.link.send("Input.setInterceptDrags", cdp.Params{"enabled": true})
	defer t.link.send("Input.setInterceptDrags", cdp.Params{"enabled": false})
	loads := t.loadCount()
	t.mouse("mouseMoved", start.Point, nil)
	err = hand.send(ctx, "mousePressed", start.Point)
	verdict := start.disarm()[0]
	if err == nil {
		var outcome string
		outcome, err = e.verdict(ctx, verdict, loads)
		if outcome == "missed" {
			err = op.Failed("moved", "%s moved from under the pointer, so nothing was dragged", e.Label()).
				WithHint("Look at the page again")
		}
	}
	if err == nil && pathErr != nil { // the end is out of view, so pick up first and then scroll to it
		err = hand.moveTo(ctx, Point{start.X + 8, start.Y + 8})
		if err == nil {
			path, err = drag.path(ctx, false)
		}
	}
	for i := 0; err == nil && i < len(path); i++ {
		err = hand.moveTo(ctx, path[i])
	}
	if err == nil && hand.dragData() == nil {
		err = e.world.call(ctx, "restPointer", nil, nil)
	}
	return afterInput(hand.release(ctx, err))
}

func (d Drag) path(ctx context.Context, stay bool) (points []Point, err error) {
	for _, at := range append(d.Via, d.To) { //nolint:gocritic // a new list
		a, err := d.Onto.aim(ctx, aimOptions{at: at, stay: stay})
		if err != nil {
			return nil, err
		}
		points = append(points, a.Point)
	}
	return points, nil
}

// dragging is a pointer with its button down. Once the page starts a native
// drag, Chrome takes drag events in place of moves.
type dragging struct {
	tab       *Tab
	modifiers Modifiers
	entered   bool
}

func (d *dragging) send(ctx context.Context, kind string, at Point) error {
	params := cdp.Params{"button": "left", "buttons": 1, "clickCount": 1, "modifiers": d.modifiers}
	if kind == "mouseReleased" {
		params["buttons"] = 0
	}
	return d.tab.await(ctx, d.tab.mouse(kind, at, params), hangTimeout, nil)
}

func (d *dragging) dragData() any {
	return locked(d.tab.context.browser, func() any { return d.tab.drag })
}

func (d *dragging) sendDrag(ctx context.Context, kind string, at Point) error {
	d.tab.pointer = at
	return d.tab.do(ctx, "Input.dispatchDragEvent",
		cdp.Params{"type": kind, "x": at.X, "y": at.Y, "data": d.dragData(), "modifiers": d.modifiers}, nil)
}

func (d *dragging) moveTo(ctx context.Context, end Point) error {
	from := d.tab.pointer
	for step := 1; step <= dragSteps+1; step++ { // and once more in place, for what reacts to resting there
		part := min(float64(step)/dragSteps, 1)
		at := Point{from.X + (end.X-from.X)*part, from.Y + (end.Y-from.Y)*part}
		if d.dragData() == nil {
			if err := d.send(ctx, "mouseMoved", at); err != nil {
				return err
			}
			continue
		}
		kind := "dragOver"
		if !d.entered {
			kind, d.entered = "dragEnter", true
		}
		if err := d.sendDrag(ctx, kind, at); err != nil {
			return err
		}
		if err := d.tab.NextFrames(ctx); err != nil {
			return err
		}
	}
	return nil
}

// release lets go. After a failure it cancels a native drag, so that nothing is dropped by accident.
func (d *dragging) release(ctx context.Context, failure error) (err error) {
	t := d.tab
	switch {
	case d.dragData() == nil:
		err = d.send(ctx, "mouseReleased", t.pointer)
	case failure != nil:
		err = d.sendDrag(ctx, "dragCancel", t.pointer)
	default:
		err = d.sendDrag(ctx, "dragOver", t.pointer)
		if err == nil {
			err = d.sendDrag(ctx, "drop", t.pointer)
		}
	}
	t.context.browser.update(func() { t.drag = nil })
	if failure != nil {
		return failure
	}
	return err
}
