package rows

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// resultPrefix goes before the name of a result's column, if the file or the task has that name.
const resultPrefix = "belay_"

// withoutResults returns the places of all columns but those that Results added:
// state, run, and whatever follows up to reason.
func withoutResults(names []string) (kept []int) {
	is := func(at int, name string) bool { return strings.ReplaceAll(trim(names[at]), resultPrefix, "") == name }
	from, to := 0, 0
	for at := range names {
		if at > 0 && is(at-1, "state") && is(at, "run") {
			from, to = at-1, 0
		} else if from > 0 && is(at, "reason") && (to == 0 || to == at) {
			to = at + 1
		}
	}
	for at := range names {
		if at < from || at >= to {
			kept = append(kept, at)
		}
	}
	return kept
}

// fingerprintColumn keeps a results file that a spreadsheet has saved, with 007 turned
// into 7, from sending its rows again under new keys.
const fingerprintColumn = "fingerprint"

// fingerprint begins with a letter, so that no spreadsheet takes it for a number.
func (r *Row) fingerprint() string { return fmt.Sprintf("k%.4x", sha256.Sum256([]byte(r.identity()))) }

// sentAs returns the fingerprint of a results file's row, unless its state says that nothing was committed.
func sentAs(r record, names []string, kept []int) (fingerprint string) {
	state := ""
	for at, cell := range r.cells[:min(len(r.cells), len(names))] {
		if _, own := slices.BinarySearch(kept, at); own {
			continue
		}
		switch strings.ReplaceAll(trim(names[at]), resultPrefix, "") {
		case "state":
			state = trim(cell)
		case fingerprintColumn:
			fingerprint = trim(cell)
		}
	}
	uncommitted := []string{"failed", "login_failed", "stopped", "rejected", "site_forbids", op.RowSkipped}
	if slices.Contains(uncommitted, state) {
		return ""
	}
	return fingerprint
}

// Results returns the file with each row's state, run, receipt and reason after its own cells, in the
// form in which it was read. Every row of a run has that run's. It can be submitted again.
func (f *File) Results(states []op.BatchRow) ([]byte, error) {
	byNumber := map[int]op.BatchRow{}
	for _, state := range states {
		byNumber[state.Row] = state
	}
	switch {
	case f.sheet != nil:
		return f.sheet.write(f.resultTable(byNumber))
	case f.dialect != nil:
		return f.encode(f.dialect.write(f.resultTable(byNumber), f.newline)), nil
	}
	return f.encode(f.resultLines(byNumber)), nil
}

// namer returns a function that gives each added column a name of its own.
func (f *File) namer(cells []Cell) func(string) string {
	taken := map[string]bool{}
	for _, cell := range cells {
		taken[fold(cell.Column)] = true
	}
	return func(name string) string {
		for taken[fold(name)] || f.inputs.find(name) != nil {
			name = resultPrefix + name
		}
		taken[fold(name)] = true
		return name
	}
}

// line is one row to write: cells that were read from a file, and then text that may be a page's.
type line struct {
	own   []Cell
	added []string
}

func (f *File) resultTable(states map[int]op.BatchRow) []line {
	captures, hasOutput := map[string]bool{}, false
	for _, state := range states {
		hasOutput = hasOutput || state.Output != nil
		for name := range state.Receipt {
			captures[name] = true
		}
	}
	receipt := slices.Sorted(maps.Keys(captures))

	lines := []line{f.resultHeader(receipt, hasOutput)}
	for _, row := range f.Rows {
		state := states[row.first]
		added := []string{state.State, state.Run}
		for _, capture := range receipt {
			added = append(added, state.Receipt[capture])
		}
		if hasOutput {
			added = append(added, asText(state.Output))
		}
		lines = append(lines, line{row.Cells, append(added, row.fingerprint(), state.Reason)})
	}
	return lines
}

func (f *File) resultHeader(receipt []string, hasOutput bool) (header line) {
	for _, cell := range f.Rows[0].Cells {
		header.own = append(header.own, Cell{Text: cell.Column})
	}
	name := f.namer(f.Rows[0].Cells)
	added, last := []string{name("state"), name("run")}, []string{name(fingerprintColumn), name("reason")}
	reserved := []string{"state", "run", fingerprintColumn, "reason"}
	for _, capture := range receipt {
		if slices.Contains(reserved, strings.ReplaceAll(capture, resultPrefix, "")) {
			capture = "receipt_" + capture
		}
		added = append(added, name(capture))
	}
	if hasOutput {
		added = append(added, name("output"))
	}
	header.added = append(added, last...)
	return header
}

func (d *dialect) write(lines []line, newline string) string {
	var text strings.Builder
	if d.declared {
		text.WriteString("sep=" + string(d.separator) + newline)
	}
	w := csv.NewWriter(&text)
	w.Comma, w.UseCRLF = rune(d.separator), newline == "\r\n"
	for _, l := range lines {
		var cells []string
		for _, cell := range l.own {
			cells = append(cells, inert(cell.Text))
		}
		for _, cell := range l.added {
			cells = append(cells, inertThroughout(cell))
		}
		_ = w.Write(cells) // a strings.Builder takes everything
	}
	w.Flush()
	return text.String()
}

// inert keeps a cell from being a formula, also where a spreadsheet trims spaces first.
func inert(cell string) string {
	if bare := trim(cell); snapshot.InertCell(bare) != bare || snapshot.InertCell(cell) != cell {
		return snapshot.InertCell(bare)
	}
	return cell
}

// inertThroughout is for text from pages. A spreadsheet that expects another separator
// ignores the quotes and splits inside the cell, so no part of it may be a formula.
func inertThroughout(cell string) string {
	// The file could not be read again with these.
	cell = strings.ReplaceAll(strings.ToValidUTF8(cell, "\uFFFD"), "\x00", "\uFFFD")
	var text strings.Builder
	for {
		end := strings.IndexAny(cell, separators+"\n\r")
		if end < 0 {
			end = len(cell)
		}
		if bare := strings.TrimLeft(trim(cell[:end]), `"`); snapshot.InertCell(bare) != bare {
			text.WriteByte('\'')
		}
		if end == len(cell) {
			return inert(text.String() + cell)
		}
		text.WriteString(cell[:end+1])
		cell = cell[end+1:]
	}
}

func (f *File) resultLines(states map[int]op.BatchRow) string {
	var cells []Cell
	for _, row := range f.Rows {
		cells = append(cells, row.Cells...)
	}
	name, names := f.namer(cells), map[string]string{}
	for _, column := range []string{"state", "run", "receipt", "output", "reason"} {
		names[column] = asJSON(name(column))
	}
	var text strings.Builder
	for _, row := range f.Rows {
		var members []string
		for _, cell := range row.Cells {
			members = append(members, asJSON(cell.Column)+":"+string(cell.JSON))
		}
		state := states[row.first]
		add := func(column string, value any) { members = append(members, names[column]+":"+asJSON(value)) }
		add("state", state.State)
		add("run", state.Run)
		if state.Receipt != nil {
			add("receipt", state.Receipt)
		}
		if state.Output != nil {
			add("output", state.Output)
		}
		add("reason", state.Reason)
		text.WriteString("{" + strings.Join(members, ",") + "}" + f.newline)
	}
	return text.String()
}

// asText is a JSON value as one cell holds it.
func asText(value any) string {
	if text, isText := value.(string); isText || value == nil {
		return text
	}
	return asJSON(value)
}

func asJSON(value any) string {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	if e.Encode(value) != nil {
		return "null"
	}
	return strings.TrimSuffix(text.String(), "\n")
}
