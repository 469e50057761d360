package task

import (
	"encoding/json"
	"net/url"
	"os"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
)

func purchase(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/purchase.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t testing.TB, file string) *Task {
	t.Helper()
	task, err := Parse("t.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func bind(task *Task, args ...string) (*Bound, error) {
	inputs, err := Pairs(args)
	if err != nil {
		return nil, err
	}
	return task.Bind(inputs)
}

func wantInvalid(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || op.AsError(err).Status != op.StatusInvalid || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestFromFileToVerdictAndReceipt(t *testing.T) {
	task := parse(t, purchase(t))
	if parse(t, "\ufeff"+strings.ReplaceAll(task.Source, "\n", "\r\n")).Hash != task.Hash ||
		parse(t, task.Source+"in_page: true\n").Hash == task.Hash {
		t.Error("the hash does not follow the content alone")
	}
	b, err := bind(task, "quantity=02", "ref=A&B 1")
	if err != nil {
		t.Fatal(err)
	}
	if b.Key != "A&B 1" || b.Done.At != "http://127.0.0.1:8766/requests?ref=A%26B%201" ||
		b.Values["quantity"] != json.Number("2") ||
		task.Key != "{{ref}}" {
		t.Errorf("got %+v %+v", b, b.Done)
	}
	again, err := task.Bind(map[string]any{"quantity": 2.0, "ref": "A&B 1"})
	if err != nil ||
		again.InputsHash != b.InputsHash {
		t.Errorf("JSON values bind differently: %v", err)
	}
	if other, _ := bind(task, "quantity=3", "ref=A&B 1"); other.InputsHash == b.InputsHash {
		t.Error("other inputs have the same hash")
	}
	scope := policy.Scope{Policy: policy.Default(), Task: b.Contract(false)}
	for quantity, want := range map[string]policy.Verdict{"2": policy.Approve, "3": policy.Deny} {
		body := "item=monitor-27&ref=A%26B+1&cost_centre=CC-42&total=640.00&quantity=" + quantity
		got := scope.Write(policy.Request{Method: "POST", URL: "http://127.0.0.1:8766/requests", Body: []byte(body)})
		if got.Verdict != want {
			t.Errorf("quantity %s: %+v", quantity, got)
		}
	}
	for page, want := range map[string]Finding{
		"Request PR-12": Found, "Request\u00a0\nPR-12": Found, "No requests found": Absent, "Sign in": Neither,
		"": Neither, "Request PR-12. No requests found": Neither,
	} {
		if got, receipt := b.Done.Judge(page); got != want || (receipt["number"] == "PR-12") != (want == Found) {
			t.Errorf("%q: %s %v", page, got, receipt)
		}
	}
	for _, want := range []string{"reach only http://127.0.0.1:8766", "POST /login is sent with no approval", "total is at most 800", `button "Delete" is denied`, "erp_password"} {
		if !strings.Contains(task.Explain(), want) {
			t.Errorf("the explanation lacks %q", want)
		}
	}
}

func TestBadInputs(t *testing.T) {
	task := parse(t, purchase(t))
	for args, want := range map[string]string{
		"ref=a":                       "line 7: the input quantity is missing",
		"quantity=9,ref=a":            "line 7: the input quantity does not fit its schema: maximum: 9 is greater than 5",
		"quantity=1.5,ref=a":          "integer",
		"quantity=two,ref=a":          "integer",
		"quantty=1,ref=a":             `the nearest is "quantity"`,
		"quantity=1,ref= ":            "line 9: these inputs leave the key empty",
		"quantity=1,ref=\xff":         "not UTF-8",
		"quantity=1,quantity=2,ref=a": "given twice",
		"quantity":                    "NAME=VALUE",
	} {
		_, err := bind(task, strings.Split(args, ",")...)
		wantInvalid(t, err, want)
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"secrets:", "secret:", `line 10: unknown field "secret"; the nearest is "secrets"`},
		{"maximum", "maximun", `line 7: unknown field "maximun"; the nearest is "maximum"`},
		{"maximum: 5", "maximum: five", "line 7: in this JSON Schema"},
		{"maximum: 5", "maximum: [5]", "line 7: in this JSON Schema, maximum cannot be of type array"},
		{"maximum: 5", "maximum: 5, default: 6", "line 7"},
		{"type: integer", "type: int", `the nearest is "integer"`},
		{`key: "{{ref}}"`, `key: "{{reff}}"`, `line 9: unknown input "reff"; the nearest is "ref"`},
		{`key: "{{ref}}"`, `key: "{{ref"`, "no closing"},
		{`ref: "{{ref}}", cost`, `ref: "{{x}}", cost`, "line 17: unknown input"},
		{"8766/new", "8766{{ref}}/new", "line 4: an input cannot choose the origin"},
		{"start: http://127.0.0.1:8766/new", "start: /new", "whole URL"},
		{"8766]", "8767]", "line 5: allow does not include"},
		{"at: /requests", "at: //{{ref}}/requests", "leaves the origin"},
		{"at: /requests", "at: https://b.example/", "allow does not include"},
		{"POST /login", "POST https://{{ref}}.example/", "cannot choose the origin"},
		{`PR-\d+)`, `PR-\d+`, "line 23: error parsing regexp"},
		{"No requests found", "x*", "matches an empty page"},
		{"  absent:", "  helper: h\n  absent:", "both a helper and a page"},
		{`button "Delete"`, `button "Delete`, "line 19"},
		{"[csrf_token]", `["{{ref}}"]`, "not inputs"},
		{"name: purchase-request", "name: ../x", "not a name"},
		{"name: purchase-request", "", "name is missing"},
		{"secrets: [erp_password]", "actions: [clik]", `the nearest is "click"`},
		{"secrets: [erp_password]", "limits: {steps: 0}", "more than 0"},
		{"secrets: [erp_password]", "login: {helper: h}", "no signed_in"},
	} {
		_, err := Parse("t.yaml", []byte(strings.Replace(purchase(t), c[0], c[1], 1)))
		wantInvalid(t, err, c[2])
	}
	withoutDone, _, _ := strings.Cut(purchase(t), "done:")
	_, err := Parse("t.yaml", []byte(withoutDone))
	wantInvalid(t, err, "done is missing")
	_, err = Parse("t.yaml", []byte(withoutDone+"output: {type: string}"))
	wantInvalid(t, err, "a once write needs done")
}

const fetchOnly = `
version: 1
name: statements
goal: "Fetch {{code}}\nIt may type no secret."
start: https://a.example/
assets: public
inputs:
  code: {type: string, default: 007}
  day: {type: string, format: date, default: "2030-01-31"}
  all: {type: boolean, default: false}
  ids: {type: array, items: {type: integer}, default: []}
secrets: bank
actions: [click, press]
account: me
login: {signed_in: 'button "Sign out"', origins: [https://sso.example], helper: sign-in}
output: {type: object, required: [total], properties: {total: {type: number}}}
downloads: {to: "out/{{code}}", types: [pdf]}
helper: statements
limits: {steps: 40, time: 10m, cost: 0.50}
`

func TestATaskThatOnlyFetches(t *testing.T) {
	task := parse(t, fetchOnly)
	b, err := bind(task, "all=TRUE", "ids=[1, 2]")
	if err != nil {
		t.Fatal(err)
	}
	values, _ := json.Marshal(b.Values)
	if string(
		values,
	) != `{"all":true,"code":"007","day":"2030-01-31","ids":[1,2]}` {
		t.Errorf("values: %s", values)
	}
	if b.Downloads.To != "out/007" || b.Downloads.Min != 1 || b.Allow.String() != "https://a.example" ||
		!b.Permits("click") ||
		b.Permits("fill") ||
		b.Contract(true).Login.String() != "https://sso.example" ||
		strings.Contains(b.Explain(), "\nIt may type no secret") {
		t.Errorf("got %s", b.Explain())
	}
	_, err = bind(task, "code=../x")
	wantInvalid(t, err, "change the path")
	_, err = bind(task, "day=31/01/2030")
	wantInvalid(t, err, "not a valid date")
	if err := task.CheckOutput([]byte(`{"total":1.5}`)); err != nil {
		t.Error(err)
	}
	for output, want := range map[string]string{"": "must deliver", "{": "not JSON", "{}": "line 16", `{"total":"1"}`: "total"} {
		wantInvalid(t, task.CheckOutput([]byte(output)), want)
	}
}

const everywhere = `
version: 1
name: t
goal: "{{x}}"
start: https://a.example/{{x}}/new?q={{x}}
inputs: {x: {type: string}}
writes:
  - {request: "POST /items/{{x}}", then: allow}
  - {control: 'row "{{x}}" > button "Delete"', then: deny}
done: {at: landed, text: "Saved {{x}}"}
`

func TestAnInputMatchesWholeWords(t *testing.T) {
	b, _ := bind(parse(t, everywhere), "x=INV-1")
	for page, want := range map[string]Finding{"Saved INV-1.": Found, "Saved INV-10": Neither} {
		if got, _ := b.Done.Judge(page); got != want {
			t.Errorf("%q: %s", page, got)
		}
	}
}

func FuzzInputsStayText(f *testing.F) {
	task := parse(f, everywhere)
	for _, seed := range []string{"*", "**", "..", "", ".*", "@b.example/", "a/../b?c#d", `" > button "Pay`, "{{x}}", "%2e%2e", "東京 \n\\", "a;b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, x string) {
		b, err := task.Bind(map[string]any{"x": x})
		if err != nil {
			if strings.Trim(x, ".") != "" && strings.ToValidUTF8(x, "") == x &&
				len(x) < 600 { // escaped, a longer one may pass a locator's limit
				t.Fatal(err)
			}
			return
		}
		u, err := url.Parse(b.Start)
		if err != nil || u.Host != "a.example" || u.Query().Get("q") != x || u.Path != "/"+x+"/new" ||
			strings.Count(u.EscapedPath(), "/") != 2 ||
			b.Goal != x {
			t.Errorf("start: %s", b.Start)
		}
		steps, err := locator.Parse(b.Writes[1].Control)
		if err != nil || len(steps) != 2 ||
			strings.Join(strings.Fields(steps[0].Value), " ") != strings.Join(strings.Fields(x), " ") {
			t.Errorf("control: %s", b.Writes[1].Control)
		}
		scope := policy.Scope{Policy: policy.Default(), Task: b.Contract(true)}
		for item, want := range map[string]policy.Verdict{x: policy.Allow, x + "z": policy.Approve} {
			got := scope.Write(policy.Request{Method: "POST", URL: "https://a.example/items/" + url.PathEscape(item)})
			if got.Verdict != want {
				t.Errorf("%q: %s", item, got.Verdict)
			}
		}
		own, _ := b.Done.Judge("Saved " + x)
		if other, _ := b.Done.Judge("Saved"); own != Found || other == Found {
			t.Errorf("pattern: %s", b.Done.Text)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{purchase(f), fetchOnly, everywhere} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if task, err := Parse("t.yaml", []byte(file)); err == nil {
			task.Explain()
			task.Bind(nil)
		} else if !strings.HasPrefix(err.Error(), "t.yaml line ") {
			t.Fatalf("an error with no place: %v", err)
		}
	})
}

func TestDoneAtKeepsTheEscapesOfItsFragment(t *testing.T) {
	source := strings.Replace(purchase(t), "/requests?ref={{ref}}", `/#list;find=["ref","%3D","{{ref}}"]`, 1)
	b, err := bind(parse(t, source), "quantity=2", `ref=A"&1`)
	if want := `http://127.0.0.1:8766/#list;find=["ref","%3D","A%22%261"]`; err != nil || b.Done.At != want {
		t.Errorf("got %+v (%v), want %s", b, err, want)
	}
}
