package main

import (
	"context"
	"errors"
	"net/url"
	"time"
)

// formStep is an action on the form. Both tools have the same verbs.
type formStep struct {
	verb, control, text string
	shows               string // what a check of the step must find
}

func (s formStep) args(refs map[string]string) []string {
	if s.text == "" {
		return []string{s.verb, refs[s.control]}
	}
	return []string{s.verb, refs[s.control], s.text}
}

func formSteps() []formStep {
	fill := func(control, text string) formStep { return formStep{"fill", control, text, text} }
	return []formStep{
		fill("First name", "Ada"), fill("Last name", "Lovelace"), fill("Email", "ada@example.com"),
		fill("Street", "12 Harbour Road"), fill("City", "Osaka"), fill("Postcode", "530-0001"),
		{"select", "Country", "Japan", "Japan"},
		{"check", "Gift wrap", "", "checked"},
		{"click", "Estimate", "", "Arrives in 3 days"},
		{"click", "Place order", "", "Order received"},
	}
}

// orderArrived requires the site to have received what formSteps send, once.
func (r *rig) orderArrived(context.Context) error {
	return r.site.wantOrder(url.Values{
		"first":    {"Ada"},
		"last":     {"Lovelace"},
		"email":    {"ada@example.com"},
		"street":   {"12 Harbour Road"},
		"city":     {"Osaka"},
		"postcode": {"530-0001"},
		"country":  {"Japan"},
		"gift":     {"on"},
		"estimate": {"3 days"},
	})
}

func formFlow(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	peer, peerErr := r.newAgentBrowser()
	if err := errors.Join(err, peerErr); err != nil {
		return err
	}
	scores, err := race(ctx, r.runs, r.belayFlow(belay), r.agentBrowserFlow(peer))
	if err != nil {
		return err
	}
	const work = "The checked form flow by CLI"
	r.claimTime(work, scores[0], scores[1], atMost(0.6))
	r.claimCount(work+", bytes", scores[0].bytes, peer.name, scores[1].bytes, atMost(0.6))
	r.claimCount(work+", calls", scores[0].calls, peer.name, scores[1].calls, atMost(0.55))
	return nil
}

// belayFlow needs no calls to check with: each action prints what it changed.
func (r *rig) belayFlow(belay *cliTool) contestant {
	return contestant{
		name:  belay.name,
		meter: &belay.meter,
		after: r.orderArrived,
		run: func(ctx context.Context) error {
			page, err := belay.call(ctx, "Place order", "open", r.origin+"/form")
			if err != nil {
				return err
			}
			refs := refsIn(page)
			for _, step := range formSteps() {
				if _, err := belay.call(ctx, step.shows, step.args(refs)...); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// agentBrowserFlow checks each action, which prints only "Done", with snapshot --delta.
// It does not use batch, as an agent that checks each step sees the result before it takes the next.
func (r *rig) agentBrowserFlow(peer *cliTool) contestant {
	return contestant{name: peer.name, meter: &peer.meter, after: r.orderArrived, run: func(ctx context.Context) error {
		if _, err := peer.call(ctx, "", "open", r.origin+"/form"); err != nil {
			return err
		}
		page, err := peer.call(ctx, "Place order", "snapshot", "--delta")
		if err != nil {
			return err
		}
		refs := refsIn(page)
		for _, step := range formSteps() {
			if _, err := peer.call(ctx, "", step.args(refs)...); err != nil {
				return err
			}
			if err := lookUntil(ctx, peer, step.shows); err != nil {
				return err
			}
		}
		return nil
	}}
}

// lookUntil looks again if it must, as a click may return before the page that it leads to has come.
func lookUntil(ctx context.Context, peer *cliTool, shows string) error {
	for deadline := time.Now().Add(5 * time.Second); ; {
		_, err := peer.call(ctx, shows, "snapshot", "--delta")
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
