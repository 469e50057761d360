package browser

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/platform/wake"
)

const (
	// maxFrameDepth bounds frames within frames.
	maxFrameDepth = 24
	// frameTimeout is how long a view waits for a frame in another process, which may have hung alone.
	frameTimeout = 3 * time.Second
	// maxLookAttempts bounds how often a look starts again because the page was replaced under it.
	maxLookAttempts = 5
	// maxRefs is how many refs a document remembers, as MAX_REFS in script/refs.js.
	maxRefs = 200000
)

// handle is where a ref leads.
type handle struct {
	world *world
	id    int
}

// Element is something on a page that can be acted on, as it was when found.
type Element struct {
	snapshot.Line
	handle
}

// element gives a line of the script's the context's own ref, which no other element ever has.
func (w *world) element(line snapshot.Line) *Element {
	w.frame.tab.context.browser.mu.Lock()
	defer w.frame.tab.context.browser.mu.Unlock()
	id := line.Ref
	w.number(&line)
	return &Element{line, handle{w, id}}
}

func (w *world) number(line *snapshot.Line) {
	line.Key |= w.serial << 32
	if line.Ref == 0 {
		return
	}
	c := w.frame.tab.context
	if w.frame.tab.ID == 0 { // belay's own tabs spend no refs
		line.Ref = 0
		return
	}
	if w.refs[line.Ref] == 0 {
		c.lastRef++
		w.forgetOldRefs()
		w.refs[line.Ref] = c.lastRef
		if w.frame.world == w {
			c.refs[c.lastRef] = handle{w, line.Ref}
		}
	}
	line.Ref = w.refs[line.Ref]
}

// forgetOldRefs drops the refs that the script has forgotten already, once there are many.
func (w *world) forgetOldRefs() {
	if len(w.refs) < maxRefs+maxRefs/4 {
		return
	}
	ids := slices.Sorted(maps.Keys(w.refs))
	for _, id := range ids[:len(ids)-maxRefs] {
		delete(w.frame.tab.context.refs, w.refs[id])
		delete(w.refs, id)
	}
}

func (w *world) handles(lines []snapshot.Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = w.element(line).Handle()
	}
	return texts
}

// ViewOptions say what to look at.
type ViewOptions struct {
	Within *Element // nil for the whole page
	Find   string
	Budget int // 0 for everything
	URLs   bool
	// Remember lets IsAsViewed tell whether this view still holds.
	Remember bool
}

// Alternatives are the texts that Find asks for, as in "A|B". A bar beside a space separates a row's cells instead.
func (o ViewOptions) Alternatives() []string {
	texts := strings.Split(o.Find, "|")
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	if strings.Contains(o.Find, " |") || strings.Contains(o.Find, "| ") || slices.ContainsFunc(texts, isBlank) {
		return []string{o.Find}
	}
	return texts
}

// View looks at the page, with its frames in place.
func (t *Tab) View(ctx context.Context, options ViewOptions) (*snapshot.View, error) {
	var view *snapshot.View
	err := t.onPage(ctx, func(top *world) error {
		w, request := top, args{
			"budget":   options.Budget,
			"urls":     options.URLs,
			"text":     options.Find,
			"texts":    options.Alternatives(),
			"remember": options.Remember,
		}
		if options.Within != nil {
			w, request["ref"] = options.Within.world, options.Within.id
		}
		var err error
		view, err = t.viewOf(ctx, w, request, 0)
		if err != nil {
			return err
		}
		view.Tab, view.Document = t.ID, top.serial
		if w != top {
			return top.call(ctx, "pageFacts", nil, view)
		}
		return nil
	})
	return view, err
}

// IsAsViewed reports whether nothing can have changed since view, which must be the last that was remembered.
func (t *Tab) IsAsViewed(ctx context.Context, view *snapshot.View) (same bool) {
	top := locked(t.context.browser, func() *world { return t.main.world })
	return top != nil && top.serial == view.Document && top.call(ctx, "isAsViewed", nil, &same) == nil && same
}

// onPage runs a reading of the main frame, again if a navigation cuts it short.
func (t *Tab) onPage(ctx context.Context, read func(top *world) error) error {
	for try := 1; ; try++ {
		top, err := t.worldOf(ctx, t.main)
		if err == nil {
			err = read(top)
		}
		if !op.HasCode(err, op.CodePageChanged) || try == maxLookAttempts {
			return err
		}
		if err := t.AwaitDocument(ctx); err != nil {
			return err
		}
	}
}

func (t *Tab) viewOf(ctx context.Context, w *world, request args, depth int) (*snapshot.View, error) {
	method := "view"
	if request["text"] != "" {
		method = "find"
	}
	view := &snapshot.View{}
	if err := w.look(ctx, method, request, view); err != nil {
		return nil, err
	}
	own := view.Lines
	view.Lines = make([]snapshot.Line, 0, len(own))
	inner := args{
		"budget": request["budget"], "urls": request["urls"], "text": request["text"], "texts": request["texts"],
	}
	for _, line := range own {
		line = w.element(line).Line
		if line.Role != "iframe" {
			view.Lines = append(view.Lines, line)
			continue
		}
		view.TooDeep = view.TooDeep || depth == maxFrameDepth
		if depth < maxFrameDepth {
			t.placeFrame(ctx, view, line, inner, depth+1)
		}
	}
	return view, t.Obstacle()
}

