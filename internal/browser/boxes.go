package browser

import (
	"context"
	"slices"
	"strings"

	"belay/internal/op"
)

// Boxes describes a field that is split into several inputs.
type Boxes struct {
	Lengths []int // how many characters each takes
	Square  bool  // each is drawn for one character, whatever it would take
	Alike   bool  // their names differ only by a number
}

// Split deals text out to the boxes. It gives nil if the text is for the first alone, as boxes with names
// of their own are one field only for a text that fills them all.
func (b *Boxes) Split(text string) (pieces []string, err error) {
	if b == nil {
		return nil, nil
	}
	lengths := b.Lengths
	groups := strings.FieldsFunc(text, isSeparator)
	letters := []rune(strings.Join(groups, ""))
	if b.Square && len(letters) == len(lengths) && len(lengths) > 3 {
		lengths = slices.Repeat([]int{1}, len(lengths))
	}
	room, fits := 0, len(groups) == len(lengths)
	for i, length := range lengths {
		room += length
		fits = fits && len([]rune(groups[i])) <= length
	}
	switch {
	case fits:
		return groups, nil
	case len(letters) <= lengths[0], !b.Alike && len(letters) != room:
		return nil, nil
	case len(letters) > room:
		return nil, op.Failed("bad_value", "the field is %d boxes with room for %d characters, so nothing was typed",
			len(lengths), room).WithHint("It was given %d", len(letters))
	}
	for _, length := range lengths {
		length = min(length, len(letters))
		pieces, letters = append(pieces, string(letters[:length])), letters[length:]
	}
	return pieces, nil
}

// ReadBoxes says what each box of the split field holds.
func (f *Field) ReadBoxes(ctx context.Context) (boxes []Reading, err error) {
	err = f.world.call(ctx, "readBoxes", nil, &boxes)
	for i := range boxes {
		boxes[i].element = f.world.element(boxes[i].Line)
		boxes[i].Line = boxes[i].element.Line
	}
	return boxes, err
}

// FillBoxes gives each box its piece. It enters each itself, so that nothing rests on the page moving the keyboard.
func (f *Field) FillBoxes(ctx context.Context, pieces []string, stored bool) error {
	// A page that submits a full set must not be given one that is half old.
	for i := range slices.Backward(pieces) {
		if err := f.fillBox(ctx, i, "", false); err != nil {
			return err
		}
	}
	for i, piece := range pieces {
		if err := f.fillBox(ctx, i, piece, stored); err != nil {
			return afterInput(err)
		}
	}
	return nil
}

func (f *Field) fillBox(ctx context.Context, i int, piece string, stored bool) error {
	boxes, err := f.ReadBoxes(ctx)
	if err != nil || boxes[i].Held == piece {
		return err
	}
	f.BoxesTookText = piece != "" && i > 0 && boxes[i-1].Held != ""
	box, err := boxes[i].element.Enter(ctx, Entry{Replace: true, Secret: stored, InBoxes: true})
	if err == nil {
		err = box.ReplaceByKeys(ctx, piece, stored)
	}
	if err != nil {
		return err
	}
	return f.world.call(ctx, "twoFrames", nil, nil) // the page may be about to move the keyboard
}
