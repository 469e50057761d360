//go:build apps

package apps

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

// widgetPage is one page of real widgets, open in a session of its own.
type widgetPage struct {
	*harness.Belay
	server *testbed.Widgets
	name   string
}

func openWidgetPage(t *testing.T, name string) widgetPage {
	t.Helper()
	page := widgetPage{harness.Shared(t), testbed.Use(t, testbed.StartWidgets), name}
	page.OK("open", page.server.Page(name))
	page.holds("ready", true)
	return page
}

// holds requires the application's own state to come to have want under key.
func (p widgetPage) holds(key string, want any) {
	p.T.Helper()
	ctx, cancel := context.WithTimeout(p.T.Context(), 15*time.Second)
	defer cancel()
	if err := p.server.Await(ctx, p.name, key, want); err != nil {
		p.T.Fatal(err)
	}
}

// widgetCase is commands that must succeed, and the state that they must leave.
type widgetCase struct {
	commands [][]string
	key      string
	want     any
}

func leaves(key string, want any, command ...string) widgetCase {
	return widgetCase{[][]string{command}, key, want}
}

func (c widgetCase) after(command ...string) widgetCase {
	c.commands = slices.Insert(c.commands, 0, command)
	return c
}

// driveWidgets runs the cases in order on one page, which is opened again only after a failure.
func driveWidgets(t *testing.T, name string, cases ...widgetCase) {
	t.Parallel()
	page := openWidgetPage(t, name)
	for _, c := range cases {
		passed := t.Run(c.commands[len(c.commands)-1][0]+" "+c.key, func(t *testing.T) {
			b := page.With()
			b.T = t
			for _, command := range c.commands {
				b.OK(command...)
			}
			widgetPage{b, page.server, name}.holds(c.key, c.want)
		})
		if !passed {
			page.OK("reload")
		}
	}
}

func TestWidgetMUI(t *testing.T) {
	driveWidgets(
		t,
		"mui",
		leaves("name", "Ada Núñez", "fill", `textbox "Name"`, "Ada Núñez"),
		leaves("country", "jp", "select", `combobox "Country"`, "Japan"),
		leaves("fruit", "Apple", "select", `combobox "Fruit"`, "Apple"),
		leaves("fruit", "Cherry", "select", `combobox "Fruit"`, "Cherry"),
		leaves("terms", true, "check", `checkbox "Accept terms"`),
		leaves("terms", false, "uncheck", `checkbox "Accept terms"`),
		leaves("notifications", true, "check", `switch "Notifications"`),
		leaves("volume", 40, "press", "ArrowRight", "--on", `slider "Volume"`),
		leaves("volume", 70, "fill", `slider "Volume"`, "70"),
		leaves(
			"archived", 1, "click", `dialog "Archive the project?" > button "Confirm"`,
		).after("click", `button "Archive"`),
	)
}

func TestWidgetRadix(t *testing.T) {
	driveWidgets(
		t,
		"radix",
		leaves("country", "pe", "select", `combobox "Country"`, "Peru"),
		leaves("action", "Rename", "click", `menuitem "Rename"`).after("click", `button "Actions"`),
		leaves("action", "Duplicate", "select", `button "Actions"`, "Duplicate"),
		leaves("terms", true, "check", `checkbox "Accept terms"`),
		leaves("tab", "billing", "click", `tab "Billing"`, "--expect-text", "No invoices are due."),
		leaves(
			"nickname", "Ada", "click", `button "Save"`,
		).after("fill", `textbox "Nickname"`, "Ada").
			after("click", `button "Edit profile"`),
	)
}

func TestWidgetReactSelect(t *testing.T) {
	driveWidgets(t, "react-select",
		leaves("flavour", "vanilla", "select", `combobox "Flavour"`, "Vanilla"),
		leaves("flavour", "chocolate", "select", `combobox "Flavour"`, "Chocolate"),
		leaves("toppings", []string{"nuts", "syrup"}, "select", `combobox "Toppings"`, "Nuts", "Syrup"),
		leaves("city", "lisbon", "select", `combobox "City"`, "Lisbon"),
	)
}

func TestWidgetShoelace(t *testing.T) {
	driveWidgets(t, "shoelace",
		leaves("name", "Ada", "fill", `textbox "Name"`, "Ada"),
		leaves("country", "jp", "select", `combobox "Country"`, "Japan"),
		leaves("terms", true, "check", `checkbox "Accept terms"`),
		leaves("notifications", true, "check", `switch "Notifications"`),
		leaves("notifications", false, "uncheck", `switch "Notifications"`),
		leaves("saved", 1, "click", `button "Save"`),
	)
}

func TestWidgetFlatpickr(t *testing.T) {
	driveWidgets(t, "flatpickr",
		leaves("arrival", "2030-03-15", "click", `clickable "March 15, 2030"`).after("click", `textbox "Arrival"`),
		leaves("departure", "2030-04-02", "fill", `textbox "Departure"`, "2030-04-02"),
	)
}

