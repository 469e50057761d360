package rows

import (
	"errors"
	"fmt"
	"iter"
	"strings"
)

// record is one row of a CSV file or a sheet, before it is known to be a title, the header or data.
type record struct {
	number int
	cells  []string
	stored map[int]*stored // in a sheet, for the cells that are more than text
	err    error           // set on the last record, if the rest cannot be read
}

// records splits CSV text, and leaves out empty rows. encoding/csv does not count those,
// and either refuses the quote in 27" or lets an unclosed one swallow the rows after it.
func records(text string, separator byte) iter.Seq[record] {
	return func(yield func(record) bool) {
		for number, rest := 1, text; rest != ""; number++ {
			r := record{number: number}
			for more := true; more && r.err == nil; {
				var cell string
				cell, rest, r.err = nextCell(rest, separator)
				more = rest != "" && rest[0] == separator
				if rest != "" {
					rest = rest[1:]
				}
				if len(r.cells) < MaxColumns {
					r.cells = append(r.cells, cell)
				} else if !blank(cell) {
					r.err = fmt.Errorf("it has more than %d columns", MaxColumns)
				}
			}
			if (r.err != nil || len(filled(r.cells)) > 0) && !yield(r) || r.err != nil {
				return
			}
		}
	}
}

// nextCell returns the first cell of text, and the rest from the separator or line end after it.
func nextCell(text string, separator byte) (cell, rest string, err error) {
	ends := func(s string) int {
		for i := range len(s) {
			if s[i] == separator || s[i] == '\n' {
				return i
			}
		}
		return len(s)
	}
	inside, quoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
	if !quoted {
		end := ends(text)
		return text[:end], text[end:], nil
	}
	for at := 0; ; at += 2 {
		next := strings.IndexByte(inside[at:], '"')
		if next < 0 {
			return "", "", errors.New("a quote opens a cell and is never closed")
		}
		at += next
		if strings.HasPrefix(inside[at:], `""`) {
			continue
		}
		after := inside[at+1:]
		if end := ends(after); blank(after[:end]) {
			return strings.ReplaceAll(inside[:at], `""`, `"`), after[end:], nil
		}
		return "", "", errors.New(
			`text follows a cell's closing quote; close each quote, and write one inside a cell twice ("")`,
		)
	}
}

// trim drops the spaces around a cell, with those that cannot be seen.
func trim(cell string) string {
	return strings.Trim(cell, " \t\n\v\f\u00a0\u2007\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000")
}

func blank(cell string) bool { return trim(cell) == "" }

// filled returns the cells up to the last that holds anything.
func filled(cells []string) []string {
	for len(cells) > 0 && blank(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	return cells
}
