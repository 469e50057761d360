package decisions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/service/auth"
)

const maxDecisions = 1000

// DecideEach approves or rejects several approvals. Each is a call of its own, with
// its own time, rights and record, and they go in turn: their order may matter to the site.
func (dc *Decisions) DecideEach(ctx context.Context, who auth.Caller, call op.Call) op.Result {
	var ids []string
	for _, id := range slices.Concat([]string{call.Args.String("id")}, call.Args.Strings("more")) {
		if len(ids) == maxDecisions {
			return op.Failure(
				op.Invalid("bad_argument", "%s takes at most %d approvals", call.Op, maxDecisions).
					WithHint("Decide them in parts"),
			)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, id := range ids { // a slip in one id puts the others in doubt
		if _, err := dc.Find(ctx, who, id); err != nil {
			return op.Failure(op.AsError(err).WithHint("None was decided. See belay approvals"))
		}
	}
	result, decisions := op.OK(""), make([]op.Decision, len(ids))
	var troubled []string
	for i, id := range ids {
		one := call
		one.Args = maps.Clone(call.Args)
		one.Args["id"] = id
		delete(one.Args, "more")
		decided := op.Failure(op.Failed(op.CodeCancelled, "the call ended before its turn, so it still waits"))
		if ctx.Err() == nil {
			decided = dc.Do(ctx, who, one)
		}
		decisions[i] = op.Decision{ID: id, Result: decided}
		if decided.Status != op.StatusOK {
			troubled = append(troubled, id)
		}
		result.Status, result.Writes = result.Status.Worse(decided.Status), append(result.Writes, decided.Writes...)
		said := strings.ReplaceAll(decided.String(), "\n", "\n  ")
		if decided.Status != op.StatusOK { // one that went well names itself
			said = id + ": " + said
		}
		result.Say(said)
	}
	result.Value = decisions
	if len(troubled) > 0 {
		if result.Status == op.StatusInvalid && len(troubled) < len(ids) { // invalid would say that nothing was done
			result.Status = op.StatusFailed
		}
		result.Error = &op.Error{
			Status: result.Status,
			Code:   "not_all",
			Message: fmt.Sprintf("%d of %d did not end well: %s", len(troubled), len(ids),
				op.Clip(strings.Join(troubled, " "), 300)),
		}
	}
	return result
}
