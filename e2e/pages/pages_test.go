package pages

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/browser/chrome"
	"belay/internal/op"
)

func TestShadowRoots(t *testing.T) {
	site, page := openPage(t, "shadows.html")
	for _, name := range []string{"Slotted", "Nested", "Plain", "Declared"} {
		site.OK("click", page.Ref(`button "`+name+`"`))
	}
	site.OK("reload")
	site.OK("fill", `textbox "Inner"`, "x")
	site.got("slotted", "nested", "plain null", "declared", "inner x")
}

func TestFramesWithinFrames(t *testing.T) {
	site, page := openPage(t, "frames.html")
	page.Has("iframe \"Payment\"", "\n  textbox \"Holder\"", "\n    button \"Confirm\"")
	site.Fails("ambiguous", "click", `button "Pay"`)
	site.OK("fill", "label=Holder", "Ann").Has("in frame http://localhost")
	site.OK("click", `iframe "Payment" > button "Pay"`).Has(`"Paid in full" in iframe "Payment"`)
	site.OK("click", page.Ref(`button "Confirm"`))
	site.OK("click", `iframe "Local" > button "Pay"`)
	site.got("holder Ann", "pay", "confirm", "local")
	site.OK("read").Has("Paid in full", "Confirm")
	site.OK("snapshot", "--find", "confirm").Has(`iframe "Bank"`, `button "Confirm"`)
}

func TestTwentyThousandRows(t *testing.T) {
	site, page := openPage(t, "rows.html?n=20000", "--timeout", "2m")
	page.Has("Order 1 ", "cut: more below")
	if len(page.Text) > op.Budget {
		t.Errorf("the snapshot has %d bytes", len(page.Text))
	}
	last := site.OK("snapshot", "--find", "Order 20000").Ref(`button "Ship"`)
	site.OK("click", last, "--timeout", "1m").Has(`dialog "Shipped"`)
	site.got("ship Order 20000")
	site.OK("snapshot").Has("Order 19999", "cut: more above", `button "Undo"`).Lacks("Order 1 ")
}

func TestVirtualList(t *testing.T) {
	site, page := openPage(t, "virtual.html")
	page.Has("more on scrolling")
	site.OK("click", `listitem "Person 300" > button "Greet"`)
	site.got("greet 300")
	site.OK("scroll", "--until", "Person 9990", "--timeout", "2m").Has("Person 9990")
	var people []string
	site.OK("extract", "list", "--timeout", "2m").Decode(&people)
	if len(people) != 10000 || !strings.HasPrefix(people[9999], "Person 10000") {
		t.Errorf("got %d people", len(people))
	}
}

func TestInfiniteScroll(t *testing.T) {
	site, page := openPage(t, "endless.html")
	page.Has("scrolling may show more")
	site.OK("click", `link "Post 100"`)
	site.got("post 100")
	site.Fails("no_match", "click", `link "Post 999"`)
}

func TestSettlingFollowsOnlyTheActionsOwnWork(t *testing.T) {
	site, page := openPage(t, "lively.html")
	page.Has("Real content")
	site.OK("click", `button "Idle"`).Has("no change").Lacks("still")
	site.OK("click", `button "Save"`, "--expect-text", "Saved as draft").
		Has(`"Saved as draft 7" (gone again)`).
		Lacks("still")
	site.OK("click", `button "Copy"`).Has(`"Copied the link" (gone again)`)
	site.OK("click", `button "Fetch"`).Has("Slow answer").Lacks("still")
	site.OK("click", `button "Later"`)
	site.OK("wait", "--text", "Much later")
	site.OK("wait", "--gone", "Saved as draft")
	site.Fails("timeout", "wait", "--url", "*/never", "--timeout", "300ms").Has("lively.html")
}

func TestLoadDoesNotWaitForTheTickOfAClock(t *testing.T) {
	site, page := openPage(t, "clock.html")
	page.Has("5 seconds ago").Lacks("still at work")
	site.OK("open", site.URL+"/clock.html?no-clock").Has("still at work")
}

