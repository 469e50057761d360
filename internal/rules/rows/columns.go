package rows

import (
	"slices"
	"strings"

	"belay/internal/rules/yamlfile"
)

// columns gives each kept name its input, as an empty cell.
func (f *File) columns(row int, names []string, kept []int, wrong *faults) (columns []Cell, ok bool) {
	before, first := wrong.count, f.filled == nil
	if first {
		var own []string
		for _, at := range kept {
			own = append(own, names[at])
		}
		f.filled, f.list = f.inputs.under(own)
	}
	columns = make([]Cell, len(names))
	taken := map[*input]string{}
	var unused []string
	for _, at := range kept {
		name := names[at]
		in := f.filled.find(name)
		columns[at] = Cell{Column: name, input: in}
		switch other, twice := taken[in]; {
		case twice:
			wrong.cell(row, name, "the column %s is the input %s already; delete or rename one", shown(other), in.Name)
		case in != nil:
			taken[in] = name
		case f.list != nil && f.inputs.find(name) == f.list:
			wrong.cell(row, name, "the rows above give one item each; give every row's %s in the same way", f.list.Name)
		case !blank(name):
			unused = append(unused, name)
		}
	}
	// In JSON Lines, a further line of a run may leave out what its first has.
	mayBeShort := f.list != nil && !first && len(unused) == 0
	for _, in := range f.filled {
		if _, has := taken[in]; !has && !mayBeShort {
			f.missColumn(row, in, unused, wrong)
		}
	}
	for _, name := range unused {
		if len(f.Unused) < MaxColumns && !slices.Contains(f.Unused, name) {
			f.Unused = append(f.Unused, name)
		}
	}
	return columns, wrong.count == before
}

// missColumn judges an input that has no column. A column that is no input is harmless only while every
// input has one: otherwise it may be that input under another name, and its values would give way to the default.
func (f *File) missColumn(row int, in *input, unused []string, wrong *faults) {
	name := in.fullName()
	if fields := f.inputs.fieldsOf(in); len(fields) > 0 && in.needed {
		wrong.row(row, "no column is named %s, which the task needs; give each item a row, with the columns %s",
			name, fields)
		return
	}
	switch {
	case in.headers != nil && f.dialect != nil:
		wrong.row(row, "no column is named %s, which --column gives for %s", shown(strings.Join(in.headers, " or ")),
			name)
	case !in.needed && len(unused) == 0:
	case len(unused) == 0:
		wrong.row(row, "no column is named %s, which the task needs", name)
	case !in.needed:
		wrong.cell(row, yamlfile.Nearest(in.Name, unused),
			"it is no input, and the input %s has no column; rename it, give --column HEADER=%s, or add an empty %s to take the default",
			name, name, name)
	default:
		wrong.row(row, "no column is named %s, which the task needs; the nearest is %s. Rename one, or give --column HEADER=%s",
			name, shown(yamlfile.Nearest(in.Name, unused)), name)
	}
}
