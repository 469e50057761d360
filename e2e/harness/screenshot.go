package harness

import (
	"bytes"
	"image/png"
	"os"
)

// RedPixels counts a screenshot's red pixels. The tests' pages draw secrets, and nothing else, in red.
func (b *Belay) RedPixels() (count int) {
	b.T.Helper()
	content, _ := os.ReadFile(b.OK("screenshot", "--out", "shot.png").File.Path)
	picture, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		b.T.Fatal(err)
	}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			red, green, blue, _ := picture.At(x, y).RGBA()
			if red > 0xf000 && green < 0x2000 && blue < 0x2000 {
				count++
			}
		}
	}
	return count
}
