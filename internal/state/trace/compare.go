package trace

import (
	"context"
	"errors"
	"fmt"

	"belay/internal/state/store"
)

// Comparison is how an export stands to the stored trace. Anyone can cut an
// export and rewrite its head, so only the stored trace shows that it is whole.
type Comparison struct {
	Whole   bool   `json:"whole"`
	Finding string `json:"finding"` // it completes "the trace ..."
	Detail  string `json:"detail"`
}

// Uncompared is the comparison of an export whose trace is not at hand.
func Uncompared() Comparison {
	return Comparison{
		Finding: "has an unbroken chain",
		Detail:  "No stored trace is at hand to compare it with, so its last steps may have been cut",
	}
}

// Compare holds an export against the stored trace. The error says that the export was altered.
func (l *Log) Compare(ctx context.Context, e Exported) (Comparison, error) {
	chain, err := l.store.ChainHead(ctx, e.Tenant, e.Name)
	if errors.Is(err, store.ErrNotFound) {
		return Uncompared(), nil
	} else if err != nil {
		return Comparison{}, err
	}
	if chain.Head == e.Head {
		return Comparison{true, "is whole", "It matches the stored trace"}, nil
	}
	first, err := l.hashAt(ctx, e.ID, 1)
	last, lastErr := l.hashAt(ctx, e.ID, len(e.Steps))
	switch {
	case err != nil || lastErr != nil:
		return Comparison{}, errors.Join(err, lastErr)
	case first != e.first, len(e.Steps) > chain.Length && e.updated.After(chain.Updated):
		return Comparison{
			Finding: "is not the one stored here",
			Detail:  "Its own chain is unbroken. It is from another store or a later one, or it was rewritten",
		}, nil
	case last != e.Head:
		return Comparison{}, damaged(e.ID, "the export begins as the stored trace does, and then differs from it")
	case !e.updated.Before(chain.Updated):
		return Comparison{}, damaged(e.ID, "the export has only the first %d of the stored trace's %d steps",
			len(e.Steps), chain.Length)
	}
	return Comparison{
		Finding: "is only the start of the stored one",
		Detail: fmt.Sprintf("It has the first %d of %d steps: it was exported before the rest, or they were cut",
			len(e.Steps), chain.Length),
	}, nil
}

// hashAt is "" if the trace has no such step.
func (l *Log) hashAt(ctx context.Context, id ID, seq int) (string, error) {
	steps, err := l.store.StepsBetween(ctx, id.Tenant, id.Name, seq, seq)
	if len(steps) == 0 {
		return "", err
	}
	return steps[0].Hash, err
}
