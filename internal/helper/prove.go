package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"belay/internal/op"
)

// trial is one proof under way.
type trial struct {
	*execution
	list      checklist
	name      string
	def       *definition
	whole     frame
	states    []state
	longest   time.Duration
	uses      int
	discarded []string // approvals
	product   string   // of the browser
	protocol  string
}

// state is what a proof saw at one stage.
type state struct {
	Stage string `json:"stage"`
	PID   int    `json:"process,omitempty"`
	outcome
	Steps []string `json:"steps,omitempty"`
	Error string   `json:"error,omitempty"`
}

// Prove carries out helper prove.
func (r *Runner) Prove(ctx context.Context, host Host, call op.Call) op.Result {
	t := &trial{execution: r.newExecution(host, call), name: call.Args.String("name")}
	t.whole, t.onHold = t.top(), t.discard
	outside := surveyAround(t.sources.workspace)
	h, err := t.load(ctx, t.within(t.whole, 2*loadLimit), t.name)
	if err != nil {
		return op.Failure(err)
	}
	defer h.end()
	t.def, t.list = h.definition, newChecklist(h.Kind)
	if len(h.Examples) == 0 && len(h.Input) == 0 {
		h.Examples = []map[string]any{{}}
	}
	switch {
	case (h.Kind == kindCommit) != call.Args.Has("task"):
		return op.Failure(
			op.Invalid("bad_argument", "--task is for a commit helper, which needs it; %s is %s", t.name, h.Kind).
				WithHint("Prove a commit helper with belay helper prove %s --task TASK", t.name),
		)
	case len(h.Examples) == 0:
		t.list.fail("first_example", unmet("it has no examples"))
	case h.Kind == kindCommit:
		if err := t.proveCommit(ctx, h); err != nil {
			return op.Failure(err)
		}
	case !t.begin(ctx):
	case h.Kind == kindRead:
		t.proveRead(ctx, h)
	default:
		t.proveRepeatable(ctx, h)
	}
	if ctx.Err() != nil {
		return t.report(op.Failure(ctx.Err()))
	}
	t.judgeWhole(outside)
	return t.verdict(ctx)
}

// discard stands in for the person whom a hold would wait for.
func (t *trial) discard(ctx context.Context, held op.Result) op.Result {
	if err := t.host.Discard(context.WithoutCancel(ctx), held.Approval.ID, "a proof never commits"); err != nil {
		t.list.fail("discarded", err)
		return op.Failure(op.Unknown("not_discarded", "%s could not be discarded: %v", held.Approval.ID, err))
	}
	t.discarded = append(t.discarded, held.Approval.ID)
	result := op.Failure(
		op.Denied(op.CodeHeldWrite, "it reached a write that needs approval, which only a commit helper's proof may: %s",
			held.Error.Message),
	)
	result.Approval = held.Approval
	return result
}

// ask is a call of the proof's own, not the helper's.
func (t *trial) ask(ctx context.Context, name string, args op.Args) op.Result {
	result := t.host.Do(ctx, t.call.With(name, args))
	if result.Status == op.StatusWaiting && result.Approval != nil {
		return t.discard(ctx, result)
	}
	return result
}

// begin goes to the helper's start, if it has one, and judges the connection and the page.
func (t *trial) begin(ctx context.Context) bool {
	if t.def.Start != "" {
		if err := t.ask(ctx, "open", op.Args{"url": t.def.Start}).Err(); err != nil {
			return t.connect(ctx) && t.list.fail("page", err)
		}
	}
	return t.connect(ctx) && t.judgePage(ctx)
}

func (t *trial) connect(ctx context.Context) bool {
	var err error
	t.product, t.protocol, err = t.host.Browser(ctx, t.call)
	return t.list.judge("connection", err, "%s, CDP %s", t.product, t.protocol)
}

func (t *trial) judgePage(ctx context.Context) bool {
	seen := t.ask(ctx, "viewport", nil)
	switch page := seen.Page; {
	case seen.Err() != nil:
		return t.list.fail("page", seen.Err())
	case !t.def.worksOn(page.URL):
		return t.list.fail("page",
			unmet("the tab is at %s, and its sites are %s", op.Quote(op.Clip(page.URL, 200)), t.def.sites))
	case t.def.Title != "" && page.Title != t.def.Title:
		return t.list.fail("page",
			unmet("the title is %s, not %s", op.Quote(op.Clip(page.Title, 200)), op.Quote(t.def.Title)))
	default:
		return t.list.judge("page", nil, "%s at %s", op.Quote(op.Clip(page.Title, 200)),
			op.Quote(op.Clip(page.URL, 200)))
	}
}

func (t *trial) limit() time.Duration {
	spec, _ := op.Lookup("call")
	return cmp.Or(t.def.limit, spec.Timeout)
}

func (t *trial) frame() frame { return t.within(t.whole, t.limit()) }

// try uses the helper once, as call would, and gives the actions that took.
func (t *trial) try(ctx context.Context, h *instance, stage string, given map[string]any) (outcome, []step, error) {
	from, began := len(t.steps), time.Now()
	t.measured = false
	used, err := h.use(ctx, t.frame(), given)
	t.longest, t.uses = max(t.longest, time.Since(began)), t.uses+1
	if op.HasCode(err, op.CodeTimeout) {
		t.list.fail("time", err)
	}
	steps := t.steps[from:]
	t.note(stage, h, used, steps, err)
	return used, steps, err
}

