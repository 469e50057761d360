package gate

import (
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/redact"
)

// Edit is a field that has been changed on a page.
type Edit struct{ Field, Was, Now string }

const deletes = "delete remove destroy trash erase unlink"

// shownByDefault is what an approver reads first where no rule has a show. words say what the write is called.
// It comes from the page and not from the request, and its labels say so.
func shownByDefault(a Action, words ...string) []op.Shown {
	called := strings.Join(words, " ")
	if hasWord(called+" "+a.Control.Name, deletes) {
		return showSelection(a.Selection)
	}
	table := op.Shown{Label: "Changed on the page", Columns: []string{"Field", "Was", "Now"}}
	isEdit := hasWord(called, "put patch update write edit modify change")
	for _, e := range a.Edits {
		if e.Was == e.Now {
			continue
		}
		isEdit = isEdit || e.Was != "" && hasWord(a.Control.Name, "save update apply")
		if fields.Sensitive(e.Field) {
			e.Was, e.Now = redact.Mask, redact.Mask
		}
		table.Rows = append(table.Rows, []string{e.Field, e.Was, e.Now})
	}
	if !isEdit || len(table.Rows) == 0 {
		return nil
	}
	return []op.Shown{table}
}

func showSelection(rows []string) []op.Shown {
	const label = "Selected on the page"
	switch len(rows) {
	case 0:
		return nil
	case 1:
		return []op.Shown{{Label: label, Value: rows[0]}}
	}
	table := op.Shown{Label: label, Columns: []string{op.Count(len(rows), "item")}}
	for _, row := range rows {
		table.Rows = append(table.Rows, []string{row})
	}
	return []op.Shown{table}
}
