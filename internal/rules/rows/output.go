package rows

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/task"
)

// Output writes a task's output as rows, in the form that its name asks for.
type Output struct {
	extension string
	declared  []string // the fields that the schema lists, in its order
}

// NewOutput refuses, before the task is run, what could not be written afterwards. The name - is JSON Lines.
func NewOutput(name string, t *task.Task) (*Output, error) {
	o := &Output{extension: strings.ToLower(path.Ext(name))}
	if name == "-" || o.extension == ".ndjson" {
		o.extension = ".jsonl"
	}
	if !slices.Contains([]string{".csv", ".jsonl", ".xlsx"}, o.extension) {
		return nil, op.Invalid("bad_argument", "--out %s does not say in which form to write the rows", shown(name)).
			WithHint("End its name with .csv, .jsonl or .xlsx, or give - for standard output")
	}
	if t.Output == nil {
		return nil, op.Invalid("no_output", "the task %s has no output to write as rows", t.Name).
			WithHint("Give the task an output, or leave out --out")
	}
	for _, field := range t.Output.ItemFields() {
		o.declared = append(o.declared, field.Name)
	}
	return o, nil
}

// object is one row of an output.
type object struct {
	names  []string
	values []json.RawMessage
}

// Write gives one row for each item of a list, or one for any other output, and counts them.
// What is no object goes under the column value.
func (o *Output) Write(output json.RawMessage) (data []byte, count int, err error) {
	var items []json.RawMessage
	if json.Unmarshal(output, &items) != nil {
		items = []json.RawMessage{output}
	}
	columns, objects := slices.Clone(o.declared), make([]object, len(items))
	var compact bytes.Buffer
	for i, item := range items {
		if item[0] != '{' {
			item = json.RawMessage(`{"value":` + string(item) + `}`)
		}
		objects[i].names, objects[i].values, err = members(string(item))
		if err != nil {
			return nil, 0, op.Failed("bad_output", "item %d of the output is no row: %v", i+1, err)
		}
		for _, name := range objects[i].names {
			if len(columns) <= MaxColumns && !slices.Contains(columns, name) {
				columns = append(columns, name)
			}
		}
		_ = json.Compact(&compact, item) // members has read it
		compact.WriteByte('\n')
	}
	switch {
	case o.extension == ".jsonl" && len(items) == 0:
		return []byte("\n"), 0, nil // submit tells this from the silence of a command that failed
	case o.extension == ".jsonl":
		return compact.Bytes(), len(items), nil
	case len(columns) > MaxColumns:
		return nil, 0, op.Failed("bad_output", "the output has more than %d fields", MaxColumns).
			WithHint("Write it to a .jsonl file")
	case o.extension == ".csv":
		return outputCSV(outputTable(columns, objects)), len(items), nil
	}
	data, err = (&sheet{name: "Rows"}).write(outputTable(columns, objects))
	return data, len(items), err
}

func outputTable(columns []string, objects []object) []line {
	lines := []line{{added: columns}}
	for _, o := range objects {
		cells := make([]Cell, len(columns))
		for i, name := range o.names {
			cells[slices.Index(columns, name)] = outputCell(o.values[i])
		}
		lines = append(lines, line{own: cells})
	}
	return lines
}

// outputCSV writes every cell as text from a page.
func outputCSV(lines []line) []byte {
	for i, l := range lines {
		lines[i].own = nil
		for _, cell := range l.own {
			lines[i].added = append(lines[i].added, cell.Text)
		}
	}
	return []byte((&dialect{separator: ','}).write(lines, "\n"))
}

// outputCell keeps as text a number that a spreadsheet could not hold exactly.
func outputCell(value json.RawMessage) Cell {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return Cell{Text: text}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // members has read it
	cell := Cell{Text: compact.String()}
	number, err := strconv.ParseFloat(cell.Text, 64)
	s := &stored{isNumber: true, number: exact(number, false)}
	if err == nil && s.digits() == shortest(value) && len(s.digits()) <= digitsKept {
		cell.stored = s
	}
	return cell
}
