// Package agent takes a task to its receipt in the cheapest way that works: by
// its helper, and failing that by a model or an outside agent, in the same run.
// It must never decide what a call may do, approve anything, or call a run done:
// the daemon does, and treats it as it does any other agent.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"belay/internal/agent/model"
	"belay/internal/front/tools"
	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/run"
)

// Job is one task to carry out, and who does what its helper cannot.
type Job struct {
	// Do makes a call as an agent that is bound to the task.
	Do   func(context.Context, op.Call) op.Result
	Base op.Call // the session, tenant and folders of every call, and any limit on time
	Home string  // belay's own folder, which the model may not touch
	Path string  // of the task file
	Task *task.Bound

	Model   *model.Client
	Context int // the tokens beyond which the conversation is begun afresh; zero means DefaultContext
	// Outside stands in for Model. It runs another agent, which gets the prompt, to its end.
	Outside func(ctx context.Context, prompt string) error

	Learn bool // save a helper after a success without one
	// Decide, if set, has a person decide an approval, and reports whether they did.
	Decide func(ctx context.Context, held op.Result) bool
	// Progress, if set, is told of each step.
	Progress func(line string)
}

// Suspended is a job that waits for an approval. It may be stored, and holds no key.
type Suspended struct {
	Approval string    `json:"approval"`
	Run      string    `json:"run"`
	Started  time.Time `json:"started"`
	InHelper bool      `json:"in_helper,omitempty"` // it is the helper that waits
	Repair   bool      `json:"repair,omitempty"`    // the helper failed in this run
	Wrote    bool      `json:"wrote,omitempty"`
	Journal  []string  `json:"journal,omitempty"` // a line for each step so far
	Usage    op.Usage  `json:"usage"`
}

// driver is a job under way.
type driver struct {
	Job
	Suspended
	box       *tools.Box
	deadline  time.Time // or zero
	limitName string    // names the limit that deadline is
}

// Run carries out a job, or goes on with it if its session has it open.
// Its result has the steps, tokens and cost in Usage. If it stops at an approval, it also gives what Continue needs.
func Run(ctx context.Context, job Job) (op.Result, *Suspended) {
	d := newDriver(job, Suspended{Started: time.Now()})
	if err := d.check(ctx); err != nil {
		return op.Failure(err), nil
	}
	return d.leave(ctx, d.begin(ctx))
}

// Continue waits for the approval at which a job was suspended, and goes on from there.
func Continue(ctx context.Context, job Job, at Suspended) (op.Result, *Suspended) {
	wait := map[string]any{"approval": at.Approval}
	if job.Base.Timeout > 0 { // it is the person's time, and not the model's
		wait["timeout"] = job.Base.Timeout.String()
		job.Base.Timeout = 0
	}
	d := newDriver(job, at)
	if err := d.check(ctx); err != nil {
		return op.Failure(err), &at
	}
	outcome := d.tool(ctx, "wait", wait)
	if outcome.Status != op.StatusOK && outcome.Approval == nil && outcome.Run == "" { // the wait itself has failed
		return outcome, &at
	}
	if d.InHelper {
		return d.leave(ctx, d.afterHelper(ctx, outcome))
	}
	if !isHeld(outcome) {
		d.remember("wait for approval " + at.Approval + " -> " + headline(outcome))
	}
	return d.leave(ctx, d.takeOver(ctx, outcome, decidedNews+outcome.String()))
}

func newDriver(job Job, at Suspended) *driver {
	d := &driver{Job: job, Suspended: at}
	d.box = &tools.Box{
		Do:   d.do,
		Base: job.Base,
		Home: job.Home,
		Task: &tools.TaskFile{Path: job.Path, Source: []byte(job.Task.Source)},
	}
	if limit := job.Task.Limits.Time; limit > 0 {
		d.deadline, d.limitName = at.Started.Add(limit), "its time limit of "+limit.String()
	}
	end := time.Now().Add(job.Base.Timeout)
	if job.Base.Timeout > 0 && (d.deadline.IsZero() || end.Before(d.deadline)) {
		d.deadline, d.limitName = end, "its --timeout of "+job.Base.Timeout.String()
	}
	return d
}

