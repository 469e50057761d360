// Package rows reads a file of rows, CSV, JSON Lines or a workbook, into one bound task for each
// run, and writes their results in the same form. It is given bytes, never a path. It never guesses
// at a value that can be read two ways, and never writes a formula.
package rows

import (
	"encoding/base64"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"belay/internal/op"
	"belay/internal/rules/charset"
	"belay/internal/rules/task"
)

// The limits on one file.
const (
	MaxRows     = 10_000
	MaxSize     = 8 << 20
	MaxColumns  = 500
	MaxUnpacked = 32 << 20 // of a workbook
)

// Row is one row of a file, and the task as its run fills it in.
type Row struct {
	Number int // as a spreadsheet or an editor numbers it
	Bound  *task.Bound
	Cells  []Cell // as given, less the results of an earlier batch

	first  int    // the number of its run's first row
	sentAs string // in a results file: the fingerprint that the row had, if it may have been sent
}

// Cell is one value of a row, under its column's name.
type Cell struct {
	Column string
	Text   string
	JSON   json.RawMessage // in JSON Lines only

	input  *input  // nil if the column is no input
	stored *stored // in a workbook, if the cell is more than text
}

// File is a file of rows that have all been checked.
type File struct {
	Rows []Row
	// Unused names the columns that are no input. They are copied to the results.
	Unused []string
	// Totals numbers the rows of a sheet that only add up others, and were left out.
	Totals []int

	inputs  inputs
	filled  inputs // those of them that this file's columns fill
	list    *input // the input that has one row for each item, or nil
	charset charset.Charset
	named   encoding.Encoding // in place of charset, if one was named
	newline string
	dialect *dialect // for CSV
	sheet   *sheet   // for a workbook
}

// Source is a file of rows, and how to read it.
type Source struct {
	// Name is used in errors, and its extension can say that it is JSON Lines.
	Name     string
	Data     []byte
	Sheet    string
	Encoding string
	Columns  []string // each HEADER=INPUT
	// MayBeEmpty lets it have no rows, as when a program has found nothing to do.
	MayBeEmpty bool
}

// SourceOf gives the file in the arguments of submit.
func SourceOf(args op.Args) (Source, error) {
	data, err := base64.StdEncoding.DecodeString(args.String("data"))
	if err != nil {
		return Source{}, op.Invalid("bad_argument", "the rows' data is not base64")
	}
	s := Source{Name: args.String("rows"), Data: data}
	s.Sheet, s.Encoding, s.Columns = args.String("sheet"), args.String("encoding"), args.Strings("column")
	if s.Name == op.FromStdin {
		s.Name = "standard input"
	}
	return s, nil
}

// Parse checks every row, and binds each run.
func Parse(s Source, t *task.Task) (*File, error) {
	wrong := &faults{file: s.Name}
	if len(t.Inputs) == 0 {
		return nil, wrong.whole("cannot be used: the task %s takes no inputs, so every row would be the same", t.Name).
			WithHint("Declare inputs in the task, or use belay run")
	}
	f := &File{inputs: inputsOf(t), newline: "\n"}
	if err := f.inputs.rename(s.Columns); err != nil {
		return nil, err
	}
	if err := f.read(s, wrong); err != nil {
		return nil, err
	}
	if f.list != nil && (t.Key == "" || f.list.inKey) {
		return nil, wrong.whole("has one row for each item of %s, and the task has no key that says which rows are one run", f.list.Name).
			WithHint(`Give the task a key made of its other inputs, such as key: "{{ref}}"`)
	}
	f.bind(t, wrong)
	if err := wrong.err(); err != nil {
		return nil, err
	}
	if len(f.Rows) == 0 && !s.MayBeEmpty {
		return nil, wrong.whole("has a header and no rows").WithHint("Add one row for each run")
	}
	return f, nil
}

// Runs returns the first row of each run.
func (f *File) Runs() []Row {
	return slices.DeleteFunc(slices.Clone(f.Rows), func(r Row) bool { return r.first != r.Number })
}

// IsWorkbook reports whether the file, and so its results, are a workbook.
func (f *File) IsWorkbook() bool { return f.sheet != nil }

func (f *File) read(s Source, wrong *faults) (err error) {
	switch {
	case len(s.Data) > MaxSize:
		return wrong.whole("is larger than %d MB", MaxSize>>20).WithHint("Split it, and submit each part")
	case isWorkbook(s.Data) && s.Encoding != "":
		return wrong.whole("is a workbook, which needs no --encoding").WithHint("Leave it out")
	case isWorkbook(s.Data):
		return f.readWorkbook(s, wrong)
	case s.Sheet != "":
		return wrong.whole("is no workbook, so it has no sheet %s", shown(s.Sheet)).WithHint("Leave out --sheet")
	case s.Encoding != "":
		f.named, err = encodingNamed(s.Encoding)
		if err != nil {
			return err
		}
	}
	text, err := f.decode(s.Data, wrong)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(text) == "" && s.MayBeEmpty:
		return nil
	case strings.TrimSpace(text) == "":
		return wrong.whole("is empty").
			WithHint("Write a header that names the inputs (%s), and one row for each run", f.inputs)
	case isJSON(s.Name, text):
		return f.readLines(text, wrong)
	}
	return f.readCSV(text, wrong)
}

func isJSON(name, text string) bool {
	text = strings.TrimSpace(text)
	extension := strings.ToLower(path.Ext(name))
	return extension == ".jsonl" || extension == ".ndjson" || text[0] == '[' && json.Valid([]byte(text)) ||
		text[0] == '{' && strings.HasPrefix(strings.TrimSpace(text[1:]), `"`)
}

func tooMany(wrong *faults) error {
	return wrong.whole("has more than %d rows", MaxRows).WithHint("Split it, and submit each part")
}
