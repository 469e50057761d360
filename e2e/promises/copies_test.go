package promises

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
)

// A page sends two copies at once, and the site's list is slow to answer any question but the first.
func TestSecondCopyIsJudgedByTheFirstAndNotByItsRecord(t *testing.T) {
	for name, then := range map[string]string{
		"the page stays":    `fetch("/thanks")`,
		"the page moves on": `location = "/thanks"`,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, "await Promise.any([post(), post()]); "+then)
			thanked := make(chan struct{})
			thank := sync.OnceFunc(func() { close(thanked) })
			h.Handle("/thanks", func(w http.ResponseWriter, _ *http.Request) { thank(); io.WriteString(w, "<p>Thank you") })
			var questions atomic.Int32
			h.Handle("/list", func(w http.ResponseWriter, r *http.Request) {
				if questions.Add(1) > 1 {
					select {
					case <-thanked:
					case <-r.Context().Done():
					}
				}
				io.WriteString(w, h.rooms())
			})
			b := h.start("allow", "")
			clicked := b.OK(reserve...).Lacks("tried again", "A person must look")
			if clicked.State != "open" {
				t.Errorf("the run is %s, want open", clicked.State)
			}
			b.OK("finish").Has(`room="101"`)
			h.wantWrites(1)
		})
	}
}

// A page gives its write up while belay asks the site about it, and sends another.
func TestCopyThatThePageGaveUpInvitesNoOther(t *testing.T) {
	h := newHall(t, `const first = new AbortController();
		fetch("/rooms", {method: "POST", body: "guest=Ada", signal: first.signal}).catch(() => {});
		await fetch("/asked");
		first.abort();
		await fetch("/aborted");
		await post().finally(() => say("Over"))`)
	asked, aborted := make(chan struct{}), make(chan struct{})
	ask := sync.OnceFunc(func() { close(asked) })
	await := func(r *http.Request, event <-chan struct{}) {
		select {
		case <-event:
		case <-r.Context().Done():
		}
	}
	h.Handle("/asked", func(_ http.ResponseWriter, r *http.Request) { await(r, asked) })
	h.Handle("/aborted", func(http.ResponseWriter, *http.Request) { close(aborted) })
	h.Handle("/list", func(w http.ResponseWriter, r *http.Request) {
		ask()
		await(r, aborted)
		io.WriteString(w, h.rooms())
	})
	b := h.start("allow", "")
	b.Run(reserve...).Lacks("tried again")
	b.Run("wait", "--text", "Over").Lacks("tried again")
	b.OK("finish").Has(`room="101"`)
	h.wantWrites(1)
}
