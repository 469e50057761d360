package session

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/state/trace"
)

// readDocument answers one read of the sandbox's document. Code makes thousands,
// and none can change anything, so they are redacted but not recorded.
func (s *Session) readDocument(ctx context.Context, call op.Call) op.Result {
	var arguments []any
	if call.Args.Has("arguments") && json.Unmarshal([]byte(call.Args.String("arguments")), &arguments) != nil {
		return op.Failure(op.Invalid("bad_argument", "the arguments must be a JSON list"))
	}
	if err := s.takeTurn(ctx); err != nil {
		return op.Failure(err)
	}
	defer s.endTurn()
	s.catchUp(ctx)
	st := &step{Session: s, call: call, args: call.Args, result: op.OK(""), tab: s.active}
	var reading browser.Member
	err := unlessHandedOver((*step).needPage)(st, ctx)
	if err == nil {
		reading, err = st.tab.ReadDOM(ctx, call.Args.String("object"), call.Args.String("member"), arguments)
	}
	if why, refused := reading.Data.(string); err == nil && refused && reading.Kind == "private" {
		err = op.Failed("not_readable", "%s failed: %s", op.Quote(call.Args.String("member")),
			op.Quote(op.Clip(why, 300)))
	}
	if err != nil {
		st.result.Fail(err)
	} else {
		st.result.Value = s.redactReading(reading)
	}
	st.redactResult()
	return st.result
}

func (s *Session) redactReading(r browser.Member) browser.Member {
	switch data := r.Data.(type) {
	case string:
		r.Data = s.redactor.Text(data)
	case map[string]any:
		clean := make(map[string]any, len(data))
		for name, value := range data {
			if text, isText := value.(string); isText && redact.SensitiveName(name) {
				value = redact.Mask
			} else if isText {
				value = s.redactor.Text(text)
			}
			clean[s.redactor.Secrets(name)] = value
		}
		r.Data = clean
	}
	for i, item := range r.Items {
		r.Items[i] = s.redactReading(item)
	}
	return r
}

func (st *step) box(ctx context.Context) (err error) {
	err = st.needPage(ctx)
	if err == nil {
		st.element, err = st.resolve(ctx, st.target())
	}
	if err == nil {
		st.result.Value, err = st.element.Box(ctx, !st.args.Bool("stay"))
	}
	return err
}

func (st *step) axTree(ctx context.Context) error {
	type node struct {
		Role   string   `json:"role"`
		Name   string   `json:"name"`
		Ref    string   `json:"ref,omitempty"`
		Value  *string  `json:"value,omitempty"`
		States []string `json:"states,omitempty"`
		Depth  int      `json:"depth"`
	}
	if err := st.optionalTarget(ctx); err != nil {
		return err
	}
	view, err := st.tab.View(ctx, browser.ViewOptions{Within: st.element})
	if err != nil {
		return err
	}
	view.Lines = slices.DeleteFunc(view.Lines, func(l snapshot.Line) bool { return l.Covered })
	nodes := make([]node, len(view.Lines))
	for i, line := range view.Lines {
		nodes[i] = node{Role: line.Role, Name: st.redactor.Text(line.Name), States: line.States, Depth: line.Depth}
		if line.Ref != 0 {
			nodes[i].Ref = "@e" + strconv.Itoa(line.Ref)
		}
		if line.Value != nil {
			nodes[i].Value = new(st.redactor.Text(*line.Value))
		}
	}
	st.result.Value = nodes
	return nil
}

// viewport gives the page's facts and the height of its content, after any change of size and scroll position.
func (st *step) viewport(ctx context.Context) (err error) {
	if err := st.needPage(ctx); err != nil {
		return err
	}
	if st.args.Has("width") {
		size := op.Args{"viewport": strconv.Itoa(st.args.Int("width")) + "x" + strconv.Itoa(st.args.Int("height"))}
		wanted, err := EmulationOf(size, st.context.Emulation())
		if err == nil {
			err = st.context.Emulate(ctx, wanted)
		}
		if err != nil {
			return err
		}
	}
	st.result.Value, err = st.tab.Shift(ctx, st.args)
	if err != nil {
		return err
	}
	return st.header(ctx)
}

// inPage runs the caller's script as the page's own. What it sends is judged like anything else.
func (st *step) inPage(ctx context.Context) error {
	if err := st.needPage(ctx); err != nil {
		return err
	}
	origin, err := policy.ParseOrigin(st.tab.URL())
	if err != nil || !st.Scope().Terms(origin).InPage {
		return op.Denied("in_page_not_granted", "js --in-page is not granted on %s",
			cmp.Or(policy.OriginOf(st.tab.URL()), "this page")).
			WithHint("Use js without it, or ask the operator to set in_page for this site")
	}
	var value json.RawMessage
	err = st.act(ctx, action{passive: true, do: func(ctx context.Context) (err error) {
		st.did("ran script in the page")
		st.record.Resolved = inPageMark
		value, err = st.tab.Evaluate(ctx, st.args.String("expr"))
		return err
	}})
	if value != nil && err == nil {
		st.result.Value = st.redactor.Value(value)
		st.result.Say("value " + op.Quote(op.Clip(string(compactJSON(st.result.Value)), op.Budget)))
	}
	return err
}

const inPageMark = "the page's own world"

// RanInPage reports whether a step ran the caller's script in the page, which can forge what the page shows.
func RanInPage(s trace.Step) bool { return s.Verb == "js" && s.Resolved == inPageMark }

// ActiveURL is the address of the active tab, or "".
func (s *Session) ActiveURL(ctx context.Context) string {
	if s.takeTurn(ctx) != nil {
		return ""
	}
	defer s.endTurn()
	if s.active == nil {
		return ""
	}
	return s.redactor.Text(s.active.URL())
}

// DenyWrites refuses every write for the rest of the session's life.
func (s *Session) DenyWrites() { s.gate.DenyWritesUntil(nil) }

// Versions asks the browser for its product and protocol versions.
func (s *Session) Versions(ctx context.Context) (product, protocol string, err error) {
	return s.context.Versions(ctx)
}
