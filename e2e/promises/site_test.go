package promises

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"belay/e2e/harness"
)

// hall books rooms, and has no protection against duplicates. Its records are the judge.
type hall struct {
	*harness.Witness
	b *harness.Belay

	mu       sync.Mutex
	listed   []string // the guests that its list shows
	unlisted []string // those that it has taken, and will list
}

const (
	hallForm = `<form method=post action=/rooms><label>Guest <input name=guest></label> <button>Reserve</button></form>
		<p role=status></p>`
	// post sends the form by script, with a new request id each time.
	hallScript = `<script>
		const form = document.forms[0], say = (text) => document.querySelector("p").textContent = text;
		const post = () => fetch("/rooms", {method: "POST",
			body: new URLSearchParams({guest: form.guest.value, rid: crypto.getRandomValues(new Uint32Array(1))[0]})});
		form.onsubmit = async (event) => { event.preventDefault(); HANDLER };</script>`
	hallTask = `version: 1
name: reserve
goal: Reserve a room for {{guest}}.
start: %s/
inputs: {guest: {type: string, default: Ada}}
key: "{{guest}}"
writes: [{request: POST /rooms, then: %s, once: true}]
done:
  at: /list?guest={{guest}}
  text: 'Room (?P<room>\d+)'
  absent: No rooms
%s`
)

// newHall serves a form that a script sends with handler, or a plain one if that is "".
func newHall(t *testing.T, handler string) *hall {
	t.Parallel()
	h := &hall{Witness: harness.NewWitness(t, "127.0.0.1"), b: harness.New(t)}
	page := hallForm
	if handler != "" {
		page += strings.Replace(hallScript, "HANDLER", handler, 1)
	}
	h.Page("/", page)
	h.Handle("/list", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, h.rooms()) })
	h.answers(func(w http.ResponseWriter) { h.list(); io.WriteString(w, "<p>Thank you") })
	return h
}

// answers takes each write as a record that is not listed yet, and then replies.
func (h *hall) answers(reply func(http.ResponseWriter)) *hall {
	h.Handle("/rooms", func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.unlisted = append(h.unlisted, r.FormValue("guest"))
		h.mu.Unlock()
		reply(w)
	})
	return h
}

func (h *hall) list() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listed, h.unlisted = slices.Concat(h.listed, h.unlisted), nil
}

// discard forgets the writes that are not listed yet.
func (h *hall) discard() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unlisted = nil
}

func (h *hall) rooms() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.listed) == 0 {
		return "No rooms"
	}
	var text strings.Builder
	for i := range h.listed {
		fmt.Fprintf(&text, "<p>Room %d</p>", 101+i)
	}
	return text.String()
}

// task writes the task, with more lines for its done.
func (h *hall) task(then, done string) string {
	return h.b.Write("task.yaml", fmt.Sprintf(hallTask, h.URL, then, done))
}

// start begins a run as the operator, whose tasks are trusted, and fills the form in.
func (h *hall) start(then, done string) *harness.Belay {
	h.b.Operator().OK("start", h.task(then, done))
	h.b.OK("fill", "label=Guest", "Ada")
	return h.b
}

func (h *hall) wantWrites(count int) { h.Expect(count, "POST /rooms") }

func accepted(w http.ResponseWriter) { w.WriteHeader(http.StatusAccepted) }

var reserve = []string{"click", `button "Reserve"`}
