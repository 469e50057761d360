package rows

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/charset"
	"belay/internal/rules/task"
)

func taskWith(t testing.TB, inputs, key string) *task.Task {
	t.Helper()
	parsed, err := task.Parse(
		"t.yaml",
		fmt.Appendf(nil, "version: 1\nname: t\ngoal: g\nstart: http://127.0.0.1:1/\noutput: {}\ninputs: {%s}\n%s",
			inputs, key),
	)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func orders(t testing.TB) *task.Task {
	return taskWith(t,
		"ref: {type: string}, unit_price: {type: number, maximum: 5000}, urgent: {type: boolean, default: false}",
		`key: "{{ref}}"`)
}

func parse(name string, data []byte, t *task.Task) (*File, error) {
	return Parse(Source{Name: name, Data: data}, t)
}

func read(name string, data []byte, t *task.Task) ([]Row, error) {
	f, err := parse(name, data, t)
	if err != nil {
		return nil, err
	}
	return f.Runs(), nil
}

func resultsOf(t *testing.T, f *File, states []op.BatchRow) []byte {
	t.Helper()
	data, err := f.Results(states)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// values spells the inputs of each row, in the task's order.
func values(rows []Row) string {
	var all []string
	for _, row := range rows {
		var one []string
		for _, name := range row.Bound.Inputs.Names() {
			value := row.Bound.Values[name]
			if number, ok := value.(json.Number); ok {
				value, _ = number.Float64()
			}
			one = append(one, asJSON(value))
		}
		all = append(all, strings.Join(one, " "))
	}
	return strings.Join(all, "; ")
}

const clean = "ref,unit_price,urgent\n007,1234.5,true\nMüller,2,\n"

func TestEveryFormGivesTheSameRuns(t *testing.T) {
	german := "ref;unit_price;urgent\r\n007;1.234,50;WAHR\r\nMüller;2;\r\n"
	tabs := strings.ReplaceAll(clean, ",", "\t")
	for name, text := range map[string]string{
		"clean":              clean,
		"semicolons":         german,
		"sep line":           "sep=;\r\n" + german,
		"tabs":               tabs,
		"pipes":              strings.ReplaceAll(clean, ",", "|"),
		"byte-order mark":    charset.BOM + clean,
		"UTF-16":             string(encode(charset.UTF16LE, tabs)),
		"UTF-16, big":        string(encode(charset.UTF16BE, clean)),
		"UTF-16, no mark":    string(encode(charset.UTF16LE, clean)[2:]),
		"Windows-1252":       strings.Replace(german, "ü", "\xfc", 1),
		"old Mac line ends":  strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":   strings.TrimSpace(clean),
		"title":              "Orders, by ref;;\r\nPrinted:;2030\r\n;;\r\n" + german,
		"empty rows":         "\n" + strings.ReplaceAll(clean, "\n", "\n,,\n \n"),
		"header spelling":    " REF ,Unit Price,Urgent?\n007,1234.5,yes\nMüller,2,No\n",
		"other order":        "urgent,unit_price,ref\nTRUE,1234.5,007\n,2,Müller\n",
		"ragged":             "ref,unit_price,urgent\n007,1234.5,true,,\nMüller,2\n",
		"quotes and spaces":  "\"ref\", \"unit_price\" ,urgent\n\"007 \", \"1,234.50\", 1\n\u00a0Müller,2,0\n",
		"other columns":      ",ref,note,unit_price,urgent\n0,007,\"two\nlines\",1 234.5,true\n1,Müller,27\" wide,2,\n",
		"kept as text":       strings.Replace(clean, "007", `="007"`, 1),
		"two files joined":   "ref,unit_price,urgent\n007,1234.5,true\n\ufeffref,unit_price,urgent\nMüller,2,\n",
		"JSON Lines":         `{"ref":"007","unit_price":1234.5,"urgent":true}` + "\r\n\r\n" + `{"Unit_Price":"2","ref":"M\u00fcller","urgent":null}`,
		"JSON Lines, UTF-16": string(encode(charset.UTF16LE, `{"ref":"007","unit_price":1234.5,"urgent":"yes"}`+"\n"+`{"unit_price":2,"ref":"Müller"}`)),
	} {
		t.Run(name, func(t *testing.T) {
			const want = `"007" 1234.5 true; "Müller" 2 false`
			f, err := parse("rows.csv", []byte(text), orders(t))
			if err != nil || values(f.Rows) != want {
				t.Fatalf("got %v, %v", f, err)
			}
			results := resultsOf(
				t, f, []op.BatchRow{
					{Row: f.Rows[0].Number, State: "done", Run: "r1", Receipt: map[string]string{"number": "PR-1"}},
				},
			)
			if again, err := read("rows.results.csv", results, orders(t)); err != nil || values(again) != want {
				t.Fatalf("its results read as %s, %v:\n%s", values(again), err, results)
			}
		})
	}
}

func TestRowsAreNumberedAsASpreadsheetShowsThem(t *testing.T) {
	rows, err := read("rows.csv", []byte("sep=,\nTitle\n\nref,unit_price\n\"a\nb\",1\n\nc,2\n"), orders(t))
	if err != nil || rows[0].Number != 4 || rows[1].Number != 6 || rows[0].Bound.Key != "a\nb" {
		t.Fatalf("got %+v, %v", rows, err)
	}
}

func TestAddressWithACommaIsNoStrayQuote(t *testing.T) {
	letters := taskWith(t, "ref: {type: string}, address: {type: string}", "")
	rows, err := read("rows.csv", []byte("ref,address\na,\"Main St 1\nBerlin, 10115\"\n"), letters)
	if err != nil || len(rows) != 1 {
		t.Fatalf("got %+v, %v", rows, err)
	}
}

func TestCells(t *testing.T) {
	const number, integer, date = "{type: number}", "{type: integer}", "{type: string, format: date}"
	for _, c := range []struct{ schema, separator, cells, want string }{
		{number, ";", "1,5|-0,25|−3|+4|,5|1.234.567|1'234,5|1\u202f234,5|1,5E-3",
			"1.5; -0.25; -3; 4; 0.5; 1234567; 1234.5; 1234.5; 0.0015"},
		{number, ",", "12,34,567.5|1,234", "1234567.5; 1234"},
		{number, ",", "1.234|0.125", "1.234; 0.125"},
		{number, ",", "1.234", "1.234"},
		{number, ",", "1.234|2,5", "1234; 2.5"},
		{number, ";", "1,234|2,5", "1.234; 2.5"},
		{number, ";", "1.234|2.5", "1.234; 2.5"},
		{number, ";", "1.234", `"1.234" can be read two ways; write 1234 or 1.2340`},
		{number, ";", "1,250", `"1,250" can be read two ways; write 1250 or 1,25`},
		{number, ",", "1,234", "two ways"},
		{number, ",", "1.234|2.5|2,5", "two ways"},
		{number, ",", "1,23,4", "not a number"},
		{number, ",", "€5", "not a number"},
		{number, ",", "5%", "not a number"},
		{number, ",", "--5", "not a number"},
		{integer, ",", "1,234", "1234"},
		{integer, ";", "1.234", "1234"},
		{integer, ";", "2,00|007", "2; 7"},
		{integer, ";", "2.000", "two ways; write 2000 or 2"},
		{integer, ";", "1,500", "two ways"},
		{integer, ",", "1.500", "does not fit"},
		{integer, ",", "1.23E+11", "digits are lost"},
		{"{enum: [1.5, 2]}", ";", "1,5", "1.5"},
		{"{type: [number, 'null']}", ";", "1,5", "1.5"},
		{"{type: string}", ";", "1,5|007|12E3|TRUE|'007|'tis|'=1", `"1,5"; "007"; "12E3"; "TRUE"; "007"; "'tis"; "=1"`},
		{"{type: string}", ";", "1,23E+11", "digits are lost"},
		{"{type: string}", ",", "#N/A", "a spreadsheet's error"},
		{"{type: string}", ",", "M\ufffdller", "wrong encoding"},
		{"{type: string}", ",", "\x1b[32mA", "a control character"},
		{"{enum: [Courier, Pickup]}", ",", "PICKUP", `"Pickup"`},
		{"{type: boolean}", ",", "maybe", "neither true nor false"},
		{"{type: array}", ",", "[1,2]", "[1,2]"},
		{date, ";", "2030-01-02|2.1.2030|2030-01-02 00:00:00", `"2030-01-02"; "2030-01-02"; "2030-01-02"`},
		{date, ",", "1/2/2030|12/31/2030", `"2030-01-02"; "2030-12-31"`},
		{date, ",", "1/2/2030|31/12/2030", `"2030-02-01"; "2030-12-31"`},
		{date, ",", "1/2/2030", "two ways; write 2030-02-01 or 2030-01-02"},
		{date, ",", "47484", "not a date"},
	} {
		text := "v" + c.separator + "id\n"
		for i, cell := range strings.Split(c.cells, "|") {
			text += fmt.Sprintf("\"%s\"%s%d\n", cell, c.separator, i)
		}
		rows, err := read("rows.csv", []byte(text), taskWith(t, "v: "+c.schema+", id: {type: string}", ""))
		var got []string
		for one := range strings.SplitSeq(values(rows), "; ") {
			got = append(got, one[:max(0, strings.LastIndexByte(one, ' '))])
		}
		refused := err != nil && strings.Contains(c.want, " ") && strings.Contains(err.Error(), c.want) &&
			strings.Contains(err.Error(), `row 2, column "v": `)
		if !refused && strings.Join(got, "; ") != c.want {
			t.Errorf("%s as %s with %q: got %q, %v; want %s", c.cells, c.schema, c.separator, got, err, c.want)
		}
	}
}

func TestOneColumn(t *testing.T) {
	rows, err := read("r.csv", []byte("n\n1,5\n\"2,5\"\n"), taskWith(t, "n: {type: number}", ""))
	if err != nil || values(rows) != "1.5; 2.5" {
		t.Errorf("got %s, %v", values(rows), err)
	}
	rows, err = read("r.csv", []byte("n\na;b\na;b\n"), taskWith(t, "n: {type: string}", ""))
	if err != nil || values(rows) != `"a;b"; "a;b"` {
		t.Errorf("with no key, two like rows give %s, %v", values(rows), err)
	}
}

func TestRefusals(t *testing.T) {
	const header = "ref,unit_price\n"
	for text, want := range map[string]string{
		"":                                               "is empty",
		header:                                           "a header and no rows",
		"PK\x03\x04\x14\x00":                             "is a workbook",
		"%PDF\n\x00\x00":                                 "line 2 has a zero byte",
		"\xff\xfea\x00b":                                 "damaged UTF-16",
		header + "\xcf\xf0\xe8\xe2\xe5,1\n":              "line 2 is in an encoding",
		header + "M\x9fller,1\n":                         "line 2 is in an encoding",
		header + "Müller,1\nM\xfcller,1\n":               "line 3 is in an encoding",
		"a,1\nb,2\n":                                     `no header that names the task's inputs; it begins "a,1"`,
		"ref,unit prize,urgent\na,1,\n":                  `row 1: no column is named unit_price, which the task needs; the nearest is "unit prize"`,
		"ref,unit_price,urgnet\na,1,yes\n":               `row 1, column "urgnet": it is no input, and the input urgent has no column`,
		"ref,unit_price,REF\na,1,b\n":                    `column "REF": the column "ref" is the input ref already`,
		header + "a,1\n\n a ,2\n":                        `row 4: it has the same key as row 2, "a"`,
		header + ",1\n":                                  `row 2, column "ref": it is empty`,
		header + "a,1,5\n":                               "row 2: it has 3 cells, and the header has 2 columns",
		"ref,unit_price,\na,1,5\n":                       "row 2: it has 3 cells",
		header + "a,1\n\"b,2\nc,3\n":                     "row 3: a quote opens a cell and is never closed",
		header + "\"a,1\n\"b\",2\n":                      "row 2: text follows a cell's closing quote",
		header + "\"a,1\nb,2\nc 27\",3\n":                "row 2: a quote joins it to the lines below",
		"ref,unit_price,urgent,note\na,1,,\"\nb,2,,\"\n": "row 2: a quote joins it to the lines below",
		header + "M\u00fcller,1\nMu\u0308ller,2\n":       "row 3: it has the same key as row 2",
		"a,1\n" + header + "b,2\n":                       "row 1: it looks like data",
		header + "a,1\nb,2\nTotal,3\n":                   "row 4: it looks like a row of totals",
		header + ",9000\nb,1,1\nc,x\n":                   "has 4 faults:\n  row 2, column \"ref\": it is empty, and the task needs a value\n  row 2, column \"unit_price\": \"9000\" does not fit",
		header + strings.Repeat(",1\n", 25):              "and 5 more",
		header + strings.Repeat("a,1\n", MaxRows+1):      "more than 10000 rows",
		strings.Repeat("x", MaxSize+1):                   "larger than 8 MB",
		"ref,unit_price,note,urgent\na,1,,\nb,1,5,,\n":   "row 3: it has 5 cells",
		`[{"ref":"a","unit_price":1}]`:                   "a JSON array",
		`{"ref":"a","unit_price":1}` + "\n{\n":           "row 2: it is not one JSON object",
		`{"ref":"a","unit_price":1}` + "\n7\n":           "row 2: it is not a JSON object",
		`{"ref":"a","unit_price":1,"ref":"b"}`:           "is the input ref already",
		`{"ref":1.5e11,"unit_price":1}`:                  `row 1, column "ref": "1.5e11" does not fit`,
		`{"ref":"a","unit_price":1,"urgnet":true}`:       `column "urgnet": it is no input`,
	} {
		rows, err := read("rows.csv", []byte(text), orders(t))
		if rows != nil || !op.HasCode(err, "bad_rows") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", shown(text), err, want)
		}
	}
}

func BenchmarkLargestFile(b *testing.B) {
	data, t := []byte("ref;unit_price\n"), orders(b)
	for i := range MaxRows {
		data = fmt.Appendf(data, "R-%d;1.234,50\n", i)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := read("rows.csv", data, t); err != nil {
			b.Fatal(err)
		}
	}
}
