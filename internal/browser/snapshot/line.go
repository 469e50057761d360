// Package snapshot prints a view of a page within a budget, and the difference
// between two views. It must never touch a browser, nor print a page's text unquoted.
package snapshot

import (
	"fmt"
	"strconv"
	"strings"

	"belay/internal/op"
)

// Where a line is, against the viewport.
const (
	Above = -1
	Below = 1
)

// Line is one control, text or group.
type Line struct {
	Role    string   `json:"role"`
	Name    string   `json:"name"`
	Key     int64    `json:"key"` // the same for as long as the element is
	Ref     int      `json:"ref"` // the same for as long as its meaning is; 0 for none
	Value   *string  `json:"value"`
	States  []string `json:"states"`
	Options []string `json:"options"`
	Near    string   `json:"near"` // what stands beside a control that has no name
	Row     string   `json:"row"`  // the row or card around it
	RowRole string   `json:"rowRole"`
	Layout  bool     `json:"layout"` // that row is no record, and only places it
	Within  string   `json:"within"` // what tells it from a control of the same name
	Cells   []string `json:"cells"`  // a row's text by column, with a partMark for each line under it
	URL     string   `json:"url"`
	Frame   string   `json:"frame"` // the frame that an iframe holds
	Depth   int      `json:"depth"`
	Place   int      `json:"place"`
	Floats  bool     `json:"floats"`  // drawn over the page, as a dialog is
	Behind  bool     `json:"behind"`  // shut off while a dialog or a list is open
	Under   bool     `json:"under"`   // under a modal dialog, though it can be seen
	Covered bool     `json:"covered"` // under something opaque
	Aside   bool     `json:"aside"`   // in the site's navigation, header or footer

	folds   string // what is printed, if the line stands for several
	folded  bool   // another line stands for it, or it says nothing
	inForm  bool
	bar     string // the navigation that it is in
	wasSeen bool   // before it was covered
}

// View is a page, or a window onto a large one.
type View struct {
	URL     string `json:"url"`
	Title   string `json:"title"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	ScrollY int    `json:"scrollY"`
	Extent  int    `json:"extent"`
	Lines   []Line `json:"lines"`

	Hidden   int  `json:"hidden"`   // texts that a person could not see
	CutAbove bool `json:"cutAbove"` // the walk skipped what is above the viewport
	CutBelow bool `json:"cutBelow"`
	TooDeep  bool `json:"tooDeep"`
	Growing  bool `json:"growing"` // scrolling may draw or load more
	More     int  `json:"more"`    // matches of a search that are not in Lines
	// Layer is the key of the dialog or list that keeps the rest of the page from being used, or 0.
	Layer   int64   `json:"layer"`
	beneath []*View // as the page was before each such layer came, the lowest first

	Tab      int   `json:"-"`
	Version  int   `json:"-"`
	Document int64 `json:"-"` // changes when the tab loads another document
}

// Page says where the view was made.
func (v *View) Page() *op.Page {
	return &op.Page{
		URL:     v.URL,
		Title:   v.Title,
		Tab:     v.Tab,
		Version: v.Version,
		Width:   v.Width,
		Height:  v.Height,
		ScrollY: v.ScrollY,
		Extent:  v.Extent,
	}
}

// Header is the first line of a snapshot.
func (v *View) Header() string {
	return fmt.Sprintf("page %s %s  tab %d  v%d  %dx%d at %d of %d",
		op.Quote(v.Title), Address(v.URL), v.Tab, v.Version, v.Width, v.Height, v.ScrollY, v.Extent)
}

// Address prints a URL. One that could pass for more than a URL is quoted.
func Address(url string) string {
	url = op.Clip(url, 300)
	if strings.ContainsFunc(url, func(r rune) bool { return r == ' ' || r == '"' || op.Unprintable(r) }) {
		return op.Quote(url)
	}
	return url
}

// Label is the role and name, as a locator spells them.
func (l Line) Label() string {
	if l.Name == "" {
		return l.Role
	}
	return l.Role + " " + op.Quote(l.Name)
}

// Handle is the label and the ref.
func (l Line) Handle() string {
	text := l.Label()
	if l.Name == "" && l.Ref != 0 {
		text += ` ""`
	}
	if l.Ref != 0 {
		text += " @e" + strconv.Itoa(l.Ref)
	}
	if l.Near != "" {
		text += " near " + op.Quote(l.Near)
	}
	return text
}

// InRow is the handle with the row that tells it from its like.
func (l Line) InRow() string {
	if l.Row == "" {
		return l.Handle()
	}
	return l.Handle() + " in row " + op.Quote(l.Row)
}

// IsByCounter reports whether what was taken for the line's row is only a bar with a position, such as "1 / 5".
func (l Line) IsByCounter() bool {
	at, total, found := strings.Cut(l.Row, " / ")
	return found && l.RowRole == "" && strings.Trim(at+total, "0123456789") == ""
}

// Held is the value, or "".
func (l Line) Held() string {
	if l.Value == nil {
		return ""
	}
	return *l.Value
}

func (l Line) String() string {
	if l.folds != "" {
		return l.folds
	}
	text := l.Handle()
	if l.Value != nil {
		text += " = " + op.Quote(*l.Value)
	}
	if len(l.States) > 0 {
		text += " " + strings.Join(l.States, " ")
	}
	if l.Within != "" {
		text += " in " + op.Quote(l.Within)
	}
	if len(l.Options) > 0 {
		text += " or " + QuoteAll(l.Options)
	}
	if l.URL != "" {
		text += " " + Address(l.URL)
	}
	return text
}

// QuoteAll lists texts from a page.
func QuoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = op.Quote(text)
	}
	return strings.Join(quoted, ", ")
}

// maxIndent keeps a deep page from spending the budget on spaces.
const maxIndent = 12

func indent(depth int) string { return strings.Repeat("  ", min(depth, maxIndent)) }

// parents gives the index of the line that each is inside, or -1.
func parents(lines []Line) []int {
	result := make([]int, len(lines))
	var open []int
	for i, line := range lines {
		for len(open) > 0 && lines[open[len(open)-1]].Depth >= line.Depth {
			open = open[:len(open)-1]
		}
		result[i] = -1
		if len(open) > 0 {
			result[i] = open[len(open)-1]
		}
		open = append(open, i)
	}
	return result
}
