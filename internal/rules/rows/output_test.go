package rows

import (
	"encoding/json"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/task"
)

func outputOf(t *testing.T, name, schema, output string) []byte {
	t.Helper()
	tk, err := task.Parse("t.yaml", []byte("version: 1\nname: t\ngoal: g\nstart: http://127.0.0.1:1/\noutput: "+schema))
	if err != nil {
		t.Fatal(err)
	}
	o, err := NewOutput(name, tk)
	if err != nil {
		t.Fatal(err)
	}
	data, _, err := o.Write(json.RawMessage(output))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAnOutputIsTheNextTasksRows(t *testing.T) {
	const output = `[{"ref":"007","unit_price":1.234,"urgent":true},
		{"urgent":null,"unit_price":0.12345678901234568,"ref":"=1+1","more":{"a":[1]}}]`
	for _, name := range []string{"-", "a.jsonl", "a.CSV", "a.xlsx"} {
		wantRuns(t, Source{Data: outputOf(t, name, "{}", output)}, orders(t), `"007" 1.234 true; "=1+1" 0.12345678901234568 false`)
	}
}

func TestOutputsOfEveryShape(t *testing.T) {
	const listed = "{type: array, items: {properties: {z: {}, a: {}}}}"
	for _, c := range []struct{ schema, output, want string }{
		{listed, `[{"a":"@x;=y","b":[1, 2],"z":null}]`, "z,a,b\n,'@x;'=y,\"[1,2]\"\n"},
		{listed, `[]`, "z,a\n"},
		{"{}", `{"b":1,"a":2}`, "b,a\n1,2\n"},
		{"{}", `[1, "a"]`, "value\n1\na\n"},
		{"{}", ` 7`, "value\n7\n"},
	} {
		if got := string(outputOf(t, "a.csv", c.schema, c.output)); got != c.want {
			t.Errorf("%s gave %q, want %q", c.output, got, c.want)
		}
	}
	for _, name := range []string{"-", "a.csv"} {
		f, err := Parse(Source{Data: outputOf(t, name, "{items: {properties: {ref: {}, unit_price: {}}}}", "[]"),
			MayBeEmpty: true}, orders(t))
		if err != nil || len(f.Rows) != 0 {
			t.Errorf("an empty list as %s is read as %+v, %v", name, f, err)
		}
	}
	if _, err := NewOutput("a.txt", orders(t)); !strings.Contains(op.AsError(err).Hint, ".csv") {
		t.Errorf("got %v", err)
	}
}
