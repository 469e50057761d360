package rows

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/charset"
)

func TestResultsKeepTheFilesForm(t *testing.T) {
	states := func(f *File) []op.BatchRow {
		return []op.BatchRow{
			{Row: f.Rows[0].Number, State: "done", Run: "r1", Receipt: map[string]string{"number": "=1+1", "ref": "é"}},
			{Row: f.Rows[1].Number, State: "failed", Run: "r2", Reason: "no;@SUM(A1)"},
		}
	}
	for given, want := range map[string]string{
		"sep=;\r\nTitle\r\nRef;Unit price;urgent;State\r\n007;1,50;;M\xfcnchen\r\n=A1;-2\r\n": "sep=;\r\n" +
			"Ref;Unit price;urgent;State;belay_state;run;number;belay_ref;fingerprint;reason\r\n" +
			"007;1,50;;M\xfcnchen;done;r1;'=1+1;\xe9;k629f4cf9;\r\n" +
			"'=A1;-2;;;failed;r2;;;k06da1828;\"no;'@SUM(A1)\"\r\n",
		`{"unit_price": 1.50, "ref": "=a"}` + "\n" + `{"ref":12345678901234567890,"unit_price":2}`: `` +
			`{"unit_price":1.50,"ref":"=a","state":"done","run":"r1","receipt":{"number":"=1+1","ref":"é"},"reason":""}` + "\n" +
			`{"ref":12345678901234567890,"unit_price":2,"state":"failed","run":"r2","reason":"no;@SUM(A1)"}` + "\n",
	} {
		for range 2 { // the results of the results are the same
			f, err := parse("rows", []byte(given), orders(t))
			if err != nil {
				t.Fatal(err)
			}
			given = string(resultsOf(t, f, states(f)))
			if given != want {
				t.Fatalf("got\n%s\nwant\n%s", given, want)
			}
		}
	}
}

func TestEveryLineNamesItsResultsAlike(t *testing.T) {
	f, err := parse(
		"rows.jsonl",
		[]byte(
			`{"ref":"a","unit_price":1,"urgent":null}`+"\n"+`{"ref":"b","unit_price":1,"urgent":null,"state":"Ohio"}`,
		),
		orders(t),
	)
	if err != nil {
		t.Fatal(err)
	}
	got := string(resultsOf(t, f, []op.BatchRow{{Row: 1, State: "done"}, {Row: 2, State: "done"}}))
	if strings.Count(got, `"belay_state":"done"`) != 2 {
		t.Fatal(got)
	}
}

func TestAReceiptThatWindows1252CannotSpellIsKept(t *testing.T) {
	f, err := parse("rows.csv", []byte("ref,unit_price\nM\xfcller,1\n"), orders(t))
	if err != nil {
		t.Fatal(err)
	}
	got := string(resultsOf(t, f, []op.BatchRow{{Row: 2, State: "done", Receipt: map[string]string{"n": "第1"}}}))
	if want := "\ufeffref,unit_price,state,run,n,fingerprint,reason\nMüller,1,done,,第1,ka7842989,\n"; got != want {
		t.Fatalf("got %q", got)
	}
}

func TestResultsThatASpreadsheetRewroteSendNothingTwice(t *testing.T) {
	f, err := parse("rows.csv", []byte("ref,unit_price\n007,1\n008,1\n"), orders(t))
	if err != nil {
		t.Fatal(err)
	}
	results := string(resultsOf(t, f, []op.BatchRow{{Row: 2, State: "done"}, {Row: 3, State: "failed"}}))
	_, err = read("r.csv", []byte(strings.Replace(results, "007,", "7,", 1)), orders(t))
	if err == nil || !strings.Contains(err.Error(), "row 2: it was submitted with another key") {
		t.Errorf("a row that was done, under a new key, gives %v", err)
	}
	if _, err := read("r.csv", []byte(strings.Replace(results, "008,", "009,", 1)), orders(t)); err != nil {
		t.Errorf("a row that failed cannot be corrected: %v", err)
	}
}

func TestRecordsAgreeWithTheStandardWriter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringOf(rapid.SampledFrom([]rune("a,;\t\"\n é")))
		table := rapid.SliceOf(rapid.SliceOfN(cell, 1, 4)).Draw(t, "table")
		separator := rapid.SampledFrom([]byte(separators)).Draw(t, "separator")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rune(separator)
		w.WriteAll(table)
		seen := 0
		for r := range records(text.String(), separator) {
			seen++
			if r.err != nil || !slices.Equal(r.cells, table[r.number-1]) {
				t.Fatalf("got %+v", r)
			}
		}
		want := len(slices.DeleteFunc(table, func(cells []string) bool { return len(filled(cells)) == 0 }))
		if seen != want {
			t.Fatalf("got %d rows, want %d", seen, want)
		}
	})
}

// Any file is refused with a cause, or its results hold no formula and give the same runs:
// otherwise submitting them would send a row twice.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		clean, "sep=;\r\nTitle\r\nref;unit_price\r\n\"=a\"\"\";1.234,5\r\n'+b;-1\r\n",
		string(encode(charset.UTF16LE, clean)),
		"ref\tunit_price\turgent\tstate\trun\treason\n=\"007\"\t1\tno\tdone\tr1\t\n", "ref,unit_price\nM\xfcller,1\n", `{"ref":"a","unit_price":"1,5","urgent":null,"x":[1]}`,
	} {
		f.Add([]byte(seed), "=1;@x")
	}
	tk := orders(f)
	f.Fuzz(func(t *testing.T, data []byte, fromPage string) {
		file, err := parse("rows", data, tk)
		if err != nil {
			if !op.HasCode(err, "bad_rows") ||
				strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && op.Unprintable(r) }) {
				t.Fatalf("%q", err)
			}
			return
		}
		results := resultsOf(
			t, file, []op.BatchRow{
				{
					Row:     file.Rows[0].Number,
					State:   "done",
					Receipt: map[string]string{"number": fromPage},
					Reason:  fromPage,
				},
			},
		)
		again, err := parse("rows", results, tk)
		if err != nil || values(again.Rows) != values(file.Rows) {
			t.Fatalf("%q were %s, and read as %v, %v", results, values(file.Rows), again, err)
		}
		if file.dialect == nil {
			return
		}
		text, _ := again.decode(results, &faults{})
		for r := range records(text, file.dialect.separator) {
			at := slices.IndexFunc(r.cells, func(cell string) bool { return snapshot.InertCell(cell) != cell })
			if at >= 0 {
				t.Fatalf("%q is a formula", r.cells[at])
			}
		}
	})
}
