package snapshot

import (
	"slices"
	"strconv"
	"strings"

	"belay/internal/op"
)

// partMark stands in a cell for the next line that is under its row.
const partMark = "\x00"

// joinRows gives a copy of lines in which each data row holds the text of what is under it.
// Those lines stay, marked as folded, so that an index means the same in both.
func joinRows(lines []Line) []Line {
	lines = slices.Clone(lines)
	parent := parents(lines)
	used := usedColumns(lines, parent)
	for i := 0; i < len(lines); i++ {
		if lines[i].Cells == nil {
			continue
		}
		end := endOf(lines, i)
		parts := partTexts(lines[i+1:end], lines[i].Name)
		if len(parts) != strings.Count(strings.Join(lines[i].Cells, ""), partMark) {
			continue
		}
		lines[i].folds = rowText(lines[i], parts, used[parent[i]])
		for at := i + 1; at < end; at++ {
			lines[at].folded = true
		}
		i = end - 1
	}
	return lines
}

// endOf is the index after the last line that is under line i.
func endOf(lines []Line, i int) int {
	end := i + 1
	for end < len(lines) && lines[end].Depth > lines[i].Depth {
		end++
	}
	return end
}

// usedColumns marks, for each table, the columns in which any row has something.
func usedColumns(lines []Line, parent []int) map[int][]bool {
	used := map[int][]bool{}
	for i, line := range lines {
		if line.Role != "row" {
			continue
		}
		cells, columns := line.Cells, used[parent[i]]
		if cells == nil {
			cells = strings.Split(line.Name, " | ")
		}
		for column, cell := range cells {
			if column == len(columns) {
				columns = append(columns, false)
			}
			columns[column] = columns[column] || cell != ""
		}
		used[parent[i]] = columns
	}
	return used
}

// partTexts gives one text for each line directly under a row, with whatever is under that.
func partTexts(lines []Line, row string) (texts []string) {
	for _, line := range lines {
		if strings.Contains(row, line.Near) || line.Role == "checkbox" {
			line.Near = "" // the row says it
		}
		text := line.String()
		if isCell := strings.HasSuffix(line.Role, "cell") || line.Role == "clickable" && line.Name != ""; isCell {
			text = strings.TrimPrefix(strings.TrimPrefix(text, line.Role+" "), `"" `)
		}
		if line.Depth > lines[0].Depth {
			texts[len(texts)-1] += " " + text
		} else {
			texts = append(texts, text)
		}
	}
	return texts
}

// rowText prints a row's cells in order. Neighbours that are only text share their quotes, as in a locator.
// An empty cell keeps its place, so that those after it stay under their headings.
func rowText(row Line, parts []string, used []bool) string {
	var cells []string
	for column, cell := range row.Cells {
		if cell != "" || column < len(used) && used[column] {
			cells = append(cells, cell)
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	var texts []string
	for len(cells) > 0 {
		plain := slices.IndexFunc(cells, func(cell string) bool { return strings.Contains(cell, partMark) })
		if plain < 0 {
			plain = len(cells)
		}
		if plain > 0 {
			texts, cells = append(texts, plainCells(cells[:plain])), cells[plain:]
			continue
		}
		var pieces []string
		for i, text := range strings.Split(cells[0], partMark) {
			if i > 0 {
				pieces, parts = append(pieces, parts[0]), parts[1:]
			}
			if text != "" {
				pieces = append(pieces, op.Quote(text))
			}
		}
		texts, cells = append(texts, strings.Join(pieces, " ")), cells[1:]
	}
	return rowStart(row, texts)
}

// plainCells quotes cells of text together. Empty ones need no quotes.
func plainCells(cells []string) string {
	text := strings.Join(cells, " | ")
	if strings.Trim(text, " |") == "" {
		return text
	}
	return op.Quote(text)
}

// rowStart puts the row's own ref and states after its first text, or else before its cells.
func rowStart(row Line, texts []string) string {
	own := row.States
	if row.Ref != 0 {
		own = append([]string{"@e" + strconv.Itoa(row.Ref)}, own...)
	}
	if len(own) > 0 {
		if len(texts) > 0 && strings.HasPrefix(texts[0], `"`) && !strings.Contains(texts[0], `" `) {
			texts[0] += " " + strings.Join(own, " ")
		} else {
			texts = append([]string{strings.Join(own, " ")}, texts...)
		}
	}
	return strings.TrimSpace(row.Role + " " + strings.Join(texts, " | "))
}
