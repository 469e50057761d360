package main

import (
	"context"
	"errors"
	"fmt"

	"belay/e2e/testbed"
)

const (
	issueTitle = "Opening hours differ"
	issueBody  = "The second step says 9:00 and the sign says 10:00."
)

// giteaStep is an action in Gitea.
type giteaStep struct {
	role, control, text string // with no text, it is a click
	shows               string // what a check of the step must find
}

func giteaSteps() []giteaStep {
	return []giteaStep{
		{role: "textbox", control: "Username or Email Address *", text: testbed.User, shows: testbed.User},
		{role: "textbox", control: "Password", text: testbed.Password, shows: "••••"},
		{role: "button", control: "Sign In", shows: "Create Issue"},
		{role: "textbox", control: "Title", text: issueTitle, shows: issueTitle},
		{role: "textbox", control: "Leave a comment", text: issueBody, shows: issueBody},
		{role: "button", control: "Create Issue", shows: "Close Issue"},
	}
}

// args are the step as either tool takes it, with the ref that page gives its control.
func (s giteaStep) args(page string) []string {
	ref := "@" + firstMatch(page, s.role+` "%s"[^"\n]*(?:@|ref=)(e\d+)`, s.control)
	if s.text == "" {
		return []string{"click", ref}
	}
	return []string{"fill", ref, s.text}
}

// giteaFlow begins each run signed out, with Gitea's scripts in the browser's cache.
func giteaFlow(ctx context.Context, r *rig) error {
	belay, err := r.newBelay()
	peer, peerErr := r.newAgentBrowser()
	if err := errors.Join(err, peerErr); err != nil {
		return err
	}
	gitea, err := testbed.StartGitea(ctx)
	if err != nil {
		return err
	}
	r.atClose(gitea.Close)
	start, filed := gitea.URL+testbed.GiteaRepo+"/issues/new", 0
	check := func(signOut ...func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			issues, err := gitea.Issues()
			filed++
			if err == nil &&
				(len(issues) != filed || issues[filed-1].Title != issueTitle || issues[filed-1].Body != issueBody) {
				err = fmt.Errorf("Gitea has %+v, want %d issues", issues, filed) //nolint:staticcheck // it is a name
			}
			for _, step := range signOut {
				err = errors.Join(err, step(ctx))
			}
			return err
		}
	}
	scores, err := race(ctx, r.fewerRuns(),
		contestant{
			name:  belay.name,
			meter: &belay.meter,
			run:   func(ctx context.Context) error { return belayFiles(ctx, belay, start) },
			after: check(belay.do("", "click", `menu "Profile and Settings…"`),
				belay.do("", "click", "text=Sign Out", "--expect-text", "Sign In")),
		},
		contestant{
			name:  peer.name,
			meter: &peer.meter,
			run:   func(ctx context.Context) error { return agentBrowserFiles(ctx, peer, start) },
			after: check(peer.do("", "cookies", "clear")),
		},
	)
	if err != nil {
		return err
	}
	const work = "Log in and file an issue in Gitea"
	r.claimTime(work, scores[0], scores[1], below(1))
	r.claimCount(work+", bytes", scores[0].bytes, peer.name, scores[1].bytes, atMost(0.5))
	r.claimCount(work+", calls", scores[0].calls, peer.name, scores[1].calls, target{})
	return nil
}

func belayFiles(ctx context.Context, belay *cliTool, start string) error {
	page, err := belay.call(ctx, "Password", "open", start)
	for _, step := range giteaSteps() {
		if err != nil {
			break
		}
		var output string
		output, err = belay.call(ctx, step.shows, step.args(page)...)
		if step.text == "" {
			page = output
		}
	}
	return err
}

// agentBrowserFiles looks at controls alone, which is its shortest snapshot. It waits
// for a next page before it looks, as looking until that has come would cost it more bytes.
func agentBrowserFiles(ctx context.Context, peer *cliTool, start string) error {
	look := []string{"snapshot", "--interactive", "--delta"}
	if _, err := peer.call(ctx, "", "open", start); err != nil {
		return err
	}
	page, err := peer.call(ctx, "Password", look...)
	for _, step := range giteaSteps() {
		if err == nil {
			_, err = peer.call(ctx, "", step.args(page)...)
		}
		if err == nil && step.text == "" {
			_, err = peer.call(ctx, "", "wait", "--text", step.shows)
		}
		if err != nil {
			break
		}
		var output string
		output, err = peer.call(ctx, step.shows, look...)
		if step.text == "" {
			page = output
		}
	}
	return err
}