func (d *driver) say(format string, args ...any) {
	if d.Progress != nil {
		d.Progress(fmt.Sprintf(format, args...))
	}
}

// check finds what would stop the job, before there is a browser.
func (d *driver) check(ctx context.Context) error {
	switch limit := d.Task.Limits.Cost; {
	case limit > 0 && d.Model == nil:
		return op.Invalid("cost_unknown", "the task may cost at most $%g, and belay cannot see what an outside agent spends", limit).
			WithHint("Use --model, or take cost out of limits")
	case limit > 0 && d.Model.Prices == nil:
		return op.Invalid("cost_unknown", "the task may cost at most $%g, and the model's prices are not known", limit).
			WithHint(model.PricesHint)
	case d.Model == nil:
		return nil
	}
	reply, err := d.Model.Check(ctx)
	if reply != nil {
		d.Usage.Add(reply.Usage)
	}
	if err != nil && d.Task.Helper != "" && (d.Run == "" || d.InHelper) && op.AsError(err).Status != op.StatusInvalid {
		d.say("warning: %v", err) // the helper may not need it
		return nil
	}
	return err
}

// do makes a call, and at a hold lets a person decide.
func (d *driver) do(ctx context.Context, call op.Call) op.Result {
	if !d.deadline.IsZero() && call.Timeout > 0 && !call.Args.Has("approval") {
		call.Timeout = min(call.Timeout, max(time.Until(d.deadline), time.Second))
	}
	result := d.Do(ctx, call)
	for isHeld(result) && d.Decide != nil && d.Decide(ctx, result) {
		result = d.Do(ctx, call.With("wait", op.Args{"approval": result.Approval.ID}))
	}
	d.Wrote = d.Wrote || len(result.Writes) > 0
	return result
}

// tool makes a call of the driver's own, whose files are saved as an agent's are.
func (d *driver) tool(ctx context.Context, name string, args map[string]any) op.Result {
	data, err := json.Marshal(args)
	if err != nil {
		return op.Failure(err)
	}
	return d.box.Call(ctx, name, data).Result
}

// finish asks the site whether the task is done.
func (d *driver) finish(ctx context.Context) op.Result {
	return d.tool(ctx, "task", map[string]any{"do": "finish"})
}

// pollApproval gives what came of an approval, or that it is still held.
func (d *driver) pollApproval(ctx context.Context, id string) op.Result {
	return d.tool(ctx, "wait", map[string]any{"approval": id, "timeout": "1s"})
}

func isHeld(r op.Result) bool { return r.Status == op.StatusWaiting && r.Approval != nil }

// ended reports whether a result says that the job's run is over.
func (d *driver) ended(r op.Result) bool {
	return r.Run == d.Run && r.State != "" && r.State != run.Open
}

func (d *driver) begin(ctx context.Context) op.Result {
	if d.Task.Helper == "" {
		return d.start(ctx)
	}
	d.say("trying the helper %s", d.Task.Helper)
	d.InHelper = true
	return d.afterHelper(ctx,
		d.tool(ctx, "task", map[string]any{"do": "run", "input": d.Task.Values, "keep_open": true}))
}

func (d *driver) afterHelper(ctx context.Context, result op.Result) op.Result {
	d.Run = cmp.Or(result.Run, d.Run)
	if result.Status != op.StatusFailed && result.Status != op.StatusInvalid || d.ended(result) {
		return result
	}
	d.InHelper = false
	d.say("the helper stopped: %s", headline(result))
	if d.Run == "" { // it could not even be loaded
		return d.start(ctx)
	}
	d.Repair = true
	d.remember("the task's helper did the first steps, and then: " + headline(result))
	return d.takeOver(ctx, result,
		"The task's helper failed part way. Go on from the page as it is. What the helper did:\n"+result.String())
}

