package browser

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// aimTimeout is how long a press keeps trying for an element that moves or may be about to be enabled,
// or for a cover that is on its way out.
const aimTimeout = 2 * time.Second

// Point is a place in a viewport, in CSS pixels.
type Point struct{ X, Y float64 }

// Offset is a place on an element, from its top left corner.
type Offset struct {
	X        float64 `json:"x"`
	Y        float64 `json:"y"`
	XPercent bool    `json:"xPercent"`
	YPercent bool    `json:"yPercent"`
}

// ParseOffset reads "X,Y", where each is pixels or a percentage. It gives nil for "".
func ParseOffset(text string) (*Offset, error) {
	if text == "" {
		return nil, nil //nolint:nilnil // no point was given
	}
	x, y, _ := strings.Cut(text, ",")
	var o Offset
	var errX, errY error
	x, o.XPercent = strings.CutSuffix(strings.TrimSpace(x), "%")
	y, o.YPercent = strings.CutSuffix(strings.TrimSpace(y), "%")
	o.X, errX = strconv.ParseFloat(x, 64)
	o.Y, errY = strconv.ParseFloat(y, 64)
	if sum := o.X + o.Y; errX != nil || errY != nil || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, op.Invalid("bad_argument", "%s is not a point", op.Quote(text)).
			WithHint("Write it as 120,40 or 50%%,25%%, from the element's top left corner")
	}
	return &o, nil
}

// Press says how to click.
type Press struct {
	At        *Offset
	Button    string // left, right or middle
	Count     int
	Modifiers Modifiers
}

// aimed is a point in the tab's viewport, and the documents that a press on it goes through, innermost first.
type aimed struct {
	Point
	worlds []*world
}

type aimOptions struct {
	at    *Offset
	press bool // check that it is enabled, and guard the press
	stay  bool // do not scroll
}

func (e *Element) aim(ctx context.Context, options aimOptions) (aimed, error) {
	t := e.world.frame.tab
	for settled := false; ; settled = true {
		var point struct {
			Point
			Scrolled bool
		}
		a := aimed{worlds: []*world{e.world}}
		err := e.world.call(ctx, "aim",
			args{"ref": e.id, "at": options.at, "press": options.press, "stay": options.stay}, &point)
		scrolled := point.Scrolled
		for f := e.world.frame; err == nil && f.parent != nil; f = f.parent {
			var outer *world
			outer, err = t.worldOf(ctx, f.parent)
			if err == nil {
				a.worlds = append(a.worlds, outer)
				err = outer.call(ctx, "throughFrame",
					args{"frame": f.id, "x": point.X, "y": point.Y, "press": options.press, "check": true}, &point)
				scrolled = scrolled || point.Scrolled
			}
		}
		if err != nil {
			a.disarm()
			return a, err
		}
		// Chrome sends input to another process by what it last drew there.
		a.Point = point.Point
		if settled || !scrolled || e.world.link == t.link {
			return a, nil
		}
		if err := a.worlds[len(a.worlds)-1].call(ctx, "twoFrames", nil, nil); err != nil {
			return a, err
		}
	}
}

func (a aimed) disarm() (replies []*cdp.Reply) {
	for _, w := range a.worlds {
		replies = append(replies, w.send("disarm", nil))
	}
	return replies
}

// caughtOutside reports whether a frame around the target got the press, and cancelled it.
// Only then is it safe to press again.
func (a aimed) caughtOutside(ctx context.Context, verdicts []*cdp.Reply) bool {
	for i, w := range a.worlds[1:] {
		var outcome string
		answer, err := w.receive(ctx, verdicts[i+1], hangTimeout)
		if err == nil && w.decode(answer, &outcome) == nil && outcome == "missed" {
			return true
		}
	}
	return false
}

func (t *Tab) mouse(kind string, at Point, more cdp.Params) *cdp.Reply {
	t.pointer = at
	params := cdp.Params{"type": kind, "x": at.X, "y": at.Y}
	for name, value := range more {
		params[name] = value
	}
	return t.link.send("Input.dispatchMouseEvent", params)
}

func buttonBit(button string) int {
	return map[string]int{"left": 1, "right": 2, "middle": 4}[button]
}

// Click presses e with the real pointer. If anything else comes under the
// pointer first, that gets nothing, and the click is aimed again.
func (e *Element) Click(ctx context.Context, press Press) error {
	if press.Button == "" {
		press.Button = "left"
	}
	if press.Button == "middle" && ownsClipboard() {
		return e.middleClick(ctx, func() error { return e.click(ctx, press) })
	}
	return e.click(ctx, press)
}

