package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
)

const (
	// checkPatience is how long a check may take to hold, unless the helper or its caller sets a time.
	checkPatience = 5 * time.Second
	longestPause  = 200 * time.Millisecond
)

// instance is a helper, loaded in a process of its own.
type instance struct {
	*definition
	e       *execution
	process *sandbox.Process
	end     func()
}

// outcome is one use of a helper.
type outcome struct {
	Input  json.RawMessage `json:"input,omitempty"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
}

func (e *execution) load(ctx context.Context, f frame, name string) (*instance, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if _, err := e.sources.get(fileOf(name)); op.HasCode(err, op.CodeNoFile) {
		return nil, op.Invalid(op.CodeNoHelper, "there is no %s in the workspace %s", fileOf(name),
			op.Quote(e.sources.dir)).
			WithHint("Run belay helper list, or belay helper new %s", name)
	} else if err != nil {
		return nil, err
	}
	p, end, err := e.runner.process()
	if err != nil {
		return nil, err
	}
	h := &instance{e: e, process: p, end: end}
	f.loading = true
	exported, err := e.runner.bundles.Load(ctx, p, e.reach(f), fileOf(name))
	if err == nil {
		h.definition, err = parseDefinition(name, exported)
	}
	if err != nil {
		end()
		return nil, err
	}
	return h, nil
}

func (e *execution) callHelper(
	ctx context.Context, f frame, name string, given map[string]any,
) (json.RawMessage, error) {
	h, err := e.load(ctx, f, name)
	if err != nil {
		return nil, err
	}
	defer h.end()
	if h.limit > 0 && f.depth == 0 && e.call.Op == "call" && e.call.Timeout == 0 {
		f.deadline = e.now().Add(h.limit)
	}
	used, err := h.use(ctx, f, given)
	return used.Value, err
}

// invoke calls one of the helper's functions. Only run and reset may act.
func (h *instance) invoke(
	ctx context.Context, f frame, function string, args ...json.RawMessage,
) (json.RawMessage, error) {
	f.helpers = append(slices.Clip(f.helpers), h.definition)
	if function != "run" && function != "reset" {
		f.readOnly = function
	}
	for i := range args {
		if args[i] == nil {
			args[i] = json.RawMessage("null")
		}
	}
	return h.process.Invoke(ctx, h.e.reach(f), function, args...)
}

func (h *instance) observe(ctx context.Context, f frame, input json.RawMessage) (json.RawMessage, error) {
	if !h.Observe {
		return nil, nil
	}
	return h.invoke(ctx, f, "observe", input)
}

func (h *instance) holds(ctx context.Context, f frame, input, before, after json.RawMessage) (bool, error) {
	verdict, err := h.invoke(ctx, f, "check", input, before, after)
	return !slices.Contains([]string{"", "false", "null", "0", `""`}, string(verdict)), err
}

// use validates, observes, runs, and then observes until the check holds.
func (h *instance) use(ctx context.Context, f frame, given map[string]any) (o outcome, err error) {
	o.Input, err = h.bind(given)
	if err != nil {
		return o, err
	}
	f = h.e.within(f, h.limit)
	if h.Kind == kindRead && f.reading == nil {
		// The limit travels with each call, so it holds in whatever session that comes to open.
		reading := make(chan struct{})
		defer close(reading)
		f.reading = reading
	}
	if h.Check { // nothing else looks at the state before
		o.Before, err = h.observe(ctx, f, o.Input)
		if err != nil {
			return o, err
		}
	}
	if h.Run {
		o.Value, err = h.invoke(ctx, f, "run", o.Input)
		if err != nil {
			return o, err
		}
	}
	held, err := h.observeUntil(ctx, f, o.Input, &o.After, func() (bool, error) {
		if !h.Check {
			return true, nil
		}
		return h.holds(ctx, f, o.Input, o.Before, o.After)
	})
	if err == nil && !held {
		err = op.Failed(op.CodeCheckFailed, "%s ran, but its check does not hold: before %s, after %s", h.name,
			showJSON(o.Before, 600), showJSON(o.After, 600)).
			WithHint("Look at the page before you repeat it")
	}
	if o.Value == nil {
		o.Value = o.After
	}
	return o, err
}

// observeUntil observes into seen until it is as wanted, or patience ends. An
// observation may throw meanwhile, as when the page is between two states.
func (h *instance) observeUntil(
	ctx context.Context, f frame, input json.RawMessage, seen *json.RawMessage, wanted func() (bool, error),
) (ok bool, err error) {
	const margin = 250 * time.Millisecond // so that the last look is not cut short
	patience := h.e.within(f, cmp.Or(h.limit, h.e.call.Timeout, checkPatience))
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		var now json.RawMessage
		now, err = h.observe(ctx, f, input)
		if err == nil {
			*seen = now
			ok, err = wanted()
		}
		passing := err == nil || op.HasCode(err, op.CodeScriptError) || op.HasCode(err, op.CodePageChanged) ||
			op.HasCode(err, op.CodeNoMatch)
		if ok && err == nil || !passing || h.e.left(patience) < pause+margin {
			return ok && err == nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
