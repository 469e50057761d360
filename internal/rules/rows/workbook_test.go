package rows

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"belay/internal/op"
)

// book builds a workbook from that of cleanLines.
type book struct {
	*excelize.File
	replace []string // in the XML, for what excelize would not write
}

const tab = "Orders"

func saved(t testing.TB, edit func(*book)) []byte {
	t.Helper()
	b := &book{File: excelize.NewFile()}
	b.SetSheetName("Sheet1", tab)
	b.row(1, "ref", "due", "product", "quantity", "price")
	b.row(2, "007", 47485, "Bolt", 3, 12.5)
	b.row(3, "007", 47485, "Nut", 1, 0.3)
	b.row(4, "B-2", 47848, "Tape", 2, 1234.5)
	b.SetCellStyle(tab, "B2", "B4", b.builtIn(14))
	edit(b)
	buffer, err := b.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return rezip(buffer.Bytes(), func(_, part string) string { return strings.NewReplacer(b.replace...).Replace(part) })
}

func rezip(data []byte, edit func(name, part string) string) []byte {
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, file := range archive.File {
		r, _ := file.Open()
		content, _ := io.ReadAll(r)
		part, _ := w.Create(file.Name)
		io.WriteString(part, edit(file.Name, string(content)))
	}
	w.Close()
	return out.Bytes()
}

func (b *book) row(number int, cells ...any) { b.SetSheetRow(tab, fmt.Sprint("A", number), &cells) }

func (b *book) builtIn(id int) int {
	style, _ := b.NewStyle(&excelize.Style{NumFmt: id})
	return style
}

func (b *book) format(from, to, code string) {
	style, _ := b.NewStyle(&excelize.Style{CustomNumFmt: &code})
	b.SetCellStyle(tab, from, to, style)
}

// raw gives a cell these attributes and content.
func (b *book) raw(cell, xml string) {
	b.SetCellValue(tab, cell, 987654321)
	b.SetCellStyle(tab, cell, cell, 0)
	b.replace = append(b.replace, `<c r="`+cell+`"><v>987654321</v></c>`, `<c r="`+cell+`"`+xml+`</c>`)
}

func (b *book) sheet(name string, cells ...any) {
	b.NewSheet(name)
	b.SetSheetRow(name, "A1", &cells)
	b.SetCellValue(name, "A2", "old")
}

