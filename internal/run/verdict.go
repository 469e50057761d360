package run

import (
	"context"
	"errors"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/state/store"
)

// Verdict words what came of a run or a session, or of the approval that record names. It fills in the rest.
func (rs *Runs) Verdict(ctx context.Context, owner store.Owner, record ledger.Record) (_ op.Verdict, err error) {
	record.Writes, err = rs.Store.TellingWrites(ctx, owner, record.Approval)
	if err != nil || owner.Run == "" {
		return ledger.Judge(record), err
	}
	row, err := rs.row(ctx, owner.Tenant, owner.Run)
	if err != nil {
		return op.Verdict{}, err
	}
	var point Checkpoint
	_ = decodeJSON(row.Checkpoint, &point) // without one, nothing says that the site was asked
	record.Run, record.Duplicates = &row, len(point.Done.Duplicates) > 0
	record.NextStep = point.NextStep
	record.Checked = point.Done.At != "" || point.Done.Text != "" || point.Done.Helper != ""
	holder, err := rs.Store.KeyHolder(ctx, row.Tenant, row.Task, row.Key)
	if err == nil && holder.ID != row.ID {
		record.Holder = &holder
	} else if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return ledger.Judge(record), err
}
