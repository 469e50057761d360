package pages

import "testing"

func TestWhatOnlyListensOrTakesTheFocusIsOffered(t *testing.T) {
	site, page := openPage(t, "bare-controls.html")
	page.Has(`text "Not for clicking"`).Lacks(`clickable "it"`)
	site.OK("click", `clickable "star"`)
	site.OK("press", "ArrowUp", "--on", `clickable "knob"`)
	site.OK("click", site.OK("click", page.Ref(`clickable "Mail from Ada"`)).Ref(`clickable "Placed later"`))
	site.got("star", "ArrowUp", "open", "late")
}

func TestADrawingIsASurfaceAndItsShapesAreNamed(t *testing.T) {
	site, page := openPage(t, "bare-controls.html")
	page.Has(`text "Origin"`)
	site.OK("click", "canvas", "--at", "40,20") // the icon is no second match
	site.OK("click", `clickable "red circle"`)
	site.got("plot 4,2", "dot")
}

func TestClickOnAFieldThatGivesUpTheFocusIsReported(t *testing.T) {
	site, _ := openPage(t, "bare-controls.html")
	site.OK("click", "label=Code").Has("Thanks")
	site.got("focus")
}

func TestReadGivesALongFieldWhole(t *testing.T) {
	site, page := openPage(t, "bare-controls.html")
	page.Lacks("The end")
	site.OK("read", "label=Terms").Has("Clause. The end")
}

func TestTheAreasOfAnImageMapAreLinks(t *testing.T) {
	site, page := openPage(t, "image-map.html")
	page.Lacks("Of no image", "Off the image")
	site.OK("click", page.Ref(`link "Hall"`))
	for _, area := range []string{"Store", "Corridor", "Yard"} {
		site.OK("click", `link "`+area+`"`)
	}
	site.got("Hall", "Store", "Corridor", "Yard")
}
