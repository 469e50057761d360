package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/service/decisions"
	"belay/internal/session"
)

// card is an approval in plain words.
type card struct {
	decisions.Waiting
	Handoff   bool   `json:"handoff"`
	Object    string `json:"object,omitempty"`
	Amount    string `json:"amount,omitempty"`
	Recipient string `json:"recipient,omitempty"`
	Shown     string `json:"shown"` // what an approval of this card must send back
}

func cardOf(w decisions.Waiting) card {
	c := card{Waiting: w, Handoff: session.IsHandoff(w.Approval), Shown: digestOf(w.Approval)}
	// What is sent is the truth. The page only fills in what the request leaves out.
	pick := func(names ...string) string {
		return cmp.Or(valuesNamed(w.Fields, names), valuesNamed(w.PageFields, names))
	}
	c.Object = pick("item", "product", "invoice", "order", "title", "subject", "object", "file", "description")
	c.Recipient = pick("recipient", "recipients", "payee", "beneficiary", "to", "iban", "supplier", "vendor", "email")
	c.Account = cmp.Or(c.Account, pick("account", "username", "user"))
	c.Amount = pick("total", "amount", "sum", "price")
	if c.Amount != "" {
		c.Amount = strings.TrimSpace(c.Amount + " " + valuesNamed(w.Fields, []string{"currency"}))
	}
	if len(w.Show) > 0 && w.Step != "" { // a guess from field names must not stand beside what the rule says
		var shown []op.Field
		for _, s := range w.Show {
			shown = append(shown, op.Field{Name: s.Label, Value: s.Value})
		}
		c.Object, c.Amount = "", valuesNamed(shown, []string{"total", "amount", "sum"})
		c.Recipient = valuesNamed(shown, []string{"recipient", "payee", "supplier", "vendor"})
	}
	if quantity := valuesNamed(w.Fields, []string{"quantity", "qty"}); quantity != "" && c.Object != "" {
		c.Object = quantity + " × " + c.Object
	}
	return c
}

// valuesNamed gives every value of the first of names that a field has, so that a second cannot hide behind the first.
func valuesNamed(list []op.Field, names []string) string {
	for _, name := range names {
		var values []string
		for _, f := range list {
			words := fields.Words(fields.Field{Path: f.Name}.Name())
			if len(words) > 1 && slices.Contains([]string{"id", "name", "number"}, words[len(words)-1]) {
				words = words[:len(words)-1]
			}
			if len(words) > 0 && words[len(words)-1] == name && (name != "to" || len(words) == 1) && f.Value != "" {
				values = append(values, op.Clip(f.Value, 80))
			}
		}
		if len(values) > 4 {
			values = append(values[:4], "and "+op.Count(len(values)-4, "other"))
		}
		if len(values) > 0 {
			return strings.Join(values, ", ")
		}
	}
	return ""
}

func digestOf(a op.Approval) string {
	a.State = ""
	content, _ := json.Marshal(a) // plain values always encode
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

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
	// an approval's content never changes, so nothing can come between this and the decision
	if request.Op == "approve" {
		id := request.Args.String("id")
		now, err := c.operator.Approval(r.Context(), id)
		if err != nil {
			return nil, err
		}
		if now.Approval.ID != id || digestOf(now.Approval) != request.Shown {
			return nil, op.Failed("stale_card", "this card is out of date, so nothing was approved").
				WithHint("Decide on the newest card")
		}
	}
	return c.operator.Do(call), nil
}

// approval says what became of one, for a card that no longer waits.
func (c *console) approval(r *http.Request) (any, error) {
	now, err := c.operator.Approval(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	stored, err := c.operator.Decision(r.Context(), r.PathValue("id"))
	return map[string]any{
		"state":    stored.State,
		"by":       stored.By,
		"reason":   stored.Reason,
		"approval": now.Approval,
	}, err
}

func (c *console) picture(r *http.Request) (any, error) {
	stored, err := c.operator.Decision(r.Context(), r.PathValue("id"))
	if s := c.operator.Session(stored.Tenant, stored.Session); err == nil && s != nil {
		if p := s.Live().Screenshot(stored.ID); p.PNG != nil {
			return map[string]any{"png": p.PNG, "mark": []float64{p.Mark.X, p.Mark.Y, p.Mark.Width, p.Mark.Height}}, nil
		}
	}
	return nil, op.Failed("no_artefact", "there is no picture of the page")
}
