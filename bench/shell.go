package main

import (
	"context"
	"errors"
	"fmt"
)

// onShell starts a tool on the headless shell, whatever browser the others have.
func (r *rig) onShell(start func(*rig) (*cliTool, error)) (*cliTool, error) {
	shell, err := absoluteProgram(r.shell)
	if err != nil {
		return nil, fmt.Errorf("%w; name the headless shell with -shell", err)
	}
	defer func(usual string) { r.chrome = usual }(r.chrome)
	r.chrome = shell
	tool, err := start(r)
	if err == nil {
		tool.name += " on the shell"
	}
	return tool, err
}

// shellGain keeps what the headless shell gives, which any tool can have, out of the other figures.
func shellGain(ctx context.Context, r *rig) error {
	full, fullErr := r.newBelay()
	shell, shellErr := r.onShell((*rig).newBelay)
	peer, peerErr := r.onShell((*rig).newAgentBrowser)
	if err := errors.Join(fullErr, shellErr, peerErr); err != nil {
		return err
	}
	compare := func(work string, runs int, contestants ...contestant) error {
		fmt.Println(" " + work)
		scores, err := race(ctx, runs, contestants...)
		if err == nil {
			r.claimTime("Headless shell: "+work, scores[1], scores[0], target{})
			r.claimTime("Headless shell: "+work, scores[1], scores[2], target{})
		}
		return err
	}
	err := compare("form flow", r.runs, r.belayFlow(full), r.belayFlow(shell), r.agentBrowserFlow(peer))
	if err != nil {
		return err
	}
	if err := errors.Join(full.stop(), shell.stop(), peer.stop()); err != nil {
		return err
	}
	return compare("cold start", r.fewestRuns(), r.belayCold(full), r.belayCold(shell), r.agentBrowserCold(peer))
}
