// Package modeltest is a scripted stand-in for a model's API, on loopback. It
// fails the test on any request that the real API documents as an error. It
// must never be taken as evidence of how well a model does a task.
package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Key is the only key that a Server takes.
const Key = "sk-stand-in-0123456789abcdef"

// Call is a scripted use of a tool. Arguments are JSON, or for chat completions any text.
type Call struct{ Name, Arguments string }

// Turn is one scripted answer: a reply, or a Fault.
type Turn struct {
	Text  string
	Calls []Call
	Fault Fault
	// Unmetered leaves out the usage.
	Unmetered bool
	// Reasoning is tokens that chat completions have in their total alone.
	Reasoning int
	// Before runs when the turn's request has come.
	Before func(*http.Request)
}

// Fault is an answer other than a whole reply.
type Fault string

// The faults.
const (
	CutOff      Fault = "cut off"
	Refusal     Fault = "refusal"
	RateLimit   Fault = "rate limit" // with a retry-after of 1
	Overload    Fault = "overload"
	FullContext Fault = "full context"
	Quota       Fault = "quota"
	BadRequest  Fault = "bad request" // its message repeats the key
)

// Seen is what one request held.
type Seen struct {
	Body      string
	Tools     []string
	Latest    string // the text after the model's last reply
	Replies   int    // how many of the model's replies it had
	Images    int
	MaxTokens int
}

// Server speaks one API. A token is four bytes of the request.
type Server struct {
	URL string
	// Unlisted makes it a server with no list of models.
	Unlisted bool

	t        testing.TB
	provider string
	mu       sync.Mutex
	script   []Turn
	seen     []Seen
	issued   map[string]string // each reply, by the digest of what came before it and its own id
	cached   map[string]bool
	serial   int
}

// New serves the Messages API if provider is "anthropic", and otherwise chat completions.
// For "openai" those take no tools, as with its newest models, and it serves the Responses API too.
func New(t testing.TB, provider string, script ...Turn) *Server {
	s := &Server{t: t, provider: provider, script: script, issued: map[string]string{}, cached: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Then adds to the script.
func (s *Server) Then(turns ...Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, turns...)
}

// Seen lists the requests for a reply so far.
func (s *Server) Seen() []Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

type object = map[string]any

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, path, check := r.Header.Get("Authorization"), "/v1/chat/completions", s.checkChat
	if s.provider == "anthropic" {
		key, path, check = "Bearer "+r.Header.Get("X-Api-Key"), "/v1/messages", s.checkMessages
	}
	if s.provider == "openai" && r.URL.Path == "/v1/responses" {
		path, check = r.URL.Path, s.checkResponses
	}
	listing := r.Method == http.MethodGet && r.URL.Path == "/v1/models"
	switch {
	case listing && s.Unlisted:
		http.NotFound(w, r)
		return
	case key != "Bearer "+Key:
		s.fail(w, http.StatusUnauthorized, "authentication_error", "invalid_api_key",
			"Incorrect API key provided: "+key)
		return
	case listing:
		answer(w, http.StatusOK, object{"data": []object{{"id": "stand-in"}}})
		return
	}
	body, _ := io.ReadAll(r.Body)
	if s.provider == "openai" && path != "/v1/responses" && bytes.Contains(body, []byte(`"tools"`)) {
		s.fail(w, http.StatusBadRequest, "invalid_request_error", "", toolsNeedResponses)
		return
	}
	seen := Seen{Body: string(body)}
	reply, err := check(body, &seen)
	switch {
	case r.Method != http.MethodPost || r.URL.Path != path || r.Header.Get("Content-Type") != "application/json":
		err = fmt.Errorf("%s %s is not a POST of JSON to %s", r.Method, r.URL, path)
	case s.provider == "anthropic" && r.Header.Get("Anthropic-Version") != "2023-06-01":
		err = fmt.Errorf("anthropic-version is required")
	case bytes.Contains(body, []byte(Key)):
		err = fmt.Errorf("the key is in the conversation")
	case err == nil && len(s.script) == 0:
		err = fmt.Errorf("the script has ended, and the model is told: %s", seen.Latest)
	}
	if err != nil {
		s.t.Errorf("request %d: %v", len(s.seen)+1, err)
		s.fail(w, http.StatusBadRequest, "invalid_request_error", "", err.Error())
		return
	}
	turn := s.script[0]
	s.script, s.seen = s.script[1:], append(s.seen, seen)
	if turn.Before != nil {
		s.mu.Unlock()
		turn.Before(r)
		s.mu.Lock()
	}
	if !s.refuse(w, turn.Fault) {
		message := reply(turn)
		if turn.Unmetered {
			delete(message, "usage")
		}
		answer(w, http.StatusOK, message)
	}
}

func (s *Server) refuse(w http.ResponseWriter, fault Fault) bool {
	switch anthropic := s.provider == "anthropic"; {
	case fault == RateLimit:
		w.Header().Set("Retry-After", "1")
		s.fail(w, http.StatusTooManyRequests, "rate_limit_error", "rate_limit_exceeded", "Rate limit reached")
	case fault == Overload && anthropic:
		s.fail(w, 529, "overloaded_error", "", "Overloaded")
	case fault == Overload:
		s.fail(w, http.StatusServiceUnavailable, "server_error", "", "The engine is overloaded")
	case fault == FullContext && anthropic:
		s.fail(w, http.StatusBadRequest, "invalid_request_error", "",
			"prompt is too long: 200251 tokens > 200000 maximum")
	case fault == FullContext:
		s.fail(w, http.StatusBadRequest, "invalid_request_error", "context_length_exceeded", "Your input is too long")
	case fault == Quota && anthropic:
		s.fail(w, http.StatusPaymentRequired, "billing_error", "", "No credit")
	case fault == Quota:
		s.fail(w, http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota", "No credit")
	case fault == BadRequest:
		s.fail(w, http.StatusBadRequest, "invalid_request_error", "", "This is not supported for "+Key)
	default:
		return false
	}
	return true
}

func (s *Server) fail(w http.ResponseWriter, status int, kind, code, message string) {
	if s.provider == "anthropic" {
		answer(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
	} else {
		answer(w, status,
			object{"error": object{"type": kind, "message": message, "code": cmp.Or[any](code, nil), "param": nil}})
	}
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (s *Server) id(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

func strictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// canonical spells a value the same way whatever its order and spacing.
func canonical(value any) string {
	data, _ := json.Marshal(value)
	var plain any
	_ = json.Unmarshal(data, &plain)
	data, _ = json.Marshal(plain)
	return string(data)
}
