package pool

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"

	"belay/internal/browser"
	"belay/internal/browser/chrome"
	"belay/internal/guard/egress"
	"belay/internal/service/policyfile"
	"belay/internal/session"
	"belay/internal/state/store"
)

// Browsers are the daemon's Chromes: one with no window, and one with, each started when first needed.
type Browsers struct {
	// Options say how to launch one. With CDP set, that Chrome is attached to instead.
	Options  chrome.Options
	CDP      string
	OwnPorts *egress.OwnPorts
	Policy   *policyfile.File
	Factory  *session.Factory

	mu      sync.Mutex
	running map[bool]*browser.Browser // by whether it has a window
	served  int                       // sessions, by the one with no window
	retired map[*browser.Browser]bool // replaced, and closed when their last sessions are
	opening map[*browser.Browser]int  // sessions that are being made in each
}

// NewSession makes a session in the browser that it asks for. It is in no slot, so no call can name it.
func (bs *Browsers) NewSession(ctx context.Context, config session.Config) (*session.Session, error) {
	b, err := bs.acquire(ctx, config.Window)
	if err != nil {
		return nil, err
	}
	defer bs.release(b)
	config.Lease = store.LeaseOf(ctx)
	return bs.Factory.New(ctx, b, config)
}

// acquire gives a browser that stays open until release.
func (bs *Browsers) acquire(ctx context.Context, window bool) (*browser.Browser, error) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b, err := bs.get(ctx, window)
	if err != nil {
		return nil, err
	}
	bs.opening[b]++
	// A browser's memory only grows, so one that has served its share takes no more.
	if rules := bs.Policy.Current(); !window && !b.Attached && rules != nil {
		bs.served++
		if bs.served >= rules.Sessions.PerBrowser {
			bs.retired[b] = true
			bs.running[false] = nil
			bs.served = 0
		}
	}
	return b, nil
}

func (bs *Browsers) release(b *browser.Browser) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	bs.opening[b]--
	if bs.opening[b] == 0 {
		delete(bs.opening, b)
	}
}

// Check starts a browser, to learn that it can.
func (bs *Browsers) Check(ctx context.Context, window bool) error {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	_, err := bs.get(ctx, window)
	return err
}

// get needs the lock.
func (bs *Browsers) get(ctx context.Context, window bool) (b *browser.Browser, err error) {
	window = window && bs.CDP == ""
	b = bs.running[window]
	if b != nil {
		select {
		case <-b.Gone():
			_ = b.Close() // it has exited already; this clears up after it
		default:
			return b, nil
		}
	}
	if bs.CDP != "" {
		b, err = bs.attach(ctx)
	} else {
		if chrome.Unsandboxed() {
			slog.Warn("Chrome runs without its sandbox, because this is root. Run belay as another user")
		}
		options := bs.Options
		options.Window = window
		b, err = browser.Launch(ctx, options)
	}
	if bs.running == nil {
		bs.running = map[bool]*browser.Browser{}
		bs.retired = map[*browser.Browser]bool{}
		bs.opening = map[*browser.Browser]int{}
	}
	bs.running[window] = b
	return b, err
}

func (bs *Browsers) attach(ctx context.Context) (*browser.Browser, error) {
	endpoint, err := chrome.Endpoint(bs.CDP)
	if err != nil {
		return nil, err
	}
	if port, err := strconv.Atoi(endpoint.Port()); err == nil {
		bs.OwnPorts.Add(port) // no page may ever reach it
	}
	return browser.Attach(ctx, bs.CDP)
}

func (bs *Browsers) close() (err error) {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	for _, b := range slices.AppendSeq(slices.Collect(maps.Keys(bs.retired)), maps.Values(bs.running)) {
		if b != nil {
			err = errors.Join(err, b.Close())
		}
	}
	return err
}

// closeRetired closes each browser that has been replaced, once its last session has closed.
func (bs *Browsers) closeRetired() {
	var unused []*browser.Browser
	bs.mu.Lock()
	for b := range bs.retired {
		if bs.opening[b] == 0 && b.Contexts() == 0 {
			delete(bs.retired, b)
			unused = append(unused, b)
		}
	}
	bs.mu.Unlock()
	for _, b := range unused {
		if err := b.Close(); err != nil {
			slog.Warn("closing a browser that was replaced", "error", err)
		}
	}
}
