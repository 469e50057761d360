// Package miniwob runs the MiniWoB++ benchmark from a folder that the user names.
// It must never carry any of the benchmark's files, let a driver reach a reward,
// or take a driver's word for one.
package miniwob

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// Options say which episodes to run, and what drives them.
type Options struct {
	Folder   string
	Tasks    []string // patterns of task kinds; none means all
	Seed     int      // the first
	Seeds    int
	Repeats  int
	Parallel int
	Agent    string        // a shell command; empty means the built-in solvers
	Limit    time.Duration // for each episode
	Progress io.Writer
}

// bench is one run of the benchmark.
type bench struct {
	Options
	site    *site
	daemon  wire.Client
	solvers solvers
}

// Run plays the episodes, with a daemon and a home that last only as long as it does.
func Run(ctx context.Context, options Options) (Report, error) {
	if min(options.Seeds, options.Repeats, options.Parallel) < 1 {
		return Report{}, op.Invalid("bad_argument", "--seeds, --repeats and --parallel start at 1")
	}
	root, err := openFolder(options.Folder)
	if err != nil {
		return Report{}, err
	}
	defer root.Close()
	b := &bench{Options: options}
	b.solvers, err = loadSolvers()
	if err != nil {
		return Report{}, err
	}
	kinds, unsolved, err := b.choose(kindsIn(root.FS()))
	if err != nil {
		return Report{}, err
	}
	b.site, err = serve(root.FS())
	if err != nil {
		return Report{}, err
	}
	defer b.site.server.Close()

	folder, err := os.MkdirTemp("", "belay-miniwob-")
	if err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(folder)
	b.daemon = wire.Client{Home: home.Dir(folder)}
	policy := fmt.Appendf(nil, "version: 1\nallow: [%[1]q]\nsites: [{origin: %[1]q, in_page: false}]\n", b.site.origin)
	if err := os.WriteFile(b.daemon.Home.Policy(), policy, 0o600); err != nil {
		return Report{}, err
	}
	//nolint:errcheck // it may never have started
	defer b.daemon.Try(context.WithoutCancel(ctx), op.Call{Op: "daemon stop"})

	episodes := b.playAll(ctx, kinds)
	if ctx.Err() != nil {
		return Report{}, op.Failed("interrupted", "the benchmark was stopped before its end").
			WithHint("Run fewer task kinds with --task")
	}
	return b.report(episodes, unsolved), nil
}

// choose gives the kinds that the filter names, with those that the driver has no solver for apart.
func (b *bench) choose(all []string) (kinds, unsolved []string, err error) {
	matches := func(pattern, kind string) bool { ok, _ := path.Match(pattern, kind); return ok }
	for _, pattern := range b.Tasks {
		if !slices.ContainsFunc(all, func(kind string) bool { return matches(pattern, kind) }) {
			return nil, nil, op.Invalid("no_task", "no task kind matches %s", op.Quote(pattern)).
				WithHint("Name a page of the folder %s, as in click-button or 'click-*'", pagesFolder)
		}
	}
	for _, kind := range all {
		switch {
		case len(b.Tasks) > 0 && !slices.ContainsFunc(b.Tasks,
			func(pattern string) bool { return matches(pattern, kind) }):
		case b.Agent == "" && b.solvers.widget[kind] == "":
			unsolved = append(unsolved, kind)
		default:
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) == 0 {
		return nil, nil, op.Invalid("no_task", "none of the %d task kinds has a built-in solver", len(unsolved)).
			WithHint("Drive them with --agent COMMAND")
	}
	return kinds, unsolved, nil
}

func (b *bench) playAll(ctx context.Context, kinds []string) []Episode {
	var episodes []Episode
	for _, kind := range kinds {
		for n := range b.Seeds * b.Repeats {
			episodes = append(episodes, Episode{Task: kind, Seed: b.Seed + n/b.Repeats, Repeat: 1 + n%b.Repeats})
		}
	}
	var playing errgroup.Group
	playing.SetLimit(b.Parallel)
	for i := range episodes {
		playing.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			e := &episodes[i]
			if err := b.play(ctx, fmt.Sprint("episode", i+1), e); err != nil {
				e.Error = err.Error()
			}
			fmt.Fprintf(b.Progress, "%d/%d %s\n", i+1, len(episodes), e)
			return nil
		})
	}
	_ = playing.Wait() // the caller checks ctx
	return episodes
}

// do makes a call with an agent's rights.
func (b *bench) do(ctx context.Context, session, name string, args op.Args, limit time.Duration) op.Result {
	folder := b.daemon.Home.Join("workspace")
	return b.daemon.Do(ctx,
		op.Call{Op: name, Args: args, Session: session, Timeout: limit, Dir: folder, Workspace: folder})
}
