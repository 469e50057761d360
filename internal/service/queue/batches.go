package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/guard/freeze"
	"belay/internal/helper"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// Batches has the handlers of submit and batch.
type Batches struct {
	Store   *store.Store
	Freezes *freeze.Freezes
	Runs    *run.Runs
	Helpers *helper.Runner
	Queued  *wake.Signal // the queue has something to do
}

// batchPollEvery is how often a wait for a batch looks for what other processes have done.
const batchPollEvery = 300 * time.Millisecond

// batchNamed finds none for an agent with limits, which cannot submit and so has no batch of its own.
func (bt *Batches) batchNamed(ctx context.Context, who auth.Caller, call op.Call) (store.Batch, error) {
	batch, err := bt.Store.Batch(ctx, call.Tenant, call.Args.String("batch"))
	if errors.Is(err, store.ErrNotFound) || who.Binding.HasLimits() {
		err = op.Invalid("no_batch", "there is no batch %s", op.Quote(call.Args.String("batch"))).
			WithHint("See belay batch list")
	}
	return batch, err
}

func (bt *Batches) Status(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	batch, err := bt.batchNamed(ctx, who, call)
	if err != nil {
		return op.Result{}, err
	}
	progress, err := bt.awaitChange(ctx, batch, call.Args)
	if err != nil {
		return op.Result{}, err
	}
	return bt.describeBatch(context.WithoutCancel(ctx), progress, call.Args.Bool("rows"))
}

// awaitChange gives a batch's progress once it has ended, its version is not the call's "after", or time has run out.
// It gives the very reading that differed, since a later one can have the old version again.
func (bt *Batches) awaitChange(ctx context.Context, batch store.Batch, args op.Args) (op.Batch, error) {
	for {
		now, err := bt.progressOf(context.WithoutCancel(ctx), batch)
		if err != nil || now.Ended || !args.Has("after") || now.Version != args.Int("after") {
			return now, err
		}
		select {
		case <-time.After(batchPollEvery):
		case <-ctx.Done():
			return now, nil
		}
	}
}

func (bt *Batches) progressOf(ctx context.Context, batch store.Batch) (op.Batch, error) {
	progress := op.Batch{ID: batch.ID, Task: batch.Task, Counts: map[string]int{}}
	tallies, err := bt.Store.BatchTallies(ctx, batch.ID)
	for _, tally := range tallies {
		progress.Counts[tally.State] = tally.Rows
		progress.InDoubt += tally.InDoubt
	}
	progress.Ended = progress.Counts[op.RowQueued]+progress.Counts[op.RowRunning]+progress.Counts[op.RowWaiting] == 0
	if err == nil && !progress.Ended {
		progress.Paused, err = bt.pauseOf(ctx, batch, progress.Counts)
	}
	progress.Version = int(crc32.ChecksumIEEE(fmt.Append(nil, tallies, progress.Paused)) >> 1)
	return progress, err
}

// pauseOf says why none of a batch's rows can begin, or gives "".
func (bt *Batches) pauseOf(ctx context.Context, batch store.Batch, counts map[string]int) (string, error) {
	job, err := bt.Store.SignInAwaited(ctx, batch.Tenant, batch.ID)
	if account, saved := job.Account(); saved {
		return fmt.Sprintf(
			"its login has expired. Sign in once with belay login %s %s, or take over %s in belay console",
			op.Quote(account), job.Site, job.Approval,
		), nil
	} else if err == nil {
		return "it must be signed in once. Take over " + job.Approval + " in belay console", nil
	} else if !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	if counts[op.RowQueued] == 0 || counts[op.RowRunning] > 0 {
		return "", nil
	}
	if counts[op.RowWaiting] >= store.MaxParked {
		return op.Count(counts[op.RowWaiting], "run") +
			" wait for approval, and no more begin until some are decided", nil
	}
	if site, err := bt.Store.NextSite(ctx, batch.ID); err == nil && bt.IsFrozen(batch.Tenant, site) {
		return "writes are frozen. See belay freezes", nil
	}
	if !bt.Store.Shared() {
		return "", nil
	}
	load, err := bt.Store.QueueLoad(ctx)
	if err == nil && load.Workers == 0 {
		return "no worker is running. Start one with belay worker", nil
	}
	return "", err
}

