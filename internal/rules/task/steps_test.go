package task

import (
	"fmt"
	"strings"
	"testing"

	"belay/internal/rules/policy"
)

const transaction = `version: 1
name: order
goal: Order.
start: https://erp.example/
inputs: {ref: {type: string}, lines: {type: array}}
key: "{{ref}}"
writes:
  - step: create
    operation: create
    then: approve
    let:
      lines: body.params[0]
      total: sum(lines.map(l, decimal(l.quantity) * decimal(l.price)))
    check:
      - size(lines) == size(input.lines)
      - lines.all(i, l, name("product", l.product) == input.lines[i].product)
      - lines.all(i, l, l.quantity == input.lines[i].quantity && l.price == input.lines[i].price)
      - total <= decimal(5000)
    keep: {id: reply.json.result}
  - {step: confirm, operation: confirm, then: approve, approved_with: create, check: ["body.params == [kept.id]"]}
done:
  at: /order/{{kept.id}}
  text: Confirmed (?P<number>\d+)
  absent: No order
  partly: {create: 'Draft (?P<id>\d+)'}
`

func TestBadTransactionIsRefusedWithItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{"total <= decimal(5000)", "total <= decimal(5000", "line 18: column 30"},
		{"total <= decimal(5000)", "totl <= 1", "line 18: column 9: undeclared reference to 'totl'"},
		{"total <= decimal(5000)", "size(lines)", "line 18: size(lines) gives int"},
		{"size(input.lines)", "size(input.line)", "there is no input.line"},
		{"[kept.id]", "[kept.number]", "there is no kept.number"},
		{"lines: body.params[0]", "lines: total", "line 12"},
		{"      total: sum", "      body: sum", "let cannot define"},
		{"approved_with: create", "approved_with: confirm", "not an earlier step"},
		{"step: confirm", "step: create", "there is a step create already"},
		{"operation: confirm", "operation: create", "could never be reached"},
		{"  - step: create\n   ", "  -", "belong to a step"},
		{"partly: {create", "partly: {confirm", "is the last step"},
		{"partly: {create", "partly: {creat", `the nearest is "create"`},
		{"{{kept.id}}", "{{kept.ids}}", "line 22"},
		{`key: "{{ref}}"`, "", "it has none"},
	} {
		_, err := Parse("t.yaml", []byte(strings.Replace(transaction, c[0], c[1], 1)))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func bindTransaction(t testing.TB, lines string) *Bound {
	parsed, err := Parse("t.yaml", []byte(transaction))
	if err != nil {
		t.Fatal(err)
	}
	bound, err := parsed.Bind(map[string]any{"ref": "A", "lines": lines})
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

func TestWhatAPageSaysOfATransaction(t *testing.T) {
	bound := bindTransaction(t, "[]")
	for page, want := range map[string]Finding{
		"Draft 7": Partly, "Draft 7, Draft 7": Partly, "Draft 7, Draft 8": Neither, "Draft 7. No order": Neither,
		"Confirmed 7": Found, "No order": Absent, "Sign in": Neither,
	} {
		if got := bound.Read(page); got.Finding != want || want == Partly && got.Captures["id"] != "7" {
			t.Errorf("%q reads as %+v, want %s", page, got, want)
		}
	}
	for id, want := range map[string]string{"a/b?c": "https://erp.example/order/a%2Fb%3Fc", "..": "", "": ""} {
		if got := bound.DoneAt(map[string]any{"id": id}); got != want {
			t.Errorf("with the id %q, done is at %q", id, got)
		}
	}
}

// BenchmarkJudgeTransaction judges a write of 200 lines.
func BenchmarkJudgeTransaction(b *testing.B) {
	lines := func(product string) string {
		line := fmt.Sprintf(`{"product": %s, "quantity": 2, "price": 12.25}`, product)
		return "[" + strings.Repeat(line+",", 199) + line + "]"
	}
	scope := policy.Scope{Policy: policy.Default(), Task: bindTransaction(b, lines(`"Bolt"`)).Contract(true)}
	request := policy.Request{
		Method: "POST", URL: "https://erp.example/rpc",
		Header: map[string][]string{"Content-Type": {"application/json"}},
		Body:   []byte(`{"jsonrpc": "2.0", "id": 1, "method": "create", "params": [` + lines("7") + `]}`),
		Facts:  policy.Facts{Names: func(string, string) (string, error) { return "Bolt", nil }},
	}
	for b.Loop() {
		if ruling := scope.Write(request); ruling.Verdict != policy.Approve || len(ruling.Steps) != 1 {
			b.Fatalf("%+v", ruling)
		}
	}
}
