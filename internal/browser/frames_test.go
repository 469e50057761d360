package browser

import (
	"strconv"
	"testing"

	"belay/internal/browser/snapshot"
)

// detachedTab is a tab with no Chrome behind it, whose state a test sets by hand.
func detachedTab() *Tab {
	b := &Browser{owners: map[string]*owner{}, links: map[string]*link{}}
	c := &Context{browser: b, refs: map[int]handle{}}
	return c.addTab(&link{target: "main", context: c}, "")
}

func TestWatchWaitsOnlyForFramesThatBeganToLoadUnderIt(t *testing.T) {
	tab := detachedTab()
	old := tab.frame("old", "main")
	old.beginLoad(fetching)
	watch := tab.Watch(nil)
	if watch.loading() {
		t.Error("it waits for a frame that was loading before")
	}
	old.beginLoad(parsing)
	if watch.loading() {
		t.Error("it waits for that frame once its server has answered")
	}
	old.beginLoad(fetching)
	if !watch.loading() {
		t.Error("it does not wait for a frame that was sent elsewhere")
	}
}

func TestOwnersOfFramesThatHaveLongGoneAreForgotten(t *testing.T) {
	tab := detachedTab()
	owners := tab.context.browser.owners
	tab.frame("kept", "main")
	for i := range 10 * ownersPerSweep {
		tab.frame(strconv.Itoa(i), "main").remove()
		if i > 0 && owners[strconv.Itoa(i-1)] == nil {
			t.Fatalf("frame %d has no owner for what it sent as it went", i-1)
		}
	}
	if len(owners) > 3*ownersPerSweep || owners["kept"] == nil || owners["main"] == nil {
		t.Errorf("%d owners are kept, with %v and %v for the live frames", len(owners), owners["kept"], owners["main"])
	}
}

func TestOldestRefsAreForgotten(t *testing.T) {
	tab := detachedTab()
	w := &world{frame: tab.main, refs: map[int]int{}}
	tab.main.world = w
	const shown = 2 * maxRefs
	for id := 1; id <= shown; id++ {
		w.number(&snapshot.Line{Ref: id})
	}
	if count := len(tab.context.refs); count > maxRefs+maxRefs/4 {
		t.Errorf("%d refs are kept", count)
	}
	if _, err := tab.handleOf(shown - maxRefs + 1); err != nil {
		t.Errorf("a ref that the script still has is lost: %v", err)
	}
	if _, err := tab.handleOf(1); err == nil {
		t.Error("the first ref is still known")
	}
}