func (e *Element) click(ctx context.Context, press Press) error {
	for start := time.Now(); ; {
		err := e.clickOnce(ctx, press)
		if _, mayClear := errors.AsType[passing](err); !mayClear || time.Since(start) > aimTimeout {
			return err
		}
		if err := e.world.call(ctx, "twoFrames", nil, nil); err != nil {
			return err
		}
	}
}

func (e *Element) clickOnce(ctx context.Context, press Press) error {
	t := e.world.frame.tab
	a, err := e.aim(ctx, aimOptions{at: press.At, press: true})
	if err != nil {
		return err
	}
	loads := t.loadCount()
	t.mouse("mouseMoved", a.Point, cdp.Params{"modifiers": press.Modifiers})
	var released *cdp.Reply
	for count := 1; count <= max(press.Count, 1); count++ {
		t.mouse(
			"mousePressed",
			a.Point,
			cdp.Params{
				"button":     press.Button,
				"buttons":    buttonBit(press.Button),
				"clickCount": count,
				"modifiers":  press.Modifiers,
			},
		)
		released = t.mouse("mouseReleased", a.Point,
			cdp.Params{"button": press.Button, "clickCount": count, "modifiers": press.Modifiers})
	}
	var outcome string
	err = t.await(ctx, released, hangTimeout, nil)
	verdicts := a.disarm()
	if err == nil {
		outcome, err = e.verdict(ctx, verdicts[0], loads)
	}
	switch {
	case err != nil:
		return afterInput(err)
	case outcome == "clicked":
		return nil
	case outcome == "swapped":
		return op.Failed("moved", "%s moved or was replaced between the press and the release, so nothing was clicked", e.Label()).
			WithHint("Look at the page again")
	case outcome == "missed" || a.caughtOutside(ctx, verdicts):
		return passing{
			op.Failed("moved", "%s moves from under the pointer, so nothing was clicked", e.Label()).
				WithHint("Wait for it to settle, or try press Enter --on it"),
		}
	default:
		return op.Failed("not_delivered", "the click did not reach %s", e.Label()).
			WithHint("Look at the page before you try again")
	}
}

// verdict is what the guard saw. A page that the click has sent elsewhere cannot be asked, and need not be.
func (e *Element) verdict(ctx context.Context, reply *cdp.Reply, loads int) (outcome string, err error) {
	t := e.world.frame.tab
	asking, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		if t.until(asking, func() bool { return t.main.phase == fetching && t.loadsLocked() != loads }) == nil {
			cancel(errPageChanged())
		}
	}()
	a, err := e.world.receive(asking, reply, hangTimeout)
	if err == nil {
		err = e.world.decode(a, &outcome)
	}
	return outcome, err
}

// afterInput drops the errors that only show that the input took effect.
func afterInput(err error) error {
	if op.HasCode(err, op.CodeDialogOpen) || op.HasCode(err, op.CodePageChanged) || op.HasCode(err, op.CodeTabClosed) {
		return nil
	}
	return err
}

// Hover moves the pointer over e.
func (e *Element) Hover(ctx context.Context, at *Offset) error {
	a, err := e.aim(ctx, aimOptions{at: at})
	if err != nil {
		return err
	}
	t := e.world.frame.tab
	return afterInput(t.await(ctx, t.mouse("mouseMoved", a.Point, nil), hangTimeout, nil))
}

// Box is an element's place in the tab's viewport.
type Box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Box measures e, after scrolling it into view if reveal is set.
func (e *Element) Box(ctx context.Context, reveal bool) (box Box, err error) {
	if err := e.world.call(ctx, "measure", args{"ref": e.id, "reveal": reveal}, &box); err != nil {
		return box, err
	}
	corner, err := e.world.corner(ctx)
	box.X, box.Y = box.X+corner.X, box.Y+corner.Y
	return box, err
}

// corner is where the world's viewport begins in the tab's.
func (w *world) corner(ctx context.Context) (point Point, err error) {
	for f := w.frame; err == nil && f.parent != nil; f = f.parent {
		var outer *world
		outer, err = f.tab.worldOf(ctx, f.parent)
		if err == nil {
			err = outer.call(ctx, "throughFrame", args{"frame": f.id, "x": point.X, "y": point.Y}, &point)
		}
	}
	return point, err
}
