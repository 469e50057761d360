package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/state/store"
)

const (
	eventsPath = "/v1/events"
	// eventTTL is how long an event can be caught up on.
	eventTTL = 7 * 24 * time.Hour
	// lookEvery is how soon what another process did is noticed.
	lookEvery = 250 * time.Millisecond
	heartbeat = 15 * time.Second

	eventsPerRead = 500
)

// feed derives events from the store, and wakes the streams when there are new ones.
type feed struct{ grown wake.Signal }

func (f *feed) follow(ctx context.Context, d *daemon.Daemon) {
	var known int64
	for failing := false; ctx.Err() == nil; {
		news, decided := d.Changed()
		more, err := d.Store.DeriveEvents(ctx)
		latest := known
		if err == nil {
			_, latest, err = d.Store.EventSpan(ctx)
		}
		if err == nil && latest != known {
			known = latest
			f.grown.Notify()
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Error("events are held up", "error", err)
		}
		failing = err != nil
		if more {
			continue
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-decided:
		case <-time.After(lookEvery):
		}
	}
}

// events streams what the token may see, until it or the server ends.
func (s *server) events(w http.ResponseWriter, r request) {
	tenant, resumed := r.who.Tenant(), r.Header.Get("Last-Event-ID")
	dropped, after, err := s.daemon.Store.EventSpan(r.Context())
	if asked := r.URL.Query().Get("tenant"); asked != "" && err == nil {
		tenant = asked
		_, err = r.who.Place(op.Call{Tenant: asked})
	}
	opening := "ready"
	if last, notANumber := strconv.ParseUint(resumed, 10, 63); resumed != "" && notANumber != nil {
		err = op.Invalid("bad_request", "Last-Event-ID is not the id of an event").
			WithHint("Send the last one that the stream gave, or none")
	} else if resumed != "" && (int64(last) < dropped || int64(last) > after) {
		opening = "reset"
	} else if resumed != "" {
		after = int64(last)
	}
	var done func()
	if err == nil {
		done, err = s.limits.streams.enter(r.token)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	defer done()
	ctx, cancel := whileValid(r.Context(), r)
	defer cancel()
	defer context.AfterFunc(s.serving, cancel)()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	send := func(text []byte) error {
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(2 * heartbeat)) // it fails only where there are no deadlines
		if _, err := w.Write(text); err != nil {
			return err
		}
		return control.Flush()
	}
	for err := send(fmt.Appendf(nil, "id: %d\nevent: %s\ndata: {}\n\n", after, opening)); err == nil; {
		grown := s.feed.grown.Next()
		var events []store.Event
		events, err = s.daemon.Store.Events(ctx, tenant, after, eventsPerRead)
		if err != nil || len(events) > 0 && r.who.Lapsed(ctx) {
			return
		}
		if len(events) > 0 {
			after = events[len(events)-1].Number
			err = send(formatEvents(events, r.who.Role()))
			continue
		}
		if err = send([]byte(":\n\n")); err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-grown:
		case <-time.After(heartbeat):
		}
	}
}

func formatEvents(events []store.Event, role string) (text []byte) {
	for _, e := range events {
		if e.Type != store.AlertEvent || role != op.RoleAgent {
			data, _ := json.Marshal(e) // plain values always encode
			text = fmt.Appendf(text, "id: %d\nevent: %s\ndata: %s\n\n", e.Number, e.Type, data)
		}
	}
	return text
}
