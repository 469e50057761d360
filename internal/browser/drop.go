package browser

import (
	"context"

	"belay/internal/browser/cdp"
	"belay/internal/browser/snapshot"
)

// dropFiles drags files from outside onto e. It lets go only if the page accepts them, and reports whether it did.
func (e *Element) dropFiles(ctx context.Context, paths []string) (dropped bool, err error) {
	var mayBeZone bool
	if err := e.world.call(ctx, "watchDrop", args{"ref": e.id}, &mayBeZone); err != nil || !mayBeZone {
		return false, err
	}
	a, err := e.aim(ctx, aimOptions{})
	if err != nil {
		return false, err
	}
	t := e.world.frame.tab
	const copyOperation = 1
	data := cdp.Params{"items": []any{}, "files": paths, "dragOperationsMask": copyOperation}
	send := func(kind string) error {
		return t.do(ctx, "Input.dispatchDragEvent", cdp.Params{"type": kind, "x": a.X, "y": a.Y, "data": data}, nil)
	}
	// Some pages put up their real zone only once something is dragged over them.
	for _, kind := range []string{"dragEnter", "dragOver", "dragOver", "dragOver"} {
		if err = send(kind); err == nil {
			err = e.world.call(ctx, "twoFrames", nil, nil)
		}
		if err != nil {
			return false, err
		}
	}
	if err := e.world.call(ctx, "acceptsDrop", nil, &dropped); err != nil {
		return false, err
	}
	if !dropped {
		return false, send("dragCancel")
	}
	return true, afterInput(send("drop"))
}

// Beside is a drag of e that ends just before other, or just after it. It has no Onto if e is there already.
func (e *Element) Beside(ctx context.Context, other *Element, after bool) (drag Drag, err error) {
	request := args{"ref": other.id, "after": after}
	if e.world == other.world {
		request["from"] = e.id
	}
	var landing *struct {
		Line  snapshot.Line
		Point Offset
	}
	if err := other.world.call(ctx, "landingPoint", request, &landing); err != nil || landing == nil {
		return drag, err
	}
	return Drag{Onto: other.world.element(landing.Line), To: &landing.Point}, nil
}

// LandedAt is how many places after e the item of the latest Beside now is, or nil if its list does not tell.
func (e *Element) LandedAt(ctx context.Context) (places *int) {
	if e.world.call(ctx, "landedAt", nil, &places) != nil {
		return nil
	}
	return places
}
