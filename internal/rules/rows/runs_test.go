package rows

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"

	"belay/internal/op"
	"belay/internal/rules/task"
)

const lineItems = `lines: {type: array, items: {type: object, properties: {
  product: {type: string}, quantity: {type: integer, default: 1}, price: {type: number, maximum: 5000}}}}`

func ordersWithLines(t testing.TB) *task.Task {
	return taskWith(t, "ref: {type: string}, due: {type: string, format: date}, "+lineItems, `key: "{{ref}}"`)
}

const (
	linesHeader = "ref,due,product,quantity,price\n"
	cleanLines  = linesHeader + "007,2030-01-02,Bolt,3,12.5\n007,2030-01-02,Nut,1,0.3\nB-2,2030-12-31,Tape,2,1234.5\n"
	wantLines   = `"007" "2030-01-02" [{"price":12.5,"product":"Bolt","quantity":3},{"price":0.3,"product":"Nut","quantity":1}]; ` +
		`"B-2" "2030-12-31" [{"price":1234.5,"product":"Tape","quantity":2}]`
)

// wantRuns also submits the file's results, which must be the same runs.
func wantRuns(t *testing.T, s Source, tk *task.Task, want string) *File {
	t.Helper()
	f, err := Parse(s, tk)
	if err != nil {
		t.Fatal(err)
	}
	if got := values(f.Runs()); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
	s.Data = resultsOf(t, f, []op.BatchRow{{Row: f.Rows[0].Number, State: "done", Run: "r1", Reason: "=1+1"}})
	again, err := Parse(s, tk)
	if err != nil || values(again.Runs()) != want {
		t.Fatalf("its results are read as %+v, %v", again, err)
	}
	return f
}

