package pages

import "testing"

func TestRowKeepsItsRefsAsItFollowsAnEdit(t *testing.T) {
	site, page := openPage(t, "derived-row.html")
	site.OK("select", page.Ref(`combobox ""`), "Mail").Has(`= "Mail"`)
	site.OK("fill", page.Ref(`textbox ""`), "a@example.test")
	site.OK("click", page.Ref(`button "Keep"`))
	site.got("mail:a@example.test")

	site.OK("fill", "field=Rank", "2") // the rows trade records
	site.Fails("stale_ref", "click", page.Ref(`button "Promote"`))
}

func TestTypingFollowsTheCaretIntoNewBlocks(t *testing.T) {
	site, _ := openPage(t, "blocks.html")
	site.OK("type", "field=Block", "## What to bring\nA helmet").Has(`ending in textbox "Next"`)
	site.OK("snapshot").Has(`= "What to bring"`, `= "A helmet"`)

	site.Fails("not_kept", "type", "field=Fickle", "abcdef").Has("after 3 of 6 characters")
	site.OK("snapshot", "field=Notes").Has(`= ""`)
	site.Fails("not_kept", "type", "field=Brief", "12345").Has("after 2 of 5 characters")
}