func (d *driver) start(ctx context.Context) op.Result {
	started := d.tool(ctx, "task", map[string]any{"do": "start", "input": d.Task.Values})
	if op.HasCode(started.Err(), op.CodeRunOpen) { // an earlier command left this very job unfinished
		started = d.tool(ctx, "task", map[string]any{"do": "status"})
		if started.Approval != nil {
			started = d.pollApproval(ctx, started.Approval.ID)
		}
	}
	d.Run = started.Run
	if d.Run == "" || started.State != run.Open || started.Status == op.StatusUnknown {
		return started
	}
	d.say("started run %s", d.Run)
	return d.takeOver(ctx, started, started.String())
}

// takeOver hands the open run to the model or the outside agent, unless last has ended or suspended it.
func (d *driver) takeOver(ctx context.Context, last op.Result, news string) op.Result {
	work := ctx
	if !d.deadline.IsZero() {
		var cancel context.CancelFunc
		work, cancel = context.WithDeadline(ctx, d.deadline)
		defer cancel()
	}
	err := d.loadUsage(ctx)
	switch {
	case err != nil || isHeld(last) || d.ended(last):
	case d.Model == nil:
		last, err = d.delegate(ctx, work, news)
	default:
		showsPage := last.Page != nil && !d.Repair && len(d.Journal) == 0
		c := &conversation{driver: d}
		last, err = c.converse(ctx, work, news, showsPage)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		err = op.Failed("interrupted", "it was interrupted")
	case err != nil && work.Err() != nil:
		err = op.Failed(op.CodeLimit, "it reached %s", d.limitName)
	case err == nil && isHeld(last):
		return last
	}
	return d.conclude(context.WithoutCancel(ctx), last, err)
}

// loadUsage counts what earlier commands have spent on the run, so that a restart does not renew its limits.
func (d *driver) loadUsage(ctx context.Context) error {
	if d.Model == nil || d.Approval != "" {
		return nil
	}
	shown := d.Do(ctx, d.Base.With("trace show", op.Args{"run": d.Run}))
	var steps []struct{ Usage op.Usage }
	data, err := json.Marshal(shown.Value)
	err = cmp.Or(shown.Err(), err, json.Unmarshal(data, &steps))
	if err != nil {
		return err
	}
	for _, step := range steps {
		d.Usage.Add(step.Usage)
	}
	return nil
}

// conclude ends the run. cause is why it was given up, or nil if it has ended by itself with last.
func (d *driver) conclude(ctx context.Context, last op.Result, cause error) op.Result {
	if cause != nil && d.Wrote && d.Task.Done != nil { // the site may have it, whatever stopped the work
		last = d.finish(ctx)
	}
	args := op.Args{"run": d.Run, "as": run.Failed}
	if cause != nil {
		why := op.AsError(cause)
		args["why"] = why.Message
		if slices.Contains([]string{op.CodeLimit, "circles", "interrupted", "cost_unknown"}, why.Code) {
			args["as"] = run.Stopped
		}
	}
	result := d.Do(ctx, d.Base.With("run end", args))
	if result.State == run.Done {
		if last.State == run.Done && last.Status == op.StatusOK {
			result = last // which names the files that were delivered
		}
		d.learn(ctx, &result)
	} else if cause != nil && result.Status == op.StatusFailed && result.State != "" {
		result.Error.Code = op.AsError(cause).Code
		result.Error.Hint = cmp.Or(op.AsError(cause).Hint, "See belay trace "+d.Run)
	}
	return result
}

// leave adds the tally to the last result, and closes the session of a run that has ended.
func (d *driver) leave(ctx context.Context, result op.Result) (op.Result, *Suspended) {
	if d.Model != nil {
		result.Usage = new(d.Usage)
	}
	if u := d.Usage; u.Turns > 0 {
		result.Say(fmt.Sprintf("model: %s, %s, %s", op.Count(u.Turns, "turn"), op.Count(u.Steps, "step"), u))
	}
	if isHeld(result) {
		d.Approval, result.Run, result.State = result.Approval.ID, d.Run, run.Open
		return result, &d.Suspended
	}
	if result.Run != "" && result.State != run.Open {
		d.Do(context.WithoutCancel(ctx), d.Base.With("close", nil))
	}
	return result, nil
}