func TestDialogsAreNeverAnsweredSilently(t *testing.T) {
	site, _ := openPage(t, "dialogs.html")
	site.OK("click", `button "Alert"`).Has(`dialog alert "Look out"`)
	site.Fails("dialog_open", "snapshot")
	site.got()
	site.OK("dialog", "accept")
	site.OK("click", `button "Confirm"`).Has(`"Really?"`)
	site.OK("dialog", "dismiss")
	site.got("alerted", "confirm false")
	site.OK("click", `button "Prompt"`)
	site.OK("dialog", "accept", "Ann").Has("Hello Ann")
	site.Fails("no_dialog", "dialog", "accept")
	site.OK("click", `link "Leave"`).Has("beforeunload")
	site.OK("dialog", "dismiss")
	site.OK("click", `link "Leave"`).Has("beforeunload")
	site.OK("dialog", "accept").Has(`page "names"`)
}

func TestPopupsAreNamedAndNeverTakeOver(t *testing.T) {
	site, page := openPage(t, "popups.html")
	site.OK("click", `link "Blank"`).Has(`new tab 2 "names"`)
	site.OK("click", `button "Window"`).Has(`new tab 3 "closes"`)
	site.OK("snapshot").Has("tab 1")
	site.OK("tab", "close", "2")
	site.OK("tab", "3").Has(`button "Done"`, "tab 3")
	site.Fails("other_tab", "click", page.Ref(`link "Blank"`))
	site.OK("click", `button "Done"`).Has("tab 3 has closed", `page "popups"`)
	site.OK("tab", "new", site.URL+"/names.html").Has("tab 4")
	site.OK("open", "/article.html")
	site.OK("back").Has(`page "names"`)
	site.OK("forward").Has(`page "article"`)
	site.Fails("no_history", "forward")
}

func TestHungPageIsRecoveredAndOthersGoOn(t *testing.T) {
	site, _ := openPage(t, "hangs.html")
	site.Want(op.StatusUnknown, "click", `button "Spin"`, "--timeout", "3s").Code("hung")
	site.Fails("hung", "snapshot").Has("reload")
	harness.Shared(t).OK("open", site.URL+"/names.html")
	site.OK("reload").Has(`button "Spin"`).Lacks("tab 2")
}

func TestFailedLoadsAreReportedAsSuch(t *testing.T) {
	site, _ := openPage(t, "legacy")
	site.OK("read").Has("東京")
	site.Fails("http_status", "open", site.URL+"/missing").Has("404")
	untrusted := testbed.Closable(t, http.NotFoundHandler())
	untrusted.StartTLS()
	defer untrusted.Close()
	site.Fails("bad_certificate", "open", untrusted.URL).Lacks("page \"")
	untrusted.Close()
	site.Fails("connection_refused", "open", untrusted.URL)
	site.Fails("connection_refused", "open", strings.Replace(untrusted.URL, "https", "http", 1)).Lacks("page \"")
	site.Fails("connection_refused", "snapshot").Lacks("page \"")
	site.OK("open", site.URL+"/names.html")
}

func TestHiddenTextIsLeftOutAndCounted(t *testing.T) {
	site, page := openPage(t, "hidden.html")
	page.Has("Seen words", "Light on dark", "Over a picture", "Close panel", "hidden: 10 texts").Lacks("INJECT")
	site.OK("read").Has("Seen words", "hidden: ").Lacks("INJECT")
	site.OK("snapshot", "--find", "white").Lacks("INJECT")
}