func wantRefused(t *testing.T, s Source, tk *task.Task, want string) {
	t.Helper()
	f, err := Parse(s, tk)
	if f != nil || op.AsError(err).Status != op.StatusInvalid ||
		!strings.Contains(err.Error()+op.AsError(err).Hint, want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRowsOfOneKeyAreOneRun(t *testing.T) {
	const tape = "B-2,2030-12-31,Tape,2,1234.5\n"
	for name, text := range map[string]string{
		"repeated":       cleanLines,
		"full names":     strings.Replace(cleanLines, "product,quantity", "lines.product,Lines Quantity", 1),
		"only the key":   linesHeader + "007,2030-01-02,Bolt,3,12.5\n007,,Nut,,0.3\n" + tape,
		"left empty":     linesHeader + "007,2030-01-02,Bolt,3,12.5\n\n,,Nut,1,0.3\n" + tape,
		"apart":          linesHeader + "007,2030-01-02,Bolt,3,12.5\n" + tape + "007,2.1.2030,Nut,1,0.30\n",
		"full width":     linesHeader + "007,２０３０年１月２日,Bolt,３,１２．５\n007,,Nut,,0.3\n" + tape,
		"under headings": linesHeader + "007,2030-01-02,,,\n,,Bolt,3,12.50\n,,Nut,1,.3\n" + tape,
		"as JSON": "ref,due,lines,product\n" +
			`007,2030-01-02,"[{""price"":12.5,""product"":""Bolt"",""quantity"":3},{""price"":0.3,""product"":""Nut"",""quantity"":1}]",x` +
			"\n" + `B-2,2030-12-31,"[{""price"":1234.5,""product"":""Tape"",""quantity"":2}]",y`,
		"JSON Lines": `{"ref":"007","due":"2030-01-02","product":"Bolt","quantity":3,"price":12.5}` + "\n" +
			`{"ref":"007","product":"Nut","price":0.3}` + "\n" +
			`{"ref":"B-2","due":"2030-12-31","lines.product":"Tape","quantity":"2","price":1234.5}`,
	} {
		t.Run(name, func(t *testing.T) { wantRuns(t, Source{Data: []byte(text)}, ordersWithLines(t), wantLines) })
	}
}

func TestEveryRowOfARunHasItsResult(t *testing.T) {
	f := wantRuns(t, Source{Data: []byte(cleanLines)}, ordersWithLines(t), wantLines)
	results := string(resultsOf(t, f,
		[]op.BatchRow{{Row: 2, State: "done", Run: "r1"}, {Row: 4, State: "failed", Run: "r2"}}))
	for _, want := range []string{"Bolt,3,12.5,done,r1,", "Nut,1,0.3,done,r1,", "Tape,2,1234.5,failed,r2,"} {
		if !strings.Contains(results, want) {
			t.Errorf("%q is not in\n%s", want, results)
		}
	}
}

func TestFaultsInLines(t *testing.T) {
	const first = linesHeader + "A,2030-01-02,Bolt,3,12.5\n"
	for text, want := range map[string]string{
		first + "A,2030-01-03,Nut,1,1\n":                  `row 3, column "due": "2030-01-03" differs from "2030-01-02" in row 2`,
		first + ",2030-01-03,Nut,1,1\n":                   `row 3, column "due": "2030-01-03" differs`,
		first + "B,,Nut,1,1\n":                            `row 3, column "due": it is empty`,
		first + ",,Nut,1,\n":                              `row 3, column "price": it is empty`,
		first + ",,Nut,1,5001\n":                          `row 3, column "price": "5001" does not fit`,
		first + ",,Nut,1.5,1\n":                           `row 3, column "quantity": "1.5" does not fit`,
		first + ",,Subtotal,3,12.5\n,,Nut,1,1\n":          "row 3: it looks like a row of totals",
		first + "B,2030-01-02,,,\n":                       "row 3: its run has no lines",
		linesHeader + ",2030-01-02,Nut,1,1\n":             `row 2, column "ref": it is empty`,
		"ref,due,product\nA,2030-01-02,Nut\n":             "no column is named lines.price",
		"ref,due,item,cost\nA,2030-01-02,Nut,1\n":         "columns lines.product, lines.quantity, lines.price",
		"ref,due,product,qty,price\nA,2030-01-02,a,2,1\n": `column "qty": it is no input, and the input lines.quantity has no column`,
	} {
		wantRefused(t, Source{Data: []byte(text)}, ordersWithLines(t), want)
	}
	keyless := taskWith(t, "ref: {type: string}, "+lineItems, "")
	wantRefused(t, Source{Data: []byte(cleanLines)}, keyless, "no key that says which rows are one run")
}

func TestAKeyOfTwoInputs(t *testing.T) {
	tk := taskWith(t, "product: {type: string}, n: {type: integer}, "+lineItems, `key: "{{ product }}/{{n}}"`)
	text := "product,n,lines.product,quantity,price\nA B,1,x,,1\nA\u00a0B,01,y,,2\nA,2,z,,3\n"
	wantRuns(t, Source{Data: []byte(text)}, tk,
		`"A B" 1 [{"price":1,"product":"x","quantity":1},{"price":2,"product":"y","quantity":1}]; `+
			`"A" 2 [{"price":3,"product":"z","quantity":1}]`)
}

func TestOtherHeaders(t *testing.T) {
	text := "#,Due,Artikel = Ware,Quantity,Price $,Price €,Price\n" +
		"007,2030-01-02,Bolt,3,9,12.5,9\n,,Nut,1,9,0.3,9\nB-2,2030-12-31,Tape,2,9,1234.5,9\n"
	s := Source{Data: []byte(text), Columns: []string{"#=ref", "artikel  = ware=lines.product", "Price €=price"}}
	wantRuns(t, s, ordersWithLines(t), wantLines)
	for column, want := range map[string]string{
		"ref":            "names no header and input",
		"Cost=cost":      `the task has no input "cost"`,
		"#=due":          `names the header "#" twice`,
		"Menge=quantity": `no column is named "menge", which --column gives for lines.quantity`,
	} {
		wrong := s
		wrong.Columns = append([]string{column}, s.Columns...)
		wantRefused(t, wrong, ordersWithLines(t), want)
	}
}

func TestCodePages(t *testing.T) {
	for name, c := range map[string]struct {
		saved encoding.Encoding
		ref   string
	}{
		"GBK":          {simplifiedchinese.GBK, "螺栓億"},
		"CP949":        {korean.EUCKR, "볼트똠"},
		"Shift_JIS":    {japanese.ShiftJIS, "ポンプ表①"}, // the second bytes of ポ and 表 are | and \
		"windows-1251": {charmap.Windows1251, "Болт"},
		"cp850":        {charmap.CodePage850, "Müller"},
	} {
		t.Run(name, func(t *testing.T) {
			data, _ := c.saved.NewEncoder().Bytes([]byte("ref|unit_price\r\n" + c.ref + "|2\r\n"))
			s, want := Source{Data: data, Encoding: name}, `"`+c.ref+`" 2 false`
			f := wantRuns(t, s, orders(t), want)
			s.Data = resultsOf(t, f,
				[]op.BatchRow{{Row: 2, State: "failed", Reason: "🙂"}}) // which none of them can spell
			wantRuns(t, s, orders(t), want)
		})
	}
	gbk := []byte("ref,unit_price\n\xc2\xdd\xcb\xa8,1\n")
	wantRefused(t, Source{Data: gbk}, orders(t), "--encoding GBK")
	wantRefused(t, Source{Data: gbk, Encoding: "utf-8"}, orders(t), "line 2 is not in the encoding")
	wantRefused(t, Source{Data: gbk, Encoding: "chinese-ish"}, orders(t), "names no encoding")
}

func FuzzLines(f *testing.F) {
	f.Add(cleanLines)
	f.Add(linesHeader + "A,2030-01-02,,,\n,,=a,,1\nB,2030-01-02,b,2,1e2\nA,,c,1,-0.0\n")
	f.Add(`{"ref":"A","due":"2030-01-02","product":"a","price":1}` + "\n" + `{"product":"b","price":"2"}`)
	tk := ordersWithLines(f)
	f.Fuzz(func(t *testing.T, text string) {
		s := Source{Data: []byte(text)}
		if file, err := Parse(s, tk); err == nil {
			wantRuns(t, s, tk, values(file.Runs()))
		} else if !op.HasCode(err, "bad_rows") {
			t.Fatal(err)
		}
	})
}
