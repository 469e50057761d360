// Package suite evaluates whole tasks: it resets a site, lets a driver work, and
// judges by the site's own records. It must never use the user's home or daemon,
// and never takes a driver's word, or belay's, for what the site holds.
package suite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"belay/internal/client/wire"
	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/report"
	"belay/internal/op"
)

// Plan is one evaluation.
type Plan struct {
	Cases    []*cases.Case
	LeftOut  []string // what the report says was not run
	Driver   Driver
	Seed     int64
	Repeats  int
	Parallel int
	// RecoveryWait is the policy's recovery.wait.
	RecoveryWait time.Duration
	Timeout      time.Duration // for each trial, in place of its case's

	Folder string // default: one under belay-suite, named after the rest of the plan
	Fresh  bool   // do not go on from an interruption
	Record bool
	// Progress is told of the trials so far, at the start and after each.
	Progress func(done []report.Trial, total int)

	recordings []*recording // what a replay runs
}

// turn is a trial that has yet to run.
type turn struct {
	*cases.Case
	repeat    int
	id        string
	recording *recording // to replay, or nil
}

func (t turn) name() string { return fmt.Sprintf("%s.%d", t.Stem(), t.repeat) }

// fingerprint is the same for plans whose trials can be mixed in one report.
func (p *Plan) fingerprint() string {
	parts := []any{
		wire.Version(),
		p.Driver.Name,
		p.Driver.Settings,
		p.Seed,
		p.Repeats,
		p.RecoveryWait,
		p.Timeout,
		p.Record,
	}
	for _, c := range p.Cases {
		parts = append(parts, c.Name, c.Digest, workspaceDigest(c))
	}
	spelled, _ := json.Marshal(parts) // plain values always encode
	return fmt.Sprintf("%x", sha256.Sum256(spelled))
}

// turns are in an order that the seed decides.
func (p *Plan) turns() (turns []turn) {
	if p.recordings != nil {
		return p.replayTurns()
	}
	for _, c := range p.Cases {
		for repeat := 1; repeat <= p.Repeats; repeat++ {
			hash := sha256.Sum256(fmt.Appendf(nil, "%d %s %d", p.Seed, c.Name, repeat))
			turns = append(turns, turn{Case: c, repeat: repeat, id: fmt.Sprintf("T%.4X", hash)})
		}
	}
	random := rand.New(rand.NewPCG(uint64(p.Seed), 0))
	random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
	return turns
}

// lanes groups the turns that must wait for each other, as they share a site. The longest come first.
func lanes(turns []turn) (all [][]turn) {
	bySite := map[string]int{}
	for _, t := range turns {
		key := siteKey(t)
		if i, shared := bySite[key]; shared && key != "" {
			all[i] = append(all[i], t)
		} else {
			bySite[key] = len(all)
			all = append(all, []turn{t})
		}
	}
	slices.SortStableFunc(all, func(a, b []turn) int { return len(b) - len(a) })
	return all
}

// Run carries out a plan, and writes its report. If ctx ends, the same plan later goes on from there.
func Run(ctx context.Context, p Plan) (*report.Report, error) {
	began, fingerprint := time.Now(), p.fingerprint()
	defaultFolder := filepath.Join("belay-suite", strings.Fields(p.Driver.Name)[0]+"-"+fingerprint[:8])
	folder, err := filepath.Abs(cmp.Or(p.Folder, defaultFolder))
	if err != nil {
		return nil, err
	}
	journal, err := openJournal(ctx, folder, fingerprint, p.Fresh)
	if err != nil {
		return nil, err
	}
	defer journal.close()
	bench, err := newBench(ctx, journal.folder, p)
	if err != nil {
		return nil, err
	}
	defer bench.close(context.WithoutCancel(ctx))

	turns, resumed := p.turns(), len(journal.trials)
	total := len(turns)
	p.Progress(journal.trials, total)
	progress := func(done []report.Trial) { p.Progress(done, total) }
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(p.Parallel)
	for _, lane := range lanes(slices.DeleteFunc(turns, journal.has)) {
		workers.Go(func() error { return bench.runLane(working, lane, journal, progress) })
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	} else if len(journal.trials) < total {
		return nil, op.Failed("interrupted", "the suite was interrupted after %d of %s", len(journal.trials),
			op.Count(total, "case")).
			WithHint("Run the same command to go on")
	}
	r := &report.Report{
		Driver:   p.Driver.Name,
		Scripted: p.Driver.Scripted,
		Replay:   p.recordings != nil,
		Belay:    wire.Version(),
		Seed:     p.Seed,
		Repeats:  p.Repeats,
		Started:  began,
		Seconds:  time.Since(began).Seconds(),
		Folder:   journal.folder,
		Resumed:  resumed,
		LeftOut:  p.LeftOut,
	}
	r.Add(journal.trials)
	if err := r.Save(); err != nil {
		return nil, err
	}
	return r, journal.finish()
}

// runLane runs in order the trials that share a site, until ctx ends.
func (b *bench) runLane(ctx context.Context, lane []turn, journal *journal, progress func([]report.Trial)) error {
	var site site
	defer site.close()
	for _, t := range lane {
		if ctx.Err() != nil {
			break
		}
		trial := b.try(ctx, t, &site)
		if ctx.Err() != nil { // it was cut short, and says nothing of its driver
			break
		}
		if err := journal.add(trial, progress); err != nil {
			return err
		}
	}
	return nil
}
