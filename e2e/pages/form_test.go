package pages

import (
	"strings"
	"testing"

	"belay/internal/op"
)

func TestFormSetsEachKindOfField(t *testing.T) {
	site, _ := openPage(t, "order.html")
	result := site.OK("form", "Supplier=Alpine", "quantity=2", "Product=Sling", "Price=9.5", "Tags=red", "Tags=blue",
		"Urgent=yes", "Ship by=Air", "Password=a=b-unseen")
	result.Has(`"Quantity:" = "2"`, `"Supplier" = "Alpine" (chosen)`, `"Air" checked`, "Total 70").
		Lacks("~ textbox", "unseen")
	site.OK("form", "Urgent=no", "--submit", `button "Save"`, "--expect-text", "Saved").Has(`clicked button "Save"`)
	site.got("supplier:Alpine quantity:2 price:9.5 product:Sling tags:red tags:blue ship:air password:a=b-unseen")
	site.OK("trace", "show", "session:"+site.Session, "--all").Has("fill", "select", "uncheck").
		Lacks("=a=b-unseen", `"a=b-unseen`)

	site.Stdin(`form({Product: "Rope", Price: 3, Tags: ["green"], Urgent: true, Password: ""}, {submit: "text=Save"})`).
		OK("script")
	site.got("supplier:Alpine quantity:2 price:3 product:Rope tags:green urgent:on ship:air")

	site.OK("click", `button "Add note"`)
	site.OK("form", "Price=4").Has(`"Note price" = "4"`)
	site.got("note 4")
}

func TestFormSaysWhatIsWrongBeforeItChangesAnything(t *testing.T) {
	site, _ := openPage(t, "order.html")
	site.Fails("no_match", "form", "Quantity=2", "Colour=red", "Weight=1").
		Has(`"Colour"`, `"Weight"`, "No field was changed", `its fields are "Supplier", "Quantity:"`)
	site.Fails("ambiguous", "form", "Quantity=2", "city=Bern").Has("Billing city", "Delivery city")
	site.Want(op.StatusInvalid, "form", "Quantity=2", "Urgent=maybe").Has("yes or no")
	site.Want(op.StatusInvalid, "form", "Quantity=2", "Price=1", "quantity:=3").Has("both name")
	site.Want(op.StatusInvalid, "form", "Quantity=2", "my-password").Has("field 2").Lacks("my-password")
	site.OK("snapshot").Has("Total 0")

	site.Fails("no_option", "form", "Quantity=2", "Product=Tent", "Urgent=yes", "--submit", `button "Save"`).
		Has(`done before that: "Quantity:" = "2"`, `not tried: "Urgent", the click`)
	site.Fails("not_kept", "form", "Price=5", "Product=Sling", "--submit", `button "Save"`).Has(`then made it "12.00"`)
	site.got()
}

func TestQuietPrintsOnlyWhatNobodyShouldMiss(t *testing.T) {
	site, opened := openPage(t, "order.html", "--quiet")
	filled := site.OK("fill", "field=Quantity", "3", "--quiet")
	script := site.Stdin(`form({Quantity: 4}); check("field=Urgent")`).OK("script", "--quiet")
	for _, out := range []string{opened.Text, filled.Text, script.Text} {
		if !strings.HasPrefix(out, "ok ") || strings.Contains(out, "\n") {
			t.Errorf("it printed more than a status line:\n%s", out)
		}
	}
	site.OK("form", "Quantity=100", "--quiet").Has("Only 99 in stock").Lacks("Total")
	site.Stdin(`click('button "Add note"'); fill("field=Note price", 1); 6 * 7`).OK("script", "--quiet").
		Has(`dialog "Note"`, "42").Lacks("clicked")
}

func TestFormPrefersThePlainLabelAndTheKindThatFits(t *testing.T) {
	site, _ := openPage(t, "loose-labels.html")
	site.OK("form", "Email=a@example.test", "phone=555").
		Has(`"Email (required)" = "a@example.test"`, `"Mobile phone" = "555"`)
	site.Fails("ambiguous", "form", "City=Bern")
	site.Fails("ambiguous", "form", "phone=yes")
}

func TestUnnamedDropdownIsKnownByWhatItShows(t *testing.T) {
	site, _ := openPage(t, "loose-labels.html")
	site.Fails("no_match", "form", "Projects=bug").Has(`"Labels"`)
	site.OK("form", "Labels=bug", "Labels=docs")
	site.OK("click", "text=Labels")
	site.OK("select", "text=Labels", "question")
	site.got("bug,docs", "bug,docs,question")
}

func TestTokenFieldTakesNewText(t *testing.T) {
	site, _ := openPage(t, "loose-labels.html")
	site.OK("form", "Tags=outdoors", "Tags=rock").Has(`added "outdoors", "rock"`)
	site.Fails("no_option", "form", "Tags=refused").Lacks(`It has`)
	site.Fails("no_option", "form", "Owner=Unrelated").Lacks(`It has`)
	site.got("tag outdoors", "tag rock")
}