func TestWorkbooksAsPeopleSaveThem(t *testing.T) {
	header := []any{"ref", "due", "product", "quantity", "price"}
	for name, edit := range map[string]func(*book){
		"clean":    func(*book) {},
		"currency": func(b *book) { b.format("E2", "E4", `#,##0.00\ "€"`) },
		"rounded":  func(b *book) { b.format("D2", "E4", `0" pcs"`) },
		"accounts": func(b *book) { b.format("A2", "A4", `_-* #,##0_-;\-* #,##0_-;_-* "-"_-;_-@_-`) },
		"zeros by format": func(b *book) {
			b.SetCellValue(tab, "A2", 7)
			b.format("A2", "A2", "000")
		},
		"long date":        func(b *book) { b.format("B2", "B4", `[$-407]dddd, d. mmmm yy`) },
		"month only":       func(b *book) { b.format("B2", "B4", `mmm`) },
		"Japanese date":    func(b *book) { b.replace = []string{`numFmtId="14"`, `numFmtId="31"`} },
		"date with a time": func(b *book) { b.SetCellValue(tab, "B4", 47848.99); b.format("B4", "B4", "m/d/yy h:mm") },
		"ISO date":         func(b *book) { b.raw("B4", ` t="d"><v>2030-12-31T00:00:00</v>`) },
		"typed as text":    func(b *book) { b.row(4, " B-2 ", "31.12.2030", "Tape", "2", "1.234,50") },
		"1904": func(b *book) {
			b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
			b.row(2, "007", 47485-1462)
			b.row(3, "007", 47485-1462)
			b.row(4, "B-2", 47848-1462)
		},
		"0.1+0.2":      func(b *book) { b.raw("E3", `><f>0.1+0.2</f><v>0.30000000000000004</v>`) },
		"100.3-100":    func(b *book) { b.raw("E3", `><f>100.3-100</f><v>0.29999999999999716</v>`) },
		"17 digits":    func(b *book) { b.raw("E3", `><v>0.29999999999999999</v>`) },
		"text formula": func(b *book) { b.raw("C3", ` t="str"><f>"N"&amp;"ut"</f><v>Nut</v>`) },
		"empty result": func(b *book) { b.raw("D3", ` t="str"><f>""</f><v></v>`) },
		"inline text":  func(b *book) { b.raw("C3", ` t="inlineStr"><is><r><t>N</t></r><r><t>ut</t></r></is>`) },
		"merged down":  func(b *book) { b.MergeCell(tab, "A2", "A3"); b.MergeCell(tab, "B2", "B3") },
		"merged across": func(b *book) {
			b.InsertCols(tab, "D", 1)
			for row := 1; row <= 4; row++ {
				b.MergeCell(tab, fmt.Sprint("C", row), fmt.Sprint("D", row))
			}
		},
		"title and margin": func(b *book) {
			b.InsertRows(tab, 1, 3)
			b.row(1, "Orders")
			b.MergeCell(tab, "A1", "E1")
			b.row(2, "Due:", 47000)
			b.InsertCols(tab, "A", 2)
		},
		"two header rows": func(b *book) {
			b.InsertRows(tab, 1, 1)
			b.row(1, "ref", "due", "Line")
			b.MergeCell(tab, "A1", "A2")
			b.MergeCell(tab, "B1", "B2")
			b.MergeCell(tab, "C1", "E1")
		},
		"empty rows":     func(b *book) { b.InsertRows(tab, 3, 2); b.format("A9", "E900", "0.00") },
		"a note beside":  func(b *book) { b.SetCellValue(tab, "H2", "ask Jo"); b.SetCellValue(tab, "H7", "rate") },
		"hidden column":  func(b *book) { b.SetColVisible(tab, "A", false) },
		"totals":         func(b *book) { b.row(6, "Total (EUR)"); b.raw("E6", `><f>SUM($E$2:E5)</f><v>1247.3</v>`) },
		"pasted totals":  func(b *book) { b.row(5, "Total", nil, nil, nil, 1247.3) },
		"unnamed totals": func(b *book) { b.raw("D5", `><f>SUBTOTAL(109,Orders[quantity])</f><v>6</v>`) },
		"subtotals": func(b *book) {
			b.InsertRows(tab, 4, 1)
			b.row(4, "007 Total")
			b.raw("E4", `><f>SUBTOTAL(9,E2:E3)</f><v>12.8</v>`)
		},
		"a template's formulas": func(b *book) {
			b.SetCellValue(tab, "F1", "amount")
			b.raw("F2", ` t="e"><f>1/0</f><v>#DIV/0!</v>`)
			b.raw("F5", `><f>D5*E5</f><v>0</v>`)
		},
		"other sheets": func(b *book) {
			b.sheet("Prices", "product", "price")
			b.sheet("Last year", header...)
			b.SetSheetVisible("Last year", false)
			b.NewSheet("Empty")
			b.MoveSheet("Prices", tab)
		},
	} {
		t.Run(name, func(t *testing.T) { wantRuns(t, Source{Data: saved(t, edit)}, ordersWithLines(t), wantLines) })
	}
}

// The file has a title, merged cells, formulas, formats and a row of totals.
func TestAWorkbookThatLibreOfficeSaved(t *testing.T) {
	data, err := os.ReadFile("testdata/libreoffice.xlsx")
	if err != nil {
		t.Fatal(err)
	}
	if f := wantRuns(t, Source{Data: data}, ordersWithLines(t), wantLines); fmt.Sprint(f.Totals) != "[7]" {
		t.Errorf("the totals are in rows %v", f.Totals)
	}
}

