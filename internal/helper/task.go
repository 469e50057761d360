package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

// Run carries out run: it starts a task, calls its helper, and finishes.
func (r *Runner) Run(ctx context.Context, host Host, call op.Call) op.Result {
	file, err := taskOf(call)
	if err != nil {
		return op.Failure(err)
	}
	bound, err := file.Bind(call.Args.Values("input"))
	if err != nil {
		return op.Failure(err)
	}
	if file.Helper == "" {
		return op.Failure(
			op.Invalid("no_helper", "the task %s names no helper, so there is nothing to run it", file.Name).
				WithHint("Name a model with --model. Or do it once with belay start and finish, run belay helper learn RUN, and add helper: NAME to the task"),
		)
	}
	return r.launch(ctx, host, call, func(ctx context.Context, e *execution) op.Result { return e.runTask(ctx, bound) })
}

func (e *execution) runTask(ctx context.Context, t *task.Bound) op.Result {
	f := e.top()
	h, err := e.load(ctx, f, t.Helper)
	if err != nil {
		return op.Failure(err)
	}
	defer h.end()
	inputs := h.own(t.Values)
	if _, err := h.bind(inputs); err != nil {
		return op.Failure(err)
	}
	started := e.perform(
		ctx,
		e.call.With("start",
			op.Args{"task": e.call.Args["task"], "source": e.call.Args["source"], "input": e.call.Args["input"]}),
		"start",
	)
	if started.Status != op.StatusOK || started.Receipt != nil { // its key may have been committed before
		return e.report(started)
	}
	used, err := h.use(ctx, f, inputs)
	ctx = context.WithoutCancel(ctx) // the run must be brought to an end
	// Only the site can say what became of the task's write, whatever the helper made of it.
	var finished op.Result
	if err == nil || slices.ContainsFunc(e.writes, func(w op.Write) bool { return mayCommit(t, w) }) {
		args := op.Args{}
		if t.Output != nil && used.Value != nil {
			args["output"] = string(used.Value)
		}
		finished = e.host.Do(ctx, e.call.With("finish", args))
		if finished.Status == op.StatusOK {
			if err != nil {
				e.say("the helper stopped early: " + op.AsError(err).Message)
			}
			e.files = append(e.files, finished.Files...)
			return e.report(finished)
		}
	}
	result := finished
	if err != nil && finished.Status != op.StatusUnknown {
		result = e.withSight(ctx, e.conclude(nil, err))
		result.Fail(err) // a run's status speaks only of the write that commits it
	} else if finished.Status != op.StatusUnknown {
		result.Error = op.AsError(result.Err()).WithHint("Run belay status %s", started.Run)
	}
	if e.call.Args.Bool("keep_open") && (result.Status == op.StatusFailed || result.Status == op.StatusInvalid) {
		result.Status, result.Run = op.StatusFailed, started.Run
		return e.report(result)
	}
	result.State = e.host.Abandon(ctx, e.call, started.Run, op.AsError(result.Err()))
	if result.State == "needs_reconciliation" {
		hint := "Do not repeat it. A person must look: belay reconcile %s"
		if t.Done != nil && finished.Status == op.StatusUnknown && !op.HasCode(finished.Err(), result.State) {
			hint = "Do not repeat it. Ask the site again with belay resume %s"
		}
		result.Status, result.Error = op.StatusUnknown, result.Error.WithHint(hint, started.Run)
	} else if result.Status == op.StatusInvalid {
		result.Status = op.StatusFailed
	}
	return e.report(result)
}

// mayCommit reports whether a write that left may have been the task's own, and not a sign-in or a draft.
func mayCommit(t *task.Bound, w op.Write) bool {
	return w.Approval != "" || w.Outcome == "unknown" || slices.ContainsFunc(t.Writes, func(r policy.Rule) bool {
		return r.Once.On && isAbout(r, &op.Approval{Method: w.Method, URL: w.URL})
	})
}

// own are those of a task's inputs that the helper declares.
func (d *definition) own(values map[string]any) map[string]any {
	inputs := map[string]any{}
	for name, value := range values {
		if d.schemas[name] != nil {
			inputs[name] = value
		}
	}
	return inputs
}

// pin is the helper that a run's done is asked of.
type pin struct {
	Format    int    `json:"format"`
	Workspace string `json:"workspace"`
	Hashes    Hashes `json:"hashes"`
}

func (r *Runner) pinPath(run string) string { return r.home.Join("pins", run+".json") }

// Pin hashes the read helper that a task's done names. keep holds a run to those hashes.
func (r *Runner) Pin(
	ctx context.Context, host Host, call op.Call, name string,
) (keep func(run string) error, err error) {
	e := r.newExecution(host, call.With("call", nil))
	h, err := e.load(ctx, e.within(e.top(), 2*loadLimit), name)
	if err != nil {
		return nil, err
	}
	h.end()
	if h.Kind != kindRead {
		return nil, op.Invalid("bad_helper", "done names %s, which is not a read helper", name).
			WithHint(`Give it kind: "read"`)
	}
	return func(run string) error {
		return home.Replace(r.pinPath(run), mustJSON(pin{proofFormat, call.Workspace, e.sources.hashes()}, " "))
	}, nil
}

// Unpin forgets the pin of a run that is done.
func (r *Runner) Unpin(run string) { _ = os.Remove(r.pinPath(run)) } // most runs have none

// Witness asks a run's pinned helper whether its task is done, in a session that has no page yet.
// The helper answers with a receipt, which is an object, or with "absent".
func (r *Runner) Witness(
	ctx context.Context, host Host, call op.Call, run string, t *task.Bound,
) (task.Finding, map[string]string, error) {
	var pinned pin
	data, err := os.ReadFile(r.pinPath(run))
	if err != nil || json.Unmarshal(data, &pinned) != nil || pinned.Format != proofFormat {
		return task.Neither, nil, op.Failed("not_pinned", "the helper that was pinned for run %s is not known", run).
			WithHint("A person must look: belay reconcile %s", run)
	}
	call.Workspace = pinned.Workspace
	e := r.newExecution(host, call.With("call", nil))
	e.onHold = (&trial{execution: e}).discard
	if edited := e.sources.pin(pinned.Hashes); edited != "" {
		return task.Neither, nil, op.Failed("helper_changed", "%s has changed since the run started, so it cannot say whether the task is done", op.Quote(edited)).
			WithHint("Put it back as it was")
	}
	h, err := e.load(ctx, e.top(), t.Done.Helper)
	if err != nil {
		return task.Neither, nil, err
	}
	defer h.end()
	var used outcome
	err = host.Do(ctx, call.With("open", op.Args{"url": cmp.Or(h.Start, t.Start)})).Err()
	if err == nil {
		used, err = h.use(ctx, e.top(), h.own(t.Values))
	}
	var fields map[string]json.RawMessage
	switch {
	case err != nil:
		return task.Neither, nil, err
	case string(used.Value) == `"absent"`:
		return task.Absent, nil, nil
	case json.Unmarshal(used.Value, &fields) != nil || len(fields) == 0:
		return task.Neither, nil, nil
	}
	receipt := map[string]string{}
	for name, field := range fields {
		var text string
		if json.Unmarshal(field, &text) != nil {
			text = string(field)
		}
		receipt[name] = text
		if text == "" { // a receipt with a hole is one that was not found
			return task.Neither, nil, nil
		}
	}
	return task.Found, receipt, nil
}
