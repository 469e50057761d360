package daemon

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
	"belay/internal/session"
	"belay/internal/state/store"
)

// browsers are the daemon's Chromes: one with no window, and one with, each started when first needed.
type browsers struct {
	daemon  *Daemon
	mu      sync.Mutex
	running map[bool]*browser.Browser // by whether it has a window
	served  int                       // sessions, by the one with no window
	retired map[*browser.Browser]bool // replaced, and closed when their last sessions are
	opening map[*browser.Browser]int  // sessions that are being made in each
}

// newSession makes a session in the browser that it asks for.
func (bs *browsers) newSession(ctx context.Context, config session.Config) (*session.Session, error) {
	bs.mu.Lock()
	b, err := bs.get(ctx, config.Window)
	if err != nil {
		bs.mu.Unlock()
		return nil, err
	}
	bs.opening[b]++
	// A browser's memory only grows, so one that has served its share takes no more.
	if rules := bs.daemon.policy.current(); !config.Window && !b.Attached && rules != nil {
		if bs.served++; bs.served >= rules.Sessions.PerBrowser {
			bs.retired[b], bs.running[false], bs.served = true, nil, 0
		}
	}
	bs.mu.Unlock()
	defer func() {
		bs.mu.Lock()
		defer bs.mu.Unlock()
		if bs.opening[b]--; bs.opening[b] == 0 {
			delete(bs.opening, b)
		}
	}()
	config.Lease = store.LeaseOf(ctx)
	return bs.daemon.factory.New(ctx, b, config)
}

// check starts a browser, to learn that it can.
func (bs *browsers) check(ctx context.Context, window bool) error {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	_, err := bs.get(ctx, window)
	return err
}

// get needs the lock.
func (bs *browsers) get(ctx context.Context, window bool) (b *browser.Browser, err error) {
	d := bs.daemon
	window = window && d.settings.CDP == ""
	if b = bs.running[window]; b != nil {
		select {
		case <-b.Gone():
			_ = b.Close() // it has exited already; this clears up after it
		default:
			return b, nil
		}
	}
	if d.settings.CDP != "" {
		b, err = bs.attach(ctx)
	} else {
		if chrome.Unsandboxed() {
			slog.Warn("Chrome runs without its sandbox, because this is root. Run belay as another user")
		}
		b, err = browser.Launch(
			ctx,
			chrome.Options{
				Setting:   d.settings.Chrome,
				Window:    window,
				Profiles:  d.home.Profiles(),
				TrustSPKI: d.authority.SPKIHash(),
			},
		)
	}
	if bs.running == nil {
		bs.running, bs.retired, bs.opening = map[bool]*browser.Browser{}, map[*browser.Browser]bool{}, map[*browser.Browser]int{}
	}
	bs.running[window] = b
	return b, err
}

func (bs *browsers) attach(ctx context.Context) (*browser.Browser, error) {
	d := bs.daemon
	endpoint, err := chrome.Endpoint(d.settings.CDP)
	if err != nil {
		return nil, err
	}
	if port, err := strconv.Atoi(endpoint.Port()); err == nil {
		d.ownPorts.Add(port) // no page may ever reach it
	}
	return browser.Attach(ctx, d.settings.CDP)
}

func (bs *browsers) close() (err error) {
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
func (bs *browsers) closeRetired() {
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
