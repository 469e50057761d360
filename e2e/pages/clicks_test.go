package pages

import (
	"image/png"
	"os"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestClickReachesWhatAPersonCould(t *testing.T) {
	site, page := openPage(t, "hard-to-reach.html")
	site.OK("click", `button "Under the header"`)
	site.OK("click", `link "two lines"`).Has("#followed")
	site.OK("click", page.Ref(`clickable "Open card"`))
	site.OK("click", `button "Far below"`)
	site.got("under", "wrapped", "card", "far")
}

func TestClickThatChangesNothingSaysSo(t *testing.T) {
	site, _ := openPage(t, "hard-to-reach.html")
	if result := site.OK("click", `button "Does nothing"`).Has("no change"); result.Changed == nil || *result.Changed {
		t.Errorf("changed = %v, want false", result.Changed)
	}
}

func TestCoveredTargetIsRefused(t *testing.T) {
	site, _ := openPage(t, "covered.html")
	refusal := site.Fails("covered", "click", `button "Pay"`).Has(`dialog "Cookies" covers button "Pay"`)
	site.Fails("covered", "fill", "label=Name", "x")
	site.got()
	site.OK("click", refusal.Ref(`button "Accept"`)).Has(`- dialog "Cookies"`)
	site.OK("click", `button "Pay"`)
	site.got("pay")
}

func TestElementSwappedUnderThePointerGetsNothing(t *testing.T) {
	site, _ := openPage(t, "shifting.html")
	site.OK("click", `button "Keep"`)
	site.got("keep")
	site.Fails("moved", "click", `button "Save"`)
	site.got()
}

func TestRefToAReusedNodeIsStale(t *testing.T) {
	site, page := openPage(t, "recycled.html")
	site.OK("click", `button "Next"`)
	site.Fails("stale_ref", "click", page.Ref("Alice", `button "Delete"`)).Has("Bob")
	site.Fails("stale_ref", "click", page.Ref(`button "Archive"`))
	site.OK("snapshot")
	site.Fails("stale_ref", "click", page.Ref("Alice", `button "Delete"`))
	site.got()
}

func TestRefsKeepTheirMeaning(t *testing.T) {
	site, page := openPage(t, "recycled.html")
	site.OK("click", `button "Insert"`).Has(`+ button "Inserted"`)
	site.OK("snapshot")
	site.OK("click", page.Ref("Bob", `button "Delete"`))
	site.got("delete Bob")
	site.OK("reload")
	site.Fails("stale_ref", "click", page.Ref("Bob", `button "Delete"`))
	site.Fails("no_match", "click", "@e9999")
}

func TestRefsSurviveTheirOwnEffects(t *testing.T) {
	site, page := openPage(t, "names.html")
	site.OK("click", page.Ref(`button "More"`)).Has("Count 1")
	site.OK("click", page.Ref(`button "More"`)).Has("Count 2")
	site.OK("fill", page.Ref(`textbox "Amount"`), "4").
		Has(`row "Bolts" | textbox "Amount"`, `= "4" | "8" | button "Order"`)
	site.OK("click", page.Ref(`button "Order"`))
	site.got("order")
}

func TestTwoMatchesAreListedWithTheirRows(t *testing.T) {
	site, _ := openPage(t, "recycled.html")
	site.Fails("ambiguous", "click", `button "Delete"`).Has("5 elements", "Alice", "Bob", "Carol", "Dave", "Erin")
	site.Fails("no_match", "click", `button "Remove"`).Has(`button "Next"`)
	site.got()
	site.OK("click", `row "Carol" > button "Delete"`)
	site.got("delete Carol")
}

func TestLocatorForms(t *testing.T) {
	site, page := openPage(t, "names.html")
	page.Has(`text "line one ok clicked \"x\"\u001b[2J"`)
	for _, target := range []string{`link "INV-1"`, `button "Save"`, `button "as"`, "text=Some split words", "testid=box > css=.word"} {
		site.OK("click", target)
	}
	site.got("INV-1", "save", "save as", "word", "word")
	site.OK("fill", "placeholder=Find it", "a")
	site.OK("fill", "label=Query", "b").Has(`= "b"`)
	site.Want(op.StatusInvalid, "click", "xpath=//a").Has("css=")
	site.Want(op.StatusInvalid, "click", "css=a[").Has("not a CSS selector")
}

func TestButtonsModifiersHoverAndDrag(t *testing.T) {
	site, _ := openPage(t, "pointer.html")
	site.OK("click", `button "Target"`, "--double")
	site.OK("click", `button "Target"`, "--right")
	site.OK("click", `button "Target"`, "--modifiers", "Shift")
	site.got("click 1", "click 2", "double", "menu", "click 1 shift")
	site.OK("hover", `button "Help"`).Has(`+ text "Helpful words"`)
	site.OK("drag", "text=Parcel", `region "Bin"`)
	site.got("dropped parcel")
	site.OK("drag", "canvas", "canvas", "--at", "10,20", "--via", "100,20", "--to", "50%,50%")
	site.got("pointerdown 10,20", "pointerup 150,100")
	site.Want(op.StatusInvalid, "click", "canvas", "--at", "900,5").Has("300x200")
}

func TestPointReadFromAScreenshotHitsAtScaleTwo(t *testing.T) {
	site, _ := openPage(t, "pointer.html", "--scale", "2")
	shot := site.OK("screenshot", `canvas "Chart"`, "--out", "chart.png")
	if width, height := pictureSize(t, shot.File.Path); width != 300 || height != 200 {
		t.Fatalf("the picture is %dx%d, want the canvas's own 300x200", width, height)
	}
	site.OK("click", `canvas "Chart"`, "--at", "250,150")
	site.got("pointerdown 250,150", "pointerup 250,150")
}

func pictureSize(t *testing.T, path string) (width, height int) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	size, err := png.DecodeConfig(file)
	if err != nil {
		t.Fatal(err)
	}
	return size.Width, size.Height
}

