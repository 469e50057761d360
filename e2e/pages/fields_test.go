package pages

import (
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestFillReadsTheValueBack(t *testing.T) {
	site, page := openPage(t, "fields.html")
	page.Lacks("hunter2")
	site.Fails("readonly", "fill", "label=Fixed", "new")
	site.Fails("disabled", "fill", "label=Off", "new")
	site.Fails("not_kept", "fill", "label=Short", "abcdef").Has(`made "abc" of "abcdef"`)
	site.OK("fill", "label=Phone", "5551234567").Has(`= "(555) 123-4567"`)
	site.Fails("not_kept", "fill", "label=Whole", "1.5").Has(`made "15" of "1.5"`)
	site.OK("fill", "label=Notes", "two\nlines").Has(`= "two\nlines"`)
	site.OK("fill", "label=Notes", "").Has(`= ""`)
	site.Fails("not_a_field", "fill", `button "Send"`, "x")
	site.OK("snapshot").Has(`= "kept" readonly`, `= "kept" disabled`).Lacks(`"abc"`, `"15"`)
}

func TestTextArrivesExactly(t *testing.T) {
	site, _ := openPage(t, "fields.html")
	for _, text := range []string{"é", "東京", "한글", "😀", "a/B", "-5", "--flag"} {
		site.OK("fill", "label=Free", text).Has("= " + op.Quote(text))
		site.got("free " + text)
	}
	site.OK("fill", "label=Free", "")
	site.got("key Backspace", "free ")
	site.OK("type", "label=Free", "-a/B東😀").Has(`= "-a/B東😀"`)
	site.got("key Minus", "key KeyA", "key Slash", "key KeyB")
	site.OK("press", "Enter")
	site.got("key Enter", "free -a/B東😀", "submitted")
	site.OK("press", "Tab").Has(`focus is on textbox "Notes"`)
	site.Want(op.StatusInvalid, "press", "Entr").Has("ArrowDown")
}

func TestEditorThatRendersLateIsNotRetyped(t *testing.T) {
	site, _ := openPage(t, "fields.html")
	site.OK("fill", `textbox "Editor"`, "brand new").Has(`= "brand new"`)
	site.got("model brand new")
}

func TestLateValidationIsInTheResult(t *testing.T) {
	site, _ := openPage(t, "fields.html")
	site.OK("fill", "label=Email", "a@b.test").Has("That address is taken")
	site.OK("fill", "label=Code", "7").Has("Slow answer")
}

func TestTogglesAndNativeLists(t *testing.T) {
	site, _ := openPage(t, "fields.html")
	site.OK("check", `checkbox "Terms"`)
	site.OK("check", `checkbox "Terms"`).Has("already")
	site.OK("uncheck", "text=Terms")
	site.got("terms true", "terms false")
	site.Fails("not_kept", "check", "label=Stuck")
	site.OK("check", `radio "Air"`)
	site.Fails("not_a_toggle", "uncheck", `radio "Air"`)
	site.OK("select", "label=Size", "Large").Has(`= "Large"`)
	site.Fails("no_option", "select", "label=Size", "Tiny").Has(`"Small", "Large"`)
	site.Fails("disabled", "select", "label=Size", "Huge")
	site.OK("select", "label=Fruit", "pear")
	site.got("size l", "fruit Pear")
}

func TestPickersInTwoLocales(t *testing.T) {
	for _, locale := range []string{"en-US", "de-DE"} {
		t.Run(locale, func(t *testing.T) {
			site, page := openPage(t, "pickers.html", "--locale", locale, "--timezone", "Asia/Tokyo", "--color-scheme",
				"dark", "--viewport", "700x500", "--scale", "2")
			page.Has(locale+" Asia/Tokyo dark 2", "700x500")
			for _, field := range [][2]string{
				{"Day", "2026-03-04"}, {"Hour", "13:45"}, {"Price", "1234.5"}, {"Level", "7"}, {"Tint", "#FF8800"},
			} {
				site.OK("fill", "label="+field[0], field[1])
			}
			site.got("date 2026-03-04", "time 13:45", "number 1234.5", "range 7", "color #ff8800")
			for _, field := range [][2]string{
				{"Day", "2026-02-30"}, {"Hour", "25:00"}, {"Price", "abc"}, {"Level", "11"}, {"Tint", "mauve?"},
			} {
				site.Fails("bad_value", "fill", "label="+field[0], field[1])
			}
			site.got()
			site.Want(op.StatusInvalid, "open", site.URL, "--timezone", "Mars/Olympus")
		})
	}
}

func TestComboboxWhoseOptionsComeLateInAPortal(t *testing.T) {
	site, _ := openPage(t, "portal.html")
	site.Fails("no_option", "select", `combobox "Country"`, "Narnia").Has(`"Niger", "Nigeria", "Norway"`)
	site.OK("select", `combobox "Country"`, "Niger").Has(`= "Niger"`)
	site.got("chose Niger")
}

func TestDrawnListThatStaysOpenIsClosed(t *testing.T) {
	site, _ := openPage(t, "stays-open.html")
	site.OK("select", `combobox "Labels"`, "Bug", "Docs")
	site.OK("click", `button "Save"`)
	site.OK("select", `combobox "People"`, "Bo") // this one ignores Escape
	site.OK("click", `button "Save"`)
	site.got("chose Bug", "chose Docs", "save", "chose Bo", "save")
}

func TestMenuThatOpensByHoverAlone(t *testing.T) {
	site, _ := openPage(t, "hover-menu.html")
	site.Fails("no_option", "select", `button "More"`, "Delete").Has(`"Move", "Protect"`)
	site.OK("select", `button "More"`, "Protect").Has("article.html")
	site.got("protect")
}

func TestFormThatChromeRefusesToSubmitIsTold(t *testing.T) {
	site, _ := openPage(t, "required.html")
	site.OK("click", `button "Save"`).Has(`the form was not submitted: textbox "Colour" @e1`)
	site.OK("fill", "label=Colour", "r").Lacks("not submitted")
	site.got()
}

func TestTypingGoesAfterAnEditorsText(t *testing.T) {
	site, _ := openPage(t, "required.html")
	site.OK("press", "Home", "--on", `textbox "Notes"`)
	site.OK("type", `textbox "Notes"`, " Second.").Has(`= "First. Second."`)
}

func TestPasswordThatWasRefusedIsNotInTheTrace(t *testing.T) {
	site, _ := openPage(t, "locked-password.html")
	site.Fails("disabled", "fill", "label=Password", "first-try")
	site.Fails("disabled", "type", "label=Password", "second-try")
	site.Fails("no_match", "fill", "label=Passcode", "third-try")
	site.Fails("disabled", "fill", "label=Name", "Dana")
	site.OK("trace", "show", "session:"+site.Session, "--all").Has("Dana").Lacks("first-try", "second-try", "third-try")
}

func TestRawInputUsesTheSessionsOwnClipboard(t *testing.T) {
	site, _ := openPage(t, "copying.html")
	site.OK("fill", "label=From", "mine")
	site.OK("press", "Control+a")
	site.OK("press", "Control+c")
	site.Stdin(`click({label: "To"}); keyboard.down("Control"); keyboard.down("v"); keyboard.up("v"); keyboard.up("Control");`).
		OK("script")
	site.OK("snapshot").Has(`"To" @e2 = "mine"`)

	other := harness.Shared(t)
	other.OK("open", site.URL+"/copying.html")
	other.Stdin(`const to = box({label: "To"}); mouse.click(to.x + 5, to.y + 5, {button: "middle"});`).OK("script")
	other.OK("snapshot").Lacks("mine")
}
