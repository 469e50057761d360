// Command trial measures what real work costs a model agent that has one browser tool: turns, bytes and pictures.
// It judges the work by each application's database, and must never take the tool's or the agent's word for it.
//
//	scripts/install-testbeds tryton gitea mediawiki wordpress peers
//	go run ./bench/trial serve --tool belay --belay bin/belay --round 1 DIR
//	go run ./bench/trial judge DIR
//	kill $(cat DIR/pid)
//
// Once serve says that it is ready, give a new agent DIR/brief.md. Each call of DIR/turn is one model turn, and is
// kept in DIR/log. Stopping serve judges once more, into DIR/report.txt. Trials in different folders share nothing.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

const usage = `usage: trial serve --tool belay|agent-browser [--round N] [--belay PROGRAM] [--chrome PROGRAM] DIR
       trial judge DIR`

// trial is one tool's attempt at one round.
type trial struct {
	dir, tool     string
	round         int
	belay, chrome string
}

func (t trial) path(parts ...string) string { return filepath.Join(t.dir, filepath.Join(parts...)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[0] == "judge":
		return trial{dir: args[1]}.askForReport()
	case len(args) > 0 && args[0] == "serve":
		t, err := parse(args[1:])
		if err != nil {
			return err
		}
		return t.serve(ctx)
	}
	return errors.New(usage)
}

func parse(args []string) (t trial, err error) {
	flags := flag.NewFlagSet("trial serve", flag.ExitOnError)
	flags.StringVar(&t.tool, "tool", "", "belay or agent-browser")
	flags.IntVar(&t.round, "round", 1, "odd and even rounds differ in four of their ten tasks")
	flags.StringVar(&t.belay, "belay", "bin/belay", "the belay to try")
	flags.StringVar(&t.chrome, "chrome", "chromium", "the browser, for either tool")
	if err := flags.Parse(args); err != nil {
		return t, err
	}
	if flags.NArg() != 1 || t.round < 1 || (t.tool != belay && t.tool != agentBrowser) {
		return t, errors.New(usage)
	}
	t.dir, err = filepath.Abs(flags.Arg(0))
	return t, err
}
