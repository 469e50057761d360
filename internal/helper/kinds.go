package helper

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

// proveRepeatable does an example, undoes it, and does another in a new process.
func (t *trial) proveRepeatable(ctx context.Context, h *instance) {
	input, err := h.bind(h.Examples[0])
	switch {
	case !h.Observe:
		t.list.fail("baseline", unmet("it has no observe"))
		return
	case !h.Check:
		t.list.fail("check_false_before", unmet("it has no check"))
		return
	case err != nil:
		t.list.fail("first_example", err)
		return
	}
	observe := func() (json.RawMessage, error) { return h.observe(ctx, t.frame(), input) }
	baseline, err := observe()
	t.note("baseline", h, outcome{After: baseline}, nil, err)
	if !t.list.judge("baseline", err, "%s", showJSON(baseline, 300)) {
		return
	}
	t.judgeCheckBefore(ctx, h)
	first, firstSteps, err := t.try(ctx, h, "first example", h.Examples[0])
	if err == nil {
		err = idleness(firstSteps)
	}
	// The reset runs even after a failure, so that the next proof has the same baseline.
	passed := t.list.judge("first_example", err, "%s gave %s", showJSON(first.Input, 300), showJSON(first.After, 300))
	reset := func() bool { return t.reset(ctx, h, input, baseline) }
	if !passed && len(firstSteps) == 0 || !reset() || !passed {
		return
	}
	if sameJSON(first.After, baseline) {
		t.list.fail("first_example",
			unmet("observe gives %s before and after, so nothing shows that it worked", showJSON(baseline, 300)))
	}
	if !t.otherExamples(ctx, h, first, firstSteps, reset) {
		return
	}
	t.refuseInvalid(ctx, h, observe)
	t.elsewhere(ctx, func() ([]step, error) {
		_, steps, err := t.tryAfresh(ctx, "another viewport", h.Examples[0])
		return steps, err
	})
	reset()
}

func (t *trial) judgeCheckBefore(ctx context.Context, h *instance) {
	for _, example := range h.Examples {
		input, err := h.bind(example)
		if err != nil {
			continue // the example's own line says so
		}
		now, err := h.observe(ctx, t.frame(), input)
		held := false
		if err == nil {
			held, err = h.holds(ctx, t.frame(), input, now, now)
		}
		if err == nil && held {
			err = unmet("it is already true for %s, with nothing done", showJSON(input, 300))
		}
		t.list.judge("check_false_before", err, "for %s", op.Count(len(h.Examples), "example"))
	}
}

// idleness finds a run that did nothing, or that clicked again to no purpose.
func idleness(steps []step) error {
	if len(steps) == 0 {
		return unmet("it took no action")
	}
	for i, s := range steps[1:] {
		if s.Op == "click" && steps[i].Op == "click" && !s.changed && reflect.DeepEqual(s.Args, steps[i].Args) {
			return unmet("%s clicks the same target twice, and the second click changes nothing that shows", s.at)
		}
	}
	return nil
}

func (t *trial) otherExamples(
	ctx context.Context, h *instance, first outcome, firstSteps []step, reset func() bool,
) (atBaseline bool) {
	others := h.Examples[1:]
	if len(h.Input) == 0 { // there is only one thing that it can be asked
		others = h.Examples[:1]
	} else if len(others) == 0 {
		t.list.fail("second_example", unmet("it has only one example"))
	}
	for i, example := range others {
		used, steps, err := t.tryAfresh(ctx, fmt.Sprintf("example %d", i+2), example)
		switch {
		case len(h.Input) > 0 && sameJSON(used.Input, first.Input):
			err = unmet("it is the same as the first")
		case len(h.Input) > 0 && slices.Equal(spell(steps), spell(firstSteps)):
			err = unmet("it ignores its input: %s and %s took the same actions", showJSON(first.Input, 300),
				showJSON(used.Input, 300))
		case err == nil:
			err = idleness(steps)
		}
		t.list.judge("second_example", err, "%s gave %s", showJSON(used.Input, 300), showJSON(used.After, 300))
		if len(steps) > 0 && !reset() {
			return false
		}
	}
	return true
}

