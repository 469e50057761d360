package daemon

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/platform/pack"
	"belay/internal/rules/policy"
	"belay/internal/rules/rows"
	"belay/internal/run"
	"belay/internal/state/store"
)

// batchPollEvery is how often a wait for a batch looks for what other processes have done.
const batchPollEvery = 300 * time.Millisecond

func (d *Daemon) submit(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	sub, err := d.submissionOf(who, call)
	if err != nil {
		return op.Result{}, err
	}
	id, err := d.Store.Submit(ctx, sub)
	if reused, ok := errors.AsType[*store.OtherInputsError](err); ok {
		err = op.Invalid("key_reused", "%s, row %d: the key %s is done or under way with other inputs: %s. No row was queued",
			call.Args.String("rows"),
			reused.Row.Number, op.Quote(reused.Row.Key), reused.Inputs).
			WithHint("One key commits once. Give this row a key of its own")
	}
	if err != nil {
		return op.Result{}, err
	}
	d.queued.Notify()
	sub.ID = id
	return d.describeBatch(ctx, sub.Batch, false)
}

// submissionOf checks everything about a submission that needs no database.
func (d *Daemon) submissionOf(who caller, call op.Call) (sub store.Submission, err error) {
	switch b := who.binding; {
	case b != nil && (b.Task != "" || len(b.Allow) > 0 || b.ReadOnly):
		return sub, op.Denied("bound", "this agent's limits would not hold for queued runs").
			WithHint("Use belay run for each row, or ask the operator to submit the file")
	case call.Args.Bool("approve") && !who.operator:
		return sub, op.Denied("operator_only", "only the operator may approve a file beforehand").
			WithHint("Leave out --approve, and a person decides on each run. Or ask the operator to submit it")
	case call.Args.Has("limit") && call.Args.Int("limit") < 1:
		return sub, op.Invalid("bad_argument", "--limit must be 1 or more").WithHint("Leave it out to queue every row")
	}
	t, err := run.Parse(call.Args)
	if err != nil {
		return sub, err
	}
	data, err := base64.StdEncoding.DecodeString(call.Args.String("data"))
	if err != nil {
		return sub, op.Invalid("bad_argument", "the rows' data is not base64")
	}
	read, err := rows.Read(call.Args.String("rows"), data, t)
	if err != nil {
		return sub, err
	}
	if t.Helper == "" {
		return sub, op.Invalid("no_helper", "the task %s names no helper, and queued runs have no model", t.Name).
			WithHint("Do it once with belay start and finish, run belay helper learn RUN, and add helper: NAME to the task")
	}
	if who.remote && t.Downloads != nil {
		return sub, op.Invalid("not_remote", "the files of queued runs would stay on the server, so a task with downloads cannot be submitted through one").
			WithHint("Use belay run for each row")
	}
	if _, err := d.helpers.Source(call, t.Helper); err != nil {
		return sub, err
	}
	packed, err := pack.Read(call.Workspace)
	if err != nil {
		return sub, err
	}
	sub = store.Submission{
		Pack:    packed,
		Limit:   call.Args.Int("limit"),
		SignsIn: t.Login != nil,
		Account: t.Account,
		Batch: store.Batch{
			Tenant:      call.Tenant,
			Task:        t.Name,
			TaskHash:    t.Hash,
			TaskSource:  t.Source,
			PackHash:    packed.Hash(),
			Dir:         call.Dir,
			Trusted:     who.vouchesFor(t.Hash),
			SubmittedBy: who.principal,
		},
	}
	if call.Args.Bool("approve") {
		sub.ApprovedBy = who.name()
	}
	sub.Rows, err = jobsOf(read)
	return sub, err
}

// jobsOf names each row's job by its key.
// With no key it goes by the inputs, and by how often they have come before in the file.
func jobsOf(read []rows.Row) ([]store.SubmittedRow, error) {
	jobs, seen := make([]store.SubmittedRow, len(read)), map[string]int{}
	for i, row := range read {
		bound := row.Bound
		inputs, err := json.Marshal(bound.Values)
		if err != nil {
			return nil, err
		}
		id := "key " + bound.Key
		if seen[bound.InputsHash]++; bound.Key == "" {
			id = fmt.Sprintf("inputs %s %d", bound.InputsHash, seen[bound.InputsHash])
		}
		site, _ := policy.ParseOrigin(bound.Start) // opening it says what is wrong with one that has none
		jobs[i] = store.SubmittedRow{
			Number: row.Number,
			Key:    bound.Key,
			Job:    store.Job{BusinessID: id, Inputs: inputs, InputsHash: bound.InputsHash, Site: site.String()},
		}
	}
	return jobs, nil
}

