package console

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"belay/internal/op"
	"belay/internal/service/decisions"
)

func TestACardPrefersWhatIsSentAndHidesNoSecondValue(t *testing.T) {
	c := cardOf(decisions.Waiting{Approval: op.Approval{
		Fields: []op.Field{
			{
				Name:  "reply_to",
				Value: "desk",
			},
			{Name: "to", Value: "ann"},
			{Name: "to", Value: "eve"},
			{Name: "payment.totalAmount", Value: "960"},
			{Name: "currency", Value: "EUR"},
		},
		PageFields: []op.Field{{Name: "Total", Value: "640"}, {Name: "Invoice number", Value: "INV-1"}},
	}})
	if c.Recipient != "ann, eve" || c.Amount != "960 EUR" || c.Object != "INV-1" {
		t.Errorf("recipient %q, amount %q, object %q", c.Recipient, c.Amount, c.Object)
	}
}

func TestAnUnknownApprovalHidesNoOtherVerdict(t *testing.T) {
	read := func(_ context.Context, id string) (op.Verdict, error) {
		if id == "a1" {
			return op.Verdict{}, op.Invalid(op.CodeNoApproval, "there is no such approval")
		}
		return op.Verdict{Title: "Committed", Final: true}, nil
	}
	data, _ := json.Marshal(readVerdicts(t.Context(), []string{"a1", "a2"}, read))
	var got map[string]struct {
		Title string
		Error *op.Error
	}
	json.Unmarshal(data, &got)
	if gone := got["a1"]; gone.Error == nil || gone.Error.Code != op.CodeNoApproval || gone.Title != "" {
		t.Errorf("the unknown approval has no error of its own: %s", data)
	}
	if known := got["a2"]; known.Error != nil || known.Title != "Committed" {
		t.Errorf("the known approval has no verdict: %s", data)
	}
}

func TestALinkEnds(t *testing.T) {
	var l logins
	code := l.invite("")
	for hash := range l.links {
		l.links[hash] = link{ends: time.Now().Add(-time.Second)}
	}
	accepts := func(code string) bool { _, ok := l.accept(code); return ok }
	if accepts(code) || !accepts(l.invite("")) {
		t.Error("an old link works, or a new one does not")
	}
}
