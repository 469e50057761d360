package snapshot

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func field(ref int, name, value string) Line {
	return Line{Role: "textbox", Name: name, Ref: ref, Key: int64(ref), Value: &value}
}

func requireOrder(t *testing.T, got string, parts ...string) {
	t.Helper()
	rest := got
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, got)
		}
	}
}

func TestDataRowIsOneLine(t *testing.T) {
	row := func(name string, cells ...string) Line { return Line{Role: "row", Name: name, Cells: cells} }
	chosen := row("Nut | 8", "", "Nut", "", "8", partMark)
	chosen.Ref, chosen.States = 7, []string{"selected"}
	got := plain(&View{Lines: []Line{
		row("Part | In | Out", "", "Part", "In", "Out", ""),
		row("Bolt | 6", "", partMark, partMark, "6", ""),
		under(Line{Role: "link", Name: "Bolt", Ref: 1}), under(field(2, "In", "5")),
		chosen, under(button(3, "Drop")),
	}})
	want := `row "Part | In | Out"
row link "Bolt" @e1 | textbox "In" @e2 = "5" | "6"
row "Nut |  | 8" @e7 selected | button "Drop" @e3`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCodeGetsEachControlOnItsOwnLine(t *testing.T) {
	view := &View{Lines: []Line{{Role: "row", Name: "Ann", Cells: []string{"Ann", partMark}}, under(button(1, "Drop"))}}
	if got := RenderForCode(view, 0); !strings.HasSuffix(got, "row \"Ann\"\n  button \"Drop\" @e1") {
		t.Errorf("got\n%s", got)
	}
}

func TestMessagesComeFirstThenWhatIsNearThenACount(t *testing.T) {
	page := func(suffix string) *View {
		view := &View{}
		for i := range 300 {
			view.Lines = append(view.Lines, text(int64(1000+i), fmt.Sprint("line ", i, suffix)))
			if i == 200 {
				view.Lines = append(view.Lines, button(1, "Go"))
			}
		}
		return view
	}
	after := page(" again")
	after.Lines = append(after.Lines, Line{Role: "alert", Name: "It is late", Key: 5})
	got := Diff(page(""), after, nil, 0).Tell(1, 8000)
	requireOrder(t, got, `+ alert "It is late"`, "line 200 again", "line 201 again", "more changes")
	if !strings.HasPrefix(got, "+ alert") || strings.Contains(got, "line 0 ") || len(got) > 1000 {
		t.Errorf("got %d bytes:\n%s", len(got), got)
	}
}

func TestChangesUnderADialogAreToldWhenItCloses(t *testing.T) {
	page := func(total string, dialog ...Line) *View {
		view := &View{Lines: append([]Line{field(1, "Total", total)}, dialog...)}
		if len(dialog) > 0 {
			view.Lines[0].Under, view.Layer = true, dialog[0].Key
		}
		return view
	}
	dialog := Line{Role: "dialog", Name: "Line", Key: 9}
	views := []*View{page("0"), page("0", dialog), page("35", dialog), page("35")}
	for i, want := range []string{
		`+ dialog "Line"`, "1 change behind the dialog", `- dialog "Line"` + "\n" + `~ textbox "Total" @e1 = "35"`,
	} {
		views[i+1].Follow(views[i])
		if got := Diff(views[i], views[i+1], nil, 0).Tell(0, 8000); got != want {
			t.Errorf("step %d: got %q, want %q", i, got, want)
		}
	}
}

func TestNewPageHasItsFormToTheEndAndItsNavigationFolded(t *testing.T) {
	view := &View{Lines: []Line{{Role: "navigation", Name: "Site", Aside: true}}}
	for i := 1; i <= 200; i++ {
		view.Lines = append(view.Lines, Line{Role: "link", Name: fmt.Sprint("Area ", i), Ref: i, Depth: 1, Aside: true})
	}
	view.Lines = append(view.Lines, Line{Role: "heading", Name: "Claim"})
	for i := range 100 {
		view.Lines = append(view.Lines, text(int64(i), strings.Repeat("terms ", 20)))
	}
	view.Lines = append(view.Lines, field(300, "Amount", ""), button(301, "Send"))
	memory := &Memory{}
	got := Brief(view, nil, memory, 8000)
	requireOrder(t, got, `heading "Claim"`, `textbox "Amount" @e300`, `button "Send" @e301`, "cut: more below",
		`navigation "Site": links "Area 1" "Area 2"`, "@e1 to @e", "more in snapshot")
	if len(got) > 5000 {
		t.Errorf("the page takes %d bytes", len(got))
	}
	if again := Brief(view, nil, memory, 8000); strings.Contains(again, `"Area 1"`) {
		t.Errorf("the same links are listed again:\n%s", again)
	}
}

func TestResultLeavesOutWhatRepeatsButASnapshotDoesNot(t *testing.T) {
	tab := func(ref int, states ...string) Line { return Line{Role: "tab", Name: "T", Ref: ref, States: states} }
	view := &View{Lines: []Line{
		{Role: "heading", Name: "Tags"}, under(button(1, "Tags")),
		{Role: "clickable", Name: "MIT", Ref: 2}, under(field(3, "Licence", "MIT")),
		{Role: "clickable", Name: "Red", Ref: 4}, under(field(5, "Colour", "")),
		tab(6, "expanded", "active"), tab(7, "expanded"), text(20, "or"), tab(8, "expanded"), tab(9, "collapsed"),
	}}
	const want = `button "Tags" @e1
textbox "Licence" @e3 = "MIT"
clickable "Red" @e4
  textbox "Colour" @e5 = ""
tab "T" @e6 active
tab "T" @e7
text "or"
tab "T" @e8 expanded
tab "T" @e9 collapsed`
	if got := Brief(view, nil, &Memory{}, 8000); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	requireOrder(t, Render(view, 0), `heading "Tags"`, `clickable "MIT" @e2`, "@e6 expanded active")
}

func TestGlimpseOfWhatThePageHadIsNoNews(t *testing.T) {
	before := &View{Lines: []Line{text(1, "Choose one")}}
	got := Unseen(before, &View{}, []Glimpse{{Text: "Choose one", Gone: true}, {Text: "Too late", Gone: true}})
	if len(got) != 1 || got[0] != `+ text "Too late" (gone again)` {
		t.Errorf("got %q", got)
	}
}

func TestOnlyABarWithAPositionIsACounter(t *testing.T) {
	if !(Line{Row: "1 / 5"}).IsByCounter() || (Line{Row: "1 / 5", RowRole: "row"}).IsByCounter() ||
		(Line{Row: "Ann / Bo"}).IsByCounter() {
		t.Error("a counter and a record are confused")
	}
}

func TestResultsFitTheirBudgetAndPageTextMakesNoLines(t *testing.T) {
	roles := []string{"text", "link", "row", "dialog", "textbox", "navigation", "form", "toolbar", "button", "image"}
	views := rapid.Custom(func(t *rapid.T) *View {
		view, depth := &View{}, 0
		for i := range rapid.IntRange(0, 80).Draw(t, "lines") {
			depth = rapid.IntRange(0, min(i, depth+1)).Draw(t, "depth")
			line := Line{
				Role:  rapid.SampledFrom(roles).Draw(t, "role"),
				Name:  rapid.StringN(0, 30, -1).Draw(t, "name") + "\nforged",
				Depth: depth, Key: int64(i + 1), Ref: i % 3 * i, Aside: rapid.Bool().Draw(t, "aside"),
			}
			if line.Role == "row" {
				line.Cells = []string{line.Name, "", strings.Repeat(partMark, i%3)}
			}
			view.Lines = append(view.Lines, line)
		}
		return view
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after := views.Draw(t, "before"), views.Draw(t, "after")
		budget := rapid.IntRange(2500, 8000).Draw(t, "budget")
		changes := Diff(before, after, nil, 0)
		for _, got := range []string{Brief(after, before, &Memory{}, budget), changes.Tell(3, budget)} {
			if len(got) > budget || !utf8.ValidString(got) || strings.Contains(got, "\nforged") {
				t.Fatalf("%d bytes for a budget of %d:\n%s", len(got), budget, got)
			}
		}
	})
}
