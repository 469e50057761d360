package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// controls serves the Go methods of Site over HTTP. Each call answers with the new State.
func (s *Site) controls() http.Handler {
	mux := http.NewServeMux()
	for pattern, apply := range map[string]func(*http.Request) error{
		"GET /_demo/state":          func(*http.Request) error { return nil },
		"POST /_demo/reset":         func(*http.Request) error { s.Reset(); return nil },
		"POST /_demo/expire-logins": func(*http.Request) error { s.ExpireLogins(); return nil },
		"POST /_demo/requests":      s.addFrom,
		"POST /_demo/look":          s.setLookFrom,
		"POST /_demo/delay":         s.setDelayFrom,
		"POST /_demo/faults/{name}": s.armFrom,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			// An agent under test must not read the answers or move the switches from its browser.
			if r.Header.Get("Sec-Fetch-Site") != "" || r.Header.Get("Origin") != "" {
				http.Error(w, "/_demo/ does not answer browsers; use curl", http.StatusForbidden)
			} else if err := apply(r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			} else {
				writeJSON(w, s.State())
			}
		})
	}
	return mux
}

func (s *Site) armFrom(r *http.Request) error {
	fault, err := ParseFault(r.PathValue("name"))
	if err != nil {
		return err
	}
	times := Always
	if text := r.FormValue("times"); text != "" {
		times, err = strconv.Atoi(text)
		if err != nil || times < 0 {
			return fmt.Errorf("times is %q; give a count, 0 to disarm, or leave it out for always", text)
		}
	}
	s.Arm(fault, times)
	return nil
}

func (s *Site) setDelayFrom(r *http.Request) error {
	delay, err := time.ParseDuration(r.FormValue("for"))
	if err != nil || delay < 0 {
		return errors.New("give a duration, as in for=10s")
	}
	s.SetDelay(delay)
	return nil
}

func (s *Site) addFrom(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return err
	}
	q := s.State().quote(orderFrom(r.Form))
	if q.Problem != "" {
		return errors.New(s.view.text(q.Problem))
	}
	s.Add(q.Request)
	return nil
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has left
}
