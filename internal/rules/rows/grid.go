package rows

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// grid is the rows of one sheet that hold anything.
type grid struct {
	records []record
	hidden  map[int]bool
}

var errTooManyRows = errors.New("it has too many rows")

// read streams a sheet twice. excelize gives each cell as it is shown. Only its model of a whole sheet
// tells types, formulas and merges, and that takes megabytes for each row with a cell far to the right,
// so scan reads those.
func (b *workbook) read(name string) (grid, error) {
	g := grid{hidden: map[int]bool{}}
	merges, scanErr := b.scan(name, &g)
	err := cmp.Or(scanErr, b.show(name, g.records))
	if err == nil {
		err = g.merge(merges)
	}
	g.records = slices.DeleteFunc(g.records, func(r record) bool { return len(filled(r.cells)) == 0 })
	return g, err
}

// cellXML is a sheet's c element.
type cellXML struct {
	Place   string    `xml:"r,attr"`
	Style   int       `xml:"s,attr"`
	Type    string    `xml:"t,attr"`
	Formula *string   `xml:"f"`
	Value   *string   `xml:"v"`
	Inline  *struct{} `xml:"is"`
}

// scan adds a record for each row that has a value, with what is stored in it, and returns the merged ranges.
func (b *workbook) scan(name string, g *grid) (merges []string, err error) {
	d := xml.NewDecoder(bytes.NewReader(b.parts[name]))
	d.CharsetReader = b.CharsetReader
	row, column, hidden := 0, 0, false
	for {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return merges, nil
		} else if err != nil {
			return nil, err
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "mergeCell":
			merges = append(merges, attribute(start, "ref"))
		case "row":
			stated, _ := strconv.Atoi(attribute(start, "r"))
			if stated != 0 && stated <= row || stated > excelize.TotalRows {
				return nil, fmt.Errorf("row %d is out of order", stated)
			}
			row, column = cmp.Or(stated, row+1), 0
			hidden, _ = strconv.ParseBool(attribute(start, "hidden"))
		case "c":
			var c cellXML
			if err := d.DecodeElement(&c, &start); err != nil {
				return nil, err
			}
			stated, _, _ := excelize.CellNameToCoordinates(c.Place)
			if row == 0 || stated > 0 && stated <= column {
				return nil, fmt.Errorf("cell %s is out of order", c.Place)
			}
			column = max(stated, column+1)
			if c.Formula == nil && c.Value == nil && c.Inline == nil {
				continue
			}
			if err := g.add(row, column, hidden, b.stored(c, column, row)); err != nil {
				return nil, err
			}
		}
	}
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (g *grid) add(row, column int, hidden bool, s *stored) error {
	if column > MaxColumns {
		return fmt.Errorf("row %d has more than %d columns", row, MaxColumns)
	}
	if len(g.records) == 0 || g.records[len(g.records)-1].number != row {
		if len(g.records) > MaxRows+maxTitle {
			return errTooManyRows
		}
		g.records = append(g.records, record{number: row, stored: map[int]*stored{}})
		g.hidden[row] = hidden
	}
	if s != nil {
		g.records[len(g.records)-1].stored[column-1] = s
	}
	return nil
}

// show fills in the text of each record's cells.
func (b *workbook) show(name string, records []record) error {
	rows, err := b.Rows(name)
	if err != nil {
		return err
	}
	defer rows.Close()
	for number := 1; len(records) > 0 && rows.Next(); number++ {
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		if number != records[0].number {
			continue
		}
		r := &records[0]
		r.cells, records = cells, records[1:]
		for at, s := range r.stored {
			r.widen(at)
			r.cells[at] = s.text(r.cells[at])
		}
	}
	if len(records) > 0 {
		return fmt.Errorf("row %d cannot be read", records[0].number)
	}
	return rows.Error()
}

func (r *record) widen(at int) {
	for len(r.cells) <= at {
		r.cells = append(r.cells, "")
	}
}

// merge repeats each merged cell in the rows that it covers, in its first column.
func (g *grid) merge(ranges []string) error {
	room := MaxRows * MaxColumns
	for _, merged := range ranges {
		from, to, _ := strings.Cut(merged, ":")
		left, top, fromErr := excelize.CellNameToCoordinates(from)
		right, bottom, toErr := excelize.CellNameToCoordinates(cmp.Or(to, from))
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		first, found := slices.BinarySearchFunc(g.records, top, func(r record, top int) int { return r.number - top })
		if !found || left > len(g.records[first].cells) {
			continue
		}
		text, s := g.records[first].cells[left-1], g.records[first].stored[left-1]
		covered := &stored{covered: !blank(text)}
		right = max(left, min(right, MaxColumns))
		for i := first; i < len(g.records) && g.records[i].number <= bottom; i++ {
			room -= right - left + 1
			if room < 0 {
				return errors.New("its merged cells overlap")
			}
			r := &g.records[i]
			r.widen(right - 1)
			for at := left - 1; at < right; at++ {
				r.cells[at], r.stored[at] = "", covered // LibreOffice keeps what a merge hides
			}
			r.cells[left-1] = text
			delete(r.stored, left-1)
			if s != nil {
				r.stored[left-1] = s
			}
		}
	}
	return nil
}
