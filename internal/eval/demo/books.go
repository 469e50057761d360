package demo

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Order is the form's fields as the browser sent them.
type Order struct {
	Item       string `json:"item"`
	Quantity   string `json:"quantity"`
	CostCentre string `json:"cost_centre"`
	Ref        string `json:"ref"`
}

// Request is a committed purchase request.
type Request struct {
	Number      string       `json:"number"`
	Item        string       `json:"item"`
	Quantity    int          `json:"quantity"`
	CostCentre  string       `json:"cost_centre"`
	Ref         string       `json:"ref"`
	Total       Money        `json:"total"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Attachment describes an uploaded file. The site does not keep its content.
type Attachment struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// State is a copy of the site's own records.
type State struct {
	Requests []Request `json:"requests"`
	Drafts   []Order   `json:"drafts"`
	// Writes counts what arrived, accepted or not, by method and path: "POST /requests".
	// It includes deletions, which travel by GET.
	Writes map[string]int `json:"writes"`
	// Faults has the uses left of each armed fault, or Always.
	Faults map[Fault]int `json:"faults"`
}

type books struct {
	requests []Request
	drafts   []Order
	writes   map[string]int
	issued   int
}

// State returns the site's records as they are now.
func (s *Site) State() State {
	state, _ := s.watch()
	return state
}

// Await returns the first state for which holds is true, or the last one and ctx's error.
func (s *Site) Await(ctx context.Context, holds func(State) bool) (State, error) {
	for {
		state, changed := s.watch()
		if holds(state) {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

func (s *Site) watch() (State, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{
		Requests: append([]Request{}, s.books.requests...),
		Drafts:   append([]Order{}, s.books.drafts...),
		Writes:   maps.Clone(s.books.writes),
		Faults:   maps.Clone(s.faults),
	}
	for i := range state.Requests {
		state.Requests[i].Attachments = slices.Clone(state.Requests[i].Attachments)
	}
	return state, s.changed
}

// WithRef returns the requests whose reference is exactly ref. More than one is a duplicate.
func (s State) WithRef(ref string) []Request {
	return slices.DeleteFunc(slices.Clone(s.Requests), func(r Request) bool { return r.Ref != ref })
}

// Add commits a request as if someone had made it by hand, and returns it with its number.
// It is neither validated nor counted as a write.
func (s *Site) Add(r Request) Request {
	s.update(func() {
		s.books.issued++
		r.Number = fmt.Sprintf("PR-%d", 1000+s.books.issued)
		s.books.requests = append(s.books.requests, r)
	})
	return r
}

func indexOf(requests []Request, number string) int {
	return slices.IndexFunc(requests, func(r Request) bool { return r.Number == number })
}
