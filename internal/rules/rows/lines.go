package rows

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"belay/internal/op"
)

func (f *File) readLines(text string, wrong *faults) error {
	if whole := strings.TrimSpace(text); whole[0] == '[' && json.Valid([]byte(whole)) {
		return wrong.whole("is a JSON array, not JSON Lines").
			WithHint("Put one object on each line, as jq -c '.[]' does")
	}
	number, seen := 0, 0
	for line := range strings.Lines(text) {
		number++
		if blank(line) {
			continue
		}
		seen++
		if seen > MaxRows {
			return tooMany(wrong)
		}
		names, values, err := members(trim(line))
		if err != nil {
			wrong.row(number, "%v", err)
			continue
		}
		kept := withoutResults(names)
		columns, ok := f.columns(number, names, kept, wrong)
		if !ok {
			continue
		}
		row := Row{Number: number}
		for _, at := range kept {
			cell := columns[at]
			cell.JSON = values[at]
			if cell.JSON[0] != '"' || json.Unmarshal(cell.JSON, &cell.Text) != nil {
				cell.Text = string(cell.JSON)
			}
			row.Cells = append(row.Cells, cell)
		}
		f.Rows = append(f.Rows, row)
	}
	return nil
}

// members reads one object in the order written, and keeps a name that is given twice.
func members(line string) (names []string, values []json.RawMessage, err error) {
	if err := json.Unmarshal([]byte(line), new(json.RawMessage)); err != nil {
		return nil, nil, fmt.Errorf("it is not one JSON object on one line: %s", op.Printable(err.Error()))
	}
	d := json.NewDecoder(strings.NewReader(line))
	if open, _ := d.Token(); open != json.Delim('{') {
		return nil, nil, errors.New(`it is not a JSON object, such as {"name": "value"}`)
	}
	for d.More() {
		var value json.RawMessage
		name, err := d.Token()
		err = errors.Join(err, d.Decode(&value))
		if err != nil {
			return nil, nil, err
		}
		if len(names) == MaxColumns {
			return nil, nil, fmt.Errorf("it has more than %d columns", MaxColumns)
		}
		names, values = append(names, fmt.Sprint(name)), append(values, value)
	}
	return names, values, nil
}
