package gate

import (
	"fmt"
	"net/http"
	"testing"
)

func TestPageThatRepeatsAHeldWriteIsNotRememberedWithoutEnd(t *testing.T) {
	b := newWorld(t, "sites: [{origin: 'SITE', writes: [{request: POST /*, then: approve}]}]").open(Config{})
	for range maxEvents {
		b.tell(event{})
	}
	for range 10 {
		b.post("/orders", "a=1")
	}
	b.Gate.mu.Lock()
	kept := len(b.events)
	b.Gate.mu.Unlock()
	if kept != maxEvents+1 {
		t.Errorf("%d events are kept, want one past the limit of %d", kept, maxEvents)
	}
	if held := b.during(Action{Verb: "snapshot"}, func() {}).Held; len(held) != 1 {
		t.Errorf("the report tells of %d holds, want 1", len(held))
	}
}

func TestRedirectsThatThePageNeverFollowsAreForgotten(t *testing.T) {
	w := newWorld(t, "")
	b := w.open(Config{})
	for i := range maxRedirected + 5 {
		b.during(b.pressing("Submit"), func() {
			b.Intercept(Request{
				Method:  http.MethodPost,
				URL:     fmt.Sprint(w.site.URL, "/moved?to=/notes&n=", i),
				Header:  http.Header{},
				Kind:    Fetch,
				PageURL: b.pageURL(),
				Continue: func(_ http.Header, answered func(int, http.Header, string)) error {
					answered(http.StatusTemporaryRedirect, http.Header{}, "")
					return nil
				},
			})
		})
	}
	b.Gate.mu.Lock()
	defer b.Gate.mu.Unlock()
	if len(b.redirected) != maxRedirected {
		t.Errorf("%d redirected writes are kept, want %d", len(b.redirected), maxRedirected)
	}
}
