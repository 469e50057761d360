package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"belay/internal/guard/approval"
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
	c := card{Waiting: w, Handoff: session.IsHandoff(w.Approval), Shown: shownOf(w.Approval)}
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

// approval gives one in any state, for its link.
func (c *console) approval(r *http.Request) (any, error) {
	stored, err := c.operator.Decision(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	view := approval.View(stored)
	return map[string]any{
		"state":    stored.State,
		"by":       stored.By,
		"reason":   stored.Reason,
		"approval": view,
		"card":     cardOf(decisions.Waiting{Approval: view, Site: decisions.SiteOf(view)}),
	}, nil
}

// maxVerdicts is how many approvals one request may ask about.
const maxVerdicts = 100

// verdictEntry is an approval's verdict, or why that could not be read.
type verdictEntry struct {
	*op.Verdict
	Error *op.Error `json:"error,omitempty"`
}

// verdicts says what came of the approvals that the query names.
func (c *console) verdicts(r *http.Request) (any, error) {
	return readVerdicts(r.Context(), r.URL.Query()["id"], c.operator.Verdict), nil
}

// readVerdicts answers for each id by itself, so that one that is gone does not hide the others.
func readVerdicts(
	ctx context.Context, ids []string, read func(context.Context, string) (op.Verdict, error),
) map[string]verdictEntry {
	entries := map[string]verdictEntry{}
	for _, id := range ids[:min(len(ids), maxVerdicts)] {
		if verdict, err := read(ctx, id); err != nil {
			entries[id] = verdictEntry{Error: forPage(op.AsError(err))}
		} else {
			entries[id] = verdictEntry{Verdict: &verdict}
		}
	}
	return entries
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
