package draft

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"belay/internal/rules/expr"
	"belay/internal/rules/policy/fields"
)

// table is the fields of a form that spell lines, as lines[0][qty], form-0-qty, qty_1 and qty[] do.
type table struct {
	columns  []string
	patterns map[string]string       // by column, as rows() takes them
	lines    map[string]fields.Value // by number
	names    []string                // of its fields
}

func (t *table) add(m fields.Member, pattern, number string) {
	column := fields.Field{Path: m.Name}.Column()
	if known, isKnown := t.patterns[column]; isKnown && known != pattern || !isSpellable(m.Name) || column == "" {
		return
	} else if !isKnown {
		t.columns, t.patterns[column] = append(t.columns, column), pattern
	}
	line := t.lines[number].With(column, m.Value)
	line.Kind = fields.Object
	t.lines[number], t.names = line, append(t.names, m.Name)
}

// tablesIn lists each way in which a body's own fields could be lines.
func tablesIn(body *node) (tables []*table) {
	byShape := map[string]*table{}
	tableOf := func(shape string) *table {
		if byShape[shape] == nil {
			byShape[shape] = &table{patterns: map[string]string{}, lines: map[string]fields.Value{}}
			tables = append(tables, byShape[shape])
		}
		return byShape[shape]
	}
	count, seen := map[string]int{}, map[string]int{}
	for _, m := range body.Members {
		count[m.Name]++
	}
	digits := regexp.MustCompile(`\d+`)
	for _, m := range body.Members {
		if body.Kind != fields.Object || m.Kind != fields.Text || strings.Contains(m.Name, "*") {
			continue
		}
		if count[m.Name] > 1 || strings.Contains(m.Name, "[]") {
			tableOf("repeated "+strconv.Itoa(count[m.Name])).add(m, m.Name, strconv.Itoa(seen[m.Name]))
			seen[m.Name]++
			continue
		}
		for _, at := range digits.FindAllStringIndex(m.Name, -1) {
			before, after := m.Name[:at[0]], m.Name[at[1]:]
			shape := "after " + before
			if !strings.ContainsFunc(after, unicode.IsLetter) {
				shape = "between " + before[len(strings.TrimRight(before, "_-.[")):] + after
			}
			tableOf(shape).add(m, before+"*"+after, m.Name[at[0]:at[1]])
		}
	}
	return tables
}

// list is the table as a list of objects, without the lines in which nothing was entered.
func (t *table) list(wasEntered func(text string) bool) *node {
	list := fields.Value{Kind: fields.List}
	for _, number := range slices.SortedFunc(maps.Keys(t.lines), expr.CompareLineNumbers) {
		if slices.ContainsFunc(t.lines[number].Members, func(m fields.Member) bool { return wasEntered(m.Text) }) {
			list.Add("", t.lines[number])
		}
	}
	n := treeOf(linesVariable, list)
	n.table = t
	return n
}

// flatLists gives the lists that a body spells in flat fields. They are no part of its tree until adopted.
func (d *drafter) flatLists(body *node) (lists []*node) {
	wasEntered := func(text string) bool {
		return text != "" && slices.ContainsFunc(d.Entries, func(e Entry) bool {
			return e.How != Clicked && fields.Same(text, e.Text)
		})
	}
	for _, t := range tablesIn(body) {
		lists = append(lists, t.list(wasEntered))
	}
	return lists
}

// adopt puts a flat list in the place of the fields that spell it.
func (n *node) adopt(list *node) {
	n.parts = slices.DeleteFunc(n.parts, func(part *node) bool { return slices.Contains(list.table.names, part.key) })
	n.parts, list.parent = append(n.parts, list), n
}

// code is the expression that reads some columns of the table.
func (t *table) code(isNeeded func(column string) bool) string {
	var columns []string
	for _, column := range t.columns {
		if isNeeded(column) {
			columns = append(columns, strconv.Quote(column)+": "+strconv.Quote(t.patterns[column]))
		}
	}
	return "rows(body, {" + strings.Join(columns, ", ") + "})"
}
