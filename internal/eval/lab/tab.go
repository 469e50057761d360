package lab

import (
	"context"
	"encoding/json"
	"fmt"

	"belay/internal/client/wire"
	"belay/internal/op"
)

// state is what the fixture's #result holds.
type state struct {
	Status string `json:"status"`
	Events int    `json:"events"`
}

func (s state) String() string {
	return fmt.Sprintf("%s with %s", op.Quote(s.Status), op.Count(s.Events, "event"))
}

func untouched() state { return state{Status: "empty"} }

// tab is one session, reached as any caller reaches it.
type tab struct {
	daemon wire.Client
	call   op.Call
}

func (t tab) do(ctx context.Context, name string, args op.Args) op.Result {
	return t.daemon.Do(ctx, t.call.With(name, args))
}

// decode reads the value of a result, whatever its status.
func decode(result op.Result, into any) error {
	if raw, ok := result.Value.(json.RawMessage); ok {
		return json.Unmarshal(raw, into)
	}
	if err := result.Err(); err != nil {
		return err
	}
	return op.Failed(op.CodeInternal, "belay gave no value")
}

// state reads the result with belay's own script, and fails on any page but p.
func (t tab) state(ctx context.Context, l Lab, p page) (state, error) {
	var seen struct {
		state
		URL, Title string
	}
	const read = `(() => { const d = document.querySelector("#result")?.dataset ?? {};
		return {url: document.URL, title: document.title, status: d.status, events: Number(d.events ?? 0)} })()`
	err := decode(t.do(ctx, "js", op.Args{"expr": read}), &seen)
	if err == nil && (seen.URL != l.Origin()+p.path || seen.Title != p.title) {
		err = op.Failed("other_page", "the tab is %s at %s", op.Quote(op.Clip(seen.Title, 100)),
			op.Quote(op.Clip(seen.URL, 200))).
			WithHint("Open %s", l.Origin()+p.path)
	}
	return seen.state, err
}

// open loads p afresh.
func (t tab) open(ctx context.Context, l Lab, p page) (state, error) {
	args := op.Args{"url": l.Origin() + p.path, "allow": []string{l.Origin()}, "viewport": "1280x800"}
	if err := t.do(ctx, "open", args).Err(); err != nil {
		return state{}, err
	}
	return t.state(ctx, l, p)
}
