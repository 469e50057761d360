package promises

import (
	"io"
	"net/http"
	"testing"

	"belay/internal/op"
)

func TestClickThatHangsThePageIsUnknown(t *testing.T) {
	h := newHall(t, `for (const began = Date.now(); Date.now() < began + 9000;); await post()`)
	h.b.OK("open", h.URL)
	h.b.Want(op.StatusUnknown, append(reserve, "--timeout", "4s")...).
		Has("the click reached the page", "Do not repeat it")
	h.AwaitRequest("POST /rooms")
}

func TestDoubleHandlerIsOneWriteAndOK(t *testing.T) {
	h := newHall(t, `await Promise.allSettled([post(), post()])`)
	h.start("allow", "").OK(reserve...)
	h.wantWrites(1)
}

func TestStepThatSentOneWriteIsNotDeniedForAnother(t *testing.T) {
	h := newHall(t, `await post(); await fetch("/mail", {method: "POST"})`)
	h.b.Policy("version: 1\nsites: [{origin: '" + h.URL + "', writes: [{request: POST /mail, then: deny}]}]")
	h.b.OK("open", h.URL)
	h.b.Want(op.StatusFailed, reserve...).Has("POST /rooms was sent", "/mail")
	h.b.Stdin(`click('button "Reserve"')`).Want(op.StatusFailed, "script")
	h.wantWrites(2)
	h.Expect(0, "/mail")
}

func TestWritesThatReadAlikeAreCounted(t *testing.T) {
	h := newHall(t, `await post(); await post(); await post()`)
	h.b.OK("open", h.URL)
	if writes := h.b.OK(reserve...).
		Has("sent POST /rooms 3 times: 200").Writes; len(writes) != 1 || writes[0].Count != 3 {
		t.Errorf("writes: %+v", writes)
	}
	h.wantWrites(3)
}

func TestServerErrorIsNotCalledNoReply(t *testing.T) {
	h := newHall(t, "").answers(func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) })
	b := h.start("allow", "")
	b.Want(op.StatusUnknown, reserve...).Lacks("no reply")
	b.Want(op.StatusUnknown, "finish").Has("answered 500").Lacks("no reply", "nothing was committed")
}

func TestClockOnThePageDoesNotVoidAnApproval(t *testing.T) {
	h := newHall(t, "")
	h.Page("/", hallForm+`<label>Last saved <input id=saved readonly></label><script>
		let ticks = 10;
		setInterval(() => { saved.value = "10:42:" + ticks++; fetch("/tick" + ticks) }, 100);
		document.forms[0].onsubmit = (event) => { event.preventDefault(); fetch("/rooms", {method: "POST"}) };</script>`)
	b := h.start("approve", "")
	id := b.Want(op.StatusWaiting, reserve...).Approval.ID
	ticks := len(h.Requests("/tick"))
	h.Await("another tick", func() bool { return len(h.Requests("/tick")) > ticks+1 })
	b.Operator().OK("approve", id)
	h.wantWrites(1)
}

func TestExpectationsSurviveAHold(t *testing.T) {
	for name, c := range map[string]struct {
		expect []string
		want   op.Status
	}{
		"text unmet":     {[]string{"--expect-text", "Thank you"}, op.StatusFailed},
		"url unmet":      {[]string{"--expect-url", "/thanks"}, op.StatusFailed},
		"response unmet": {[]string{"--expect-response", "POST /payments"}, op.StatusFailed},
		"all met": {
			[]string{"--expect-text", "declined", "--expect-url", "/rooms", "--expect-response", "POST /rooms"},
			op.StatusOK,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, "").answers(func(w http.ResponseWriter) { io.WriteString(w, "<p>Card declined") })
			b := h.start("approve", "")
			id := b.Want(op.StatusWaiting, append(reserve, c.expect...)...).Approval.ID
			b.Operator().OK("approve", id)
			b.Want(c.want, "wait", "--approval", id).Has("Card declined")
			b.Want(c.want, "wait", "--approval", id)
			h.wantWrites(1)
		})
	}
}