// placeFrame adds an iframe's line to view, with the frame's own lines under it.
func (t *Tab) placeFrame(ctx context.Context, view *snapshot.View, owner snapshot.Line, request args, depth int) {
	var content *snapshot.View
	err := t.inFrame(ctx, owner.Frame, func(ctx context.Context, w *world) (err error) {
		content, err = t.viewOf(ctx, w, request, depth)
		return err
	})
	if err != nil {
		owner.States = append(owner.States, "unreadable")
		view.Lines = append(view.Lines, owner)
		return
	}
	if request["text"] != "" && len(content.Lines) == 0 {
		return
	}
	if origin := originOf(content.URL); origin != originOf(view.URL) && owner.URL == "" {
		owner.URL = origin
	}
	view.Lines = append(view.Lines, owner)
	for _, line := range content.Lines {
		line.Depth += owner.Depth + 1
		line.Floats, line.Under, line.Behind = owner.Floats, owner.Under, owner.Behind || line.Behind
		line.Aside = false
		if owner.Place != 0 {
			line.Place = owner.Place
		}
		view.Lines = append(view.Lines, line)
	}
	view.Hidden, view.More = view.Hidden+content.Hidden, view.More+content.More
	view.CutAbove = view.CutAbove || content.CutAbove
	view.CutBelow = view.CutBelow || content.CutBelow
	view.TooDeep = view.TooDeep || content.TooDeep
}

// inFrame reads a child frame, without letting one that has hung take the whole tab for hung.
func (t *Tab) inFrame(ctx context.Context, id string, read func(context.Context, *world) error) error {
	b := t.context.browser
	f := locked(b, func() *frame { return t.frames[id] })
	if f == nil || locked(b, func() bool { return f.phase == fetching && f.link.target == f.id }) {
		return errPageChanged()
	}
	if l := locked(b, func() *link { return f.link }); l != t.link {
		if locked(b, func() bool { return f.stuck != nil && !wake.Closed(f.stuck.Done()) }) {
			return errFrameHung()
		}
		limited, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		timer := time.AfterFunc(frameTimeout, func() {
			// Until it answers this, nobody need wait for it again.
			probe := l.send("Runtime.evaluate", cdp.Params{"expression": "0"})
			b.mu.Lock()
			f.stuck = probe
			b.mu.Unlock()
			cancel(errFrameHung())
		})
		defer timer.Stop()
		ctx = limited
	}
	w, err := t.worldOf(ctx, f)
	if err != nil {
		return err
	}
	return read(ctx, w)
}

func errFrameHung() error {
	return op.Failed(op.CodeHung, "a frame does not answer").WithHint("Try belay reload")
}

// eachFrame reads the main frame and then each frame that a person could see, until read answers true.
func (t *Tab) eachFrame(ctx context.Context, read func(context.Context, *world) (done bool, err error)) error {
	// A frame that cannot be read shows nothing.
	return t.walkFrames(ctx, read, func(context.Context, *world, string, error) error { return nil })
}

// walkFrames is eachFrame, and gives missed each frame that could not be read, with the document that holds it.
func (t *Tab) walkFrames(
	ctx context.Context, read func(context.Context, *world) (done bool, err error),
	missed func(ctx context.Context, holder *world, id string, why error) error,
) error {
	var visit func(ctx context.Context, w *world, depth int) (bool, error)
	visit = func(ctx context.Context, w *world, depth int) (bool, error) {
		done, err := read(ctx, w)
		if done || err != nil || depth == maxFrameDepth ||
			locked(t.context.browser, func() bool { return len(t.frames) == 1 }) {
			return done, err
		}
		var children []string
		if err := w.look(ctx, "seenFrames", nil, &children); err != nil {
			return false, err
		}
		for _, id := range children {
			err := t.inFrame(ctx, id, func(ctx context.Context, child *world) (err error) {
				done, err = visit(ctx, child, depth+1)
				return err
			})
			if done {
				break
			}
			if err != nil {
				if err := missed(ctx, w, id, err); err != nil {
					return false, err
				}
			}
		}
		return done, nil
	}
	return t.onPage(ctx, func(top *world) error {
		_, err := visit(ctx, top, 0)
		return err
	})
}

// ShowsText reports whether a person could read text anywhere on the page.
// With lately, text that showed since the latest action began counts too, as a toast's does.
func (t *Tab) ShowsText(ctx context.Context, text string, lately bool) (shown bool, err error) {
	err = t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		err := w.look(ctx, "showsText", args{"text": text, "lately": lately}, &shown)
		return shown, err
	})
	return shown, err
}

// HasHungFrame reports whether a frame that a person could see does not answer, so that nobody can say what it shows.
func (t *Tab) HasHungFrame(ctx context.Context) (hung bool, err error) {
	ask := func(ctx context.Context, w *world) (bool, error) { return false, w.call(ctx, "deviceScale", nil, nil) }
	err = t.walkFrames(ctx, ask, func(_ context.Context, _ *world, _ string, why error) error {
		hung = hung || op.HasCode(why, op.CodeHung)
		return nil
	})
	return hung, err
}

// LooksBusy reports whether the page shows a skeleton, a spinner or "Loading…".
func (t *Tab) LooksBusy(ctx context.Context) (busy bool, err error) {
	err = t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		err := w.call(ctx, "stillBusy", nil, &busy)
		return busy, err
	})
	return busy, err
}
