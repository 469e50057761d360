// Package browser drives Chrome: contexts, tabs, frames, input and the page
// scripts. It reports what it saw and did. It must never decide whether an
// action or a request is allowed, nor run a caller's code in a page unasked.
package browser

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"belay/internal/browser/cdp"
	"belay/internal/browser/chrome"
	"belay/internal/op"
	"belay/internal/platform/wake"
)

// Browser is one Chrome, launched or attached.
type Browser struct {
	Product  string // such as HeadlessChrome/156.0.1.2
	Protocol string
	// Attached is set for the user's own Chrome, whose other tabs are none of our business.
	Attached bool

	conn      *cdp.Conn
	process   io.Closer
	window    bool
	shell     bool // it is the headless shell
	userAgent string
	scripts   scripts
	// storesFunction is built when it is first needed.
	storesFunction func() string

	// mu guards the state of the browser and of all its contexts, tabs and frames.
	// Events are applied under it, so it is never held while waiting for Chrome.
	mu       sync.Mutex
	contexts map[string]*Context
	links    map[string]*link  // by CDP session
	owners   map[string]*owner // by frame or target id, for paused requests
	learned  wake.Signal       // an owner was added

	ownersAdded int
}

// Launch starts a Chrome of our own.
func Launch(ctx context.Context, options chrome.Options) (*Browser, error) {
	process, err := chrome.Launch(options)
	if err != nil {
		return nil, err
	}
	b, err := connect(ctx, process, &Browser{window: options.Window, shell: chrome.IsShell(process.Path)})
	if errors.Is(err, cdp.ErrClosed) {
		return nil, process.WhyExited()
	}
	return b, err
}

// Attach connects to the running Chrome that BELAY_CDP names.
func Attach(ctx context.Context, setting string) (*Browser, error) {
	transport, err := dial(ctx, setting)
	if err != nil {
		return nil, err
	}
	return connect(ctx, transport, &Browser{Attached: true})
}

func dial(ctx context.Context, setting string) (cdp.Transport, error) {
	endpoint, err := chrome.Endpoint(setting)
	if err != nil {
		return nil, err
	}
	return chrome.Attach(ctx, endpoint)
}

func connect(ctx context.Context, transport cdp.Transport, b *Browser) (*Browser, error) {
	bundled, err := newScripts("belay" + rand.Text()) // while Chrome starts
	if err != nil {
		return nil, errors.Join(err, transport.Close())
	}
	b.conn, b.process, b.scripts = cdp.New(transport), transport, bundled
	b.storesFunction = sync.OnceValue(storesFunction)
	b.contexts, b.links, b.owners = map[string]*Context{}, map[string]*link{}, map[string]*owner{}
	go func() {
		b.conn.Listen(b.onEvent)
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, c := range b.contexts {
			c.end(errBrowserGone())
		}
	}()

	versionReply := b.conn.Send("", "Browser.getVersion", nil)
	fetch := b.interceptAll()
	attach := b.conn.Send("", "Target.setAutoAttach", autoAttach())
	var version struct{ Product, ProtocolVersion, UserAgent string }
	for _, err := range []error{versionReply.Wait(ctx, &version), fetch.Wait(ctx, nil), attach.Wait(ctx, nil)} {
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	b.Product, b.Protocol, b.userAgent = version.Product, version.ProtocolVersion, version.UserAgent
	return b, nil
}

// Close ends a launched browser, or lets go of an attached one.
func (b *Browser) Close() error {
	err := b.process.Close()
	<-b.conn.Closed()
	return err
}

// Gone is closed when the browser has exited or been let go.
func (b *Browser) Gone() <-chan struct{} { return b.conn.Closed() }

// Contexts counts those that are open.
func (b *Browser) Contexts() int { return locked(b, func() int { return len(b.contexts) }) }

func errBrowserGone() *op.Error {
	return op.Failed(op.CodeBrowserGone, "the browser has exited, and its tabs and cookies are lost").
		WithHint("Open the page again")
}

func (b *Browser) onEvent(e cdp.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e.Method {
	case "Fetch.requestPaused":
		on(e, b.requestPaused)
	case "Fetch.authRequired":
		on(e, b.authRequired)
	case "Browser.downloadWillBegin":
		on(e, b.downloadBegan)
	case "Browser.downloadProgress":
		on(e, b.downloadProgressed)
	case "Target.attachedToTarget":
		on(e, func(target *attachedTarget) { b.attached(e.Session, target) })
	case "Target.detachedFromTarget":
		on(e, func(target *struct{ SessionID string }) { b.detached(target.SessionID) })
	default:
		if l := b.links[e.Session]; l != nil {
			l.onEvent(e)
		}
	}
}

// on hands an event's parameters to handle. A field of an unexpected type is left zero.
func on[T any](e cdp.Event, handle func(*T)) {
	var params T
	_ = json.Unmarshal(e.Params, &params)
	handle(&params)
}

// until waits for holds, which runs under the lock, to answer true.
func (b *Browser) until(ctx context.Context, changes *wake.Signal, holds func() bool) error {
	for {
		b.mu.Lock()
		done, changed := holds(), changes.Next()
		b.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// locked reads state under the lock.
func locked[T any](b *Browser, read func() T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return read()
}

// update changes state under the lock.
func (b *Browser) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}
