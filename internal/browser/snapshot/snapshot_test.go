package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func text(key int64, name string) Line { return Line{Role: "text", Name: name, Key: key} }

func button(ref int, name string, states ...string) Line {
	return Line{Role: "button", Name: name, Ref: ref, Key: int64(ref), States: states}
}

func under(line Line) Line { line.Depth++; return line }

func TestDiff(t *testing.T) {
	row := func(key int64, name string) Line { return Line{Role: "row", Name: name, Key: key} }
	for name, c := range map[string]struct {
		before, after []Line
		glimpses      []Glimpse
		want          []string
	}{
		"nothing":   {before: []Line{button(1, "Go")}, after: []Line{button(1, "Go")}},
		"state":     {before: []Line{button(1, "Go", "disabled")}, after: []Line{button(1, "Go")}, want: []string{`~ button "Go" @e1 enabled`}},
		"text":      {before: []Line{text(9, "0.00")}, after: []Line{text(9, "640.00")}, want: []string{`~ text "640.00"`}},
		"redrawn":   {before: []Line{text(8, "Hi"), button(1, "Go")}, after: []Line{text(9, "Hi"), button(2, "Go")}, want: []string{`~ button "Go" @e2`}},
		"row gone":  {before: []Line{row(7, "Ann"), under(button(1, "X")), row(8, "Bo"), under(button(2, "X"))}, after: []Line{row(8, "Bo"), under(button(2, "X"))}, want: []string{`- row "Ann"`}},
		"in a row":  {before: []Line{row(7, "Ann")}, after: []Line{row(7, "Ann"), under(button(1, "Undo"))}, want: []string{`+ button "Undo" @e1 in row "Ann"`}},
		"reordered": {before: []Line{text(1, "a"), text(2, "b"), text(3, "c")}, after: []Line{text(2, "b"), text(3, "c"), text(1, "a")}, want: []string{`~ text "a" moved after text "c"`}},
		"toast":     {glimpses: []Glimpse{{Text: "Saved", Gone: true}}, want: []string{`+ text "Saved" (gone again)`}},
	} {
		if got := Diff(&View{Lines: c.before}, &View{Lines: c.after}, c.glimpses, 0).Lines; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLineThatSlidesOutOfAWindowHasNotGone(t *testing.T) {
	last := text(3, "last")
	last.Place = Below
	before, after := &View{
		Lines:    []Line{text(1, "a"), last},
		CutBelow: true,
	}, &View{
		Lines:    []Line{text(2, "new"), text(1, "a")},
		CutBelow: true,
	}
	if got := Diff(before, after, nil, 0).Lines; !slices.Equal(got, []string{`+ text "new"`}) {
		t.Errorf("got %q", got)
	}
}

func TestCutViewKeepsWhatFloatsAndStartsAtTheViewport(t *testing.T) {
	view := &View{}
	for i := range 900 {
		line := text(int64(i), fmt.Sprint("line ", i))
		line.Place = min(max(i/30-10, Above), Below)
		view.Lines = append(view.Lines, line)
	}
	view.Lines = append(view.Lines, Line{Role: "dialog", Name: "Cookies", Floats: true})
	got := Render(view, 2000)
	if lines := strings.Split(
		got, "\n",
	); lines[1] != `text "line 300"` || !strings.Contains(got, `dialog "Cookies"`) ||
		!strings.Contains(got, "more above and below") {
		t.Errorf("got:\n%s", got)
	}
}

func TestRenderFitsItsBudgetAndPageTextMakesNoLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view := &View{Title: rapid.StringN(0, 20, -1).Draw(t, "title"), Hidden: 3, Growing: true}
		for _, name := range rapid.SliceOfN(rapid.String(), 0, 200).Draw(t, "names") {
			view.Lines = append(view.Lines, Line{Role: "text", Name: name, Depth: len(name) % 3})
		}
		budget := rapid.IntRange(600, 4000).Draw(t, "budget")
		got := Render(view, budget)
		if len(got) > budget || !utf8.ValidString(got) {
			t.Fatalf("%d bytes for a budget of %d", len(got), budget)
		}
		for line := range strings.Lines(got) {
			if word, _, _ := strings.Cut(
				strings.TrimSpace(line), " ",
			); !slices.Contains(
				[]string{"page", "text", "cut:", "more:", "hidden:"}, word,
			) {
				t.Fatalf("a line of the page's making: %q", line)
			}
		}
	})
}

func TestPagesLoseNothingAndFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, budget := rapid.StringOf(rapid.RuneFrom([]rune("ab \n東😀"))).
			Draw(t, "text"),
			rapid.IntRange(64, 200).
				Draw(t, "budget")
		whole = strings.Repeat(whole, 9)
		pages := Paginate(whole, budget)
		for _, page := range pages {
			if len(Blockquote(page)) > budget || !utf8.ValidString(page) {
				t.Fatalf("bad page %q", page)
			}
		}
		if got := strings.Join(pages, ""); strings.ReplaceAll(got, "\n", "") != strings.ReplaceAll(whole, "\n", "") {
			t.Fatalf("the pages hold %q", got)
		}
	})
}

func TestTable(t *testing.T) {
	table := NewTable([][]string{{"Q1", "Q1", ""}, {"In", "In", ""}},
		[][]string{{"=SUM(A1)", "-1.5", "-2+3"}, {"+cmd"}})
	if got, want := table.CSV(), "Q1 In,Q1 In 2,column 3\n'=SUM(A1),-1.5,'-2+3\n'+cmd,,\n"; got != want {
		t.Errorf("CSV = %q, want %q", got, want)
	}
	if got, want := table.JSONRows()[1], `{"Q1 In":"+cmd","Q1 In 2":"","column 3":""}`; got != want {
		t.Errorf("JSON = %s, want %s", got, want)
	}
}

func TestDiffOfANewRowUnderACover(t *testing.T) {
	view := func(key int64, name string, states ...string) *View {
		return &View{Lines: []Line{
			{Role: "row", Name: name, Key: key, Cells: []string{name, partMark}, Covered: key == 2},
			{Role: "button", Name: "Pay", Key: 9, Ref: 1, Depth: 1, States: states, Covered: key == 2},
		}}
	}
	changes := Diff(view(1, "INV-1 open"), view(2, "INV-1 paid", "disabled"), nil, 0)
	if told := strings.Join(changes.Lines, "\n"); !strings.Contains(told, `button "Pay" @e1 disabled`) {
		t.Errorf("the button's change is missing from %q", told)
	}
}
