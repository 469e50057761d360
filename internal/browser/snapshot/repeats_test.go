package snapshot

import (
	"strings"
	"testing"
)

// sitePage is a page with the site's bar, and refs that count up from first.
func sitePage(first int, own ...Line) *View {
	lines := []Line{{Role: "navigation", Name: "Site"}}
	for _, name := range []string{"Home", "Orders", "Reports", "Help"} {
		lines = append(lines, Line{Role: "link", Name: name, Depth: 1})
	}
	lines = append(lines, own...)
	for i := range lines {
		if lines[i].Role == "link" || lines[i].Role == "button" || lines[i].Role == "textbox" {
			lines[i].Ref, first = first, first+1
		}
	}
	return &View{Lines: lines}
}

// plain is a snapshot without its header.
func plain(v *View) string {
	_, text, _ := strings.Cut(Render(v, 0), "\n")
	return text
}

func TestOnlyFurnitureThatWasShownIsFolded(t *testing.T) {
	const bar = `as before: navigation "Site" to link "Help", now @e21 to @e24`
	field, alert := Line{Role: "textbox", Name: "Note", Value: new("")}, Line{Role: "alert", Name: "Try again"}
	row := []Line{
		{Role: "row", Name: "A"},
		{Role: "toolbar", Depth: 1},
		{Role: "button", Name: "Edit", Depth: 2},
		{Role: "button", Name: "Copy", Depth: 2},
		{Role: "button", Name: "Delete", Depth: 2},
	}
	renamed, longer, unseen := sitePage(21), sitePage(21, Line{Role: "link", Name: "Admin", Depth: 1}), sitePage(1)
	renamed.Lines[2].Name = "Orders 2"
	for i := range unseen.Lines {
		unseen.Lines[i].Behind = true
	}
	for name, c := range map[string]struct {
		last, now *View
		want      string
	}{
		"a bar":               {sitePage(1), sitePage(21, Line{Role: "heading", Name: "Saved"}), bar + "\n" + `heading "Saved"`},
		"a field":             {sitePage(1, field), sitePage(21, field), bar + "\n" + `textbox "Note" @e25 = ""`},
		"a message":           {sitePage(1, alert), sitePage(21, alert), `alert "Try again"` + "\n" + bar},
		"a row":               {sitePage(1, row...), sitePage(21, row...), plain(sitePage(21, row...))[strings.Index(plain(sitePage(21, row...)), `row "A"`):]},
		"a bar that changed":  {sitePage(1), renamed, plain(renamed)},
		"a bar that grew":     {sitePage(1), longer, `navigation "Site"` + "\n" + `  as before: link "Home" to link "Help", now @e21 to @e24` + "\n" + `  link "Admin" @e25`},
		"a bar not yet shown": {unseen, sitePage(21), plain(sitePage(21))},
	} {
		memory := &Memory{}
		Brief(c.last, nil, memory, 8000)
		if got := Brief(c.now, c.last, memory, 8000); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got\n%s\nwant it to end with\n%s", name, got, c.want)
		}
	}
}
