package rows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/task"
)

// entry is a cell that holds a value.
type entry struct {
	value any    // what to bind; nil if the cell is at fault
	same  string // equal for two spellings of one value
	text  string
	fault error
}

// entries are the cells of a row that are not empty.
type entries map[*input]entry

// run gathers the rows of one run.
type run struct {
	rows   []*Row
	inputs entries // those of its first row
	items  []map[string]any
	faulty bool
}

func (f *File) bind(t *task.Task, wrong *faults) {
	first := map[string]int{}
	for _, r := range f.gather(wrong) {
		bound := f.bindRun(r, t, wrong)
		if bound == nil {
			continue
		}
		number := r.rows[0].Number
		for _, row := range r.rows {
			row.Bound, row.first = bound, number
			if row.sentAs != "" && row.sentAs != row.fingerprint() {
				wrong.row(row.Number,
					"it was submitted with another key, so it would be sent a second time; a spreadsheet may have dropped leading zeros. "+
						"Submit the original file, or empty this row's %s if it is meant to be new",
					fingerprintColumn)
			}
		}
		if earlier, twice := first[bound.Key]; twice {
			wrong.row(number, "it has the same key as row %d, %s, and one key commits only once", earlier,
				shown(bound.Key))
		} else if bound.Key != "" {
			first[bound.Key] = number
		}
	}
}

// identity is what makes a row the same row when it is submitted again.
func (r *Row) identity() string { return cmp.Or(r.Bound.Key, r.Bound.InputsHash) }

// gather reads every cell, and puts each row in its run.
func (f *File) gather(wrong *faults) (runs []*run) {
	notation, byKey := f.notation(), map[string]*run{}
	var above *run
	for i := range f.Rows {
		row, before := &f.Rows[i], wrong.count
		given := row.entries(notation)
		key := f.keyOf(given)
		r := byKey[key]
		if f.list != nil && above != nil && above.goesOnWith(given) {
			r = above
		}
		if r == nil {
			r = &run{inputs: given}
			runs = append(runs, r)
			f.checkNeeded(row, given, nil, wrong)
		}
		if f.list != nil {
			byKey[f.keyOf(r.inputs)] = r
			r.checkAgreement(row, given, wrong)
			f.addItem(r, row, given, wrong)
		}
		for _, cell := range row.Cells {
			if fault := given[cell.input].fault; fault != nil {
				wrong.cell(row.Number, cell.Column, "%v", fault)
			}
		}
		r.rows = append(r.rows, row)
		r.faulty = r.faulty || wrong.count > before
		above = r
	}
	return runs
}

func (r *Row) entries(style notation) entries {
	given := entries{}
	for _, cell := range r.Cells {
		if cell.input == nil {
			continue
		}
		if e := cell.entry(style); e.value != nil || e.fault != nil {
			given[cell.input] = e
		}
	}
	return given
}

func (c Cell) entry(style notation) entry {
	value, err := c.value(style)
	if value == nil {
		return entry{same: c.Text, fault: err}
	}
	data, err := c.input.Convert(value)
	if err != nil { // Bind would name it by its line in the task
		schema := op.Clip(string(c.input.JSON), 120)
		return entry{same: c.Text,
			fault: fmt.Errorf("%s does not fit %s: %s", shown(c.Text), schema, op.Printable(err.Error()))}
	}
	if isField(c.input) { // Bind converts no text inside a list
		value = json.RawMessage(shortest(data))
	}
	return entry{value: value, same: looks(data), text: c.Text}
}

// looks is the same for two JSON values that a person cannot tell apart.
func looks(data []byte) string {
	return strings.ReplaceAll(norm.NFC.String(shortest(data)), "\u00a0", " ")
}

// shortest spells the JSON number 12.50 as 12.5, so that a run is the same in any form of its file.
func shortest(data []byte) string {
	return fields.Canonical(string(data))
}

func (f *File) keyOf(given entries) string {
	var parts []string
	for _, in := range f.filled {
		if in.inKey {
			parts = append(parts, given.orDefault(in))
		}
	}
	return asJSON(parts)
}

func (given entries) orDefault(in *input) string {
	if e, has := given[in]; has {
		return e.same
	}
	return looks(in.Default())
}

// goesOnWith reports whether the row below has this run's key, or leaves it empty.
func (r *run) goesOnWith(given entries) bool {
	for in, e := range given {
		if in.inKey && e.same != r.inputs.orDefault(in) {
			return false
		}
	}
	return true
}

func (r *run) checkAgreement(row *Row, given entries, wrong *faults) {
	if len(r.rows) == 0 {
		return
	}
	for _, cell := range row.Cells {
		e, first := given[cell.input], r.inputs[cell.input]
		if e.value == nil || isField(cell.input) || e.same == r.inputs.orDefault(cell.input) {
			continue
		}
		if first.fault != nil || first.value == nil && cell.input.needed {
			continue // the first row's cell is at fault already
		}
		wrong.cell(row.Number, cell.Column,
			"%s differs from %s in row %d, the first of the same run; make them agree, or give this row a key of its own",
			shown(e.text), shown(first.text), r.rows[0].Number)
	}
}

// checkNeeded finds the empty cells among the fields of a list, or with no list among the task's own inputs.
func (f *File) checkNeeded(row *Row, given entries, list *input, wrong *faults) {
	for _, in := range f.filled {
		if _, has := given[in]; has || in.list != list || !in.needed {
			continue
		}
		column := in.fullName()
		if at := slices.IndexFunc(row.Cells, func(c Cell) bool { return c.input == in }); at >= 0 {
			column = row.Cells[at].Column
		}
		wrong.cell(row.Number, column, "it is empty, and the task needs a value")
	}
}

// addItem adds the row's item, unless the row only heads its run or remarks on it.
func (f *File) addItem(r *run, row *Row, given entries, wrong *faults) {
	item := map[string]any{}
	for in, e := range given {
		if isField(in) {
			item[in.Name] = e.value
		}
	}
	if len(item) == 0 {
		return
	}
	label := slices.IndexFunc(row.Cells, func(c Cell) bool { return !blank(c.Text) })
	if len(r.rows) > 0 && !isKey(row.Cells[label]) && isTotalWord(row.Cells[label].Text) {
		wrong.row(row.Number, totalsRow)
		return
	}
	f.checkNeeded(row, given, f.list, wrong)
	for _, in := range f.filled {
		if _, has := given[in]; !has && isField(in) && in.Optional() {
			item[in.Name] = json.RawMessage(in.Default())
		}
	}
	r.items = append(r.items, item)
}

func isKey(c Cell) bool { return c.input != nil && c.input.inKey }

// bindRun returns nil if the run has a fault.
func (f *File) bindRun(r *run, t *task.Task, wrong *faults) *task.Bound {
	if r.faulty {
		return nil
	}
	values, number := map[string]any{}, r.rows[0].Number
	for in, e := range r.inputs {
		if !isField(in) {
			values[in.Name] = e.value
		}
	}
	if len(r.items) > 0 {
		values[f.list.Name] = r.items
	} else if f.list != nil && f.list.needed {
		wrong.row(number, "its run has no %s; fill in %s", f.list.Name, f.inputs.fieldsOf(f.list))
		return nil
	}
	bound, err := t.Bind(values)
	if err != nil {
		wrong.row(number, "%s", op.Printable(op.AsError(err).Message))
	}
	return bound
}
