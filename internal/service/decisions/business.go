package decisions

import (
	"strings"
	"text/tabwriter"

	"belay/internal/op"
)

// maxFieldsBesideShow is how many raw fields are still listed under what a rule shows.
const maxFieldsBesideShow = 8

// describeBusiness is what an approver reads first: the rule's show, and the later steps that the approval covers.
func describeBusiness(a op.Approval) (lines []string) {
	if a.Step != "" {
		lines = append(lines, "  step "+a.Step)
	}
	for _, shown := range a.Show {
		label := op.Printable(shown.Label)
		if len(shown.Columns) == 0 {
			lines = append(lines, "  "+label+": "+op.Token(shown.Value))
			continue
		}
		lines = append(lines, "  "+label+":")
		lines = append(lines, tableLines(append([][]string{shown.Columns}, shown.Rows...))...)
	}
	for _, later := range a.Covers {
		line := "  approving also covers the step " + later.Step + ": " + later.Request
		if len(later.Checks) > 0 {
			line += ", if " + strings.Join(later.Checks, " and ")
		}
		lines = append(lines, op.Printable(line))
	}
	return lines
}

// tableLines aligns cells. One that is not a plain word is quoted, so that it cannot pass for two.
func tableLines(rows [][]string) []string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = op.Token(cell)
		}
		_, _ = table.Write([]byte("    " + strings.Join(cells, "\t") + "\n")) // it writes to memory
	}
	_ = table.Flush()
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}
