package gate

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
	mostPrivate = 4 << 20
	mostOpen    = 1 << 20
)

// passage is one squashed line that an agent read on a site, or gave to it.
type passage struct {
	at   unique.Handle[place]
	text string
}

type place struct {
	party  string
	origin policy.Origin
	common bool // it was known with no sign-in: a public page showed it, or the agent typed it
}

// shelf keeps passages, each with the moment at which it was first seen, and forgets the oldest.
type shelf struct {
	order []passage
	seen  map[passage]int
	size  int
}

func (s *shelf) add(p passage, moment, most int) {
	const overhead = 96 // its entries in order and seen
	if _, known := s.seen[p]; known || len(p.text) < shortestNumber {
		return
	}
	if s.seen == nil {
		s.seen = map[passage]int{}
	}
	s.order, s.seen[p], s.size = append(s.order, p), moment, s.size+len(p.text)+overhead
	for s.size > most {
		oldest := s.order[0]
		delete(s.seen, oldest)
		s.order, s.size = s.order[1:], s.size-len(oldest.text)-overhead
	}
}

// readings is what one tenant's agents have read and typed, in all their sessions. It is never stored.
type readings struct {
	mu      sync.Mutex
	moment  int
	private shelf             // read while signed in
	open    shelf             // what each party has itself shown or been given
	tails   map[string]string // the end of what was last typed, by party
}

func (r *readings) keep(on *shelf, most int, at place, text string) {
	p := passage{at: unique.Make(at)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moment++
	for line := range strings.Lines(text) {
		p.text = squash(line)
		on.add(p, r.moment, most)
	}
}

// joined is text after the end of what the party was last given, as a secret may be typed a key at a time.
func (r *readings) joined(party, text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tails[party] + " " + text
}

func (r *readings) gave(party, text string) {
	text = r.joined(party, text)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.moment++
	for _, reading := range decodings(text) {
		r.open.add(passage{unique.Make(place{party: party, common: true}), squash(reading)}, r.moment, mostOpen)
	}
	if r.tails == nil {
		r.tails = map[string]string{}
	}
	tail := []rune(squash(text))
	r.tails[party] = string(tail[max(0, len(tail)-shortestProse):])
}

// sources returns the origins whose private text would be news to the party. Text
// that the party has shown or been given is not, nor is what was known before it was read there.
func (r *readings) sources(party, text string) (origins []policy.Origin) {
	pieces := piecesOf(r.joined(party, text))
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(pieces) == 0 || len(r.private.order) == 0 {
		return nil
	}
	search, found := newFinder(pieces), map[string][]passage{}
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
			if in, at := found[piece], p.at.Value(); in != nil &&
				(at.party == party || at.common && r.open.seen[p] < r.private.seen[in[0]]) {
				delete(found, piece)
			}
		})
	}
	for _, passages := range found {
		for _, p := range passages {
			if origin := p.at.Value().origin; !slices.Contains(origins, origin) {
				origins = append(origins, origin)
			}
		}
	}
	slices.SortFunc(origins, func(a, b policy.Origin) int { return strings.Compare(a.String(), b.String()) })
	return origins
}

// showed reports whether a signed-in page spelled out the whole of text on one line.
func (r *readings) showed(text string) bool {
	text = squash(text)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.private.order, func(p passage) bool { return strings.Contains(p.text, text) })
}
