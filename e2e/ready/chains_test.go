package ready

import (
	"testing"

	"belay/internal/op"
)

func TestActionWaitsForItsWholeChain(t *testing.T) {
	s, page := open(t, "chains.html")
	page.Lacks(stillAtWork)
	for _, chain := range []string{
		"Calls", "Queries", "Pages", "Refresh", "Deferreds", "Sleeps", "Channel", "Database", "Worker", "Worker port",
		"Reused request",
	} {
		// Twice, since what was done before must not be taken for the page's habit.
		s.OK("click", button(chain)).Has(chain + " done 1").Lacks(stillAtWork)
		s.OK("click", button(chain)).Has(chain + " done 2").Lacks(stillAtWork)
	}
}

func TestChainThatMakesProgressOutlastsOneWait(t *testing.T) {
	s, _ := open(t, "chains.html")
	s.OK("click", button("Long")).Has("Long done")
	s.OK("click", button("Slow")).Has("Slow done")
	s.OK("click", button("Computes")).Has("Computes done")
	s.OK("click", button("Blinks")).Has("Blinks done")
}

func TestLoadWaitsForItsWholeChain(t *testing.T) {
	s, page := open(t, "chains.html?Calls")
	page.Has("Calls done")
	for _, chain := range []string{"Deferreds", "Database", "Worker", "Long"} {
		s.OK("open", "/chains.html?"+chain).Has(chain + " done")
	}
}

func TestTaskStartsAndEndsOnPagesThatLoadInAChain(t *testing.T) {
	s, _ := open(t, "chains.html")
	task := s.Write("task.yaml", `version: 1
name: chain
goal: Look at the page.
start: `+s.URL+`/chains.html?Deferreds
writes:
  - {request: POST /rpc, then: read}
done:
  at: /chains.html?Worker
  text: Worker done
`)
	run := s.In("chain-run")
	run.OK("start", task).Has("Deferreds done")
	run.OK("finish").Has("done run")
}

func TestTypingWaitsOutADebounce(t *testing.T) {
	s, _ := open(t, "debounce.html")
	s.OK("select", `combobox "Town"`, "Linz").Has("Chose Linz")
	s.OK("fill", `textbox "Filter"`, "rope").Has("Found rope")
	s.OK("type", `textbox "Filter"`, " bag").Has("Found rope bag")
}

func TestPollsOnTheSameAddressAreNotWaitedFor(t *testing.T) {
	s, page := open(t, "polls.html")
	page.Has("Order 17")
	s.OK("click", button("Load")).Has("Order 18").Lacks(stillAtWork)
	s.OK("click", button("Idle")).Has("no change").Lacks(stillAtWork)
	s.OK("click", button("Watch")).Has("Watching").Lacks(stillAtWork)
	s.OK("click", button("Spin")).Lacks(stillAtWork)
	s.OK("click", button("Load")).Has("Order 19").Lacks(stillAtWork)
}

func TestFrameThatNeverFinishesHoldsUpNoLaterAction(t *testing.T) {
	s, _ := open(t, "endless-frame.html")
	s.OK("click", button("Save")).Has("Saved").Lacks(stillAtWork)
}

func TestLocatorWaitsForAControlThatIsAboutToShow(t *testing.T) {
	s, _ := open(t, "late.html")
	for _, way := range []string{"timer", "poll", "script"} {
		s.OK("click", button("By "+way))
		s.OK("click", button("Confirm "+way)).Has("Confirmed " + way)
	}
	s.Fails("no_match", "click", button("Never"))
}

func TestScriptNeedsNoSleep(t *testing.T) {
	s, _ := open(t, "late.html")
	s.Stdin(`click('button "By timer"'); click('button "Confirm timer"')`).Want(op.StatusOK, "script")
	s.OK("snapshot").Has("Confirmed timer")
}

func TestFieldThatIsSwappedOnFocus(t *testing.T) {
	s, _ := open(t, "swapped.html")
	s.OK("fill", `textbox "Price"`, "310.5").Has("Price is 310.50")
	s.Fails("unfocused", "fill", `textbox "Redirects"`, "x")
}

func TestPlaceholderThatThePressTurnsIntoAField(t *testing.T) {
	s, _ := open(t, "editor.html")
	s.OK("click", button("Add a paragraph")).Has(`textbox "Paragraph"`)
}

func TestClickWaitsForAControlThatIsAboutToBeEnabled(t *testing.T) {
	s, _ := open(t, "editor.html")
	s.OK("click", button("Rest"))
	s.OK("click", button("Save")).Has("Saved")
	s.Fails("disabled", "click", button("Never"))
}