func (t *trial) reset(ctx context.Context, h *instance, input, baseline json.RawMessage) bool {
	if !h.Reset {
		return t.list.fail("reset", unmet("it has no reset"))
	}
	from := len(t.steps)
	var now json.RawMessage
	_, err := h.invoke(ctx, t.frame(), "reset")
	steps, back := t.steps[from:], false
	if err == nil {
		back, err = h.observeUntil(ctx, t.frame(), input, &now,
			func() (bool, error) { return sameJSON(now, baseline), nil })
	}
	switch {
	case err != nil:
	case !back:
		err = unmet("it gave %s, and the baseline is %s", showJSON(now, 300), showJSON(baseline, 300))
	case !slices.ContainsFunc(steps, func(s step) bool { return !s.Has(op.Navigates) && s.Op != "reload" }):
		err = unmet("it must use the page's own controls, and loading the page again is not one")
	}
	t.note("reset", h, outcome{After: now}, steps, err)
	return t.list.judge("reset", err, "%s", showJSON(now, 300))
}

// proveRead does each example twice, from the same page.
func (t *trial) proveRead(ctx context.Context, h *instance) {
	home := t.host.URL(ctx, t.call)
	goHome := func() error {
		if len(t.steps) == 0 {
			return nil
		}
		return t.ask(ctx, "open", op.Args{"url": home}).Err()
	}
	where := func() (json.RawMessage, error) { return mustJSON(t.host.URL(ctx, t.call), ""), nil }
	baseline, _ := where()
	t.note("baseline", h, outcome{After: baseline}, nil, nil)
	t.list.judge("baseline", nil, "%s", showJSON(baseline, 300))
	var values []json.RawMessage
	again := func(i int, stage string) ([]step, error) {
		used, steps, err := t.tryAfresh(ctx, stage, h.Examples[i])
		if err == nil && !sameJSON(used.Value, values[i]) {
			err = unmet("%s gave %s, and then %s", showJSON(used.Input, 300), showJSON(values[i], 300),
				showJSON(used.Value, 300))
		}
		return steps, err
	}
	for i, example := range h.Examples {
		used, _, err := t.try(ctx, h, fmt.Sprintf("example %d", i+1), example)
		if err == nil && used.Value == nil {
			err = unmet("it gives no value")
		}
		values = append(values, used.Value)
		err = errors.Join(err, goHome())
		if !t.list.judge("first_example", err, "%s gave %s", showJSON(used.Input, 300), showJSON(used.Value, 300)) {
			return
		}
		_, err = again(i, fmt.Sprintf("example %d again", i+1))
		if !t.list.judge("second_example", errors.Join(err, goHome()), "%s", op.Count(i+1, "example")) {
			return
		}
	}
	t.refuseInvalid(ctx, h, where)
	t.elsewhere(ctx, func() ([]step, error) { return again(0, "another viewport") })
	if err := goHome(); err != nil {
		t.list.fail("viewport", err)
	}
}

// proveCommit takes each example, in a session of its own, as far as the write that a person would be asked about.
func (t *trial) proveCommit(ctx context.Context, h *instance) error {
	file, err := taskOf(t.call)
	if err != nil {
		return err
	}
	guarded := slices.DeleteFunc(slices.Clone(file.Writes),
		func(r policy.Rule) bool { return r.Then != policy.Approve && !r.Once.On })
	if len(guarded) == 0 &&
		slices.ContainsFunc(file.Writes, func(r policy.Rule) bool { return r.Then == policy.Allow }) {
		return op.Invalid("would_commit", "the task allows writes and holds none, so a proof could commit").
			WithHint("Give its last write once: true, or then: approve")
	}
	var firstSteps []string
	var firstInput json.RawMessage
	for i, example := range h.Examples {
		line := "second_example"
		if i == 0 {
			line = "first_example"
		}
		passed := t.rehearsing(ctx, line, example, func() bool {
			if i == 0 {
				where := func() (json.RawMessage, error) { return mustJSON(t.host.URL(ctx, t.call), ""), nil }
				baseline, _ := where()
				t.note("baseline", h, outcome{After: baseline}, nil, nil)
				t.list.judge("baseline", nil, "a new session at %s", showJSON(baseline, 300))
				t.refuseInvalid(ctx, h, where)
			}
			used, steps, held, err := t.reachHold(ctx, fmt.Sprintf("example %d", i+1), example, guarded)
			if i == 0 {
				firstSteps, firstInput = spell(steps), used.Input
			} else if err == nil && !sameJSON(used.Input, firstInput) && slices.Equal(spell(steps), firstSteps) {
				err = unmet("it ignores its input: %s and %s took the same actions", showJSON(firstInput, 300),
					showJSON(used.Input, 300))
			}
			return t.list.judge(line, err, "%s: %s%s", showJSON(used.Input, 300), held, unreached(file.Steps()))
		})
		if !passed {
			return nil
		}
	}
	t.rehearsing(ctx, "viewport", h.Examples[0], func() bool {
		t.elsewhere(ctx, func() ([]step, error) {
			_, steps, _, err := t.reachHold(ctx, "another viewport", h.Examples[0], guarded)
			if len(h.Examples) == 1 {
				t.list.judge("second_example", err, "it has one example, which was done again")
			}
			return steps, err
		})
		return true
	})
	t.list.judge("discarded", nil, "%s", strings.Join(t.discarded, ", "))
	return nil
}

