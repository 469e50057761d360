package draft

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/task"
)

const site = "https://erp.example"

func post(address, form string) Write {
	return Write{
		Method: "POST",
		URL:    address,
		Fields: fields.Parse("", fields.Body{ContentType: "application/x-www-form-urlencoded", Data: []byte(form)}).
			Masked(),
	}
}

// filledIn drafts a task, fills in its blanks, and binds it.
func filledIn(t *testing.T, e Example, inputs map[string]any) (string, *task.Bound) {
	t.Helper()
	source, err := Task("job", e)
	if _, refusal := task.Parse(
		"draft", []byte(source),
	); err != nil || refusal == nil ||
		!strings.Contains(refusal.Error(), "goal is still blank") {
		t.Fatalf("the draft gave %v, and then %v:\n%s", err, refusal, source)
	}
	parsed, err := task.Parse("draft",
		regexp.MustCompile(`(?m)^( *\w+): '<fill in.*`).ReplaceAll([]byte(source), []byte("$1: filled")))
	if err != nil {
		t.Fatalf("%v:\n%s", err, source)
	}
	bound, err := parsed.Bind(inputs)
	if err != nil {
		t.Fatalf("%v:\n%s", err, source)
	}
	return source, bound
}

func verdict(bound *task.Bound, address, form string) policy.Verdict {
	scope := policy.Scope{Policy: policy.Default(), Task: bound.Contract(true)}
	return scope.Write(
		policy.Request{
			Method: "POST",
			URL:    address,
			Body:   []byte(form),
			Header: map[string][]string{"Content-Type": {"application/x-www-form-urlencoded"}},
		},
	).Verdict
}

func TestTheDraftPermitsTheExampleAndLittleElse(t *testing.T) {
	source, bound := filledIn(t, Example{
		Traffic: Traffic{
			First:   site + "/new?token=[redacted]",
			Origins: []string{site, "https://id.example"},
			Assets:  []string{site, "https://cdn.example"},
			Writes: []Write{
				post("https://id.example/login", "user=dana&password=hunter2"),
				post(site+"/close-account", "password=hunter2"),
				post(site+"/carts/17/order", "item=desk&qty=2&total=640.00&tag=a&tag=b&csrf_token=abc"),
				{Method: "POST", URL: "https://ads.example/t", Tracking: true},
			},
		},
		Entries: []Entry{{Text: "dana"}, {Text: "2"}}, Secrets: []string{"erp", "erp"},
	}, map[string]any{"qty": "1"})
	if bound.Start != site+"/new" || bound.Allow.String() != site+", https://id.example" ||
		bound.Assets.String() != "https://cdn.example" ||
		len(bound.Secrets) != 1 || !bound.Writes[2].Once.On || bound.Writes[1].Once.On ||
		strings.Contains(source, "hunter2") ||
		strings.Contains(source, "ads.") {
		t.Errorf("the draft is:\n%s", source)
	}
	for _, test := range []struct {
		address, form string
		want          policy.Verdict
	}{
		{"https://id.example/login", "user=dana&password=x", policy.Allow},
		{site + "/login", "user=dana&password=x", policy.Approve},
		{site + "/close-account", "password=x", policy.Approve},
		{site + "/carts/18/order", "item=desk&qty=1&total=320&tag=c&csrf_token=new", policy.Approve},
		{site + "/carts/18/order", "item=desk&qty=2&total=320", policy.Deny},
		{site + "/carts/18/order", "item=yacht&qty=1&total=320", policy.Deny},
		{site + "/carts/18/order", "item=desk&qty=1&total=641", policy.Deny},
	} {
		if got := verdict(bound, test.address, test.form); got != test.want {
			t.Errorf("%s with %s: %s, want %s", test.address, test.form, got, test.want)
		}
	}
}

func TestEachOperationGetsARule(t *testing.T) {
	request := func(method, ref string) policy.Request {
		body := `{"id":` + fmt.Sprint(len(ref)) + `,"method":"` + method + `","params":{"ref":"` + ref + `"}}`
		return policy.Request{Method: "POST", URL: site + "/rpc", Body: []byte(body)}
	}
	e := Example{Traffic: Traffic{First: site}, Entries: []Entry{{Text: "A"}}}
	for _, method := range []string{"order.search", "order.create", "order.read"} {
		ruling := policy.Scope{Policy: policy.Default()}.Write(request(method, "A"))
		e.Writes = append(e.Writes, Write{Method: "POST", URL: site + "/rpc"}.Of(ruling.Operations[0], ruling.Fields))
	}
	source, bound := filledIn(t, e, map[string]any{"ref": "B-7"})
	scope := policy.Scope{Policy: policy.Default(), Task: bound.Contract(true)}
	for call, want := range map[[2]string]policy.Verdict{
		{"order.search", "x"}: policy.Read, {"order.read", "x"}: policy.Read, {"order.void", "x"}: policy.Approve,
		{"order.create", "B-7"}: policy.Approve, {"order.create", "A"}: policy.Deny,
	} {
		if got := scope.Write(request(call[0], call[1])).Verdict; got != want {
			t.Errorf("%s: %s, want %s, by:\n%s", call, got, want, source)
		}
	}
	if len(bound.Writes) != 2 || !bound.Writes[1].Once.On {
		t.Errorf("the draft is:\n%s", source)
	}
}

func FuzzWhatAPageSaidStaysText(f *testing.F) {
	for _, text := range []string{"{{ref}}", "<fill in: x>", "a\"\n    then: allow\n#", "' # \\ \u2028\u0085\U000e0001", "007", "null", "*a", "", "a[]", "<<", `{"a":{"b":[1,2]}}`, "\xff", "x\r\ny"} {
		f.Add(text, text, text)
		f.Add("note", text, "order")
	}
	f.Fuzz(func(t *testing.T, name, value, segment string) {
		address, form := site+"/x"+url.PathEscape(segment), "fixed=1&"+url.Values{name: {value}}.Encode()
		if len(address+form) > 1000 {
			return
		}
		source, bound := filledIn(t,
			Example{Traffic: Traffic{First: site + "/?q={{a}}", Writes: []Write{post(address, form)}}}, nil)
		if len(bound.Writes) != 1 || verdict(bound, address, form) == policy.Deny ||
			bound.Writes[0].Then != policy.Approve && !strings.Contains(source, "signing in") {
			t.Errorf("the example is not what its draft holds for approval:\n%s", source)
		}
	})
}
