package expr

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/yamlfile"
)

const order = `{"id": 12, "big": 12345678901234567890123, "password": "hunter2", "text": "12", "lines": [
	{"product": 7, "quantity": 3.0, "price": 0.10}, {"product": 8, "quantity": 1, "price": "19.99"}]}`

func compile(source string) (*Expr, error) {
	e := new(Expr)
	err := e.UnmarshalNode(&yamlfile.Node{File: "t.yaml", Line: 4, Column: 9, Kind: yamlfile.String, Text: source})
	if err == nil {
		err = e.Check([]string{"body"}, false)
	}
	return e, err
}

func scope() Scope {
	return NewScope(func(kind, id string) (string, error) {
		if kind+id == "product7" {
			return "Bolt", nil
		}
		return "", errors.New("the site has not named " + id)
	}).With("body", FromFields(fields.String(order)))
}

func TestChecks(t *testing.T) {
	for source, want := range map[string]string{
		`sum(body.lines.map(l, decimal(l.quantity) * decimal(l.price))) == decimal("20.29")`: "",
		`body.lines[0].price * 3 == 0.3 && 3 * body.lines[0].price <= 0.3`:                   "",
		`body.big == decimal("12345678901234567890123") && body.big != body.big + 1`:         "",
		`3 == body.lines[0].quantity && [3] == [body.lines[0].quantity] && -body.id < 0`:     "",
		`body.id == body.text && body.id in ["12"] && body.id != "012" && 7 / 2 == 3.5`:      "",
		`name("product", body.lines[0].product).upperAscii() == "BOLT"`:                      "",
		`string(body.lines[0].price) + "x" == "0.10x"`:                                       "",

		`body.lines.all(i, l, decimal(l.price) <= decimal(5))`: `is false: decimal(l.price) is 19.99`,
		`name("product", 7) == "Nut"`:                          `name("product", 7) is "Bolt"`,
		`name("product", body.lines[1].product) == "Nut"`:      `the site has not named 8`,
		`body.missing == 1`:                                    `no such key: missing`,
		`body.text < 20`:                                       `body.text is "12"`,
		`decimal("1,200") > 0`:                                 `not a plain number`,
		`body.id`:                                              `is 12, not true or false`,
		`body.password == "x"`:                                 `body.password is ` + "[",
		`lists.range(3000).all(a, lists.range(3000).all(b, a + b >= 0))`: `costs too much`,
	} {
		e, err := compile(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		err = e.Holds(scope())
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), strings.TrimSuffix(want, "["))) ||
			err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %q", source, err, want)
		}
	}
}

func TestBadExpressionNamesItsLineAndColumn(t *testing.T) {
	for source, want := range map[string]string{
		`body.a == == 1`: "t.yaml line 4: column 19",
		`body.a == bodi`: "column 19: undeclared reference to 'bodi'",
		`nme("a", 1)`:    "undeclared reference to 'nme'",
	} {
		if _, err := compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", source, err, want)
		}
	}
}

func TestRepeatedNameEqualsNoneOfItsValues(t *testing.T) {
	e, _ := compile(`body.to == "ada"`)
	body := FromFields(fields.String(`{"to": "ada", "TO": "eve"}`))
	if e.Holds(NewScope(nil).With("body", body)) == nil {
		t.Error("the check passed")
	}
}

func TestRowsReadsFlatFieldsAsLines(t *testing.T) {
	const numbered, repeated = `rows(body, {"q": "l[*][q]", "p": "l[*][p]"})`, `rows(body, {"q": "q[]", "p": "p"})`
	for _, test := range [][3]string{
		{numbered, "l[10][q]=3&l[9][q]=1&l[9][p]=2&l[10][p]=4&l[9][x]=0", `[{"p":"2","q":"1"},{"p":"4","q":"3"}]`},
		{numbered, "l[0][q]=1&l[0][p]=&l[1][q]=&l[1][p]=", `[{"p":"","q":"1"}]`},
		{numbered, "l[0][q]=1&L[new][Q]=9", `[{"q":"1"},{"q":"9"}]`},
		{numbered, "l[0][q]=1&l[0][Q]=9", `[{"q":["1","9"]}]`},
		{numbered, "", `[]`},
		{repeated, "q[]=1&p=2&q[]=3&p=4&price=5", `[{"p":"2","q":"1"},{"p":"4","q":"3"}]`},
		{repeated, "q[]=1&p=2", `[{"p":"2","q":"1"}]`},
		{`rows(body, ["q"])`, "q=1", "rows needs a form"},
		{`rows(body, {"q": 1})`, "q=1", "needs a field's name"},
	} {
		e, err := compile(test[0])
		if err != nil {
			t.Fatal(err)
		}
		v, err := e.Eval(NewScope(nil).With("body", FromFields(fields.Parse(test[1], fields.Body{}).Query)))
		if err != nil && !strings.Contains(err.Error(), test[2]) || err == nil && v.brief() != test[2] {
			t.Errorf("%s of %s gives %v (%v), want %s", test[0], test[1], v.val, err, test[2])
		}
	}
}

func TestListOfObjectsIsShownAsATable(t *testing.T) {
	e, _ := compile(`body.lines.map(l, {"Quantity": l.quantity, "Amount": l.quantity * decimal(l.price)})`)
	v, err := e.Eval(scope())
	if err != nil {
		t.Fatal(err)
	}
	want := op.Shown{
		Label: "Lines", Columns: []string{"Quantity", "Amount"}, Rows: [][]string{{"3.0", "0.30"}, {"1", "19.99"}},
	}
	if got := e.Shown("Lines", v); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzExpression(f *testing.F) {
	f.Add(`sum(body.lines.map(l, decimal(l.price))) <= 5`, order)
	f.Fuzz(func(t *testing.T, source, body string) {
		e, err := compile(source)
		if err != nil {
			return
		}
		s := NewScope(nil).With("body", FromFields(fields.String(body)))
		if v, err := e.Eval(s); err == nil && (e.Holds(s) == nil) != (v.Native() == true) {
			t.Errorf("%s gives %v, and Holds disagrees", source, v.Native())
		}
	})
}
