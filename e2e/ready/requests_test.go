package ready

import (
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestPagesOwnRequestsDecideNoStatus(t *testing.T) {
	s, _ := open(t, "background.html")
	s.OK("click", button("Sign in")).Has("Welcome")
	s.OK("click", button("Sign in and listen")).Has("Listening")
	s.OK("click", button("Arm"))
	s.OK("click", button("Await the layout"), "--timeout", "20s", "--expect-text", "Layout refused")
	if !s.got("layout.save") {
		t.Error("the layout was never sent")
	}
}

func TestActionsOwnWriteDecidesItsStatusWhateverItsName(t *testing.T) {
	s, _ := open(t, "background.html")
	s.Want(op.StatusFailed, "click", button("Book a bus")).Has("422")
}

func TestWriteQueuedBehindAnEarlierRequestIsTheActions(t *testing.T) {
	s, _ := open(t, "background.html")
	s.OK("click", button("Block the queue"))
	s.Want(op.StatusFailed, "click", button("Queue a write"), "--timeout", "20s", "--expect-text", "Queue done").
		Has("422")
}

func TestPagesOwnWriteIsHeldLikeAnyOther(t *testing.T) {
	s := openAsRemote(t, "background.html")
	s.OK("click", button("Arm to delete"))
	s.OK("click", button("Await the attempt"), "--timeout", "20s", "--expect-text", "Tried")
	harness.Eventually(t, "the write waits", func() bool {
		return strings.Contains(s.Operator().OK("approvals").Text, "order.delete")
	})
	if s.got("order.delete") {
		t.Error("the write passed")
	}
}

func TestSynchronousRequestIsNoHang(t *testing.T) {
	s, _ := open(t, "synchronous.html")
	s.OK("click", button("Slow"), "--timeout", "15s").Has("Slow done")

	s.Run("click", button("Held"), "--timeout", "2s").Lacks("hung")
	s.Fails("timeout", "snapshot", "--timeout", "2s").Has("/rpc")
	close(s.release)
	s.OK("wait", "--text", "Held done")
	s.Want(op.StatusUnknown, "click", button("Spin"), "--timeout", "16s").Code("hung")
}

func TestPageLeavesASynchronousRequestThatNeverEnds(t *testing.T) {
	s, _ := open(t, "synchronous.html")
	s.Run("click", button("Never"), "--timeout", "2s").Lacks("hung")
	s.OK("reload").Has(button("Never"))
}

func TestSynchronousRequestThatWaitsForAPersonIsNoHang(t *testing.T) {
	s := openAsRemote(t, "synchronous.html")
	held := s.Want(op.StatusWaiting, "click", button("Delete")).Lacks("hung", "could not be read")
	s.OK("snapshot").Has("before its write was held")
	s.Want(op.StatusWaiting, "click", button("Slow")).Code("page_held")
	s.Operator().OK("approve", held.Approval.ID)
	s.OK("wait", "--text", "Delete done")
}
