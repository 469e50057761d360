package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"

	"belay/internal/op"
)

// do carries out one of the operations that the page has a control for.
func (c *console) do(r *http.Request) (any, error) {
	var request struct {
		Op, Tenant, Session, Shown string
		Args                       op.Args
	}
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	call := op.Call{Op: request.Op, Args: request.Args, Tenant: request.Tenant, Session: request.Session}
	if !call.Has(op.InConsole) {
		return nil, op.Invalid("unknown_operation", "the console cannot %s", op.Quote(request.Op))
	}
	if err := c.check(r.Context(), call, request.Shown); err != nil {
		return nil, err
	}
	return c.operator.Do(call), nil
}

// check refuses a call whose subject has changed since the page showed it, and a rejection with no reason.
func (c *console) check(ctx context.Context, call op.Call, shown string) error {
	switch call.Op {
	case "approve": // an approval's content never changes, so nothing can come between this and the decision
		id := call.Args.String("id")
		now, err := c.operator.Approval(ctx, id)
		if err == nil && (now.Approval.ID != id || shownOf(now.Approval) != shown) {
			err = op.Failed("stale_card", "this card is out of date, so nothing was approved").
				WithHint("Decide on the newest card")
		}
		return err
	case "reject":
		if strings.TrimSpace(call.Args.String("reason")) == "" {
			return op.Invalid("missing_argument", "a rejection needs a reason, so nothing was decided")
		}
	case "sessions revoke":
		if shown == "" {
			return nil
		}
		now, err := c.operator.Occupant(ctx, call.Tenant, call.Args.String("name"))
		if err == nil && digestOf(now) != shown {
			err = op.Failed("session_changed", "the session has changed since you were asked, so nothing was revoked").
				WithHint("Look again at what it has now")
		}
		return err
	}
	return nil
}

// shownOf is the digest that the page must send back to approve a card.
func shownOf(a op.Approval) string {
	a.State = ""
	return digestOf(a)
}

func digestOf(value any) string {
	content, _ := json.Marshal(value) // plain values always encode
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
