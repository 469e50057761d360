package browser

import (
	"context"
	"errors"
	"slices"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// Profile is the user's own cookies and storage, in a Chrome that is running. It is only read.
// It has a connection of its own, as a Browser lets go of every tab that is not a session's.
type Profile struct {
	conn   *cdp.Conn
	loaded chan struct{} // an empty page of ours has loaded
}

// OpenProfile connects to the Chrome that BELAY_CDP names.
func OpenProfile(ctx context.Context, setting string) (*Profile, error) {
	transport, err := dial(ctx, setting)
	if err != nil {
		return nil, err
	}
	p := &Profile{conn: cdp.New(transport), loaded: make(chan struct{}, 1)}
	go p.conn.Listen(p.onEvent)
	return p, nil
}

// Close lets go of the browser.
func (p *Profile) Close() error {
	err := p.conn.Close()
	<-p.conn.Closed()
	return err
}

// onEvent hears only of our own empty pages: nothing is enabled in the user's tabs.
func (p *Profile) onEvent(e cdp.Event) {
	switch e.Method {
	case "Fetch.requestPaused":
		on(e, func(paused *struct{ RequestID string }) { serveBlank(p.conn, e.Session, paused.RequestID) })
	case "Page.frameNavigated":
		on(e, func(event *struct{ Frame struct{ URL string } }) {
			if originOf(event.Frame.URL) != "" && len(p.loaded) == 0 {
				p.loaded <- struct{}{}
			}
		})
	}
}

// Cookies lists every cookie of the profile.
func (p *Profile) Cookies(ctx context.Context) (Cookies, error) {
	var jar struct{ Cookies Cookies }
	err := p.conn.Call(ctx, "", "Storage.getCookies", nil, &jar)
	return jar.Cookies, explain(err)
}

// Storage reads an origin's storage, without asking its server. Session storage is that of a tab which is there.
func (p *Profile) Storage(ctx context.Context, origin string) (Storage, error) {
	var made struct{ TargetID string }
	err := p.conn.Call(ctx, "", "Target.createTarget", cdp.Params{"url": "about:blank", "background": true}, &made)
	if err != nil {
		return nil, explain(err)
	}
	storage, err := p.readBlank(ctx, made.TargetID, origin)
	target := cdp.Params{"targetId": made.TargetID}
	closeErr := p.conn.Call(context.WithoutCancel(ctx), "", "Target.closeTarget", target, nil)
	if err := errors.Join(err, closeErr); err != nil {
		return nil, explain(err)
	}
	tabs, err := p.tabsAt(ctx, origin, made.TargetID)
	for _, tab := range tabs {
		if items := p.sessionStorageOf(ctx, tab, origin); len(items) > len(storage[SessionStorage]) {
			storage[SessionStorage] = items
		}
	}
	return storage, explain(err)
}

func (p *Profile) attach(ctx context.Context, target string) (session string, err error) {
	var attached struct{ SessionID string }
	err = p.conn.Call(ctx, "", "Target.attachToTarget", cdp.Params{"targetId": target, "flatten": true}, &attached)
	return attached.SessionID, err
}

func (p *Profile) readBlank(ctx context.Context, target, origin string) (Storage, error) {
	session, err := p.attach(ctx, target)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, op.DefaultTimeout)
	defer cancel()
	// A navigation that overtakes this is never reported.
	if err := p.conn.Call(ctx, session, "Page.enable", nil, nil); err != nil {
		return nil, err
	}
	p.conn.Send(session, "Network.enable", nil)
	p.conn.Send(session, "Network.setBypassServiceWorker", cdp.Params{"bypass": true})
	if err := p.conn.Call(ctx, session, "Fetch.enable", nil, nil); err != nil {
		return nil, err
	}
	var navigation struct{ ErrorText string }
	blank := cdp.Params{"url": origin + blankPath}
	if err := p.conn.Call(ctx, session, "Page.navigate", blank, &navigation); err != nil {
		return nil, err
	}
	if navigation.ErrorText != "" {
		return nil, op.Failed(op.CodeLoginFailed, "Chrome would not open a tab of %s: %s", origin, navigation.ErrorText)
	}
	select {
	case <-p.loaded:
		return p.read(ctx, session, target, origin, sharedKinds())
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// tabsAt lists the user's tabs that show an origin. Those of other contexts, such as a session's, are not theirs.
func (p *Profile) tabsAt(ctx context.Context, origin, except string) (targets []string, err error) {
	var others struct{ BrowserContextIDs []string }
	var all struct {
		TargetInfos []struct{ TargetID, Type, URL, BrowserContextID string }
	}
	err = errors.Join(p.conn.Call(ctx, "", "Target.getTargets", nil, &all),
		p.conn.Call(ctx, "", "Target.getBrowserContexts", nil, &others))
	for _, info := range all.TargetInfos {
		if info.Type == "page" && originOf(info.URL) == origin && info.TargetID != except &&
			!slices.Contains(others.BrowserContextIDs, info.BrowserContextID) {
			targets = append(targets, info.TargetID)
		}
	}
	return targets, err
}

// sessionStorageOf gives nil for a tab that is asleep or does not answer.
func (p *Profile) sessionStorageOf(ctx context.Context, target, origin string) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	defer cancel()
	session, err := p.attach(ctx, target)
	if err != nil {
		return nil
	}
	storage, _ := p.read(ctx, session, target, origin, []string{SessionStorage})
	return storage[SessionStorage]
}

func (p *Profile) read(ctx context.Context, session, frame, origin string, kinds []string) (Storage, error) {
	var world struct{ ExecutionContextID int }
	err := p.conn.Call(ctx, session, "Page.createIsolatedWorld", cdp.Params{"frameId": frame}, &world)
	if err != nil {
		return nil, err
	}
	var reply storesReply
	err = p.conn.Call(ctx, session, "Runtime.callFunctionOn", cdp.Params{
		"functionDeclaration": storesFunction(), "executionContextId": world.ExecutionContextID,
		"arguments": []cdp.Params{{"value": "read"}, {"value": kinds}}, "returnByValue": true, "awaitPromise": true,
	}, &reply)
	if err := errors.Join(err, reply.err()); err != nil {
		return nil, err
	}
	if reply.Result.Value.Origin != origin {
		return nil, errPageChanged()
	}
	return reply.Result.Value.Storage, nil
}
