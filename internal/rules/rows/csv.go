package rows

import (
	"slices"
	"strings"

	"belay/internal/op"
)

// dialect is how a CSV file is laid out.
type dialect struct {
	separator byte
	declared  bool // by a first line such as sep=;
}

const separators = ",;\t|"

func (f *File) readCSV(text string, wrong *faults) error {
	f.dialect = &dialect{}
	candidates := separators
	first, rest, _ := strings.Cut(text, "\n")
	first = strings.TrimPrefix(first, `"`)
	if len(first) > 4 && strings.EqualFold(first[:4], "sep=") && strings.Contains(separators, first[4:5]) {
		candidates, text, f.dialect.declared = first[4:5], rest, true // a spreadsheet gives that line no number
	}
	header, err := f.findHeader(text, candidates, wrong)
	if err != nil {
		return err
	}
	t, ok := f.tableUnder(header, wrong)
	if !ok {
		return wrong.err()
	}
	data, err := t.data(records(text, f.dialect.separator), wrong)
	if err != nil {
		return err
	}
	names, columns := t.names, t.columns
	even := !slices.ContainsFunc(data, func(r record) bool { return len(r.cells) != len(data[0].cells) })
	for i, r := range data {
		switch {
		case len(filled(r.cells)) > len(names),
			!even && len(r.cells) > len(header.cells) && f.dialect.splitsNumber(r, columns):
			wrong.row(r.number, "it has %d cells, and the header has %s; put a value that holds %s in quotes",
				len(r.cells), op.Count(len(names), "column"), op.Quote(string(f.dialect.separator)))
		case f.dialect.swallowsRows(r, len(header.cells), columns):
			wrong.row(
				r.number,
				`a quote joins it to the lines below, which look like rows of their own; `+
					`write an inch or ditto mark as "27""". `+
					"If the cell is meant to hold those lines, use another separator or JSON Lines",
			)
		case i > 0 && i == len(data)-1 && isTotal(r):
			wrong.row(r.number, totalsRow)
		default:
			f.Rows = append(f.Rows, t.row(r))
		}
	}
	return nil
}

// findHeader picks the separator and the row that between them name the most inputs.
func (f *File) findHeader(text, candidates string, wrong *faults) (record, error) {
	var header, broken record
	bestCount := 0
	for _, separator := range []byte(candidates) {
		seen := 0
		for r := range records(text, separator) {
			seen++
			if r.err != nil || seen > maxTitle {
				if r.err != nil && r.number > broken.number {
					broken = r
				}
				break
			}
			if n := len(f.inputs.named(r.cells)); n > bestCount {
				header, bestCount, f.dialect.separator = r, n, separator
			}
		}
	}
	if bestCount == 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		if broken.err != nil && broken.number == 1 {
			return header, wrong.whole("row 1: %v", broken.err).WithHint("Correct the file and submit it again")
		}
		return header, noHeader(f.inputs, first, wrong)
	}
	// One column shows no separator, and a spreadsheet that uses semicolons leaves 1,5 unquoted.
	if len(header.cells) == 1 && !f.dialect.declared && f.inputs.find(header.cells[0]).kind.numeric() {
		f.dialect.separator = ';'
	}
	return header, nil
}

// splitsNumber reports whether a row may be too long because 1,5 was written with no quotes.
func (d *dialect) splitsNumber(r record, columns []Cell) bool {
	for at, column := range columns {
		if d.separator == ',' && column.input != nil && column.input.kind.numeric() && at+1 < len(r.cells) &&
			digits(strings.Replace(r.cells[at+1], ".", "", 1)) {
			return true
		}
	}
	return false
}

// swallowsRows reports whether a stray quote may have opened a cell that another, rows later, has closed.
// Two columns of text prove nothing, as any address with a comma in its second line has that shape.
func (d *dialect) swallowsRows(r record, width int, columns []Cell) bool {
	holdsLines := func(cell string) bool { return strings.Contains(cell, "\n") }
	isNumber := func(column Cell) bool { return column.input != nil && column.input.kind.numeric() }
	if !slices.ContainsFunc(r.cells, holdsLines) || width < 2 || width == 2 && !slices.ContainsFunc(columns, isNumber) {
		return false
	}
	for line := range strings.SplitSeq(strings.Join(r.cells, string(d.separator)), "\n") {
		if blank(line) {
			continue
		}
		cells := strings.Split(line, string(d.separator))
		if len(cells) != width {
			return false
		}
		for at, column := range columns {
			if isNumber(column) && at < width && !blank(cells[at]) && !strings.ContainsAny(cells[at], "0123456789") {
				return false
			}
		}
	}
	return true
}
