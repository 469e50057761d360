package model

import (
	"math"
	"testing"
)

func FuzzPrices(f *testing.F) {
	f.Add("input=3,output=15,cache_read=0.3", 0.5)
	f.Add("input=1e308, output=0", 1e9)
	f.Fuzz(func(t *testing.T, text string, dollars float64) {
		if p, err := parsePrices(text, false); err == nil && !math.IsNaN(dollars) && math.Abs(dollars) < 1e12 {
			room := p.Afford(dollars, 1000, 4096)
			if room < 0 || room > 4096 || math.IsInf(p.Input*1e9+p.Output*1e9, 0) {
				t.Fatalf("%+v and $%g give room for %d tokens, or a cost that cannot be stored", p, dollars, room)
			}
		}
	})
}
