package snapshot

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Table is rows of text, under column names if the page gave any.
type Table struct {
	Columns []string
	Rows    [][]string
}

// NewTable joins the rows of a header into one distinct name for each column.
func NewTable(headers, rows [][]string) Table {
	width := 0
	for _, row := range slices.Concat(headers, rows) {
		width = max(width, len(row))
	}
	t := Table{Rows: rows}
	for column := 0; column < width && len(headers) > 0; column++ {
		var parts []string
		for _, header := range headers {
			if column < len(header) && header[column] != "" && !slices.Contains(parts, header[column]) {
				parts = append(parts, header[column])
			}
		}
		name := strings.Join(parts, " ")
		if name == "" {
			name = "column " + strconv.Itoa(column+1)
		}
		for base, n := name, 2; slices.Contains(t.Columns, name); n++ {
			name = base + " " + strconv.Itoa(n)
		}
		t.Columns = append(t.Columns, name)
	}
	return t
}

// JSONRows gives each row as an object in the order of the columns. With no
// columns a row is a list, or text if every row has one piece.
func (t Table) JSONRows() []string {
	plain := t.Columns == nil && !slices.ContainsFunc(t.Rows, func(row []string) bool { return len(row) != 1 })
	lines := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		cells := make([]string, max(len(row), len(t.Columns)))
		for column := range cells {
			cells[column] = `""`
			if column < len(row) {
				cells[column] = jsonString(row[column])
			}
			if t.Columns != nil {
				cells[column] = jsonString(t.Columns[column]) + ":" + cells[column]
			}
		}
		lines[i] = strings.Join(cells, ",")
		switch {
		case t.Columns != nil:
			lines[i] = "{" + lines[i] + "}"
		case !plain:
			lines[i] = "[" + lines[i] + "]"
		}
	}
	return lines
}

func jsonString(text string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(printable(text)) // text always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

// CSV gives the table as a spreadsheet reads it, with no cell that it would run as a formula.
func (t Table) CSV() string {
	var out bytes.Buffer
	writer := csv.NewWriter(&out)
	rows := t.Rows
	if t.Columns != nil {
		rows = slices.Concat([][]string{t.Columns}, rows)
	}
	for _, row := range rows {
		cells := make([]string, max(len(row), len(t.Columns)))
		for i, cell := range row {
			cells[i] = InertCell(printable(cell))
		}
		_ = writer.Write(cells) // a buffer takes everything
	}
	writer.Flush()
	return out.String()
}

// InertCell keeps a spreadsheet from taking text for a formula. A signed number stays a number.
func InertCell(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if trimmed == "" || !strings.ContainsRune("=+-@", rune(trimmed[0])) ||
		trimmed[0] != '=' && trimmed[0] != '@' && strings.Trim(trimmed[1:], "0123456789.,%") == "" {
		return text
	}
	return "'" + text
}
