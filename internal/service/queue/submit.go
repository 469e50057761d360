package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"belay/internal/op"
	"belay/internal/platform/pack"
	"belay/internal/rules/policy"
	"belay/internal/rules/rows"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

func (bt *Batches) Submit(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	sub, err := bt.submissionOf(who, call)
	if err != nil {
		return op.Result{}, err
	}
	id, err := bt.Store.Submit(ctx, sub)
	if reused, ok := errors.AsType[*store.OtherInputsError](err); ok {
		err = op.Invalid("key_reused", "%s, row %d: the key %s is done or under way with other inputs: %s. No row was queued",
			call.Args.String("rows"),
			reused.Row.Number, op.Quote(reused.Row.Key), reused.Inputs).
			WithHint("One key commits once. Give this row a key of its own")
	}
	if err != nil {
		return op.Result{}, err
	}
	bt.Queued.Notify()
	sub.ID = id
	return bt.summary(ctx, sub.Batch)
}

// submissionOf checks everything about a submission that needs no database.
func (bt *Batches) submissionOf(who auth.Caller, call op.Call) (sub store.Submission, err error) {
	switch {
	case who.Binding.HasLimits():
		return sub, op.Denied("bound", "this agent's limits would not hold for queued runs").
			WithHint("Use belay run for each row, or ask the operator to submit the file")
	case call.Args.Bool("approve") && !who.Operator:
		return sub, op.Denied(op.CodeOperatorOnly, "only the operator may approve a file beforehand").
			WithHint("Leave out --approve, and a person decides on each run. Or ask the operator to submit it")
	case call.Args.Has("limit") && call.Args.Int("limit") < 1:
		return sub, op.Invalid("bad_argument", "--limit must be 1 or more").WithHint("Leave it out to queue every row")
	}
	t, err := run.Parse(call.Args)
	if err != nil {
		return sub, err
	}
	source, err := rows.SourceOf(call.Args)
	if err != nil {
		return sub, err
	}
	file, err := rows.Parse(source, t)
	if err != nil {
		return sub, err
	}
	if t.Helper == "" {
		return sub, op.Invalid(op.CodeNoHelper, "the task %s names no helper, and queued runs have no model", t.Name).
			WithHint("Do it once with belay start and finish, run belay helper learn RUN, and add helper: NAME to the task")
	}
	if who.Remote && t.Downloads != nil {
		return sub, op.Invalid("not_remote", "the files of queued runs would stay on the server, so a task with downloads cannot be submitted through one").
			WithHint("Use belay run for each row")
	}
	if _, err := bt.Helpers.Source(call, t.Helper); err != nil {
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
		Account: t.Accounts.Key(),
		Batch: store.Batch{
			Tenant:      call.Tenant,
			Task:        t.Name,
			TaskHash:    t.Hash,
			TaskSource:  t.Source,
			PackHash:    packed.Hash(),
			Dir:         call.Dir,
			Trusted:     who.VouchesFor(t.Hash),
			SubmittedBy: who.Principal,
		},
	}
	if call.Args.Bool("approve") {
		sub.ApprovedBy = who.Name()
	}
	sub.File, _ = json.Marshal(source) // plain values always encode
	sub.Rows, err = jobsOf(file.Runs())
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
		seen[bound.InputsHash]++
		if bound.Key == "" {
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
