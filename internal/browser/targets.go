package browser

import (
	"slices"
	"sync"

	"belay/internal/browser/cdp"
)

// link is a CDP session: a tab's, an out-of-process frame's or a worker's.
type link struct {
	session string
	target  string
	context *Context
	tab     *Tab // nil for a shared or service worker
	isPage  bool
	url     string // a worker's script
	marks   requestMarks

	sendMu  sync.Mutex // keeps a batched call ahead of whatever is sent after it
	waiting *batchedCall
}

// owner is whose requests a frame or target makes. It outlives them, as a request sent on unload does.
type owner struct {
	context *Context
	tab     *Tab
	gone    bool // its frame or target had gone at the last sweep
}

type attachedTarget struct {
	SessionID  string
	TargetInfo struct{ TargetID, Type, URL, BrowserContextID, OpenerID, ParentFrameID string }
}

// autoAttach pauses each new target until it has our scripts.
func autoAttach() cdp.Params {
	return cdp.Params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true}
}

func (b *Browser) attached(parentSession string, target *attachedTarget) {
	info := target.TargetInfo
	c, parent := b.contexts[info.BrowserContextID], b.links[parentSession]
	if parent != nil {
		c = parent.context
	}
	if c == nil { // the user's, or Chrome's own
		b.conn.Send(target.SessionID, "Runtime.runIfWaitingForDebugger", nil)
		b.conn.Send(parentSession, "Target.detachFromTarget", cdp.Params{"sessionId": target.SessionID})
		return
	}
	l := &link{session: target.SessionID, target: info.TargetID, context: c, url: info.URL}
	if parent != nil && info.Type != "service_worker" {
		l.tab = parent.tab
	}
	b.links[l.session] = l
	switch {
	case info.Type == "page" && len(c.tabs) >= maxTabs && info.OpenerID != "":
		b.conn.Send("", "Target.closeTarget", cdp.Params{"targetId": info.TargetID})
	case info.Type == "page":
		l.isPage, l.tab = true, c.addTab(l, info.OpenerID)
		l.tab.ready = l.prepareFrames()
	case info.Type == "iframe" && l.tab != nil:
		l.tab.frame(info.TargetID, info.ParentFrameID).moveTo(l)
		l.prepareFrames()
	default:
		l.send("Network.enable", networkLimits())
		l.send("Target.setAutoAttach", autoAttach())
	}
	b.own(info.TargetID, c, l.tab)
	l.send("Runtime.runIfWaitingForDebugger", nil)
	c.changed.Notify()
}

func (b *Browser) own(id string, c *Context, tab *Tab) {
	if b.owners[id] == nil {
		b.sweepOwners()
		b.owners[id] = &owner{context: c, tab: tab}
		b.learned.Notify()
	}
}

// ownersPerSweep is how many owners are added between two sweeps.
const ownersPerSweep = 1000

// sweepOwners forgets the owners whose frame or target has been gone for a whole sweep.
func (b *Browser) sweepOwners() {
	b.ownersAdded++
	if b.ownersAdded%ownersPerSweep != 0 {
		return
	}
	targets := map[string]bool{}
	for _, l := range b.links {
		targets[l.target] = true
	}
	for id, o := range b.owners {
		isLive := targets[id] || o.tab != nil && !o.tab.closed && o.tab.frames[id] != nil
		if o.gone && !isLive {
			delete(b.owners, id)
		}
		o.gone = !isLive
	}
}

// prepareFrames sets up a session that has documents, and gives the reply to its last step.
func (l *link) prepareFrames() *cdp.Reply {
	scripts := l.context.browser.scripts
	l.send("Page.enable", nil)
	l.send("Runtime.enable", nil)
	// Or each error, log line and request of the page's records 200 frames. Only the first is ever shown.
	l.send("Runtime.setMaxCallStackSizeToCapture", cdp.Params{"size": 1})
	l.send("Network.enable", networkLimits())
	l.send("Inspector.enable", nil)
	l.send("Log.enable", nil)
	l.send("Target.setAutoAttach", autoAttach())
	l.send("Page.setInterceptFileChooserDialog", cdp.Params{"enabled": true})
	l.send("Emulation.setFocusEmulationEnabled", cdp.Params{"enabled": true})
	l.emulate()
	l.bindPageEvents()
	l.send("Page.addScriptToEvaluateOnNewDocument", cdp.Params{"source": scripts.isolated, "worldName": worldName})
	return l.send("Page.addScriptToEvaluateOnNewDocument", cdp.Params{"source": scripts.shim})
}

func (b *Browser) detached(session string) {
	b.conn.Abandon(session)
	l := b.links[session]
	if l == nil {
		return
	}
	delete(b.links, session)
	c := l.context
	c.network.abandon(l)
	if tab := l.tab; tab != nil {
		for _, f := range tab.frames {
			if f.link == l {
				f.moveTo(tab.linkOf(f.parent))
			}
		}
		if tab.link == l {
			tab.closed = true
			c.tabs = slices.DeleteFunc(c.tabs, func(t *Tab) bool { return t == tab })
		}
	}
	c.changed.Notify()
}

func (l *link) onEvent(e cdp.Event) {
	if l.onSideEvent(e) || l.onNetworkEvent(e) || l.onLogEvent(e) || l.tab == nil {
		return
	}
	if l.onFrameEvent(e) || l.onTabEvent(e) {
		l.context.changed.Notify()
	}
}
