package fields

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"640", " -0.50", "6.4e2", "1,200", "0x10", "1/3", "1e999", "010"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if number, ok := Number(text); ok {
			got, _ := number.Float64()
			if want, err := strconv.ParseFloat(
				strings.TrimSpace(text), 64,
			); got != want ||
				err != nil && !math.IsInf(want, 0) {
				t.Fatalf("%q is read as %v, and by strconv as %v, %v", text, got, want, err)
			}
		}
	})
}
