package rows

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

// textFormat is the built-in format under which a cell stays text, even when it is edited.
const textFormat = 49

// sheet is what a workbook that we write takes from the one that was read.
type sheet struct {
	name     string
	from1904 bool
}

// write returns a workbook of one sheet. It holds numbers in their formats and text, and no formula.
func (s *sheet) write(lines []line) (data []byte, err error) {
	book := excelize.NewFile()
	defer func() { err = errors.Join(err, book.Close()) }()
	_ = book.SetSheetName(book.GetSheetName(0), s.name) // a name that Excel would refuse leaves Sheet1
	if err := book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &s.from1904}); err != nil {
		return nil, err
	}
	stream, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return nil, err
	}
	if err := setWidths(stream, lines); err != nil {
		return nil, err
	}
	styles := map[format]int{}
	for i, l := range lines {
		var row []any
		for _, cell := range l.cells() {
			value, f := cell.forSheet()
			if styles[f] == 0 {
				styles[f], _ = book.NewStyle(f.style()) // a format that it refuses leaves the plain one
			}
			row = append(row, excelize.Cell{Value: value, StyleID: styles[f]})
		}
		start, _ := excelize.CoordinatesToCellName(1, i+1)
		if err := stream.SetRow(start, row); err != nil {
			return nil, err
		}
	}
	if err := stream.Flush(); err != nil {
		return nil, err
	}
	buffer, err := book.WriteToBuffer()
	if err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

func (l line) cells() []Cell {
	cells := append(make([]Cell, 0, len(l.own)+len(l.added)), l.own...)
	for _, text := range l.added {
		cells = append(cells, Cell{Text: text})
	}
	return cells
}

func (c Cell) forSheet() (any, format) {
	switch s := c.stored; {
	case s != nil && s.isNumber && !s.unsaved:
		return s.number, s.format
	case c.Text == "":
		return nil, format{id: textFormat}
	}
	return strings.ToValidUTF8(c.Text, "\uFFFD"), format{id: textFormat}
}

func (f format) style() *excelize.Style {
	switch {
	case f.code != "":
		return &excelize.Style{CustomNumFmt: &f.code}
	case f.date && f.id > 22: // one country's own, which excelize does not write
		return &excelize.Style{CustomNumFmt: new("yyyy-mm-dd")}
	}
	return &excelize.Style{NumFmt: f.id}
}

// setWidths fits each column to its text, as a date or a number that does not fit is shown as ####.
func setWidths(stream *excelize.StreamWriter, lines []line) (err error) {
	widths := make([]int, len(lines[0].cells()))
	for _, l := range lines {
		for at, cell := range l.cells() {
			widths[at] = max(widths[at], utf8.RuneCountInString(cell.Text))
		}
	}
	for at, width := range widths {
		err = cmp.Or(err, stream.SetColWidth(at+1, at+1, float64(min(width, 60)+4)))
	}
	return err
}
