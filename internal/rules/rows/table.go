package rows

import (
	"iter"
	"slices"
	"strings"
)

// maxTitle is how many rows are looked at for the header.
const maxTitle = 30

// table is the header of a CSV file or a sheet, and what its columns are.
type table struct {
	header  record
	names   []string
	kept    []int
	columns []Cell
}

func (f *File) tableUnder(header record, wrong *faults) (t table, ok bool) {
	t = table{header: header, names: filled(header.cells)}
	t.kept = withoutResults(t.names)
	t.columns, ok = f.columns(header.number, t.names, t.kept, wrong)
	return t, ok
}

// data returns the records below the header.
func (t table) data(all iter.Seq[record], wrong *faults) (data []record, err error) {
	for r := range all {
		switch {
		case r.err != nil:
			wrong.row(r.number, "%v", r.err)
		case r.number < t.header.number:
			if t.readsAsData(r) {
				wrong.row(r.number, "it looks like data, but stands above the header in row %d; move or delete it",
					t.header.number)
			}
		// the header, and again where files were joined
		case slices.EqualFunc(filled(r.cells), t.names, func(a, b string) bool { return fold(a) == fold(b) }):
		case len(data) == MaxRows:
			return nil, tooMany(wrong)
		default:
			data = append(data, r)
		}
	}
	return data, nil
}

func (t table) cell(r record, at int) Cell {
	cell := t.columns[at]
	if at < len(r.cells) {
		cell.Text, cell.stored = r.cells[at], r.stored[at]
	}
	return cell
}

func (t table) row(r record) Row {
	row := Row{Number: r.number, Cells: make([]Cell, len(t.kept)), sentAs: sentAs(r, t.names, t.kept)}
	for i, at := range t.kept {
		row.Cells[i] = t.cell(r, at)
	}
	return row
}

// readsAsData tells a row that was sorted above the header from a title.
func (t table) readsAsData(r record) bool {
	fitting := 0
	for at := range t.columns {
		cell := t.cell(r, at)
		if cell.input == nil {
			continue
		}
		switch value, err := cell.value(notation{decimal: '.'}); {
		case value == nil && err == nil && !cell.input.needed:
		case value == nil || cell.input.Check(value) != nil || strings.HasSuffix(trim(cell.Text), ":"):
			return false
		default:
			fitting++
		}
	}
	return fitting > 1
}

const (
	totalWords = "total totals grandtotal subtotal sum summe gesamt gesamtergebnis totaal totale totalgénéral 合計 合计"
	totalsRow  = "it looks like a row of totals; delete it"
)

func isTotalWord(text string) bool { return slices.Contains(strings.Fields(totalWords), fold(text)) }

func isTotal(r record) bool {
	return isTotalWord(r.cells[slices.IndexFunc(r.cells, func(cell string) bool { return !blank(cell) })])
}

func noHeader(list inputs, begins string, wrong *faults) error {
	return wrong.whole("has no header that names the task's inputs; it begins %s", shown(begins)).
		WithHint("Put a row above the data with the column names: %s. For other names, give --column HEADER=INPUT", list)
}