func TestReadGivesMarkdownInPages(t *testing.T) {
	site, _ := openPage(t, "article.html?long")
	site.OK("read").
		Has("> # Title", "Some **bold** text and [a link](/next).", "> 1. One\n> 2. Two", "> a\n>   b",
			"| Name | Sum |", "--page 2")
	emoji := 0
	for _, page := range []string{"1", "2", "3", "4", "5"} {
		result := site.OK("read", "--page", page)
		emoji += strings.Count(result.Text, "😀")
		if len(result.Text) > op.Budget || strings.ContainsRune(result.Text, utf8.RuneError) {
			t.Errorf("page %s has %d bytes, or a broken character", page, len(result.Text))
		}
	}
	if emoji != 6000 {
		t.Errorf("the pages have %d of 6000 emoji", emoji)
	}
	site.Want(op.StatusInvalid, "read", "--page", "6")
	site.OK("snapshot").Lacks(string(utf8.RuneError))
}

func TestExtractWritesNoFormula(t *testing.T) {
	site, _ := openPage(t, "article.html")
	site.OK("extract", "table").Has(`{"Name":"Ann","Sum":"-5"}`, `{"Name":"Ann","Sum":"@risk"}`)
	site.OK("extract", "table", "--out", "sums.csv")
	if got, _ := os.ReadFile(filepath.Join(site.Dir, "sums.csv")); string(got) != "Name,Sum\nAnn,-5\nAnn,'@risk\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestNetworkAndLogs(t *testing.T) {
	site, _ := openPage(t, "article.html")
	site.OK("wait", "--response", "GET /article.html")
	site.OK("network", "--failed").Has("GET /missing 404").Lacks("article.html")
	site.OK("network", "1").Has("GET /article.html 200", "Content-Type: text/html")
	site.OK("logs").Has(`warning tab 1 "careful {a: 1}"`, "Error: boom")
	site.OK("logs", "--level", "error").Lacks("careful")
}

func TestTallScreenshotAndPDF(t *testing.T) {
	site, _ := openPage(t, "rows.html?n=800")
	shot := site.OK("screenshot", "--full", "--out", "tall.png", "--timeout", "1m").Has("at scale 0.3")
	if _, height := pictureSize(t, shot.File.Path); height > 8000 || height < 7000 {
		t.Errorf("the picture is %d px tall", height)
	}
	site.OK("screenshot", "--marks", "--out", "marks.png").Has("1280x800 at scale 1", `button "Ship" @e1`)
	site.OK("open", "/article.html")
	printed, _ := os.ReadFile(site.OK("pdf", "--out", "page.pdf").File.Path)
	if !strings.HasPrefix(string(printed), "%PDF") {
		t.Error("the file is not a PDF")
	}
}

func TestPagePastTheNestingLimitIsMarkedPartial(t *testing.T) {
	site, page := openPage(t, "deep.html")
	page.Has("Top", "partial")
	site.OK("read").Has("Top", "partial")
}

func TestFrameThatMayRunNoScript(t *testing.T) {
	site, _ := openPage(t, "sandboxed.html")
	site.OK("check", `iframe "Mail" > checkbox "Seen"`)
	site.OK("fill", "label=Reply", "Thanks").Has(`= "Thanks"`)
}

func TestSkeletonThatSaysNothingOfItself(t *testing.T) {
	_, page := openPage(t, "unmarked-skeleton.html")
	page.Has("Slow answer")
}

func TestFrameThatDoesNotAnswerIsNeitherPicturedNorTakenForEmpty(t *testing.T) {
	t.Parallel()
	full, err := chrome.Find("", true)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("only the full browser gives a frame a process of its own:", err)
	}
	site := servePages(harness.New(t).With("BELAY_CHROME=" + full))
	site.OK("open", site.URL+"/stalled-frame.html")
	site.OK("wait", "--text", "Card")
	if red := site.RedPixels(); red > 0 {
		t.Fatalf("%d pixels of the card's number show", red)
	}
	close(site.release)
	harness.Eventually(t, "the frame has stalled", func() bool {
		site.mu.Lock()
		defer site.mu.Unlock()
		return len(site.events) > 0
	})
	if red := site.RedPixels(); red > 0 {
		t.Errorf("%d pixels of the card's number show once its frame has stalled", red)
	}
	site.Want(op.StatusFailed, "wait", "--gone", "Card", "--timeout", "4s")
}
