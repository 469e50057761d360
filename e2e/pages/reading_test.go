package pages

import (
	"regexp"
	"strings"
	"testing"

	"belay/e2e/harness"
)

// withoutRefs is a result's text with its refs left out, so that lines can be compared whole.
func withoutRefs(r harness.Result) string {
	return regexp.MustCompile(` @e\d+`).ReplaceAllString(r.Text, "")
}

func TestLayoutTableIsNoListAndADataRowIsOneLine(t *testing.T) {
	site, page := openPage(t, "tables.html")
	const want = `textbox "Quantity" = ""
text "0 / 9"
text "Total 0"
button "Add"
table
  row "Depot | Part | Count | Count"
  row "Depot | Part | In | Out"
  row "North | Bolt |  | 6" | button "Pick"
  row "North | Nut | 7 | 8" | button "Pick"
heading "Billing"
button "Edit" in "Billing"
heading "Shipping"
button "Edit" in "Shipping"
button "" near "Archive"`
	if got := withoutRefs(page); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	site.OK("fill", "label=Quantity", "2")
	site.OK("fill", "label=Quantity", "3").Has("Total 105").Lacks("in row", "Add")
	site.OK("click", page.Ref(`button "Add"`))
	for _, row := range []string{"North | Nut | 7 | 8", "North | Bolt |  | 6", "North"} {
		site.OK("click", `row "`+row+`" > button "Pick"`)
	}
	site.OK("click", `button "Archive"`)
	site.got("added", "nut", "bolt", "bolt", "archive")
	site.OK("read").Has("| Depot | Part | Count In | Count Out |", "| North | Nut | 7 | 8 |")
	site.OK("extract", "css=#stock", "--format", "csv").Has("Depot,Part,Count In,Count Out", "North,Nut,7,8")
}

func TestRefOutlastsATotalButNotItsRecord(t *testing.T) {
	site, page := openPage(t, "totals.html")
	site.OK("click", `button "Update"`)
	site.OK("click", page.Ref("INV-1", `button "Send"`))
	site.OK("click", page.Ref("INV-2", `button "Send"`))
	site.OK("click", page.Ref(`link "Cart (2)"`))
	site.got("one", "two", "cart")
	site.OK("click", `button "Next"`)
	site.OK("click", `button "Sort"`)
	for _, name := range []string{"Cancel", "Close", "Refund"} {
		site.Fails("stale_ref", "click", page.Ref(`button "`+name+`"`))
	}
	site.OK("click", "text=Lunch") // its row changes under the pointer
	site.got("mail")
}

func TestRefOutlastsARerenderButNotItsRecord(t *testing.T) {
	site, page := openPage(t, "redrawn.html")
	site.OK("click", page.Ref(`button "More"`)).Lacks("@e")
	site.OK("click", page.Ref(`button "More"`)).Has("Clicked 2 times")
	site.OK("click", page.Ref(`button "Close account"`))
	site.Fails("stale_ref", "click", page.Ref(`button "Close account"`))
	site.OK("click", page.Ref("Ann", `button "Drop"`))
	site.Fails("stale_ref", "click", page.Ref("Ann", `button "Drop"`))
	site.OK("click", page.Ref("Bo", `button "Drop"`))
	site.got("closed Dana", "drop Ann", "drop Bo")
}

func TestWhatAPersonWouldSeeIsReported(t *testing.T) {
	site, page := openPage(t, "seen.html")
	page.Has(`= "" inert`, "pdf "+site.URL+"/bill", "On the lid", "Over a box").Lacks("INJECT")
	site.OK("read").Has("[embedded pdf]", "Over a box").Lacks("INJECT")
	site.OK("snapshot", "--find", "under a box").Lacks("INJECT")
	site.Fails("disabled", "fill", "label=Old note", "x").Has("inert")
	site.Fails("disabled", "click", page.Ref(`button "Next"`))
	site.OK("click", `button "Next"`)
	site.got("new")
	site.OK("click", `button "Lift"`).Has(`+ text "INJECT under a box"`)

	site.OK("click", `button "Blue"`).Has("selected")
	site.OK("click", `button "Light"`).Has("only the look changed")
	site.OK("click", `button "Light"`).Has("no change")
	site.OK("click", `canvas "Pad"`).Has(`only the look changed, of canvas "Pad"`)
	shapes := site.OK("snapshot", "css=svg").Has(`shape "blue triangle"`, "at 120,60 size 40x40")
	site.OK("click", shapes.Ref(`shape "red circle"`))
	site.got("circle")
}

