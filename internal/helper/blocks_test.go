package helper

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/state/trace"
)

const orderTask = `
version: 1
name: order
goal: g
start: https://erp.example/
inputs: {ref: {type: string}, lines: {type: array}}
key: "{{ref}}"
writes:
  - {step: create, operation: order.create, then: approve, keep: {id: "reply.json.result[0]"}}
  - {step: confirm, operation: order.confirm, then: approve, approved_with: create}
done: {at: /, text: x}
`

func TestATransactionIsLearnedAsBlocksWithALoop(t *testing.T) {
	const want = `
    step("create", () => {
      fill({ label: "Reference" }, ref);
      fill({ label: "Date" }, "12/25/2026");
      for (const line of lines) {
        click({ text: "New" });
        fill({ label: "Product" }, line.product);
        click({ role: "link", name: line.product });
        fill({ label: "Quantity" }, String(line.quantity));
        fill({ label: "Unit Price" }, String(line.price));
        click({ text: "OK" });
      }
      click({ text: "Save" });
    });
    step("confirm", () => {
      if (location.href !== "https://erp.example/#order/" + encodeURIComponent(kept.id)) open(`
	all := [][4]string{{"Static", "Static rope", "2", "2"}, {"cord", "Thin cord", "2", "4.5"}, {"Nut", "Nut", "1", "9"}}
	for count := 1; count <= len(all); count++ {
		steps := []trace.Step{
			did("open", ""), did("fill", "label=Reference", "text", "A-1"),
			did("fill", "label=Date", "text", "12/25/2026"),
		}
		var lines []any
		for _, l := range all[:count] {
			lines = append(lines,
				map[string]any{"product": l[1], "quantity": json.Number(l[2]), "price": json.Number(l[3])})
			steps = append(steps, did("click", "text=New"), did("fill", "label=Product", "text", l[0]),
				did("click", "link "+op.Quote(l[1])), did("fill", "label=Quantity", "text", l[2]),
				did("fill", "label=Unit Price", "text", l[3]), did("click", "text=OK"))
		}
		save, approve, confirm := did("click", "text=Save"), did("approve", ""), did("click", "text=Confirm")
		save.Status, save.Approval, save.Risk = op.StatusWaiting, "a1", "irreversible"
		approve.Approval, approve.Network = "a1", []trace.Exchange{{Status: 200, Step: "create"}}
		confirm.Risk, confirm.URLBefore = "irreversible", "https://erp.example/#order/41"
		confirm.Network = []trace.Exchange{{Status: 200, Step: "confirm"}}

		result := learnOrder(t, lines, slices.Concat(steps, []trace.Step{save, approve, confirm}))
		source := string(result.Files[0].Data)
		if !strings.Contains(source, want) || strings.Contains(source, "risk") {
			t.Errorf("%d lines give:\n%s", count, source)
		}
		if !strings.Contains(result.Text, `the fixed date "12/25/2026"`) {
			t.Errorf("it does not point out the date: %s", result.Text)
		}
	}
}

// Each step is as the trace has it after a command by ref, in an application with one address.
func TestARunByRefsIsLearnedForOtherRecords(t *testing.T) {
	const page = "https://erp.example/"
	name, enter := did("fill", `textbox "User"`, "secret", "erp"), did("click", `button "OK"`)
	name.Element, name.URLBefore, name.URLAfter = `textbox "User" @e4`, page, page
	enter.URLBefore, enter.URLAfter, enter.Millis = page, page+"#home", 20_000
	steps := []trace.Step{did("open", ""), name, enter}
	var lines []any
	for i, product := range []string{"Rope", "Chalk"} {
		lines = append(lines, map[string]any{"product": product})
		steps = append(steps, did("click", fmt.Sprintf(`row "Lines | %d / %[1]d" > button "New"`, i)),
			did("fill", `row "Product: | Unit 2:" > textbox "Product:"`, "text", product))
	}
	steps = append(steps, did("click", `row "12 | A-1 | 331.50" > button "Open"`))
	for i := range steps {
		steps[i].Risk = "read"
	}
	source := string(learnOrder(t, lines, steps).Files[0].Data)
	for _, want := range []string{
		`timeout: "4m"`, `if (snapshot().includes("textbox \"User\"")) {`, `for (const line of lines) {
      click({ role: "button", name: "New", in: { role: "row", name: "Lines" } });
      fill({ role: "textbox", name: "Product:", in: { role: "row", name: "Product: | Unit 2:" } }, line.product);
    }
    click({ role: "button", name: "Open", in: { role: "row", name: ref } });`,
	} {
		if !strings.Contains(source, want) {
			t.Errorf("it lacks %s:\n%s", want, source)
		}
	}
}

func learnOrder(t *testing.T, lines []any, steps []trace.Step) op.Result {
	file, err := task.Parse("order.yaml", []byte(orderTask))
	if err != nil {
		t.Fatal(err)
	}
	bound, err := file.Bind(map[string]any{"ref": "A-1", "lines": lines})
	if err != nil {
		t.Fatal(err)
	}
	kept := map[string]any{"id": json.Number("41")}
	result := NewRunner("/nowhere").Learn(op.Call{Workspace: "/nowhere/either"}, bound, steps, kept)
	if result.Status != op.StatusOK {
		t.Fatal(result)
	}
	return result
}

func TestAnActionWhoseWriteWasRejectedIsNotLearned(t *testing.T) {
	held := func(target, approval string) trace.Step {
		step := did("click", target)
		step.Status, step.Approval = op.StatusWaiting, approval
		step.Network = []trace.Exchange{{Method: "GET", URL: "/prices", Status: 200}, {Method: "POST", URL: "/orders"}}
		return step
	}
	waited := did("wait", "", "approval", "a2")
	waited.Approval = "a2"
	kept := replayable([]trace.Step{did("open", ""), held("text=Delete", "a1"), held("text=Save", "a2"), waited})
	if len(kept) != 1 || kept[0].Approval != "a2" {
		t.Errorf("learned %+v", kept)
	}
}
