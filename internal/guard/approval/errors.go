package approval

import (
	"fmt"
	"strconv"
	"strings"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/state/store"
)

// WaitingError is the cause of a step that waits for an approval.
func WaitingError(a op.Approval) *op.Error {
	const maxFields, longest = 8, 60
	var shown []string
	if a.Step != "" && len(a.Show) > 0 {
		a.Fields = nil
		for _, s := range a.Show {
			if len(s.Columns) > 0 {
				s.Value = strconv.Itoa(len(s.Rows))
			}
			a.Fields = append(a.Fields, op.Field{Name: s.Label, Value: s.Value})
		}
	}
	for _, f := range a.Fields[:min(len(a.Fields), maxFields)] {
		shown = append(shown, op.Token(op.Clip(f.Name, longest))+"="+op.Token(op.Clip(f.Value, longest)))
	}
	if more := len(a.Fields) - maxFields; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	message := a.Summary + " is held until a person approves it"
	if len(shown) > 0 {
		message += " (" + strings.Join(shown, " ") + ")"
	}
	return op.Waiting("approval_needed", "%s", message).WithHint("belay wait --approval %s", a.ID)
}

func noSuchApproval(id string) *op.Error {
	return op.Invalid(op.CodeNoApproval, "there is no approval %s", op.Quote(id)).
		WithHint("A person can list them with: belay approvals")
}

func notPending(a store.Approval) *op.Error {
	switch a.State {
	case store.Expired:
		return lapsed(a)
	case store.Withdrawn:
		return withdrawn(a)
	case store.Rejected:
		return op.Failed("already_decided", "%s was already rejected by %s", a.ID, op.Quote(a.By)).
			WithHint("The first decision stands")
	default:
		return op.Failed("already_decided", "%s was already approved by %s", a.ID, op.Quote(a.By)).
			WithHint("The first decision stands. See its outcome with: belay wait --approval %s", a.ID)
	}
}

func expired(id string) *op.Error {
	return op.Denied(op.CodeApprovalExpired, "%s has expired, and nothing was sent", id).
		WithHint("Do the action again to ask anew")
}

// lapsed is expired, unless a person may have worked the page meanwhile.
func lapsed(a store.Approval) *op.Error {
	err := expired(a.ID)
	if a.HandsOver() {
		err.Message = strings.TrimSuffix(ledger.Decision(a), ".")
	}
	return err
}

func withdrawn(a store.Approval) *op.Error {
	if a.HandsOver() {
		return op.Failed("approval_withdrawn", "%s", strings.TrimSuffix(ledger.Decision(a), ".")).
			WithHint("The session or its run has ended since. Look at the page again")
	}
	return op.Failed("approval_withdrawn", "%s was withdrawn, and nothing was sent: %s", a.ID, a.Reason).
		WithHint("Look at the page again")
}

// RejectedError is the cause of a step whose approval a person refused.
func RejectedError(a store.Approval) *op.Error {
	message := fmt.Sprintf("%s was rejected by %s", a.ID, op.Quote(a.By))
	if !a.HandsOver() { // a person who had the page may have sent something
		message += ", and nothing was sent"
	}
	if a.Reason != "" {
		message += ": " + op.Quote(a.Reason)
	}
	return op.Denied(op.CodeRejected, "%s", message).WithHint("Do not ask for the same again")
}