func TestFaultsInAWorkbook(t *testing.T) {
	for want, edit := range map[string]func(*book){
		`o.xlsx, sheet "Orders", row 3, column "quantity": its formula has no saved value; open`: func(b *book) {
			b.raw("D3", `><f>1+1</f><v/>`)
		},
		`column "product": its formula has no saved value`: func(b *book) { b.raw("C3", ` t="str"><f>C2</f>`) },
		`column "price": its formula has no saved value`: func(b *book) {
			b.raw("E3", `><f>E2</f><v>0</v>`)
			b.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: new(true)})
		},
		`"#FIELD!" is a spreadsheet's error`: func(b *book) { b.raw("C3", ` t="e"><f>A1.b</f><v>#FIELD!</v>`) },
		`"47485" is not a date; format`:      func(b *book) { b.SetCellStyle(tab, "B2", "B2", 0) },
		`is not a date; format the cell`:     func(b *book) { b.format("B2", "B2", "h:mm") },
		"is a date or a time, not a number":  func(b *book) { b.format("E2", "E2", "d-mmm") },
		`"30%" can be read two ways; format the cell as a number, and enter 0.3 or 30`: func(b *book) {
			b.SetCellStyle(tab, "E3", "E3", b.builtIn(9))
		},
		"its digits are lost":                       func(b *book) { b.SetCellValue(tab, "A4", 1234567890123450) },
		`"1.234" can be read two ways`:              func(b *book) { b.SetCellValue(tab, "E4", "1.234") },
		"row 3: it is hidden":                       func(b *book) { b.SetRowVisible(tab, 3, false) },
		`row 3, column "price": it is merged`:       func(b *book) { b.MergeCell(tab, "D3", "E3") },
		"row 5: it looks like a row of totals":      func(b *book) { b.row(5, "Total", nil, nil, 7, 99) },
		"row 6: it looks like a row of totals":      func(b *book) { b.row(6, nil, nil, "Razem"); b.raw("E6", `><f>SUM(E2:E4)</f><v>1</v>`) },
		`more than one sheet: "Orders", "May"`:      func(b *book) { b.sheet("May", "ref", "due", "product", "price") },
		`sheet "Orders", row 1: no column is named`: func(b *book) { b.SetCellValue(tab, "E1", "cost"); b.sheet("Notes", "ref") },
		"has no header":                             func(b *book) { b.RemoveRow(tab, 1) },
		"cannot be read: XML syntax error":          func(b *book) { b.replace = []string{`<row r="4"`, `<row r="4" <`} },
		"row 2 is out of order":                     func(b *book) { b.replace = []string{`<row r="4"`, `<row r="2"`} },
		"more than 500 columns":                     func(b *book) { b.SetCellValue(tab, "XFD2", 1) },
		"unpacks to more than 32 MB":                func(b *book) { b.replace = []string{"</sheetData>", strings.Repeat(" ", MaxUnpacked)} },
	} {
		wantRefused(t, Source{Name: "o.xlsx", Data: saved(t, edit)}, ordersWithLines(t), want)
	}
	clean := saved(t, func(*book) {})
	wantRefused(t, Source{Data: clean, Sheet: "May"}, orders(t), `Give --sheet one of: "Orders"`)
	wantRefused(t, Source{Data: clean[:len(clean)/2]}, orders(t), "cannot be read")
	wantRefused(t, Source{Data: []byte(compoundMark + "…")}, orders(t), "a password, or the old .xls format")
	wantRefused(t, Source{Data: []byte(cleanLines), Sheet: "May"}, orders(t), "is no workbook")
}

func TestASheetByName(t *testing.T) {
	data := saved(t, func(b *book) { b.sheet("May", "ref", "due", "product", "price") })
	wantRuns(t, Source{Data: data, Sheet: "orders"}, ordersWithLines(t), wantLines)
}

