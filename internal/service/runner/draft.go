package runner

import (
	"context"

	"belay/internal/op"
	"belay/internal/rules/task/draft"
	"belay/internal/service/auth"
	"belay/internal/session"
)

func (rn *Runner) DraftTask(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	var example draft.Example
	s, err := rn.Pool.Need(ctx, call)
	if err == nil {
		example, err = s.Example(ctx)
	}
	if op.HasCode(err, op.CodeNoPage) || err == nil && example.First == "" {
		err = op.Invalid("nothing_to_draft", "session %s has opened no page", op.Quote(call.Session)).
			WithHint("Do the job once, starting with belay open URL, and draft the task before you close the session")
	}
	if err != nil {
		return op.Result{}, err
	}
	source, err := draftFrom(ctx, s, call.Args.String("name"), example)
	if err != nil || !call.Args.Has("out") {
		return op.OK(source), err
	}
	result := op.OK(
		"next: fill in any blank, read the rules, and run belay task check " + op.Quote(call.Args.String("out")),
	)
	result.File = &op.File{
		Path: call.Args.String("out"),
		Type: "application/yaml",
		Data: []byte(source + "\n"),
		New:  true,
	}
	return result, nil
}

// draftFrom drafts again if the draft had pages loaded, since those may make reads that the example never did.
func draftFrom(ctx context.Context, s *session.Session, name string, example draft.Example) (string, error) {
	loaded := map[string]draft.Look{}
	example.Load = func(address string) draft.Look {
		if _, isKnown := loaded[address]; !isKnown {
			loaded[address] = s.LoadForDraft(ctx, address)
		}
		return loaded[address]
	}
	source, err := draft.Task(name, example)
	if err != nil || len(loaded) == 0 {
		return source, err
	}
	later, err := s.Example(ctx)
	if err != nil {
		return "", err
	}
	example.Writes = later.Writes
	return draft.Task(name, example)
}
