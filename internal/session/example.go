package session

import (
	"context"

	"belay/internal/op"
	"belay/internal/rules/task/draft"
)

// Example is what has been done in the session, for drafting a task.
func (s *Session) Example(ctx context.Context) (draft.Example, error) {
	traffic, since := s.gate.Traffic()
	example := draft.Example{Traffic: traffic}
	steps, err := s.trace.Steps(ctx, s.traceID())
	for _, step := range steps {
		if step.Time.Before(since) || step.Status != op.StatusOK { // the trace outlives a session of the same name
			continue
		}
		for _, arg := range step.Args {
			switch {
			case arg.Name == "secret":
				example.Secrets = append(example.Secrets, arg.Value)
			case arg.Name == "account":
				example.Account = arg.Value
			case arg.Name == "text" && op.Call{Op: step.Verb}.Has(op.Types):
				example.Typed = append(example.Typed, arg.Value)
			}
		}
	}
	return example, err
}