func TestAWorkbooksResultsHoldNoFormula(t *testing.T) {
	data := saved(t, func(b *book) {
		b.format("E2", "E4", `0.00\ "€"`)
		b.raw("E3", `><f>0.1+0.2</f><v>0.30000000000000004</v>`)
		b.SetCellStr(tab, "C3", "=A1")
	})
	f, err := Parse(Source{Data: data}, ordersWithLines(t))
	if err != nil {
		t.Fatal(err)
	}
	state := op.BatchRow{Row: 2, State: "done", Run: "r1", Receipt: map[string]string{"n": "=1+1"}, Reason: "<f>A1</f>\x00"}
	results := resultsOf(t, f, []op.BatchRow{state})
	rezip(results, func(name, part string) string {
		if strings.Contains(part, "<f>") {
			t.Errorf("%s has a formula: %s", name, part)
		}
		return part
	})
	opened, _ := excelize.OpenReader(bytes.NewReader(results), excelize.Options{ShortDatePattern: "yyyy-mm-dd"})
	shows, _ := opened.GetRows(tab)
	got := fmt.Sprint(shows[1][:8], shows[2][:8])
	if want := "[007 2030-01-02 Bolt 3 12.50 € done r1 =1+1] [007 2030-01-02 =A1 1 0.3 done r1 =1+1]"; got != want {
		t.Errorf("got %s", got)
	}
}

func withRows(data []byte, rows string) []byte {
	return rezip(data, func(_, part string) string { return strings.Replace(part, "</sheetData>", rows+"</sheetData>", 1) })
}

// Whole rows that were given a colour leave such cells.
func TestEmptyCellsFarToTheRightCostNothing(t *testing.T) {
	var rows strings.Builder
	for row := 5; row < 2005; row++ {
		fmt.Fprintf(&rows, `<row r="%d"><c r="XFD%d" s="1"/></row>`, row, row)
	}
	data := withRows(saved(t, func(*book) {}), rows.String())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantRuns(t, Source{Data: data}, ordersWithLines(t), wantLines)
	runtime.ReadMemStats(&after)
	if taken := (after.TotalAlloc - before.TotalAlloc) >> 20; taken > 100 {
		t.Errorf("it took %d MB", taken)
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(`<row r="5"><c t="inlineStr"><is><t>C</t></is></c><c s="1"><v>47000.5</v></c><c t="b"><v>1</v></c><c/><c><f>1</f><v>1e-7</v></c></row>`, "A4:A5")
	f.Add(`<row hidden="1"><c r="E5" t="e"><f>SUM(E1:E4)</f><v>#N/A</v></c><c t="s"><v>99</v></c></row>`, "B2:XFD9")
	clean, tk := saved(f, func(b *book) { b.MergeCell(tab, "A2", "A3") }), ordersWithLines(f)
	f.Fuzz(func(t *testing.T, rows, merged string) {
		data := rezip(withRows(clean, rows),
			func(_, part string) string { return strings.Replace(part, "A2:A3", merged, 1) })
		s := Source{Data: data}
		file, err := Parse(s, tk)
		if err == nil {
			wantRuns(t, s, tk, values(file.Runs()))
		} else if !op.HasCode(err, "bad_rows") || strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
	})
}

func BenchmarkLargestWorkbook(b *testing.B) {
	var rows strings.Builder
	for row := 5; row <= MaxRows; row++ {
		fmt.Fprintf(&rows, `<row><c><v>%d</v></c><c s="1"><v>47485</v></c><c t="s"><v>6</v></c><c><v>2</v></c><c><v>1.5</v></c></row>`, row/3)
	}
	s, tk := Source{Data: withRows(saved(b, func(*book) {}), rows.String())}, ordersWithLines(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(s, tk); err != nil {
			b.Fatal(err)
		}
	}
}
