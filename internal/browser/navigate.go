package browser

import (
	"context"
	"errors"
	"net/http"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// Navigate starts loading url, and returns once the server has answered or the load has failed.
func (t *Tab) Navigate(ctx context.Context, url string) error {
	err := t.do(ctx, "Page.navigate", cdp.Params{"url": url}, nil)
	if _, refused := errors.AsType[*cdp.Error](err); refused {
		return op.Invalid("bad_url", "Chrome cannot open %s", op.Quote(op.Clip(url, 200))).
			WithHint("Give a whole http or https address")
	}
	return afterInput(err)
}

// Reload loads the page again.
func (t *Tab) Reload(ctx context.Context) error {
	return t.travel(ctx, "Page.reload", nil)
}

// Go moves through the tab's history: -1 is back and 1 is forward.
func (t *Tab) Go(ctx context.Context, steps int) error {
	var history struct {
		CurrentIndex int
		Entries      []struct {
			ID  int
			URL string
		}
	}
	if err := t.do(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	to := history.CurrentIndex + steps
	if to < 0 || to >= len(history.Entries) || to == 0 && history.Entries[0].URL == "about:blank" {
		direction := map[int]string{-1: "back", 1: "forward"}[steps]
		return op.Failed("no_history", "tab %d has no page to go %s to", t.ID, direction).
			WithHint("Use belay open")
	}
	return t.travel(ctx, "Page.navigateToHistoryEntry", cdp.Params{"entryId": history.Entries[to].ID})
}

// travel sends a command that is answered before its navigation begins, and waits for that.
func (t *Tab) travel(ctx context.Context, method string, params cdp.Params) error {
	loads, from := t.loadCount(), t.URL()
	if err := t.do(ctx, method, params, nil); err != nil {
		return afterInput(err)
	}
	beginning, cancel := context.WithTimeout(ctx, navigationStartTimeout)
	defer cancel()
	// Within a page nothing may differ, so running out of time is no failure.
	_ = t.until(beginning, func() bool { return t.loadsLocked() != loads || t.main.url != from || t.obstacle() != nil })
	return ctx.Err()
}

// Stop abandons a navigation that has not been answered.
func (t *Tab) Stop(ctx context.Context) error {
	if err := t.link.send("Page.stopLoading", nil).Wait(ctx, nil); err != nil {
		return explain(err)
	}
	return t.until(ctx, func() bool { return t.main.phase != fetching || t.obstacle() != nil })
}

// briefRequest is how long a synchronous request may take before the page counts as waiting for it.
const briefRequest = time.Second

// Fetching reports whether the page cannot be read until a request is answered:
// a navigation, or a synchronous request that is held or slow.
func (t *Tab) Fetching() bool {
	return locked(t.context.browser, func() bool {
		if t.main.phase == fetching {
			return true
		}
		x := t.awaited()
		return x != nil && (x.paused && x.Method != http.MethodGet || time.Since(x.Start) > briefRequest)
	})
}

// Awaited is the navigation or the synchronous request that keeps the page from being read, if one does.
func (t *Tab) Awaited() (request Exchange, ok bool) {
	t.context.browser.mu.Lock()
	defer t.context.browser.mu.Unlock()
	if x := t.awaited(); x != nil {
		return *x, true
	}
	return Exchange{}, false
}

func (t *Tab) awaited() *Exchange {
	switch {
	case t.blocking != nil && !t.blocking.Done:
		return t.blocking
	case t.main.phase == fetching:
		return t.document
	}
	return nil
}

func errUnanswered(request Exchange) error {
	return op.Failed(op.CodeTimeout, "%s had not answered when time ran out", op.Quote(op.Clip(request.URL, 200))).
		WithHint("Wait for it with belay wait, or raise --timeout")
}

// Document is the latest request for the tab's page, or the zero Exchange.
func (t *Tab) Document() Exchange {
	return locked(t.context.browser, func() Exchange {
		if t.document == nil {
			return Exchange{}
		}
		return *t.document
	})
}

func (t *Tab) loadCount() int { return locked(t.context.browser, t.loadsLocked) }

func (t *Tab) loadsLocked() (count int) {
	for _, f := range t.frames {
		count += f.loads
	}
	return count
}

// parseTimeout is how long a document may take to arrive whole before it is used as it is.
const parseTimeout = 5 * time.Second

// AwaitDocument waits until the main frame has a document that can be read.
func (t *Tab) AwaitDocument(ctx context.Context) error {
	err := t.until(ctx, func() bool {
		return (t.main.phase == idle || t.main.phase == parsing) && t.awaited() == nil || t.obstacle() != nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		request, ok := t.Awaited()
		if !ok {
			request = t.Document()
		}
		return errUnanswered(request)
	}
	if err != nil {
		return err
	}
	committed := locked(t.context.browser, func() time.Time { return t.main.committed })
	arriving, cancel := context.WithDeadline(ctx, committed.Add(parseTimeout))
	defer cancel()
	if t.until(arriving, func() bool { return t.main.phase != parsing || t.obstacle() != nil }) != nil &&
		ctx.Err() != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return op.Failed(op.CodeTimeout, "the page had not finished arriving when time ran out: it is slow, or a script has hung").
				WithHint("Try belay snapshot, or raise --timeout")
		}
		return context.Cause(ctx)
	}
	return t.Obstacle()
}
