package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"belay/e2e/testbed"
)

// allGuards names each guard that costs time on every step or request.
const allGuards = "proxy,intercept,transfer,control,tripwire,redact"

// guardCost compares belay with a test build that has no proxy and pauses no request.
func guardCost(ctx context.Context, r *rig) error {
	guarded, err := r.newBelay()
	if err != nil {
		return err
	}
	bare, err := r.newUnguarded(ctx)
	if err != nil {
		return err
	}
	compare := func(what string, of func(*cliTool) contestant) error {
		scores, err := race(ctx, r.runs, of(guarded), of(bare))
		if err == nil {
			report(what+", guarded / unguarded", scores[0].ms/scores[1].ms, atMost(1.15))
		}
		return err
	}
	if err := compare("form flow", r.belayFlow); err != nil {
		return err
	}
	gitea, err := testbed.StartGitea(ctx)
	if err != nil {
		return err
	}
	r.atClose(gitea.Close)
	err = compare("Gitea page", func(tool *cliTool) contestant {
		return contestant{
			name:  tool.name,
			meter: &tool.meter,
			run:   tool.do("README.md", "open", gitea.URL+testbed.GiteaRepo),
		}
	})
	if err != nil {
		return err
	}
	tryton, err := testbed.StartTryton(ctx)
	if err != nil {
		return err
	}
	r.atClose(tryton.Close)
	form := tryton.URL + "/#erp/model/party.party/1"
	if err := errors.Join(signInToTryton(ctx, guarded, form), signInToTryton(ctx, bare, form)); err != nil {
		return err
	}
	return compare("Tryton form", func(tool *cliTool) contestant {
		return contestant{
			name:   tool.name,
			meter:  &tool.meter,
			before: tool.do("", "click", `tab > button "Close"`),
			run:    tool.do("Addresses", "open", form),
		}
	})
}

func signInToTryton(ctx context.Context, tool *cliTool, page string) error {
	return errors.Join(
		tool.do("", "open", page)(ctx),
		tool.do("", "form", "User name="+testbed.TrytonUser, "--submit", `button "Login"`)(ctx),
		tool.do("Addresses", "form", "Password="+testbed.Password, "--submit", `button "OK"`)(ctx),
	)
}

func (r *rig) newUnguarded(ctx context.Context) (*cliTool, error) {
	tool, err := r.newBelay()
	if err != nil {
		return nil, err
	}
	tool.name, tool.program = "unguarded", filepath.Join(r.scratch, "unguarded")
	tool.env = append(tool.env, "BELAY_FAULTS_OFF="+allGuards)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-tags", "faults", "-o", tool.program,
		"belay/cmd/belay")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building belay without its guards: %w: %s", err, output)
	}
	return tool, nil
}