// summary says how a batch stands now, without its rows.
func (bt *Batches) summary(ctx context.Context, batch store.Batch) (op.Result, error) {
	progress, err := bt.progressOf(ctx, batch)
	if err != nil {
		return op.Result{}, err
	}
	return bt.describeBatch(ctx, progress, false)
}

func (bt *Batches) describeBatch(ctx context.Context, progress op.Batch, withRows bool) (op.Result, error) {
	if withRows {
		var err error
		if progress.Rows, err = bt.Store.BatchRows(ctx, progress.ID); err != nil {
			return op.Result{}, err
		}
	}
	result := op.OK(batchLine(progress))
	result.Value = progress
	if progress.Paused != "" {
		result.Say("paused: " + progress.Paused)
	}
	result.Say(progress.Doubt())
	for i, row := range progress.Rows {
		if len(result.Text) > op.Budget {
			result.Say("cut: " + op.Count(len(progress.Rows)-i, "more row") + ". --json has them all")
			break
		}
		result.Say(rowLine(row))
	}
	return result, nil
}

func batchLine(b op.Batch) string {
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(b.Counts)) {
		counts = append(counts, fmt.Sprint(b.Counts[state], " ", state))
	}
	return "batch " + b.ID + " of " + op.Quote(b.Task) + ": " + strings.Join(counts, ", ")
}

func rowLine(row op.BatchRow) string {
	words := []string{fmt.Sprint("row ", row.Row), row.ShownState(), row.Run, row.Approval}
	for _, name := range slices.Sorted(maps.Keys(row.Receipt)) {
		words = append(words, name+"="+op.Quote(row.Receipt[name]))
	}
	if row.Reason != "" {
		words = append(words, op.Quote(row.Reason))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func (bt *Batches) List(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	batches, err := bt.Store.Batches(ctx, call.Tenant, 20)
	if who.Binding.HasLimits() {
		batches = nil
	}
	result, list := op.OK(""), []op.Batch{}
	for i := 0; i < len(batches) && err == nil; i++ {
		var progress op.Batch
		progress, err = bt.progressOf(ctx, batches[i])
		list = append(list, progress)
		result.Say(batchLine(progress))
	}
	result.Value, result.Text = list, cmp.Or(result.Text, "no batches")
	return result, err
}

func (bt *Batches) Cancel(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	batch, err := bt.batchNamed(ctx, who, call)
	if err == nil && !who.Operator && (who.Principal != batch.SubmittedBy || batch.Trusted) {
		err = op.Denied(op.CodeOperatorOnly, "batch %s is another's, so only the operator may cancel it", batch.ID).
			WithHint("Ask a person")
	}
	if err == nil {
		err = bt.stopJobs(ctx, batch, run.Stopped, who.Title()+" cancelled the batch")
	}
	if err != nil {
		return op.Result{}, err
	}
	return bt.summary(ctx, batch)
}

// stopJobs ends a batch's rows that are queued or waiting, with the runs that they had begun.
func (bt *Batches) stopJobs(ctx context.Context, batch store.Batch, state, reason string) error {
	runs, err := bt.Store.StopJobs(ctx, batch.ID, state, reason)
	for _, id := range runs {
		r, endErr := bt.Runs.Load(ctx, batch.Tenant, id)
		if endErr == nil {
			endErr = bt.Runs.End(ctx, r, state, reason)
		}
		err = errors.Join(err, endErr)
	}
	return err
}

// IsFrozen reports whether all of a tenant's writes to a site are frozen.
func (bt *Batches) IsFrozen(tenant, site string) bool {
	origin, _ := policy.ParseOrigin(site)
	return bt.Freezes.Frozen(store.Owner{Tenant: tenant}, origin) != nil
}
