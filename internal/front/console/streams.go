package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"belay/internal/browser"
	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/state/store"
)

// heartbeat is how often a stream speaks unprompted, so that a page can tell silence from a lost connection.
const heartbeat = 2 * time.Second

// stream writes a line of JSON for each message, until the page leaves or its login ends.
type stream struct {
	w    http.ResponseWriter
	last string
}

func (s *stream) send(message any) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	s.w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute)) // it fails only where there are no deadlines
	if _, err := s.w.Write(append(line, '\n')); err != nil {
		return err
	}
	return control.Flush()
}

// update sends a state if it is new.
func (s *stream) update(state any) error {
	line, err := json.Marshal(state)
	if err != nil || string(line) == s.last {
		return err
	}
	s.last = string(line)
	return s.send(json.RawMessage(line))
}

// overview is all that every page follows.
type overview struct {
	You      daemon.Identity `json:"you"`
	Cards    []card          `json:"cards"`
	Alerts   []store.Alert   `json:"alerts"`
	Freezes  []freezeLine    `json:"freezes"`
	Sessions []sessionLine   `json:"sessions"`
}

type freezeLine struct {
	store.Freeze
	Liftable bool `json:"liftable"`
}

type sessionLine struct {
	Tenant  string   `json:"tenant"`
	Name    string   `json:"name"`
	Run     string   `json:"run,omitempty"`
	Account string   `json:"account,omitempty"`
	Tabs    []string `json:"tabs"`
}

func (c *console) overview(ctx context.Context) (overview, error) {
	waiting, err := c.operator.Waiting(ctx)
	alerts, alertsErr := c.operator.Alerts(ctx)
	o := overview{
		c.operator.Identity(),
		[]card{},
		append([]store.Alert{}, alerts...),
		[]freezeLine{},
		[]sessionLine{},
	}
	for _, w := range waiting {
		o.Cards = append(o.Cards, cardOf(w))
	}
	for _, f := range c.operator.Freezes() {
		o.Freezes = append(o.Freezes, freezeLine{f, c.operator.MayLift(f)})
	}
	for _, s := range c.operator.Sessions() {
		o.Sessions = append(o.Sessions,
			sessionLine{s.Tenant(), s.Name(), s.Run(), s.Accounts().String(), append([]string{}, s.URLs()...)})
	}
	return o, errors.Join(err, alertsErr)
}

func (c *console) events(w http.ResponseWriter, r *http.Request) {
	out := stream{w: w}
	for c.lasts(r) {
		news, decided := c.operator.Changed()
		now, err := c.overview(r.Context())
		if err == nil {
			err = out.update(map[string]any{"overview": now})
		}
		if err != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-news:
		case <-decided:
		case <-time.After(heartbeat):
		}
		if out.send(struct{}{}) != nil {
			return
		}
	}
}

// watch streams a session's screen. Chrome draws frames for it only as long as this request lasts.
func (c *console) watch(w http.ResponseWriter, r *http.Request) {
	out, pulse := stream{w: w}, time.NewTicker(heartbeat/4)
	defer pulse.Stop()
	wanted, _ := strconv.Atoi(r.PathValue("tab")) // anything else means the active tab
	var shown *browser.Tab
	var frames <-chan browser.Frame
	stop := func() {}
	defer func() { stop() }()
	for c.lasts(r) {
		var state any = map[string]bool{"ended": true}
		var tab *browser.Tab
		var changed <-chan struct{}
		if s := c.operator.Session(r.PathValue("tenant"), r.PathValue("session")); s != nil {
			screen, front, next := s.Live().Screen(r.Context(), wanted)
			state, tab, changed = map[string]any{"screen": screen}, front, next
			if screen.Handoff != "" && tab != nil && tab != shown { // a window draws only its front tab
				tab.Activate()
			}
		}
		if tab != shown {
			stop()
			shown, frames, stop = tab, nil, func() {}
			if tab != nil {
				frames, stop = tab.Frames()
			}
		}
		err := out.update(state)
		if err != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		case frame := <-frames:
			err = out.send(map[string]any{"frame": frame})
		case <-pulse.C:
			err = out.send(struct{}{})
		}
		if err != nil {
			return
		}
	}
}

func (c *console) relay(r *http.Request) (any, error) {
	var gestures []browser.Gesture
	if err := decode(r, &gestures); err != nil {
		return nil, err
	}
	s := c.operator.Session(r.PathValue("tenant"), r.PathValue("session"))
	if s == nil {
		return nil, op.Failed(op.CodeSessionLost, "the session has ended")
	}
	tab, _ := strconv.Atoi(r.PathValue("tab")) // Relay refuses one that is not there
	return s.Live().Relay(r.Context(), tab, gestures)
}
