package rows

import (
	"fmt"
	"slices"
	"strings"

	"belay/internal/op"
)

const maxListed = 20

// faults gathers what is wrong with a file, so that one attempt shows it all.
type faults struct {
	file   string
	sheet  string // in a workbook, once it is chosen
	count  int
	listed []fault // those of the first rows
}

type fault struct {
	row  int
	text string
}

// whole is a fault of the file itself, after which no row is worth reading.
func (f *faults) whole(format string, args ...any) *op.Error {
	place := op.Printable(f.file)
	if f.sheet != "" {
		place += ", sheet " + shown(f.sheet) + ","
	}
	return op.Invalid("bad_rows", "%s %s", place, fmt.Sprintf(format, args...))
}

func (f *faults) row(number int, format string, args ...any) {
	f.add(number, fmt.Sprintf("row %d: %s", number, fmt.Sprintf(format, args...)))
}

func (f *faults) cell(number int, column, format string, args ...any) {
	f.add(number, fmt.Sprintf("row %d, column %s: %s", number, shown(column), fmt.Sprintf(format, args...)))
}

func (f *faults) add(row int, text string) {
	f.count++
	f.listed = append(f.listed, fault{row, text})
	slices.SortStableFunc(f.listed, func(a, b fault) int { return a.row - b.row })
	f.listed = f.listed[:min(len(f.listed), maxListed)]
}

func (f *faults) err() error {
	const hint = "Nothing was queued. Correct the file and submit it again"
	switch f.count {
	case 0:
		return nil
	case 1:
		return f.whole("%s", f.listed[0].text).WithHint(hint)
	}
	var list strings.Builder
	for _, fault := range f.listed {
		list.WriteString("\n  " + fault.text)
	}
	if more := f.count - len(f.listed); more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return f.whole("has %d faults:%s", f.count, list.String()).WithHint(hint)
}

// shown is a cell's text as a message quotes it.
func shown(text string) string { return op.Quote(op.Clip(text, 60)) }