func taskOf(call op.Call) (*task.Task, error) {
	source, err := base64.StdEncoding.DecodeString(call.Args.String("source"))
	if err != nil {
		return nil, op.Invalid("bad_argument", "the task's source is not base64")
	}
	return task.Parse(call.Args.String("task"), source)
}

// rehearsing runs prove in a new session that has started the task. A failure to start is line's.
func (t *trial) rehearsing(ctx context.Context, line string, example map[string]any, prove func() bool) bool {
	own := t.call.Session
	t.call.Session = "proof-" + strings.ToLower(rand.Text()[:10])
	defer func() {
		t.ask(context.WithoutCancel(ctx), "close", nil)
		t.call.Session = own
	}()
	start := t.call.With("start",
		op.Args{"task": t.call.Args["task"], "source": t.call.Args["source"], "input": example})
	if err := t.host.Rehearse(ctx, start).Err(); err != nil {
		return t.list.fail(line, err)
	}
	return t.connect(ctx) && t.judgePage(ctx) && prove()
}

func (t *trial) reachHold(
	ctx context.Context, stage string, example map[string]any, guarded []policy.Rule,
) (used outcome, steps []step, held string, err error) {
	used, steps, err = t.tryAfresh(ctx, stage, example)
	failure, _ := errors.AsType[*sandbox.Failure](err)
	switch {
	case err == nil:
		return used, steps, "", unmet("it ended without reaching a held write")
	case failure == nil || !op.HasCode(err, op.CodeHeldWrite):
		return used, steps, "", err
	}
	approval := failure.Result.Approval
	held = approval.Summary
	last := &t.states[len(t.states)-1]
	last.After = mustJSON(map[string]any{"held": approval.Method + " " + approval.URL, "fields": approval.Fields}, "")
	last.Error = ""
	if all := policy.Steps(guarded); len(all) > 0 && approval.Step != all[0].Step {
		return used, steps, held, unmet("it was held at %s, before it reached the step %s", held, all[0].Step)
	}
	if len(guarded) > 0 && !slices.ContainsFunc(guarded, func(r policy.Rule) bool { return isAbout(r, approval) }) {
		return used, steps, held, unmet("it was held at %s, which is not the task's write", held)
	}
	return used, steps, held, nil
}

// unreached names the steps of a transaction that follow the first, at which a proof stops.
func unreached(steps []string) string {
	if len(steps) < 2 {
		return ""
	}
	return ". Not reached, as that needs " + steps[0] + " to be sent: " + strings.Join(steps[1:], ", ")
}

// isAbout reports whether a rule names what is held. A write that no rule names is held too, with no require to meet.
func isAbout(rule policy.Rule, held *op.Approval) bool {
	method, path, _ := strings.Cut(rule.Request, " ")
	address, err := url.Parse(held.URL)
	if rule.Request == "" || err != nil {
		return err == nil
	}
	for strings.Contains(path, "{{") { // an input stands for anything
		before, rest, _ := strings.Cut(path, "{{")
		_, after, _ := strings.Cut(rest, "}}")
		path = before + "*" + after
	}
	path = strings.TrimSuffix(path, "/")
	return op.Glob(strings.ToUpper(method), held.Method) &&
		(op.Glob(path, strings.TrimSuffix(address.Path, "/")) || op.Glob(path+"*", held.URL))
}
