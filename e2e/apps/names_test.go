//go:build apps

package apps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
)

// TestNamesAgreeWithChrome compares, element by element, the role and name of every control that
// either belay or Chrome's accessibility tree shows. One that only one of them shows is a
// disagreement. Run it with -v for the figures and the list.
//
// Left out, and counted, are the controls that only Chrome shows and that a person cannot see, as
// belay leaves those out on purpose: see personSees. Names are compared with their white space
// collapsed, and one that belay cuts short must begin as Chrome's does. Frames are not entered:
// these pages have none.
func TestNamesAgreeWithChrome(t *testing.T) {
	t.Parallel()
	oracle := startOracle(t)
	b := harness.New(t).With("BELAY_CDP=" + oracle.endpoint)
	tallies := map[string]*nameTally{}
	compare := func(group, page string) {
		t.Helper()
		if tallies[group] == nil {
			tallies[group] = &nameTally{rest: map[string][]string{}}
		}
		b.OK("wait")
		shown := b.Run("snapshot", "--all")
		if err := shown.Err(); err != nil {
			t.Errorf("%s cannot be compared: %v", page, err)
			return
		}
		tallies[group].add(t, page, oracle.controls(shown.Page.URL))
	}

	widgets := testbed.Use(t, testbed.StartWidgets)
	openers := map[string]string{
		"mui": `combobox "Country"`, "radix": `button "Actions"`, "react-select": `combobox "Flavour"`,
		"shoelace": `combobox "Country"`, "flatpickr": `textbox "Departure"`,
	}
	for _, name := range testbed.WidgetPages() {
		if name == "ag-grid" || name == "sortable" { // rows and cards: neither has a control in Chrome's sense
			continue
		}
		b.OK("open", widgets.Page(name))
		widgetPage{b, widgets, name}.holds("ready", true)
		compare("widgets", name)
		if opener := openers[name]; opener != "" {
			b.OK("press", "ArrowDown", "--on", opener)
			compare("widgets", name+", opened")
		}
	}

	gitea := testbed.Use(t, testbed.StartGitea)
	err := gitea.Post(
		t.Context(), "/repos"+testbed.GiteaRepo+"/issues", `{"title": "Typo", "body": "On page 2", "labels": [1]}`,
	)
	if err != nil {
		t.Fatal(err)
	}
	signInToGitea(b, gitea)
	for _, path := range []string{"", "/issues", "/issues/1", "/issues/new", "/settings"} {
		b.OK("open", gitea.URL+testbed.GiteaRepo+path)
		compare("Gitea", testbed.GiteaRepo+path)
	}

	wiki := testbed.Use(t, testbed.StartMediaWiki)
	for _, title := range []string{
		testbed.WikiPage, testbed.WikiPage + "&action=history", "Special:UserLogin", "Special:Search",
		"Special:SpecialPages",
	} {
		page, query, _ := strings.Cut(title, "&")
		b.OK("open", wiki.Page(page)+"&"+query, "--timeout", "1m")
		compare("MediaWiki", title)
	}

	manuals := testbed.Use(t, testbed.StartPages)
	for _, path := range []string{testbed.PythonOS, "/postgres/sql-createtable.html", "/postgres/sql-commands.html"} {
		b.OK("open", manuals.URL+path)
		compare("manuals", path)
	}

	var all nameTally
	for _, group := range slices.Sorted(maps.Keys(tallies)) {
		tally := tallies[group]
		all.agreed = all.agreed + tally.agreed
		all.compared = all.compared + tally.compared
		all.unseen = all.unseen + tally.unseen
		t.Logf("%s: %s", group, tally)
	}
	t.Logf("in all: %s", &all)
	if all.agreed*100 < all.compared*99 {
		t.Error("fewer than 99% agree")
	}
}

// nameTally counts agreement over some pages.
type nameTally struct {
	agreed, compared, unseen int
	rest                     map[string][]string // the pages of each disagreement
}

func (n *nameTally) add(t *testing.T, page string, controls []seenControl) {
	t.Helper()
	if len(controls) == 0 {
		t.Errorf("%s has no controls to compare", page)
	}
	for _, c := range controls {
		if c.unseen {
			n.unseen++
			continue
		}
		n.compared++
		if c.belay.agreesWith(c.chrome) {
			n.agreed++
			continue
		}
		line := fmt.Sprintf("Chrome has %s, belay %s: %s", c.chrome, c.belay, c.html)
		n.rest[line] = append(n.rest[line], page)
	}
}

func (n *nameTally) String() string {
	lines := []string{fmt.Sprintf("%d of %d controls agree (%.2f%%); %d more that a person cannot see are left out",
		n.agreed, n.compared, 100*float64(n.agreed)/float64(n.compared), n.unseen)}
	for _, line := range slices.Sorted(maps.Keys(n.rest)) {
		lines = append(lines, fmt.Sprintf("%d× on %s: %s", len(n.rest[line]), n.rest[line][0], line))
	}
	return strings.Join(lines, "\n")
}

// roleAndName is how one side shows an element. It is zero if that side does not.
type roleAndName struct{ role, name string }

func (r roleAndName) isControl() bool {
	return slices.Contains(
		strings.Fields("button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio "+
			"option radio searchbox slider spinbutton switch tab textbox treeitem"),
		r.role,
	)
}

func (r roleAndName) agreesWith(chrome roleAndName) bool {
	own, theirs := strings.Join(strings.Fields(r.name), " "), strings.Join(strings.Fields(chrome.name), " ")
	start, cut := strings.CutSuffix(own, "…")
	return r.role == chrome.role && (own == theirs || cut && len(start) > 100 && strings.HasPrefix(theirs, start))
}

func (r roleAndName) String() string {
	if r.role == "" {
		return "nothing"
	}
	return fmt.Sprintf("%s %.80q", r.role, r.name)
}
