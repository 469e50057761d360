package browser

import (
	"time"

	"belay/internal/browser/cdp"
)

// phase is how far a frame has got with loading another document.
type phase int

const (
	idle      phase = iota
	requested       // the page has asked; it may come to nothing, as a mailto: link does
	fetching        // Chrome is asking the server, and holds back calls to the page
	parsing         // the new document has replaced the old
)

// navigationStartTimeout is how long a requested navigation may take to begin. After that it has come to nothing.
const navigationStartTimeout = 2 * time.Second

type frame struct {
	id     string
	tab    *Tab
	parent *frame
	link   *link
	world  *world // nil until our script runs in its document
	url    string
	failed bool // it shows Chrome's error page

	phase     phase
	loads     int // counts requests to navigate, and commits
	load      int // numbers its latest load among the tab's
	loadBegan time.Time
	committed time.Time

	adoptedBy *world     // the document that has been given its iframe element
	stuck     *cdp.Reply // a call that its own process has not answered
}

// frame finds or adds the frame with this id.
func (t *Tab) frame(id, parentID string) *frame {
	f := t.frames[id]
	if f == nil {
		f = &frame{id: id, tab: t}
		t.frames[id] = f
		t.context.browser.own(id, t.context, t)
	}
	if f.parent == nil && f != t.main {
		f.parent = t.frames[parentID]
	}
	if f.link == nil {
		f.link = t.linkOf(f.parent)
	}
	return f
}

func (t *Tab) linkOf(f *frame) *link {
	if f == nil {
		return t.link
	}
	return f.link
}

// moveTo notes that another process draws the frame now.
func (f *frame) moveTo(l *link) {
	f.link = l
	f.dropWorld()
}

func (f *frame) dropWorld() {
	if f.world == nil {
		return
	}
	for _, ref := range f.world.refs {
		delete(f.tab.context.refs, ref)
	}
	f.world = nil
}

func (f *frame) remove() {
	f.dropWorld()
	delete(f.tab.frames, f.id)
	f.removeChildren()
}

func (f *frame) removeChildren() {
	for _, child := range f.tab.frames {
		if child.parent == f {
			child.remove()
		}
	}
}

func (f *frame) stopLoading() { f.phase = idle }

// beginLoad moves the frame on to a phase of loading another document.
func (f *frame) beginLoad(next phase) {
	if f.phase == idle || next != parsing {
		f.tab.lastLoad++
		f.load, f.loadBegan = f.tab.lastLoad, time.Now()
	}
	f.phase = next
	f.loads++
}

func (f *frame) request() {
	f.beginLoad(requested)
	loads, c := f.loads, f.tab.context
	time.AfterFunc(navigationStartTimeout, func() {
		c.browser.mu.Lock()
		defer c.browser.mu.Unlock()
		if f.phase == requested && f.loads == loads {
			f.stopLoading()
			c.changed.Notify()
		}
	})
}

type frameEvent struct {
	FrameID, ParentFrameID, Reason, Disposition, NavigationType, URL string

	Frame struct{ ID, ParentID, URL, URLFragment, UnreachableURL string }
}

type worldEvent struct {
	ExecutionContextUniqueID string

	Context struct {
		ID             int
		UniqueID, Name string
		AuxData        struct{ FrameID string }
	}
}

func (l *link) onFrameEvent(e cdp.Event) bool {
	t := l.tab
	// known applies an event to its frame, if we have that.
	known := func(apply func(*frame, *frameEvent)) {
		on(e, func(event *frameEvent) {
			if f := t.frames[event.FrameID]; f != nil {
				apply(f, event)
			}
		})
	}
	switch e.Method {
	case "Page.frameAttached":
		on(e, func(event *frameEvent) { t.frame(event.FrameID, event.ParentFrameID) })
	case "Page.frameDetached":
		known(func(f *frame, event *frameEvent) {
			if event.Reason != "swap" {
				f.remove()
			}
		})
	case "Page.frameRequestedNavigation":
		known(func(f *frame, event *frameEvent) {
			if event.Disposition != "currentTab" {
				t.popups++
			} else if f.phase != fetching {
				f.request()
			}
		})
	case "Page.frameStartedNavigating":
		on(e, func(event *frameEvent) {
			f := t.frame(event.FrameID, "")
			if event.NavigationType != "sameDocument" && event.NavigationType != "historySameDocument" {
				f.beginLoad(fetching)
			}
		})
	case "Page.frameNavigated":
		on(e, l.committed)
	case "Page.navigatedWithinDocument":
		known(func(f *frame, event *frameEvent) {
			f.url = event.URL
			if f.phase == requested && event.NavigationType == "fragment" {
				f.stopLoading()
			}
		})
	case "Page.domContentEventFired":
		if f := t.frames[l.target]; f != nil && f.phase == parsing {
			f.stopLoading()
		}
	case "Page.frameStoppedLoading":
		known(func(f *frame, _ *frameEvent) {
			if f.phase != requested {
				f.stopLoading()
			}
		})
	default:
		return l.onWorldEvent(e)
	}
	return true
}

func (l *link) committed(event *frameEvent) {
	f := l.tab.frame(event.Frame.ID, event.Frame.ParentID)
	f.removeChildren()
	l.marks = requestMarks{}
	f.link, f.url = l, event.Frame.URL+event.Frame.URLFragment
	f.committed, f.stuck = time.Now(), nil
	f.beginLoad(parsing)
	f.failed = event.Frame.UnreachableURL != ""
	if f.failed {
		f.url = event.Frame.UnreachableURL
	}
	l.tab.visited.add(f.url)
	if f == l.tab.main {
		l.tab.crashed, l.tab.stuck, l.tab.dialog, l.tab.blocking = false, nil, nil, nil
	}
}

func (l *link) onWorldEvent(e cdp.Event) bool {
	drop := func(matches func(*world) bool) {
		for _, f := range l.tab.frames {
			if f.world != nil && f.world.link == l && matches(f.world) {
				f.dropWorld()
			}
		}
	}
	switch e.Method {
	case "Runtime.executionContextCreated":
		on(e, func(event *worldEvent) {
			if created := event.Context; created.Name == worldName {
				f := l.tab.frame(created.AuxData.FrameID, "")
				f.moveTo(l)
				l.context.lastWorld++
				f.world = &world{
					frame: f, link: l, id: created.ID, unique: created.UniqueID, serial: l.context.lastWorld,
					refs: map[int]int{},
				}
			}
		})
	case "Runtime.executionContextDestroyed":
		on(e, func(event *worldEvent) {
			drop(func(w *world) bool { return w.unique == event.ExecutionContextUniqueID })
		})
	case "Runtime.executionContextsCleared":
		drop(func(*world) bool { return true })
	default:
		return false
	}
	return true
}