func (d *Daemon) batchNamed(ctx context.Context, call op.Call) (store.Batch, error) {
	batch, err := d.Store.Batch(ctx, call.Tenant, call.Args.String("batch"))
	if errors.Is(err, store.ErrNotFound) {
		err = op.Invalid("no_batch", "there is no batch %s", op.Quote(call.Args.String("batch"))).
			WithHint("See belay batch list")
	}
	return batch, err
}

func (d *Daemon) batchStatus(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	batch, err := d.batchNamed(ctx, call)
	for waits := call.Args.Has("after"); waits && err == nil; {
		var now op.Batch
		if now, err = d.standingOf(
			context.WithoutCancel(ctx), batch,
		); now.Ended ||
			now.Version != call.Args.Int("after") {
			break
		}
		select {
		case <-time.After(batchPollEvery):
		case <-ctx.Done():
			waits = false
		}
	}
	if err != nil {
		return op.Result{}, err
	}
	return d.describeBatch(context.WithoutCancel(ctx), batch, call.Args.Bool("rows"))
}

func (d *Daemon) standingOf(ctx context.Context, batch store.Batch) (op.Batch, error) {
	standing := op.Batch{ID: batch.ID, Task: batch.Task, Counts: map[string]int{}}
	tallies, err := d.Store.BatchTallies(ctx, batch.ID)
	for _, tally := range tallies {
		standing.Counts[tally.State] = tally.Rows
		standing.InDoubt += tally.InDoubt
	}
	standing.Ended = standing.Counts[op.RowQueued]+standing.Counts[op.RowRunning]+standing.Counts[op.RowWaiting] == 0
	if err == nil && !standing.Ended {
		standing.Paused, err = d.pauseOf(ctx, batch, standing.Counts)
	}
	standing.Version = int(crc32.ChecksumIEEE(fmt.Append(nil, tallies, standing.Paused)) >> 1)
	return standing, err
}

// pauseOf says why none of a batch's rows can begin, or gives "".
func (d *Daemon) pauseOf(ctx context.Context, batch store.Batch, counts map[string]int) (string, error) {
	job, err := d.Store.SignInAwaited(ctx, batch.Tenant, batch.ID)
	if account, saved := strings.CutPrefix(job.Login, "account "); saved {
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
		return op.Count(
			counts[op.RowWaiting], "run",
		) + " wait for approval, and no more begin until some are decided", nil
	}
	if site, err := d.Store.NextSite(ctx, batch.ID); err == nil && d.IsFrozen(batch.Tenant, site) {
		return "writes are frozen. See belay freezes", nil
	}
	if !d.Store.Shared() {
		return "", nil
	}
	load, err := d.Store.QueueLoad(ctx)
	if err == nil && load.Workers == 0 {
		return "no worker is running. Start one with belay worker", nil
	}
	return "", err
}

func (d *Daemon) describeBatch(ctx context.Context, batch store.Batch, withRows bool) (op.Result, error) {
	standing, err := d.standingOf(ctx, batch)
	if err == nil && withRows {
		standing.Rows, err = d.Store.BatchRows(ctx, batch.ID)
	}
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK(batchLine(standing))
	if result.Value = standing; standing.Paused != "" {
		result.Say("paused: " + standing.Paused)
	}
	result.Say(standing.Doubt())
	for i, row := range standing.Rows {
		if len(result.Text) > op.Budget {
			result.Say("cut: " + op.Count(len(standing.Rows)-i, "more row") + ". --json has them all")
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

func (d *Daemon) listBatches(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	batches, err := d.Store.Batches(ctx, call.Tenant, 20)
	result, list := op.OK(""), []op.Batch{}
	for i := 0; i < len(batches) && err == nil; i++ {
		var standing op.Batch
		standing, err = d.standingOf(ctx, batches[i])
		list = append(list, standing)
		result.Say(batchLine(standing))
	}
	result.Value, result.Text = list, cmp.Or(result.Text, "no batches")
	return result, err
}

func (d *Daemon) cancelBatch(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	batch, err := d.batchNamed(ctx, call)
	if err == nil && !who.operator && (who.principal != batch.SubmittedBy || batch.Trusted) {
		err = op.Denied("operator_only", "batch %s is another's, so only the operator may cancel it", batch.ID).
			WithHint("Ask a person")
	}
	if err == nil {
		err = d.stopJobs(ctx, batch, run.Stopped, who.title()+" cancelled the batch")
	}
	if err != nil {
		return op.Result{}, err
	}
	return d.describeBatch(ctx, batch, false)
}

// stopJobs ends a batch's rows that are queued or waiting, with the runs that they had begun.
func (d *Daemon) stopJobs(ctx context.Context, batch store.Batch, state, reason string) error {
	runs, err := d.Store.StopJobs(ctx, batch.ID, state, reason)
	for _, id := range runs {
		r, endErr := d.runs.Load(ctx, batch.Tenant, id)
		if endErr == nil {
			endErr = d.runs.End(ctx, r, state, reason)
		}
		err = errors.Join(err, endErr)
	}
	return err
}
