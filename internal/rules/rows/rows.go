// Package rows reads a file of rows, CSV or JSON Lines, into one bound task for
// each, and writes their results in the same form. It touches no file. It never
// guesses at a value that can be read two ways, and never writes a formula.
package rows

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/charset"
	"belay/internal/rules/task"
)

// The limits on one file.
const (
	MaxRows    = 10_000
	MaxSize    = 8 << 20
	MaxColumns = 500
)

// Row is one row of a file, and the task as that row fills it in.
type Row struct {
	Number int // as a spreadsheet or an editor numbers it
	Bound  *task.Bound
	Cells  []Cell // as given, less the results of an earlier batch

	sentAs string // in a results file: the fingerprint that the row had, if it may have been sent
}

// Cell is one value of a row, under its column's name.
type Cell struct {
	Column string
	Text   string
	JSON   json.RawMessage // in JSON Lines only

	input *input // nil if the column is no input
}

// File is a file of rows that have all been checked.
type File struct {
	Rows []Row
	// Unused names the columns that are no input. They are copied to the results.
	Unused []string

	inputs  inputs
	charset charset.Charset
	newline string
	dialect *dialect // nil for JSON Lines
}

// Read checks every row and binds it. The file's name is used in errors, and its
// extension can say that it is JSON Lines.
func Read(name string, data []byte, t *task.Task) ([]Row, error) {
	f, err := Parse(name, data, t)
	if err != nil {
		return nil, err
	}
	return f.Rows, nil
}

// Parse is Read for a caller that will also write the results.
func Parse(name string, data []byte, t *task.Task) (*File, error) {
	wrong := &faults{file: name}
	if len(t.Inputs) == 0 {
		return nil, wrong.whole("cannot be used: the task %s takes no inputs, so every row would be the same", t.Name).
			WithHint("Declare inputs in the task, or use belay run")
	}
	f := &File{inputs: inputsOf(t), newline: "\n"}
	text, err := f.decode(data, wrong)
	if err != nil {
		return nil, err
	}
	if isJSON(name, text) {
		err = f.readLines(text, wrong)
	} else {
		err = f.readCSV(text, wrong)
	}
	if err != nil {
		return nil, err
	}
	f.bind(t, wrong)
	if err := wrong.err(); err != nil {
		return nil, err
	}
	if len(f.Rows) == 0 {
		return nil, wrong.whole("has a header and no rows").WithHint("Add one row for each run")
	}
	return f, nil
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

func (f *File) bind(t *task.Task, wrong *faults) {
	notation := f.notation()
	first := map[string]int{}
	for i := range f.Rows {
		row := &f.Rows[i]
		row.Bound = row.bind(t, notation, wrong)
		if row.Bound == nil {
			continue
		}
		if row.sentAs != "" && row.sentAs != row.fingerprint() {
			wrong.row(
				row.Number,
				"it was submitted with another key, so it would be sent a second time; a spreadsheet may have dropped leading zeros. "+
					"Submit the original file, or empty this row's %s if it is meant to be new",
				fingerprintColumn,
			)
		}
		if earlier, twice := first[row.Bound.Key]; twice {
			wrong.row(row.Number, "it has the same key as row %d, %s, and one key commits only once", earlier,
				shown(row.Bound.Key))
		} else if row.Bound.Key != "" {
			first[row.Bound.Key] = row.Number
		}
	}
}

// identity is what makes a row the same row when it is submitted again.
func (r *Row) identity() string { return cmp.Or(r.Bound.Key, r.Bound.InputsHash) }

// bind returns nil if it has found a fault.
func (r *Row) bind(t *task.Task, h notation, wrong *faults) *task.Bound {
	given, before := map[string]any{}, wrong.count
	for _, cell := range r.Cells {
		if cell.input == nil {
			continue
		}
		switch value, err := cell.value(h); {
		case err != nil:
			wrong.cell(r.Number, cell.Column, "%v", err)
		case value != nil:
			given[cell.input.Name] = value
		case !cell.input.Optional():
			wrong.cell(r.Number, cell.Column, "it is empty, and the task needs a value")
		}
	}
	bound, err := t.Bind(given)
	if err != nil { // Bind names one input, by its line in the task. Name each, by its cell.
		for _, cell := range r.Cells {
			if cell.input == nil || given[cell.input.Name] == nil {
				continue
			}
			if err := cell.input.Check(given[cell.input.Name]); err != nil {
				wrong.cell(r.Number, cell.Column, "%s does not fit %s: %s", shown(cell.Text),
					op.Clip(string(cell.input.JSON), 120), op.Printable(err.Error()))
			}
		}
		if wrong.count == before {
			wrong.row(r.Number, "%s", op.AsError(err).Message)
		}
	}
	if wrong.count > before {
		return nil
	}
	return bound
}
