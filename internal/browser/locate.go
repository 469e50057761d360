package browser

import (
	"context"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// progress is how much of a locator the frames outside have matched, and how well.
type progress struct {
	Frame string `json:"frame,omitempty"`
	Step  int    `json:"step"`
	Ranks []int  `json:"ranks"`
}

// Matches are the best matches of a locator. Only the first few are listed.
type Matches struct {
	Elements   []*Element
	Count      int
	Hidden     int // matches that a person could not see
	rank       string
	prefetched *Prefetched
}

// Locate finds the one element that target names.
func (t *Tab) Locate(ctx context.Context, target locator.Locator) (*Element, error) {
	matches, err := t.Match(ctx, target, false)
	if err != nil {
		return nil, err
	}
	return matches.One(target)
}

// Match finds what target names, in every frame and shadow root.
func (t *Tab) Match(ctx context.Context, target locator.Locator, hiddenToo bool) (Matches, error) {
	return t.match(ctx, target, args{"hiddenToo": hiddenToo})
}

func (t *Tab) match(ctx context.Context, target locator.Locator, request args) (matches Matches, err error) {
	request["steps"] = target
	if target[0].By != locator.ByRef {
		err = t.onPage(ctx, func(top *world) error {
			matches = Matches{}
			return t.matchIn(ctx, top, request, []progress{{Ranks: []int{}}}, &matches, 0)
		})
		return matches, err
	}
	start, err := t.handleOf(target[0].Ref)
	if err != nil {
		return matches, err
	}
	steps := slices.Clone(target)
	steps[0].Ref, request["steps"] = start.id, steps
	err = t.matchIn(ctx, start.world, request, []progress{{Ranks: []int{}}}, &matches, 0)
	if op.HasCode(err, op.CodePageChanged) {
		err = errStale()
	}
	return matches, err
}

func (t *Tab) handleOf(ref int) (handle, error) {
	c := t.context
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	found, ok := c.refs[ref]
	switch {
	case ref > c.lastRef:
		return found, op.Failed(op.CodeNoMatch, "@e%d has not been shown in this session", ref).
			WithHint("Take a snapshot and use a ref from it")
	case !ok:
		return found, errStale()
	case found.world.frame.tab != t:
		other := found.world.frame.tab.ID
		return found, op.Failed("other_tab", "@e%d is in tab %d, and tab %d is the active one", ref, other, t.ID).
			WithHint("Switch first: belay tab %d", other)
	}
	return found, nil
}

func (t *Tab) matchIn(ctx context.Context, w *world, request args, starts []progress, all *Matches, depth int) error {
	var found struct {
		Lines         []snapshot.Line
		Count, Hidden int
		Rank          string
		Frames        []progress
		Prefetched    *Prefetched
	}
	request["starts"] = starts
	if err := w.look(ctx, "locate", request, &found); err != nil {
		return err
	}
	all.Hidden, all.prefetched = all.Hidden+found.Hidden, found.Prefetched
	if found.Count > 0 && (all.Count == 0 || found.Rank < all.rank) {
		all.Elements, all.Count, all.rank = nil, 0, found.Rank
	}
	if found.Count > 0 && found.Rank == all.rank {
		all.Count += found.Count
		for _, line := range found.Lines {
			all.Elements = append(all.Elements, w.element(line))
		}
	}
	for pending := found.Frames; len(pending) > 0 && depth < maxFrameDepth; {
		id := pending[0].Frame
		inside := slices.DeleteFunc(slices.Clone(pending), func(p progress) bool { return p.Frame != id })
		pending = slices.DeleteFunc(pending, func(p progress) bool { return p.Frame == id })
		// A frame that cannot be read has nothing to act on.
		_ = t.inFrame(ctx, id, func(ctx context.Context, child *world) error {
			return t.matchIn(ctx, child, request, inside, all, depth+1)
		})
	}
	return nil
}

// One gives the only match, or says why there is not exactly one.
func (m Matches) One(target locator.Locator) (*Element, error) {
	switch {
	case m.Count == 1:
		return m.Elements[0], nil
	case m.Count == 0 && m.Hidden > 0:
		return nil, op.Failed(op.CodeNoMatch, "nothing that shows matches %s, though something hidden does", target).
			WithHint("Open or hover over what holds it first")
	case m.Count == 0:
		return nil, op.Failed(op.CodeNoMatch, "nothing matches %s", target).
			WithHint("Use a name from belay snapshot, or search with snapshot --find TEXT")
	}
	listed := make([]string, len(m.Elements))
	for i, element := range m.Elements {
		listed[i] = element.InRow()
	}
	if m.Count > len(listed) {
		listed = append(listed, "and more")
	}
	return nil, op.Failed(op.CodeAmbiguous, "%s matches %d elements: %s", target, m.Count, strings.Join(listed, "; ")).
		WithHint(`Use one of these refs, or scope it as in row "…" > %s`, target[len(target)-1:])
}

// Sought is what a search through virtual and endless lists looks for: a locator, or else a text.
type Sought struct {
	Target locator.Locator
	Text   string
	Within *Element // the list; nil for every list that may hold more
	// Anywhere also tries what scrolls but shows no sign of holding more.
	Anywhere bool
}

// The ways in which a Seek ends.
const (
	SeekFound = "found"
	SeekNone  = "none" // no list may hold more
	SeekEnd   = "end"
	SeekTime  = "time"
)

// Seek scrolls through lists that draw only some of their rows. It scrolls back if it finds nothing.
func (t *Tab) Seek(ctx context.Context, sought Sought, limit time.Duration) (outcome string, err error) {
	request := args{"text": sought.Text, "anywhere": sought.Anywhere, "limit": limit.Milliseconds()}
	if len(sought.Target) > 0 {
		request["steps"] = sought.Target
	}
	w, err := t.worldFor(ctx, sought.Within, request)
	if err != nil {
		return "", err
	}
	if offer := w.offer("seek", request); offer != nil { // first, as a seek is not run again
		if _, err := w.maskSecrets(ctx, w.send(offer.Method, offer.Request), ownLine); err != nil {
			return "", err
		}
	}
	err = w.callWithin(ctx, limit, "seek", request, &outcome)
	return outcome, err
}

// worldFor gives the world of element and names it in request, or the main frame's if element is nil.
func (t *Tab) worldFor(ctx context.Context, element *Element, request args) (*world, error) {
	if element == nil {
		return t.worldOf(ctx, t.main)
	}
	request["ref"] = element.id
	return element.world, nil
}

// callAt runs a method in the document of element, or in the page's if that is nil.
func (t *Tab) callAt(ctx context.Context, element *Element, method string, result any) error {
	request := args{}
	w, err := t.worldFor(ctx, element, request)
	if err != nil {
		return err
	}
	return w.call(ctx, method, request, result)
}

// Focused is the element that has the keyboard, or nil.
func (t *Tab) Focused(ctx context.Context) (element *Element, err error) {
	w, err := t.worldOf(ctx, t.main)
	for depth := 0; err == nil && depth < maxFrameDepth; depth++ {
		var line *snapshot.Line
		err = w.look(ctx, "focusedLine", nil, &line)
		if err != nil || line == nil {
			return nil, err
		}
		element = w.element(*line)
		f := locked(t.context.browser, func() *frame { return t.frames[line.Frame] })
		if f == nil {
			break
		}
		w, err = t.worldOf(ctx, f)
	}
	return element, err
}

// ActivatedControl is the control that an action on an element would set off.
type ActivatedControl struct {
	Line    snapshot.Line
	Matches []bool // for each rule asked about
	Link    bool
}

// ActivatedControl says which control an action at a point of e works, and which rules name it.
func (e *Element) ActivatedControl(ctx context.Context, q ControlQuestion) (control ActivatedControl, err error) {
	err = e.world.call(ctx, "controlFacts", args{"ref": e.id, "at": q.At, "enter": q.Enter, "rules": q.Rules}, &control)
	return control, err
}

// In reports whether e's document is still in tab.
func (e *Element) In(tab *Tab) bool {
	return locked(tab.context.browser,
		func() bool { return e.world.frame.tab == tab && e.world.frame.world == e.world })
}

// PageURL is the address of the document that e is in.
func (e *Element) PageURL() string {
	return locked(e.world.frame.tab.context.browser, e.world.frame.address)
}

// Where names e as a result does: with its row, and its frame if that is not the page itself.
func (e *Element) Where() string {
	text := e.Label()
	if e.Name == "" && e.Near != "" {
		text += " near " + op.Quote(e.Near)
	}
	if e.Row != "" && e.Row != e.Name && !e.Layout && !e.IsByCounter() {
		text += " in row " + op.Quote(op.Clip(e.Row, 60))
	}
	if e.world.frame.parent != nil {
		text += " in frame " + snapshot.Address(e.PageURL())
	}
	return text
}

// Origin is the origin of the document that e is in.
func (e *Element) Origin() string {
	return originOf(e.PageURL())
}

// address is the frame's URL, or that of the frame whose origin it has inherited.
func (f *frame) address() string {
	for f.parent != nil && !strings.HasPrefix(f.url, "http") {
		f = f.parent
	}
	return f.url
}

// originOf is the start of an http URL as Chrome spells it, or "" for any other.
func originOf(url string) string {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok || scheme != "http" && scheme != "https" {
		return ""
	}
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host[strings.LastIndexByte(host, '@')+1:]
}
