package gate

import (
	"context"

	"belay/internal/op"
	"belay/internal/platform/faults"
)

// beginOnce asks the site whether a once write's record is there already. Until end is called, no other once
// write of the session's is checked: a page's second copy would take the first's record for someone else's,
// or be given up meanwhile and called safe to try again.
func (w *write) beginOnce(ctx context.Context) (end func(), err error) {
	g := w.gate
	if len(w.onceKeys) == 0 || g.config.BeforeOnce == nil || faults.Off("ledger") {
		return func() {}, nil
	}
	select {
	case g.onceTurn <- struct{}{}:
	case <-ctx.Done():
		stuck := op.Failed(op.CodeDoneUnchecked, "%s was not sent: an earlier write was still being checked", w.line())
		return nil, stuck.WithHint("Run belay finish to see what became of that one")
	}
	end = func() { <-g.onceTurn }
	err = w.checkClear(ctx, true)
	if err == nil {
		err = g.checkOnce(ctx, w.line(), w.onceKeys)
	}
	if err == nil {
		err = g.config.BeforeOnce(ctx)
	}
	if err != nil {
		end()
		return nil, err
	}
	return end, nil
}

// givenUp is the error for a write that its page abandoned. By the time it is read, a later copy of
// a once write may have left, so that one is never called safe to try again.
func (w *write) givenUp() *op.Error {
	err := op.Failed(op.CodeNotSent, "%s was given up by the page before it left", w.line())
	if w.once {
		return err.WithHint("Before you repeat it, look whether another copy has left")
	}
	return err.WithHint("It may be tried again")
}
