package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"

	"belay/internal/helper/sandbox"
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
			op.Invalid(op.CodeNoHelper, "the task %s names no helper, so there is nothing to run it", file.Name).
				WithHint("Name a model with --model. Or do it once with belay start and finish, run belay helper learn RUN, and add helper: NAME to the task"),
		)
	}
	start := call.With("start",
		op.Args{"task": call.Args["task"], "source": call.Args["source"], "input": call.Args["input"]})
	return r.launch(ctx, host, call, func(ctx context.Context, e *execution) op.Result {
		return e.runTask(ctx, bound, start)
	})
}

// GoOn has the helper of a run that has just been resumed do the steps that are left, and finishes.
func (r *Runner) GoOn(ctx context.Context, host Host, resume op.Call, t *task.Bound) op.Result {
	return r.launch(ctx, host, resume, func(ctx context.Context, e *execution) op.Result {
		return e.runTask(ctx, t, resume.With("open", op.Args{"url": t.Start}))
	})
}

// runTask takes start to the task's first page, and then has its helper do the rest.
func (e *execution) runTask(ctx context.Context, t *task.Bound, start op.Call) op.Result {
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
	started := e.perform(ctx, start, "start")
	if started.Status != op.StatusOK || started.Receipt != nil { // its key may have been committed before
		result := e.report(started)
		result.HelperSkipped = true
		return result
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
		if len(t.Steps()) > 0 {
			if progress, ok := e.host.Do(ctx, e.call.With("progress", nil)).Value.(op.Progress); ok &&
				len(progress.Done) > 0 {
				e.say(progress.String())
			}
		}
		if t.Done != nil && !op.HasCode(finished.Err(), result.State) && !op.HasCode(err, op.CodeAlreadyDone) {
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
	return w.Approval != "" || w.Step != "" || w.Outcome == "unknown" ||
		slices.ContainsFunc(t.Writes, func(r policy.Rule) bool {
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
// The helper answers with a receipt, which is an object, with "absent", or with what partly() gives.
func (r *Runner) Witness(
	ctx context.Context, host Host, call op.Call, run string, t *task.Bound, progress op.Progress,
) (task.Reading, error) {
	unknown := task.Reading{Finding: task.Neither}
	var pinned pin
	data, err := os.ReadFile(r.pinPath(run))
	if err != nil || json.Unmarshal(data, &pinned) != nil || pinned.Format != proofFormat {
		return unknown, op.Failed("not_pinned", "the helper that was pinned for run %s is not known", run).
			WithHint("A person must look: belay reconcile %s", run)
	}
	call.Workspace = pinned.Workspace
	e := r.newExecution(host, call.With("call", nil))
	e.progress = &progress
	e.onHold = (&trial{execution: e}).discard
	if edited := e.sources.pin(pinned.Hashes); edited != "" {
		return unknown, op.Failed("helper_changed", "%s has changed since the run started, so it cannot say whether the task is done", op.Quote(edited)).
			WithHint("Put it back as it was")
	}
	h, err := e.load(ctx, e.top(), t.Done.Helper)
	if err != nil {
		return unknown, err
	}
	defer h.end()
	var used outcome
	err = host.Do(ctx, call.With("open", op.Args{"url": cmp.Or(h.Start, t.Start)})).Err()
	if err == nil {
		used, err = h.use(ctx, e.top(), h.own(t.Values))
	}
	if err != nil {
		return unknown, err
	}
	return readAnswer(t, used.Value)
}

// readAnswer reads what a done helper has returned.
func readAnswer(t *task.Bound, value json.RawMessage) (task.Reading, error) {
	var fields map[string]json.RawMessage
	if string(value) == `"absent"` {
		return task.Reading{Finding: task.Absent}, nil
	}
	if json.Unmarshal(value, &fields) != nil || len(fields) == 0 {
		return task.Reading{Finding: task.Neither}, nil
	}
	reading := task.Reading{Finding: task.Found, Captures: map[string]string{}}
	if step, isPartly := fields[sandbox.PartlyKey]; isPartly {
		delete(fields, sandbox.PartlyKey)
		reading.Finding, reading.Step = task.Partly, textOf(step)
		if steps := t.Steps(); !slices.Contains(steps[:max(0, len(steps)-1)], reading.Step) {
			return task.Reading{Finding: task.Neither},
				op.Failed("bad_helper", "partly names %s, which is not a step before the task's last",
					op.Quote(reading.Step)).
					WithHint("After the last step, return the receipt")
		}
	}
	for name, field := range fields {
		reading.Captures[name] = textOf(field)
		if reading.Captures[name] == "" { // a receipt with a hole is one that was not found
			return task.Reading{Finding: task.Neither}, nil
		}
	}
	return reading, nil
}

func textOf(field json.RawMessage) (text string) {
	if json.Unmarshal(field, &text) != nil {
		return string(field)
	}
	return text
}