func TestWidgetIMask(t *testing.T) {
	driveWidgets(t, "imask",
		leaves("phone", "5550100199", "fill", `textbox "Phone"`, "5550100199"),
		leaves("phone", "5550100142", "fill", `textbox "Phone"`, "(555) 010-0142"),
		leaves("amount", "1234.5", "fill", `textbox "Amount"`, "1234.5"),
		leaves("amount", "", "fill", `textbox "Amount"`, ""),
	)
}

func TestWidgetQuill(t *testing.T) {
	driveWidgets(
		t,
		"quill",
		leaves("text", "Second <b>draft</b>.\nWith two lines.", "fill", "textbox",
			"Second <b>draft</b>.\nWith two lines."),
		leaves("text", "Short, then longer", "type", "textbox", ", then longer").after("fill", "textbox", "Short"),
		leaves(
			"html", "<p><strong>Loud</strong></p>", "click", `button "bold"`,
		).after("press", "Control+a").
			after("fill", "textbox", "Loud"),
	)
}

func TestWidgetCodeMirror(t *testing.T) {
	const brackets = "function f(a) {\n  return [a, \"(\"];\n}"
	long := strings.Repeat("count += 1;\n", 400) + "done();" // more lines than the editor draws
	driveWidgets(t, "codemirror",
		leaves("text", "let answer = 41; // nearly", "type", `textbox "Source"`, " // nearly"),
		leaves("text", brackets, "fill", `textbox "Source"`, brackets),
		leaves("text", long, "fill", `textbox "Source"`, long),
		leaves("text", "short();", "fill", `textbox "Source"`, "short();"),
	)
}

func TestWidgetSortable(t *testing.T) {
	driveWidgets(t, "sortable",
		leaves("steps", []string{"Build", "Test", "Plan", "Ship"}, "drag", `listitem "Plan"`, `listitem "Test"`),
		leaves("colours", []string{"Blue", "Red", "Green"}, "drag", `listitem "Blue"`, `listitem "Red"`),
		leaves("steps", []string{"Test", "Plan", "Build", "Ship"},
			"drag", `listitem "Build"`, `listitem "Ship"`, "--before"),
		leaves("colours", []string{"Blue", "Green", "Red"}, "drag", `listitem "Green"`, `listitem "Blue"`, "--after"),
	)
}

func TestWidgetVue(t *testing.T) {
	driveWidgets(t, "vue",
		leaves("city", "Lima", "fill", `textbox "City"`, "Lima"),
		leaves("size", "l", "select", `combobox "Size"`, "Large"),
		leaves("gift", true, "check", `checkbox "Gift wrap"`),
		leaves("shipping", "pickup", "check", `radio "Pickup"`),
		leaves("saved", 1, "click", `button "Save"`).after("fill", `textbox "Name"`, "Ada"),
	)
}

func TestWidgetControlledReact(t *testing.T) {
	driveWidgets(t, "react",
		leaves("code", "AB-12", "fill", `textbox "Code"`, "ab-12"),
		leaves("notes", "One\nTwo", "fill", `textbox "Notes"`, "One\nTwo"),
		leaves("size", "m", "select", `combobox "Size"`, "Medium"),
		leaves("gift", true, "check", `checkbox "Gift wrap"`),
		leaves("name", "Ada Lovelace", "type", `textbox "Name"`, " Lovelace").after("fill", `textbox "Name"`, "Ada"),
		leaves("saved", 1, "click", `button "Save"`),
	)
}

func TestWidgetThatDropsTextFailsTheFill(t *testing.T) {
	t.Parallel()
	page := openWidgetPage(t, "react")
	page.Want(op.StatusFailed, "fill", `textbox "Locked"`, "changed").Has(`"fixed"`)
	page.Want(op.StatusFailed, "fill", `textbox "Digits"`, "a1b2").Has(`"12"`)
	page.holds("digits", "") // a failed fill is undone
	page.holds("locked", "fixed")
}

func TestWidgetAGGrid(t *testing.T) {
	driveWidgets(t, "ag-grid",
		leaves("clicked", "INV-1", "click", `row "INV-1"`),
		leaves("edits", map[string]int{"INV-2": 75}, "press", "Enter").
			after("fill", "spinbutton", "75").after("click", `row "INV-2" > gridcell "20"`, "--double"),
		leaves("clicked", "INV-10000", "click", `row "INV-10000"`, "--timeout", "2m"),
	)
}

func TestWidgetAGGridIsExtractedWhole(t *testing.T) {
	t.Parallel()
	page := openWidgetPage(t, "ag-grid")
	page.holds("rows", 10_000)
	page.OK("extract", "grid", "--out", "invoices.csv", "--timeout", "4m")
	file, err := os.Open(filepath.Join(page.Dir, "invoices.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) != 10_001 {
		t.Fatalf("the file has %d lines (%v), want a header and 10,000 rows", len(rows), err)
	}
	for n, row := range rows {
		want := []string{fmt.Sprint("INV-", n), fmt.Sprint("Customer ", n), fmt.Sprint(n * 10)}
		if n == 0 {
			want = []string{"Invoice", "Customer", "Amount"}
		}
		if !slices.Equal(row, want) {
			t.Fatalf("line %d is %q, want %q", n+1, row, want)
		}
	}
}