func TestWhatIsFixedInViewShowsOnAVastPage(t *testing.T) {
	_, page := openPage(t, "vast.html")
	page.Has("Part 0", "Unsaved changes", `button "Save all"`).Lacks("Part 120")
}

func TestScriptTellsWhatItLeftOnThePage(t *testing.T) {
	site, _ := openPage(t, "modal.html")
	site.Stdin(`click('button "Keep"'); click('button "Quote"'); wait('button "Confirm"', {timeout: "300ms"})`).
		Fails("timeout", "script").Has("did 2 steps", "+ dialog", "The date is required").Lacks("unchanged")
	site.OK("reload")
	site.Stdin(`click('button "Keep"'); hover('button "Quote"')`).OK("script").Has(`+ text "Draft kept"`)
	site.OK("reload")
	site.Stdin(`click('button "Keep"'); click('button "Quote"'); 42`).OK("script").
		Has("The date is required", "\n42").Lacks("Draft kept")
}

func TestReadLeavesOutNavigationAndLongQueriesUnlessAsked(t *testing.T) {
	site, _ := openPage(t, "wordy.html")
	site.OK("read").Has("[today](/plans)", "[Compare](…)", "(/help?on=rope)", "[Older]", "navigation: 8 links").
		Lacks("Area")
	for _, whole := range [][]string{{"read", "--all"}, {"read", "--budget", "8000"}, {"read", "css=body"}} {
		site.OK(whole...).Has("[Area 8](/area/8)", "from=7&to=8").Lacks("navigation:")
	}
	site.Stdin(`read()`).OK("script").Has("Area 8", "from=7")
}

func TestFindTakesAlternativesAndRepeatsNoAddress(t *testing.T) {
	site, _ := openPage(t, "wordy.html")
	const want = "page \"Wordy\"\ntext \"Total 35\"\ntext \"State: draft\""
	if got := site.OK("snapshot", "--find", "total|Nowhere|state").Text; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	site.OK("snapshot", "--find", "Total | State").Has("nothing on the page")
	site.OK("snapshot", "--find", "Nowhere|Never").Has("nothing on the page")
	site.OK("snapshot", "--find", " nowhere|total").Has("Total 35")
}

func TestReadOnlyFieldShowsItsTextAndAnEditableOneDoesNot(t *testing.T) {
	site, _ := openPage(t, "computed.html")
	site.OK("fill", "label=Quantity", "37", "--expect-text", "444.00")
	site.Fails("precondition", "click", "label=Quantity", "--if-text", "37")
}

func TestBoxThatSelectsEveryRowNamesNoColumn(t *testing.T) {
	site, _ := openPage(t, "computed.html")
	site.OK("extract", "table").Has(`{"column 1":"true","Item":"Rope"}`)
}

func TestWriteSentAsADialogOpensIsReported(t *testing.T) {
	site, _ := openPage(t, "computed.html")
	site.Run("click", `link "Leave"`).Has("beforeunload").Lacks("write_undecided", "no reply")
}

func TestStatusLineRepeatsLittleOfWhatTheCallerHas(t *testing.T) {
	site, opened := openPage(t, "wordy.html", "--quiet")
	opened.Has("ok page \"Wordy\"\n+ alert")
	site.OK("fill", `textbox "Notes"`, strings.Repeat("Coil it. ", 10)+"End", "--quiet").
		Has(`textbox "Notes; start`, `= "Coil it.`, `…"`).Lacks("End", "slash")
	site.OK("click", `button "Next"`, "--quiet").Has("now at /wordy.html#/notes/1;view=form&filter=")
	site.OK("click", `button "Next"`, "--quiet").Has("now at /wordy.html#/notes/2;…")
	site.OK("snapshot", "--find", "Total").Has("page \"Wordy\"\ntext")
	site.OK("click", `link "Older"`, "--quiet").Has(`now on page "Order" /order.html`)
}
