package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/state/store"
)

// outcomeOf is a run's state as a result, with the exit code of that state.
func outcomeOf(row store.Run) op.Result {
	result := op.Result{Status: op.StatusOK, Run: row.ID, State: row.State}
	fail := map[string]func(string, string, ...any) *op.Error{
		Failed: op.Failed, LoginFailed: op.Failed, Stopped: op.Failed,
		Rejected: op.Denied, SiteForbids: op.Denied, NeedsReconciliation: op.Unknown,
	}[row.State]
	if fail != nil {
		result.Fail(fail(row.State, "run %s ended as %s: %s", row.ID, row.State, row.Reason))
		if row.State == NeedsReconciliation {
			result.Error = result.Error.WithHint(
				"Do not repeat it. Ask the site again with belay resume %s, or have a person look: belay reconcile %[1]s",
				row.ID)
			var point Checkpoint
			_ = decodeJSON(row.Checkpoint, &point) // it only chooses the hint
			if point.needsPerson() {
				result.Error = result.Error.WithHint("Do not repeat it. A person must look: belay reconcile %s", row.ID)
			} else if point.NextStep != "" {
				result.Error = result.Error.WithHint(
					"It keeps its key. Repeat no step: belay resume %s asks the site, and goes on from %s", row.ID,
					point.NextStep)
			}
		}
		return result
	}
	result.Text = fmt.Sprintf("%s run %s of %s", row.State, row.ID, op.Quote(row.Task))
	if row.State != Done {
		return result
	}
	result.Receipt = map[string]string{}
	if decodeJSON(row.Receipt, &result.Receipt) == nil && len(result.Receipt) > 0 {
		result.Say(describeReceipt(result.Receipt))
	}
	var point Checkpoint
	if decodeJSON(row.Checkpoint, &point) == nil {
		result.Duplicates = point.Done.Duplicates
	}
	for _, other := range result.Duplicates {
		result.Say("warning: possible_duplicate: the site also shows the " + describeReceipt(other) +
			" for this key. A person should look")
	}
	if len(row.Output) > 0 {
		result.Value = row.Output
	}
	return result
}

func describeReceipt(receipt map[string]string) string {
	line := "receipt"
	for _, name := range slices.Sorted(maps.Keys(receipt)) {
		line += " " + name + "=" + op.Quote(receipt[name])
	}
	return line
}

// Outcome is how r stands, as a result. A run that lost its key to one that is done gives that one's receipt.
func (rs *Runs) Outcome(ctx context.Context, r *Run) (op.Result, error) {
	row, err := rs.row(ctx, r.Tenant, r.ID)
	if err != nil {
		return op.Result{}, err
	}
	if row.State == Stopped && row.Key != "" {
		holder, err := rs.Store.KeyHolder(ctx, r.Tenant, row.Task, row.Key)
		if err == nil && holder.State == Done && bytes.Equal(holder.Inputs, row.Inputs) {
			result := outcomeOf(holder)
			result.Text = "run " + r.ID + " committed nothing, as another committed its key\n" + result.Text
			return result, nil
		}
	}
	return outcomeOf(row), nil
}

// Status says how a run stands: its state, its writes and what it waits for. Asking succeeds whatever the state.
func (rs *Runs) Status(ctx context.Context, tenant, id string) (op.Result, error) {
	row, err := rs.row(ctx, tenant, id)
	if err != nil {
		return op.Result{}, err
	}
	result := outcomeOf(row)
	if result.Error != nil {
		result.Status, result.Text, result.Error = op.StatusOK, result.Error.Error(), nil
	}
	if len(row.Checkpoint) > 0 {
		result.Checkpoint = row.Checkpoint
	}
	if row.Rehearsal {
		result.Say("it is a rehearsal, from a helper's proof")
	}
	owner := store.Owner{Tenant: tenant, Run: id}
	verdict, err := rs.Verdict(ctx, owner, ledger.Record{})
	if err != nil {
		return result, err
	}
	result.Verdict = &verdict
	if verdict.Standing != ledger.Done { // which the receipt has said
		result.Say("outcome: " + verdict.Title)
	}
	writes, err := rs.Store.Writes(ctx, owner)
	if err != nil {
		return result, err
	}
	for _, w := range writes {
		result.Writes = append(result.Writes, ledger.Shown(w))
		line := fmt.Sprintf("write %s %s %s: %s", w.ID, w.Method, w.URL, w.State)
		if w.Step != "" {
			line += ", step " + w.Step
		}
		result.Say(line)
	}
	pending, err := rs.Approvals.Pending(ctx, tenant)
	for _, approval := range pending {
		if approval.Run == id {
			result.Approval = &approval
			result.Say("waiting for approval " + approval.ID)
		}
	}
	return result, err
}

// List names a tenant's latest runs.
func (rs *Runs) List(ctx context.Context, tenant string, visible func(session string) bool) (op.Result, error) {
	rows, err := rs.Store.Runs(ctx, store.RunFilter{Tenant: tenant, Limit: 20})
	result := op.OK("")
	for _, row := range rows {
		if !visible(row.Session) {
			continue
		}
		line := fmt.Sprintf("%s %s %s key %s %s", row.ID, row.State, op.Quote(row.Task), op.Quote(row.Key),
			row.Created.Format("2006-01-02 15:04"))
		if row.Rehearsal {
			line += " rehearsal"
		}
		result.Say(line)
	}
	result.Text = cmp.Or(result.Text, "no runs")
	unknown, unknownErr := rs.Store.UnknownWrites(ctx, tenant, "")
	unknown = slices.DeleteFunc(unknown, func(w store.Write) bool { return w.Run != "" || !visible(w.Session) })
	for _, w := range unknown[max(0, len(unknown)-20):] {
		result.Writes = append(result.Writes, ledger.Shown(w))
		result.Say(
			fmt.Sprintf("write %s %s of session %s is unknown. A person settles it with belay reconcile %[1]s", w.ID,
				w.Target, op.Quote(w.Session)),
		)
	}
	return result, cmp.Or(err, unknownErr)
}
