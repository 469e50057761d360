package run

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/state/store"
)

// Parse reads the task file of a call.
func Parse(args op.Args) (*task.Task, error) {
	source, err := base64.StdEncoding.DecodeString(args.String("source"))
	if err != nil {
		return nil, op.Invalid("bad_argument", "the task's source is not base64")
	}
	return task.Parse(args.String("task"), source)
}

// Bind reads the task file of a call and fills in its inputs.
func Bind(args op.Args) (*task.Bound, error) {
	parsed, err := Parse(args)
	if err != nil {
		return nil, err
	}
	return parsed.Bind(args.Values("input"))
}

// Earlier gives the run that has a claim on the task's key, or nil: the one whose
// write stands, or else the latest that has not ended. With other inputs it is an error.
func (rs *Runs) Earlier(ctx context.Context, tenant string, bound *task.Bound) (*Run, error) {
	if bound.Key == "" {
		return nil, nil //nolint:nilnil // with no key, every run is new
	}
	row, err := rs.Store.KeyHolder(ctx, tenant, bound.Name, bound.Key)
	if errors.Is(err, store.ErrNotFound) {
		rows, listErr := rs.Store.Runs(ctx, store.RunFilter{Tenant: tenant, Task: bound.Name, Key: bound.Key})
		i := slices.IndexFunc(rows, func(row store.Run) bool { return !isFinal(row.State) })
		if i < 0 {
			return nil, listErr
		}
		row = rows[i]
	} else if err != nil {
		return nil, err
	}
	earlier, err := rs.Load(ctx, tenant, row.ID)
	if err != nil || earlier.Task.InputsHash == bound.InputsHash {
		return earlier, err
	}
	reused := op.Invalid("key_reused", "run %s has the key %s with other inputs: %s", row.ID, op.Quote(bound.Key),
		row.Inputs)
	if row.State == Open {
		return nil, reused.WithHint(
			"Give this one a key of its own, or first give that run up with belay close --session %s", row.Session)
	}
	return nil, reused.WithHint("One key commits once. Give this one a key of its own")
}

// Again is the result of starting a task whose key r has had, or nil if r has sent nothing and another may try.
func (rs *Runs) Again(ctx context.Context, r *Run) (*op.Result, error) {
	l, err := rs.historyOf(ctx, r)
	if err != nil || r.State() == Open && !l.effects(time.Now()).stand() && l.describeSteps() == "" {
		return nil, err
	}
	result, err := rs.Outcome(ctx, r)
	switch result.State {
	case Done:
		result.Text = "this key was committed before, so nothing was sent\n" + result.Text
	case Open:
		result.Fail(
			op.Unknown("key_in_doubt", "run %s has sent the write for the key %s, and has no receipt yet", r.ID,
				op.Quote(r.Task.Key)).
				WithHint("Do not repeat it. Run belay resume %s", r.ID),
		)
	}
	return &result, err
}

// Create stores a new run. The operator's own runs are trusted, as are those of a task that they have trusted.
func (rs *Runs) Create(ctx context.Context, tenant, session string, bound *task.Bound, trusted bool) (*Run, error) {
	if err := bound.CheckWithin(rs.recoveryWait(), trusted); err != nil {
		return nil, err
	}
	inputs, err := json.Marshal(bound.Values)
	if err != nil {
		return nil, err
	}
	site, _ := policy.ParseOrigin(bound.Start) // opening it says what is wrong with one that has none
	row, err := rs.Store.CreateRun(ctx, store.Run{
		Tenant: tenant, Session: session, Task: bound.Name, TaskHash: bound.Hash, TaskSource: bound.Source,
		Trusted: trusted, Key: bound.Key, Inputs: inputs, Site: site.String(),
	})
	if err != nil {
		return nil, err
	}
	return runOf(row, bound)
}
