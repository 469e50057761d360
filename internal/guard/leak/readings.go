// Package leak finds text that an agent read while signed in to one site in what it gives to another.
// What it keeps is bounded, and must never be stored.
package leak

import (
	"slices"
	"strings"
	"sync"
	"unique"

	"belay/internal/rules/policy"
)

// How many bytes of squashed text are kept for a tenant. The two are apart so
// that reading public pages cannot push out what is private.
const (
	maxPrivate = 4 << 20
	maxOpen    = 1 << 20
)

// maxTails is for how many parties the end of what was typed is kept.
const maxTails = 1000

// line is one squashed line that an agent read on a site, or gave to it.
type line struct {
	at   unique.Handle[place]
	text string
}

type place struct {
	party  string
	origin policy.Origin
	common bool // it was known with no sign-in: a public page showed it, or the agent typed it
}

// textIndex keeps lines, each with the moment at which it was first seen, and forgets the oldest.
type textIndex struct {
	order []line
	seen  map[line]int
	size  int
}

func (s *textIndex) add(p line, moment, limit int) {
	const overhead = 96 // its entries in order and seen
	if _, known := s.seen[p]; known || len(p.text) < shortestNumber {
		return
	}
	if s.seen == nil {
		s.seen = map[line]int{}
	}
	s.order = append(s.order, p)
	s.seen[p] = moment
	s.size += len(p.text) + overhead
	for s.size > limit {
		oldest := s.order[0]
		delete(s.seen, oldest)
		s.order = s.order[1:]
		s.size -= len(oldest.text) + overhead
	}
}

// Readings is what one tenant's agents have read and typed, in all their sessions. It is never stored.
type Readings struct {
	mu      sync.Mutex
	moment  int
	private textIndex         // read while signed in
	open    textIndex         // what each party has itself shown or been given
	tails   map[string]string // the end of what was last typed, by party
}

// ReadPrivate notes text that the agent may have learned from a party's page while signed in to it.
func (r *Readings) ReadPrivate(party string, origin policy.Origin, text string) {
	r.keep(&r.private, maxPrivate, place{party: party, origin: origin}, text)
}

// PageShowed notes text that is no news to a party.
func (r *Readings) PageShowed(party, text string, signedIn bool) {
	r.keep(&r.open, maxOpen, place{party: party, common: !signedIn}, text)
}

func (r *Readings) keep(on *textIndex, limit int, at place, text string) {
	p := line{at: unique.Make(at)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moment++
	for raw := range strings.Lines(text) {
		p.text = squash(raw)
		on.add(p, r.moment, limit)
	}
}

// joined is text after the end of what the party was last given, as a secret may be typed a key at a time.
func (r *Readings) joined(party, text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tails[party] + " " + text
}

// Gave notes text that the agent has given to a party.
func (r *Readings) Gave(party, text string) {
	text = r.joined(party, text)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moment++
	for _, reading := range decodings(text) {
		r.open.add(line{unique.Make(place{party: party, common: true}), squash(reading)}, r.moment, maxOpen)
	}
	if r.tails == nil || len(r.tails) >= maxTails {
		r.tails = map[string]string{}
	}
	tail := []rune(squash(text))
	r.tails[party] = string(tail[max(0, len(tail)-shortestProse):])
}

// Find returns the origins whose private text would be news to the party. Text
// that the party has shown or been given is not, nor is what was known before it was read there.
func (r *Readings) Find(party, text string) (origins []policy.Origin) {
	pieces := piecesOf(r.joined(party, text))
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(pieces) == 0 || len(r.private.order) == 0 {
		return nil
	}
	search, found := newFinder(pieces), map[string][]line{}
	for _, p := range r.private.order {
		if p.at.Value().party != party {
			search.each(p.text, func(piece string) { found[piece] = append(found[piece], p) })
		}
	}
	if len(found) == 0 {
		return nil
	}
	for _, p := range r.open.order {
		search.each(p.text, func(piece string) {
			in, at := found[piece], p.at.Value()
			if in != nil && (at.party == party || at.common && r.open.seen[p] < r.private.seen[in[0]]) {
				delete(found, piece)
			}
		})
	}
	for _, lines := range found {
		for _, p := range lines {
			if origin := p.at.Value().origin; !slices.Contains(origins, origin) {
				origins = append(origins, origin)
			}
		}
	}
	slices.SortFunc(origins, func(a, b policy.Origin) int { return strings.Compare(a.String(), b.String()) })
	return origins
}

// Showed reports whether a signed-in page spelled out the whole of text on one line.
func (r *Readings) Showed(text string) bool {
	text = squash(text)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.private.order, func(p line) bool { return strings.Contains(p.text, text) })
}
