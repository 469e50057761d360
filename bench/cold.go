package main

import (
	"context"
	"errors"
)

// coldStart reuses each tool's home, so it measures a day's first command and not an installation's.
func coldStart(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	peer, peerErr := r.newAgentBrowser()
	if err := errors.Join(err, peerErr); err != nil {
		return err
	}
	scores, err := race(ctx, r.fewerRuns(), r.belayCold(belay), r.agentBrowserCold(peer))
	if err == nil {
		r.claimTime("Cold start to first snapshot", scores[0], scores[1], atMost(0.9))
	}
	return err
}

func (r *rig) belayCold(belay *cliTool) contestant {
	return contestant{
		name:  belay.name,
		meter: &belay.meter,
		run:   belay.do("Place order", "open", r.origin+"/form"),
		after: func(context.Context) error { return belay.stop() },
	}
}

func (r *rig) agentBrowserCold(peer *cliTool) contestant {
	return contestant{
		name:  peer.name,
		meter: &peer.meter,
		after: func(context.Context) error { return peer.stop() },
		run: func(ctx context.Context) error {
			if _, err := peer.call(ctx, "", "open", r.origin+"/form"); err != nil {
				return err
			}
			return peer.do("Place order", "snapshot")(ctx)
		},
	}
}
