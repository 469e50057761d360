package main

import (
	"context"
	"errors"
	"fmt"

	"belay/e2e/testbed"
)

// largePage is a page to take snapshots of, with the targets for it.
type largePage struct {
	name, url, shows       string
	agentBrowser, bestPeer target // how many times faster belay should be
}

// largeSnapshots compares each tool's default: the peers give the whole page, and belay 8 KB from the scroll position.
func largeSnapshots(ctx context.Context, r *rig) error {
	manuals, err := testbed.StartPages(ctx)
	if err != nil {
		return err
	}
	r.atClose(manuals.Close)
	for _, page := range []largePage{
		{name: "2,000 rows", url: r.origin + "/rows/2000", shows: "INV-1", agentBrowser: atLeast(50)},
		{name: "20,000 rows", url: r.origin + "/rows/20000", shows: "INV-1", bestPeer: atLeast(100)},
		{name: "Python's contents.html", url: manuals.URL + testbed.PythonContents,
			shows: "Python Documentation contents", bestPeer: atLeast(100)},
	} {
		fmt.Println(" " + page.name)
		// New tools for each page, so that none is slowed by what the last one left in memory.
		own, err := newRig(r.settings)
		if err != nil {
			return err
		}
		if err := errors.Join(snapshotsOf(ctx, own, page), own.close()); err != nil {
			return err
		}
	}
	return nil
}

func snapshotsOf(ctx context.Context, r *rig, page largePage) error {
	belay, err := r.newBelay()
	peer, peerErr := r.newAgentBrowser()
	playwright, playwrightErr := r.newPlaywright(ctx)
	if err := errors.Join(err, peerErr, playwrightErr); err != nil {
		return err
	}
	err = errors.Join(belay.do(page.shows, "open", page.url)(ctx), peer.do("", "open", page.url)(ctx),
		playwright.do("", "browser_navigate", map[string]any{"url": page.url})(ctx))
	if err != nil {
		return err
	}
	scores, err := race(
		ctx,
		r.runs,
		contestant{name: belay.name, meter: &belay.meter, run: belay.do(page.shows, "snapshot")},
		contestant{
			name:   peer.name,
			meter:  &peer.meter,
			run:    peer.do(page.shows, "snapshot"),
			slow:   true,
			retire: peer.stop,
		},
		contestant{
			name:   playwright.name,
			meter:  &playwright.meter,
			run:    playwright.do(page.shows, "browser_snapshot", map[string]any{}),
			slow:   true,
			retire: playwright.session.Close,
		},
	)
	if err != nil {
		return err
	}
	report("time, agent-browser / belay", scores[1].ms/scores[0].ms, page.agentBrowser)
	best := fastest(scores[1:])
	r.claim("Snapshot of "+page.name+", times faster", scores[0].time(), best.name+" "+best.time(),
		best.ms/scores[0].ms, page.bestPeer)
	report("belay's size in KB", scores[0].bytes/1024, atMost(8))
	return nil
}
