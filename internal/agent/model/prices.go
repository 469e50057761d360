package model

import (
	"math"
	"strconv"
	"strings"

	"belay/internal/op"
)

// PricesHint says how prices are written.
const PricesHint = "Give US dollars for a million tokens, as in --prices input=3,output=15,cache_read=0.3,cache_write=3.75"

// Prices are in US dollars for a million tokens.
type Prices struct{ Input, Output, CacheRead, CacheWrite float64 }

func parsePrices(text string, chargesForWrites bool) (*Prices, error) {
	const maxPrice = 1e6 // a dollar a token; far more would overflow the sums

	p := &Prices{-1, -1, -1, -1}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		price := map[string]*float64{
			"input":       &p.Input,
			"output":      &p.Output,
			"cache_read":  &p.CacheRead,
			"cache_write": &p.CacheWrite,
		}[name]
		number, err := strconv.ParseFloat(value, 64)
		if price == nil || *price >= 0 || err != nil || number < 0 || math.IsNaN(number) || number > maxPrice {
			return nil, op.Invalid("bad_argument", "%s is not a price, or is given twice", op.Quote(pair)).
				WithHint(PricesHint)
		}
		*price = number
	}
	switch {
	case p.Input < 0 || p.Output < 0:
		return nil, op.Invalid("bad_argument", "the prices need both input and output").WithHint(PricesHint)
	case p.CacheWrite < 0 && chargesForWrites:
		return nil, op.Invalid("bad_argument", "the prices need cache_write, which at this provider is more than input").
			WithHint(PricesHint)
	}
	for _, price := range []*float64{&p.CacheRead, &p.CacheWrite} {
		if *price < 0 {
			*price = p.Input
		}
	}
	return p, nil
}

// Of is the cost of u.
func (p Prices) Of(u op.Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// Afford is how many tokens of reply, up to maxTokens, a sum pays for after a prompt at the highest rate.
func (p Prices) Afford(dollars float64, prompt, maxTokens int) int {
	left := dollars*1e6 - float64(prompt)*max(p.Input, p.CacheRead, p.CacheWrite)
	switch {
	case left < 0:
		return 0
	case left >= float64(maxTokens)*p.Output:
		return maxTokens
	}
	return int(left / p.Output)
}
