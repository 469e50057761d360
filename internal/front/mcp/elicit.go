package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/front/tools"
	"belay/internal/op"
)

// Approver is as much of the operator's rights as it takes to ask a person through the client.
type Approver struct {
	// Describe gives what an approver reads, or "" if that approval is not pending.
	Describe func(ctx context.Context, id string) string
	// Decide carries out approve or reject.
	Decide func(ctx context.Context, verb, id string) op.Result
}

// decide asks the person about what a result holds, and reports whether that is now decided.
func (a *Approver) decide(ctx context.Context, client *sdk.ServerSession, c *connection, held *op.Result) bool {
	if a == nil || held.Status != op.StatusWaiting || held.Approval == nil {
		return false
	}
	id, hello := held.Approval.ID, client.InitializeParams()
	_, dismissed := c.dismissed.Load(id)
	if dismissed || hello == nil || hello.Capabilities == nil || hello.Capabilities.Elicitation == nil {
		return false
	}
	description := a.Describe(ctx, id)
	if description == "" {
		return false
	}
	asking := ctx
	if !held.Approval.Expires.IsZero() {
		var cancel context.CancelFunc
		asking, cancel = context.WithDeadline(ctx, held.Approval.Expires)
		defer cancel()
	}
	// There is no default, so a client that accepts forms unread approves nothing.
	answer, err := client.Elicit(asking, &sdk.ElicitParams{
		Message: "belay is holding this until you decide:\n" + description,
		RequestedSchema: tools.Schema{
			Type:     "object",
			Required: []string{"decision"},
			Properties: map[string]tools.Schema{
				"decision": {Type: "string", Enum: []string{"reject", "approve"}},
			},
		},
	})
	verb := "reject"
	switch {
	case err != nil:
		return false
	case answer.Action == "accept" && answer.Content["decision"] == "approve":
		verb = "approve"
	case answer.Action == "accept" && answer.Content["decision"] == "reject":
	default: // a client may decline by itself, with no person asked
		c.dismissed.Store(id, true) // an agent must not be able to nag
		return false
	}
	// A write that the person has approved is not abandoned half way.
	decided := a.Decide(context.WithoutCancel(ctx), verb, id)
	if decided.Status != op.StatusOK && a.Describe(ctx, id) != "" {
		c.dismissed.Store(id, true)
		held.Say("note: the person's answer could not be carried out: " + decided.Err().Error())
		return false
	}
	return true
}