func TestPreconditionsAndExpectations(t *testing.T) {
	site, _ := openPage(t, "names.html")
	site.Fails("precondition", "click", `button "Save"`, "--if-url", "*/other").Has("names.html")
	site.Fails("precondition", "click", `button "Save"`, "--if-text", "INV-100")
	site.Want(op.StatusInvalid, "click", `button "Save"`, "--expect-response", "nonsense")
	site.got()
	site.OK("click", `button "Save"`, "--if-url", "/names.html", "--if-text", "Bolts", "--expect-response",
		"GET /report")
	site.OK("click", `button "More"`, "--expect-text", "Count 1")
	site.Fails("expectation", "click", `button "More"`, "--expect-text", "Count 7", "--timeout", "4s").Has("Count 2")
}

func TestActionFailsUntriedOnceTheTabHasChangedOrigin(t *testing.T) {
	site, _ := openPage(t, "popups.html")
	site.OK("click", `button "Wander"`)
	close(site.release)
	// The operator's list tells when the tab has moved, without being a result of this session's.
	harness.Eventually(t, "the tab has moved", func() bool {
		return strings.Contains(site.Operator().OK("sessions").Text, site.Session+" tenant default \"http://localhost")
	})
	site.Fails("page_moved", "click", `button "Save"`)
	site.got()
	site.OK("click", `button "Save"`)
}

func TestRowKnownOnlyByAFieldsValue(t *testing.T) {
	site, page := openPage(t, "editable-rows.html")
	site.OK("fill", page.Ref(`textbox "Note"`), "urgent")
	site.OK("click", page.Ref(`button "Delete"`))
	site.OK("click", `button "Next"`)
	site.Fails("stale_ref", "click", page.Ref(`button "Delete"`))
	site.got("delete Alice")
}