// tryAfresh is try in a new process.
func (t *trial) tryAfresh(ctx context.Context, stage string, given map[string]any) (outcome, []step, error) {
	h, err := t.load(ctx, t.frame(), t.name)
	if err != nil {
		return outcome{}, nil, err
	}
	defer h.end()
	return t.try(ctx, h, stage, given)
}

func (t *trial) note(stage string, h *instance, seen outcome, steps []step, err error) {
	s := state{Stage: stage, PID: h.process.PID(), outcome: seen, Steps: spell(steps)}
	if err != nil {
		s.Error = op.AsError(err).Message
	}
	t.states = append(t.states, s)
}

func spell(steps []step) []string {
	lines := make([]string, len(steps))
	for i, s := range steps {
		lines[i] = s.Op + " " + op.Clip(string(mustJSON(s.Args, "")), 1000)
	}
	return lines
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // undefined is left as nil
	return reflect.DeepEqual(x, y)
}

// refuseInvalid gives the helper an input outside its schema. observe gives the state that must not change.
func (t *trial) refuseInvalid(ctx context.Context, h *instance, observe func() (json.RawMessage, error)) {
	invalid := t.def.invalidInput()
	before, err := observe()
	if err != nil {
		t.list.fail("invalid_input", err)
		return
	}
	from := len(t.steps)
	_, refusal := h.use(ctx, t.frame(), invalid)
	after, err := observe()
	t.note("invalid input", h, outcome{Input: mustJSON(invalid, ""), Before: before, After: after}, t.steps[from:],
		refusal)
	switch {
	case err != nil:
	case refusal == nil || op.AsError(refusal).Status != op.StatusInvalid || len(t.steps) > from:
		err = unmet("%s was not refused untouched", showJSON(mustJSON(invalid, ""), 300))
	case !sameJSON(before, after):
		err = unmet("the state went from %s to %s", showJSON(before, 300), showJSON(after, 300))
	}
	t.list.judge("invalid_input", err, "%s, and the state is unchanged", showJSON(mustJSON(invalid, ""), 300))
}

// invalidInput is the first example with one value that its schema refuses.
func (d *definition) invalidInput() map[string]any {
	input := map[string]any{}
	maps.Copy(input, d.Examples[0])
	for _, name := range d.inputNames() {
		for _, wrong := range []any{"not a valid value", -1e15, []any{nil}, nil} {
			if _, err := d.schemas[name].Convert(wrong); err != nil {
				input[name] = wrong
				return input
			}
		}
	}
	input["not an input"] = true
	return input
}

// elsewhere runs use in a viewport of another size, scrolled if the page can be made to scroll.
func (t *trial) elsewhere(ctx context.Context, use func() ([]step, error)) {
	const shift, least = 64, 200
	first := t.ask(ctx, "viewport", nil)
	if first.Err() != nil {
		t.list.fail("viewport", first.Err())
		return
	}
	was := first.Page
	content, _ := first.Value.(int)
	size := op.Args{
		"width":  was.Width * 5 / 6,
		"height": max(min(was.Height*3/4, content-shift), least),
		"scroll": shift,
	}
	if was.ScrollY > 0 && was.ScrollY < 2*shift {
		size["scroll"] = was.ScrollY + shift
	}
	moved := t.ask(ctx, "viewport", size)
	defer t.ask(context.WithoutCancel(ctx), "viewport",
		op.Args{"width": was.Width, "height": was.Height, "scroll": was.ScrollY})
	if moved.Err() != nil {
		t.list.fail("viewport", moved.Err())
		return
	}
	where := fmt.Sprintf("%dx%d scrolled to %d", moved.Page.Width, moved.Page.Height, moved.Page.ScrollY)
	steps, err := use()
	i := slices.IndexFunc(steps, func(s step) bool { return s.Op == "mouse" && s.Args.Has("x") })
	if i >= 0 && !t.measured {
		err = unmet("%s uses remembered coordinates: it moves the mouse, and has measured nothing with box",
			steps[i].at)
	} else if err != nil {
		err = unmet("at %s: %s", where, op.AsError(err).Message)
	}
	t.list.judge("viewport", err, "%s", where)
}

// judgeWhole settles the lines that are about everything the proof did.
func (t *trial) judgeWhole(outside survey) {
	hashes := t.sources.hashes()
	if edited := t.sources.edited(hashes); edited != "" {
		t.list.fail("hash", unmet("%s changed during the proof", op.Quote(edited)))
	}
	t.list.judge("hash", nil, "sha256 %s", hashes.Sum())
	if t.forgery != "" {
		t.list.fail("real_input", unmet("%s, which forges the page's state", t.forgery))
	}
	if t.uses > 0 {
		t.list.judge("real_input", nil, "%s", op.Count(len(t.steps), "action"))
		t.list.judge("time", nil, "at most %s of %s", t.longest.Round(time.Millisecond), t.limit())
	}
	t.list.judge("clean_source", t.screenSources(), "%s read", op.Count(len(t.sources.texts()), "file"))
	t.list.judge("outside", outside.changed(), "%s", outside)
}
