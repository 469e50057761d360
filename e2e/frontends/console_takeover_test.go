package frontends

import (
	"fmt"
	"os"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestConsoleTakeoverHasDropdownsAndPopupsAndTellsWhatLeft(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	reserveConsolePort(b)
	site, person := newDesk(b), harness.NewPerson(b)
	b.OK("open", site.URL)
	boxes := map[string]struct{ X, Y float64 }{}
	b.OK("js", `({list: box('combobox "Country"'), code: box('textbox "Code"'), draft: box('button "draft"'),
		popup: box('button "Single sign-on"')})`).Decode(&boxes)
	press := func(name string) {
		t.Helper()
		var at [2]float64
		person.Until(fmt.Sprintf(`((image) => {
			if (image?.naturalWidth !== 1280) return;
			image.scrollIntoView();
			const scale = image.width / 1280, x = (%f + 8) * scale, y = (%f + 8) * scale;
			image.parentElement.scrollTo(x - 100, 0);
			const box = image.getBoundingClientRect();
			return [box.x + x, box.y + y];
		})(document.querySelector(".stage img"))`, boxes[name].X, boxes[name].Y), &at)
		person.ClickAt(at[0], at[1])
	}
	drafts := func(count int) {
		t.Helper()
		harness.Eventually(t, "the draft", func() bool {
			site.mu.Lock()
			defer site.mu.Unlock()
			return len(site.received) == count
		})
	}

	first := b.Want(op.StatusWaiting, "handoff", "sign in").Approval.ID
	person.On(harness.SmallScreens()[0]).Go("/live/default/default").Sees("You have control").Click("Enlarge")
	person.Until(`document.querySelector(".stage img")?.width === 1280 &&
		document.documentElement.scrollWidth <= innerWidth`, nil)
	press("list")
	person.SeesInView(".dropdown", "North").Look("dropdown").Click("Denmark")
	b.Operator().OK("wait", "--text", "chose Denmark")
	press("code")
	person.Type("100482")
	press("popup")
	var middle [2]float64
	person.Until(`document.querySelector('.tab[aria-current="true"]')?.innerText.endsWith("/popup")`, nil)
	shows := func(dark bool) {
		t.Helper()
		person.Until(fmt.Sprintf(`((canvas) => {
			canvas.drawImage(document.querySelector(".stage img"), -200, -200);
			const [red, , , alpha] = canvas.getImageData(0, 0, 1, 1).data;
			return alpha > 0 && red < 99 === %v;
		})(new OffscreenCanvas(1, 1).getContext("2d"))`, dark), nil)
	}
	shows(true)
	person.Look("popup").Eval(`{
		document.querySelector(".stage").scrollIntoView();
		[100, document.querySelector(".stage").getBoundingClientRect().y + 50]
	}`, &middle)
	person.ClickAt(middle[0], middle[1]).Until(`document.querySelectorAll(".tab").length === 1`, nil)
	shows(false)
	press("draft")
	drafts(1)
	person.Click("Hand back "+first).SeesInView(".notice", "1 write left during the handoff")
	b.OK("wait", "--approval", first)
	b.OK("snapshot").Has("PR-1004 signed in").Lacks("100482")
	b.OK("close")
	person.Go("/approvals/"+first).Sees("was handed back by console", "POST /draft was sent").SeesNo("withdrawn")

	b.OK("open", site.URL)
	second := b.Want(op.StatusWaiting, "handoff", "check it").Approval.ID
	person.On(harness.SmallScreens()[1]).Go("/live/default/default").Sees("You have control")
	press("draft")
	drafts(2)
	person.Click("Reject "+second).Type("No\n").SeesInView(".notice", "1 write left during the handoff")
	person.Look("handoff-rejected")
	b.Want(op.StatusDenied, "wait", "--approval", second).Has("POST /draft was sent").Lacks("nothing was sent")

	third := b.Want(op.StatusWaiting, "handoff", "once more").Approval.ID
	daemon, _ := os.FindProcess(b.OK("daemon", "status").PID)
	if err := daemon.Kill(); err != nil {
		t.Fatal(err)
	}
	person.Sees("The connection to belay is lost")
	b.OK("status")
	person.Go("/").Sees("has no browser here").SeesNo("Take over")
	person.Click("Hand back "+third).SeesInView(".notice.bad", "is gone, with its pages, so nothing was handed back")
}
