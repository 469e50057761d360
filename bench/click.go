package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// clicksPerRun makes up for how short, and so how noisy, one click is.
const clicksPerRun = 10

// oneClick calls the daemon on its socket, so belay's time has no process's start in it.
func oneClick(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	bare, bareErr := r.newBarePage(ctx)
	if err := errors.Join(err, bareErr); err != nil {
		return err
	}
	page, err := belay.call(ctx, "Add one", "open", r.origin+"/counter")
	if err := errors.Join(err, bare.open(ctx, r.origin+"/counter")); err != nil {
		return err
	}
	refs, daemon, clicks := refsIn(page), wire.Client{Home: home.Dir(belay.home)}, 0
	scores, err := race(
		ctx,
		r.runs*clicksPerRun,
		contestant{name: belay.name, meter: &belay.meter, run: func(ctx context.Context) error {
			reply, err := daemon.Try(ctx, op.Call{Op: "click", Args: op.Args{"target": refs["Add one"]}})
			text, _, _ := strings.Cut(reply.Result.Text, "\nnote: the daemon is another build") // than this program
			belay.count(text)
			clicks++
			if err == nil && !strings.Contains(text, strconv.Quote(strconv.Itoa(clicks))) {
				err = fmt.Errorf("click %d gave: %s", clicks, reply.Result)
			}
			return err
		}},
		contestant{
			name:  "bare CDP",
			meter: &bare.meter,
			run:   func(ctx context.Context) error { return bare.click(ctx, "#add") },
		},
	)
	if err != nil {
		return err
	}
	for _, send := range []func() error{
		func() error { return belay.do("Order received", "click", refs["Report"])(ctx) },
		func() error { return bare.loading(ctx, func() error { return bare.click(ctx, "#report") }) },
	} {
		if err := errors.Join(send(), r.site.wantOrder(url.Values{"clicks": {strconv.Itoa(clicks)}})); err != nil {
			return err
		}
	}
	r.claimTime("One click, inside the daemon", scores[0], scores[1], atMost(2.5))
	return nil
}
