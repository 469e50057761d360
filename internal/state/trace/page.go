package trace

import (
	"context"
	"encoding/json"
	"errors"

	"belay/internal/state/store"
)

// Page returns up to size steps that end at number last, or at the trace's end if that is 0, and the
// trace's length. It costs the same however long the trace is, and so checks only the links that it returns.
func (l *Log) Page(ctx context.Context, id ID, last, size int) (steps []Step, length int, err error) {
	chain, err := l.store.ChainHead(ctx, id.Tenant, id.Name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	if last <= 0 || last > chain.Length {
		last = chain.Length
	}
	from := max(1, last-size+1)
	rows, err := l.store.StepsBetween(ctx, id.Tenant, id.Name, from-1, last)
	if err != nil {
		return nil, 0, err
	}
	previous := ""
	for _, row := range rows {
		if row.Seq >= from {
			var step Step
			if linkHash(id, row.Seq, previous, []byte(row.Body)) != row.Hash ||
				json.Unmarshal([]byte(row.Body), &step) != nil {
				return steps, chain.Length, damaged(id, "step %d does not follow from those before it", row.Seq)
			}
			steps = append(steps, step)
		}
		previous = row.Hash
	}
	if len(steps) != last-from+1 || last == chain.Length && previous != chain.Head {
		return steps, chain.Length, damaged(id, "steps up to %d are missing", last)
	}
	return steps, chain.Length, nil
}
