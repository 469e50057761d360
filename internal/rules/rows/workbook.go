package rows

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"belay/internal/op"
)

const (
	zipMark        = "PK\x03\x04"
	compoundMark   = "\xd0\xcf\x11\xe0" // .xls, or .xlsx with a password
	saveAsWorkbook = `Save it as .xlsx with no password, or save the sheet as "CSV UTF-8"`
)

func isWorkbook(data []byte) bool {
	return bytes.HasPrefix(data, []byte(zipMark)) || bytes.HasPrefix(data, []byte(compoundMark))
}

// workbook is an open .xlsx file.
type workbook struct {
	*excelize.File
	from1904     bool              // its dates count from 1904
	uncalculated bool              // it asks to be calculated when opened
	parts        map[string][]byte // each sheet's XML, by the sheet's name
	formats      map[int]format    // by style
}

func (f *File) readWorkbook(s Source, wrong *faults) (err error) {
	damaged := func(cause any) error {
		return wrong.whole("is a workbook or an archive that cannot be read: %s",
			op.Printable(op.Clip(fmt.Sprint(cause), 200))).
			WithHint(saveAsWorkbook)
	}
	defer func() {
		if cause := recover(); cause != nil { // excelize trusts some of a file's indexes
			err = damaged(cause)
		}
	}()
	book, err := openWorkbook(s.Data)
	if errors.Is(err, errUnpacked) {
		return wrong.whole("unpacks to more than %d MB", MaxUnpacked>>20).
			WithHint("Copy the rows to a new workbook, without pictures or other sheets")
	} else if err != nil {
		return damaged(err)
	}
	defer book.Close()
	chosen, err := f.chooseSheet(book, s.Sheet, wrong)
	if err != nil {
		return err
	}
	wrong.sheet = chosen.name
	f.sheet = &sheet{name: chosen.name, from1904: book.from1904}
	switch {
	case errors.Is(chosen.err, errTooManyRows):
		return tooMany(wrong)
	case chosen.err != nil:
		return damaged(chosen.err)
	case len(chosen.records) == 0:
		return wrong.whole("is empty").WithHint("Fill it in, or name another sheet with --sheet")
	case chosen.named == 0:
		return noHeader(f.inputs, strings.Join(chosen.records[0].cells, ", "), wrong)
	}
	return f.readSheet(chosen, wrong)
}

var errUnpacked = errors.New("it unpacks to too much")

func openWorkbook(data []byte) (*workbook, error) {
	if bytes.HasPrefix(data, []byte(compoundMark)) {
		return nil, errors.New("it has a password, or the old .xls format")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	// The zip package gives no more of a part than its stated size.
	room := uint64(MaxUnpacked)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return nil, errUnpacked
		}
		room -= part.UncompressedSize64
	}
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		UnzipSizeLimit:    MaxUnpacked,
		UnzipXMLSizeLimit: MaxUnpacked,  // so that nothing goes to a temporary file
		ShortDatePattern:  "yyyy-mm-dd", // in place of the reader's own, which the file does not hold
	})
	if err != nil {
		return nil, err
	}
	book := &workbook{File: file, parts: map[string][]byte{}, formats: map[int]format{}}
	book.findParts()
	if len(book.parts) == 0 {
		return nil, errors.New("it has no .xlsx sheet (.ods, .xlsb and .numbers are other formats)")
	}
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	calculation, err := file.GetCalcProps()
	book.from1904 = properties.Date1904 != nil && *properties.Date1904
	book.uncalculated = calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad
	return book, err
}

