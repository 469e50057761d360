package browser

import (
	"strings"
	"testing"
)

func TestKeeps(t *testing.T) {
	for _, c := range []struct {
		wanted, held string
		kept         bool
	}{
		{"5551234567", "(555) 123-4567", true},
		{"555-1234", "5551234", true},
		{"1234.5", "$1,234.50", true},
		{"12", "12.00", true},
		{"de89370400", "DE89 3704 00", true},
		{"1234", "1.234", true},
		{"12.00", "12,00", true},
		{"311226", "31.12.26", true},
		{"0930", "09.30", true},
		{"0", "0.00", true},
		{"0.5", "0,50", true},
		{"1234.5", "1.234,50 €", true},
		{"1234.5", "CHF 1'234.50", true},
		{"5", "5.00 kg", true},
		{"3/4/2026", "03/04/2026", true},
		{"9:05", "09:05", true},
		{"2026-12-31", "12/31/2026", true},
		{"2026-03-04", "4 March 2026", true},
		{"2026-12-31", "12/30/2026", false},
		{"5", "5k", false},
		{"310.5", "320.00003105", false},
		{"100", "1.00", false},
		{"123456", "$1,234.56", false},
		{"123456", "1.234,56 €", false},
		{"007", "7", false},
		{"1.5", "15", false},
		{"-5", "5", false},
		{"abcdef", "abc", false},
		{"a/B", "aB", false},
		{"hi 😀", "hi", false},
		{"new", "oldnew", false},
		{"", "old", false},
		{"--", "", false},
	} {
		if Keeps(c.wanted, c.held, false) != c.kept {
			t.Errorf("Keeps(%q, %q) = %v", c.wanted, c.held, !c.kept)
		}
	}
}

func TestCompletes(t *testing.T) {
	for c, want := range map[[3]string]bool{
		{"bob", "Bob Smith", ""}: true, {"rope", "[R-1] Rope", "Sling"}: true,
		{"Al", "Alabama", ""}: false, {"new", "old new", "old"}: false, {"5", "5 of 9", ""}: false,
		{"go", "go go", ""}: false, {"a/B", "a B c", ""}: false,
	} {
		if Completes(c[0], c[1], c[2]) != want {
			t.Errorf("Completes%q = %v", c, !want)
		}
	}
}

func TestTextIsDealtOutToBoxes(t *testing.T) {
	code := &Boxes{Lengths: []int{1, 1, 1, 1}, Square: true, Alike: true}
	date := &Boxes{Lengths: []int{2, 2, 4}}
	for _, c := range []struct {
		boxes      *Boxes
		text, want string
	}{
		{code, "48 29", "4|8|2|9"}, {code, "4", ""}, {code, "48", "4|8||"}, {code, "48291", "error"},
		{&Boxes{Lengths: []int{4, 1, 1, 1}, Square: true, Alike: true}, "4829", "4|8|2|9"},
		{date, "3/4/2026", "3|4|2026"}, {date, "03042026", "03|04|2026"}, {date, "123", ""}, {nil, "4829", ""},
	} {
		pieces, err := c.boxes.Split(c.text)
		if got := strings.Join(pieces, "|"); (err != nil) != (c.want == "error") || err == nil && got != c.want {
			t.Errorf("%+v splits %q as %q, %v", c.boxes, c.text, got, err)
		}
	}
}

func TestParseChord(t *testing.T) {
	for text, want := range map[string]Chord{
		"enter":           {key{name: "Enter", code: "Enter", text: "\r", number: 13}, 0},
		"Ctrl+A":          {key{name: "a", code: "KeyA", text: "a", number: 65}, Control},
		"Control+Shift+1": {key{name: "!", code: "Digit1", text: "!", number: 49, shifted: true}, Control | Shift},
		"Control++":       {key{name: "+", code: "Equal", text: "+", number: 187, shifted: true}, Control},
		"down":            {key{name: "ArrowDown", code: "ArrowDown", number: 40}, 0},
	} {
		if got, err := ParseChord(text); err != nil || got != want {
			t.Errorf("ParseChord(%q) = %+v, %v", text, got, err)
		}
	}
}

func FuzzParseChord(f *testing.F) {
	for _, seed := range []string{"", "+", "a+", "Shift+é", "Hyper+x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if chord, err := ParseChord(text); err == nil && chord.Key() == "" {
			t.Fatalf("%q names no key, and is no error", text)
		}
	})
}

func TestKeepsBlocks(t *testing.T) {
	for _, c := range []struct {
		wanted, held string
		kept         bool
	}{
		{"## Kit\n- Rope\n1. Go", "Kit\nRope\nGo", true},
		{"- Rope", "- Rope", true},
		{"## Kit", "", false},
		{"## Kit", "it", false},
		{"12 ropes", "ropes", false},
		{"5 - 3", "5 3", false},
		{"Kit", "Kit Kit", false},
	} {
		if got := KeepsBlocks(c.wanted, c.held); got != c.kept {
			t.Errorf("KeepsBlocks(%q, %q) = %v", c.wanted, c.held, got)
		}
	}
}
