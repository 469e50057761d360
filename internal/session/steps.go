package session

import (
	"context"
	"slices"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// Progress is how far the session's run has come in its transaction. It takes no turn, and is in no trace.
func (s *Session) Progress(ctx context.Context) (op.Progress, error) { return s.gate.Progress(ctx) }

func (s *Session) tellProgress(ctx context.Context, _ op.Call) op.Result {
	progress, err := s.Progress(ctx)
	if err != nil {
		return op.Failure(err)
	}
	for name, value := range progress.Kept {
		progress.Kept[name] = s.redactor.Value(value)
	}
	return op.Result{Status: op.StatusOK, Value: progress}
}

// learnOptions tells the gate what the page's selects call their values, if a rule may ask.
// It must be read before the action: a page whose form is held cannot be.
func (st *step) learnOptions(ctx context.Context) error {
	if !st.Scope().UsesNames() {
		return nil
	}
	selects, err := st.tab.Selects(ctx, st.subject.Load())
	for _, list := range selects {
		var options []policy.Named
		for _, option := range list.Options {
			options = append(options, policy.Named{ID: option.Value, Name: option.Label})
		}
		field := fields.Field{Path: list.Name} // lines[0][product] and form-0-product are also just product
		for _, kind := range slices.Compact([]string{list.Name, field.Name(), field.Column()}) {
			st.gate.LearnNames(kind, options)
		}
	}
	return err
}