// findParts follows the workbook's relationships to its sheets, which excelize keeps to itself.
func (b *workbook) findParts() {
	if len(b.GetSheetList()) == 0 {
		return
	}
	for _, r := range b.relationships("") {
		if !strings.HasSuffix(r.Type, "/officeDocument") {
			continue
		}
		targets := map[string]string{}
		for _, sheet := range b.relationships(r.Target) {
			if strings.HasSuffix(sheet.Type, "/worksheet") {
				targets[sheet.ID] = sheet.Target
			}
		}
		for _, sheet := range b.WorkBook.Sheets.Sheet {
			if data := b.part(targets[sheet.ID]); data != nil {
				b.parts[sheet.Name] = data
			}
		}
	}
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// relationships returns a part's, each with the full name of its target.
func (b *workbook) relationships(part string) []relationship {
	var list struct{ Relationship []relationship }
	folder, name := path.Split(part)
	_ = xml.Unmarshal(b.part(folder+"_rels/"+name+".rels"), &list) // with none, no sheet is found
	for i, r := range list.Relationship {
		target, absolute := strings.CutPrefix(strings.ReplaceAll(r.Target, `\`, "/"), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		list.Relationship[i].Target = target
	}
	return list.Relationship
}

func (b *workbook) part(name string) []byte {
	content, _ := b.Pkg.Load(name)
	data, _ := content.([]byte)
	return data
}

// candidate is a sheet that may hold the rows.
type candidate struct {
	name string
	grid
	err      error
	header   record
	named    int  // how many inputs the header names
	complete bool // it names all that are needed, and has rows below it
}

// chooseSheet takes the sheet that was asked for, or the one visible sheet that has the task's columns.
// With none it takes the nearest, whose faults then say what is missing.
func (f *File) chooseSheet(book *workbook, asked string, wrong *faults) (best candidate, err error) {
	var all, complete []string
	for _, name := range book.GetSheetList() {
		if book.parts[name] == nil { // a chart
			continue
		}
		all = append(all, shown(name))
		visible, _ := book.GetSheetVisible(name)
		if asked == "" && !visible || asked != "" && spelling(name) != spelling(asked) {
			continue
		}
		if len(all) > maxSheets && asked == "" {
			return best, wrong.whole("has more than %d sheets", maxSheets).WithHint("Name one with --sheet")
		}
		c := f.consider(book, name)
		if c.complete {
			complete = append(complete, shown(name))
		}
		if best.name == "" || c.complete || !best.complete && c.named > best.named {
			best = c
		}
	}
	sheets := op.Clip(strings.Join(all, ", "), 300)
	switch {
	case len(complete) > 1:
		return best, wrong.whole("has the task's columns in more than one sheet: %s",
			op.Clip(strings.Join(complete, ", "), 300)).
			WithHint("Name one with --sheet")
	case best.name == "" && asked != "":
		return best, wrong.whole("has no sheet %s", shown(asked)).WithHint("Give --sheet one of: %s", sheets)
	case best.name == "":
		return best, wrong.whole("has only hidden sheets").WithHint("Give --sheet one of: %s", sheets)
	}
	return best, nil
}

const maxSheets = 100

func (f *File) consider(book *workbook, name string) candidate {
	c := candidate{name: name}
	c.grid, c.err = book.read(name)
	var named inputs
	for _, r := range c.records[:min(len(c.records), maxTitle)] {
		if found := f.inputs.named(r.cells); len(found) > len(named) {
			c.header, named = r, found
		}
	}
	c.named = len(named)
	wanted, _ := f.inputs.under(c.header.cells)
	lacking := slices.ContainsFunc(wanted, func(in *input) bool { return in.needed && !slices.Contains(named, in) })
	c.complete = c.named > 0 && !lacking && c.records[len(c.records)-1].number > c.header.number
	return c
}

func (f *File) readSheet(c candidate, wrong *faults) error {
	t, ok := f.tableUnder(c.header, wrong)
	if !ok {
		return wrong.err()
	}
	data, err := t.data(slices.Values(c.records), wrong)
	if err != nil {
		return err
	}
	data = slices.DeleteFunc(data, t.isUnfilled)
	for i, r := range data {
		typed := r.typed()
		switch sums := t.addsUp(r); {
		case sums && (len(typed) == 0 || len(typed) == 1 && saysTotal(typed[0])):
			f.Totals = append(f.Totals, r.number)
		case i > 0 && i == len(data)-1 && isTotal(r) && isSumOf(data[:i], r):
			f.Totals = append(f.Totals, r.number)
		case sums, i > 0 && i == len(data)-1 && isTotal(r):
			wrong.row(r.number, totalsRow)
		case c.hidden[r.number]:
			wrong.row(r.number, "it is hidden, perhaps by a filter; show it to have it sent, or delete it")
		default:
			t.checkMerges(r, wrong)
			f.Rows = append(f.Rows, t.row(r))
		}
	}
	return nil
}

// isUnfilled reports whether a row has nothing for any input, and nothing typed under any other column:
// a template's formulas that wait for data, or a note beside the table.
func (t table) isUnfilled(r record) bool {
	for at := range t.columns {
		cell := t.cell(r, at)
		if !blank(cell.Text) && (cell.input != nil || !cell.stored.isFormula() && !blank(cell.Column)) {
			return false
		}
	}
	return true
}

// addsUp reports whether a cell that would be read, or one in a row that says Total, sums its own column.
func (t table) addsUp(r record) bool {
	labelled := slices.ContainsFunc(r.typed(), saysTotal)
	for at, s := range r.stored {
		if s.sums && (labelled || at < len(t.columns) && t.columns[at].input != nil) {
			return true
		}
	}
	return false
}

// isSumOf reports whether a row is a label and numbers, of which one is the sum of its column in the rows above.
func isSumOf(above []record, r record) (found bool) {
	labels := 0
	for at, text := range r.cells {
		total := r.stored[at]
		if total == nil || !total.isNumber {
			if !blank(text) {
				labels++
			}
			continue
		}
		sum := 0.0
		for _, earlier := range above {
			if s := earlier.stored[at]; s != nil {
				sum += s.number
			}
		}
		found = found || math.Abs(sum-total.number) < halfACent
	}
	return found && labels == 1
}

const halfACent = 0.005

// typed returns the cells that hold something other than a formula.
func (r record) typed() (cells []string) {
	for at, text := range r.cells {
		if !blank(text) && !r.stored[at].isFormula() {
			cells = append(cells, text)
		}
	}
	return cells
}

// saysTotal is true of "Total (EUR)" and of a subtotal's "PO-1 Total".
func saysTotal(label string) bool { return slices.ContainsFunc(strings.Fields(label), isTotalWord) }

// checkMerges refuses one value that stands under two inputs, as it may be meant for one or for both.
func (t table) checkMerges(r record, wrong *faults) {
	for at := range t.columns {
		s := r.stored[at]
		if s != nil && s.covered && t.columns[at].input != nil {
			wrong.cell(r.number, t.columns[at].Column, "it is merged with the cell to its left; unmerge them, and fill in each")
		}
	}
}
