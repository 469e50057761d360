// Package picture draws on screenshots: the refs of controls, and covers over
// secrets. It must never touch a page.
package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// Box is a rectangle in a picture's pixels.
type Box struct {
	X, Y, Width, Height float64
	Ref                 int
}

func (b Box) rectangle() image.Rectangle {
	return image.Rect(int(math.Floor(b.X)), int(math.Floor(b.Y)), int(math.Ceil(b.X+b.Width)),
		int(math.Ceil(b.Y+b.Height)))
}

// Annotate outlines and numbers marks on a PNG, and blacks out covers.
func Annotate(source []byte, marks, covers []Box) (result []byte, width, height int, err error) {
	if len(marks)+len(covers) == 0 {
		size, err := png.DecodeConfig(bytes.NewReader(source))
		return source, size.Width, size.Height, err
	}
	decoded, err := png.Decode(bytes.NewReader(source))
	if err != nil {
		return nil, 0, 0, err
	}
	canvas := image.NewRGBA(decoded.Bounds())
	draw.Draw(canvas, canvas.Rect, decoded, image.Point{}, draw.Src)
	for _, cover := range covers {
		paint(canvas, cover.rectangle().Inset(-1), color.Black)
	}
	for _, mark := range marks {
		if area := mark.rectangle(); mark.Width > 0 && area.Overlaps(canvas.Rect) {
			drawMark(canvas, area, "@e"+strconv.Itoa(mark.Ref))
		}
	}
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, canvas)
	return out.Bytes(), canvas.Rect.Dx(), canvas.Rect.Dy(), err
}

func drawMark(canvas *image.RGBA, area image.Rectangle, label string) {
	ink, face := color.RGBA{R: 0xd1, G: 0x0f, B: 0x5c, A: 0xff}, basicfont.Face7x13
	inner := area.Inset(1)
	for _, edge := range []image.Rectangle{
		image.Rect(area.Min.X, area.Min.Y, area.Max.X, inner.Min.Y),
		image.Rect(area.Min.X, inner.Max.Y, area.Max.X, area.Max.Y),
		image.Rect(area.Min.X, area.Min.Y, inner.Min.X, area.Max.Y),
		image.Rect(inner.Max.X, area.Min.Y, area.Max.X, area.Max.Y),
	} {
		paint(canvas, edge, ink)
	}
	// At the top right, a tag hides neither the control nor the label above its left end.
	width := face.Advance*len(label) + 3
	corner := image.Pt(max(min(area.Max.X, canvas.Rect.Max.X)-width, 0), max(area.Min.Y-face.Height, 0))
	paint(canvas, image.Rectangle{Min: corner, Max: corner.Add(image.Pt(width, face.Height))}, ink)
	pen := font.Drawer{Dst: canvas, Src: image.White, Face: face, Dot: fixed.P(corner.X+2, corner.Y+face.Ascent-1)}
	pen.DrawString(label)
}

func paint(canvas *image.RGBA, area image.Rectangle, ink color.Color) {
	draw.Draw(canvas, area, image.NewUniform(ink), image.Point{}, draw.Src)
}
