package redact

import "slices"

// Piece is a secret as some text spells it, and what stands in for it.
type Piece struct {
	Text string `json:"text"`
	Mask string `json:"mask"`
}

// Pieces lists the parts of text that are known values or card numbers, each once.
// It gives back nothing that text did not hold.
func (r *Redactor) Pieces(text string) (pieces []Piece) {
	add := func(piece Piece) {
		if !slices.Contains(pieces, piece) {
			pieces = append(pieces, piece)
		}
	}
	for _, m := range r.matches(text) {
		add(Piece{text[m.start:m.end], maskFor(m.name)})
	}
	for places := range cardsIn(text) {
		card := text[places[0] : places[len(places)-1]+1]
		add(Piece{card, Cards(card)})
	}
	return pieces
}

// Known is how many values the redactor has been told. It never falls.
func (r *Redactor) Known() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.known)
}
