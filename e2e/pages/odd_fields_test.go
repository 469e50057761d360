package pages

import (
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestFieldsThatRewriteThemselves(t *testing.T) {
	site, _ := openPage(t, "odd-fields.html")
	site.OK("fill", "field=Raw amount", "310.5").Has(`= "310.5"`)
	site.OK("fill", "field=Controlled", "abc").Has(`= "abc"`)
	site.OK("fill", "field=Due", "2026-03-04").Has(`= "04.03.2026"`)
	site.OK("fill", "field=Keypad", "12").Has(`= "12"`)
	site.OK("fill", "field=Keypad", "345").Has(`= "345"`)
	site.OK("fill", "field=Keys only", "42")
	site.got("keys 42")
	site.OK("fill", "field=Late price", "310.5").Has(`= "310.5`)
}

func TestTextThatAFieldDoesNotHold(t *testing.T) {
	site, _ := openPage(t, "odd-fields.html")
	site.OK("type", "field=Command", "ls -l").Has("the page shows the text")
	site.OK("fill", "field=Command", "pwd").Has(`"ls -lpwd"`)
	site.OK("type", "field=Tags", "red,blue,gr").Has("the page shows the text")
	site.Fails("not_kept", "fill", "field=Digits", "twelve").Has("put back")
	site.Fails("not_kept", "type", "field=Zip", "800155").Has(`moved the keyboard to textbox "City"`)
	site.OK("js", `[...document.querySelectorAll("#digits,#zip,#city")].map((field) => field.value).join()`).Has(`",,12"`)
	site.OK("press", "x", "--on", "field=City").Has(`= "x"`)

	site.Fails("disabled", "click", `button "Publish"`).Has("--force")
	site.Fails("disabled", "click", `button "Locked"`, "--force").Lacks("--force")
	site.OK("click", `button "Publish"`, "--force")
	site.Fails("disabled", "click", `button "Publish"`)
	site.got("pressed")
}

func TestFieldSplitIntoBoxes(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	site.Operator().Stdin("905127").OK("secret", "set", "code", "--site", site.URL)
	site.OK("open", site.URL+"/boxes.html")
	site.OK("type", `textbox "Digit 1"`, "482913").Has(`= "4 8 2 9 1 3"`)
	site.OK("form", "Code=111 222", "Day=3/12/1990").Has(`"3 12 1990"`)
	site.Fails("bad_value", "fill", "field=Code", "1234567").Has("room for 6")
	site.Fails("not_kept", "fill", "field=Small", "1234")
	site.OK("snapshot", "field=Large").Has(`= ""`)

	parts := []string{`"9"`, `"0"`, `"5"`, `"7"`, "9 0 5"}
	site.OK("fill", `textbox "Digit 1"`, "--secret", "code").Lacks(parts...)
	site.got("code 482913", "code 111222", "code right")
	site.OK("fill", "field=Token", "--secret", "code").Lacks(parts...)
	site.OK("snapshot").Lacks(parts...)
}

func TestSelectInADialog(t *testing.T) {
	site, _ := openPage(t, "lists-in-dialog.html")
	site.Fails("no_option", "select", "field=Product", "Cable set")
	site.Fails("no_option", "select", "field=Unit", "Crate").Has(`"Pallet"`).Lacks("expanded")
	site.OK("form", "Unit=Box", "Product=Desk lamp").Has(`"Box" already`)
	site.OK("select", "field=Product", "Desk lamp")
	site.got("product Desk lamp", "product Desk lamp")
}

func TestDragLandsBeforeOrAfter(t *testing.T) {
	site, _ := openPage(t, "reorder.html")
	site.OK("drag", `listitem "Plan"`, `listitem "Ship"`, "--before")
	site.OK("drag", `listitem "Ship"`, `listitem "Build"`, "--after")
	site.OK("drag", `listitem "Ship"`, `listitem "Build"`, "--after").Has("already")
	site.got("Build Test Plan Ship", "Build Ship Test Plan")
	site.Fails("not_kept", "drag", `listitem "Fixed"`, `listitem "Stuck"`, "--after")
	site.Want(op.StatusInvalid, "drag", `listitem "Plan"`, `listitem "Ship"`, "--before", "--after")
}
