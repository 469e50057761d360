package locator

import (
	"reflect"
	"strings"
	"testing"

	"belay/internal/op"
)

func role(role, name string) Step { return Step{By: ByRole, Role: role, Value: name, Named: true} }

func TestParse(t *testing.T) {
	for target, want := range map[string]Locator{
		`@e12`:                            {{By: ByRef, Ref: 12}},
		`table`:                           {{By: ByRole, Role: "table"}},
		` button 'Save' `:                 {role("button", "Save")},
		`row "Alice" > button "Delete"`:   {role("row", "Alice"), role("button", "Delete")},
		`button "a > \"b\"\n"`:            {role("button", "a > \"b\"\n")},
		`link "C:\dir"`:                   {role("link", `C:\dir`)},
		`@e3 > link "x" exact`:            {{By: ByRef, Ref: 3}, {By: ByRole, Role: "link", Value: "x", Named: true, Exact: true}},
		`text "Hi"`:                       {{By: ByText, Value: "Hi", Named: true}},
		`text=Home > Settings`:            {{By: ByText, Value: "Home > Settings", Named: true}},
		`css=form > button`:               {{By: ByCSS, Value: "form > button", Named: true}},
		`css=#a > li > button "Go"`:       {{By: ByCSS, Value: "#a > li", Named: true}, role("button", "Go")},
		`testid=cart > label=Unit  price`: {{By: ByTestID, Value: "cart", Named: true}, {By: ByLabel, Value: "Unit  price", Named: true}},
	} {
		if got, err := Parse(target); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%s) = %+v, %v; want %+v", target, got, err, want)
		}
	}
}

func TestBadTargetsListTheForms(t *testing.T) {
	for target, cause := range map[string]string{
		``: "missing", `#save`: "missing", `xpath=//a`: "not a role or a form", `buton "Save"`: "the roles are alert,",
		`button "Save`: "never closed", `button Save`: "goes on with", `table > @e1`: "only come first", `@e`: "a number",
		`label=`: "needs a value", strings.Repeat("row > ", 20) + "row": "more than 16",
	} {
		_, err := Parse(target)
		if !op.HasCode(err, "bad_target") || !strings.Contains(err.Error(), cause) ||
			!strings.Contains(err.Error(), "testid=") {
			t.Errorf("Parse(%s) = %v; want %q and the forms", target, err, cause)
		}
	}
}

func FuzzSpellingReadsBack(f *testing.F) {
	for _, seed := range []string{`row "A" > button "B" exact`, `css=a > b`, "label=\u202e\"", `@e1 > text "😀"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		first, err := Parse(target)
		if err != nil || len(first.String()) > maxLength {
			return
		}
		if again, err := Parse(first.String()); err != nil || !reflect.DeepEqual(first, again) {
			t.Fatalf("%q spelled %q reads as %+v, %v", target, first, again, err)
		}
	})
}
