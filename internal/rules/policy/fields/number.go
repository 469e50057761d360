package fields

import (
	"math/big"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Number reads a plain decimal exactly: 640, -0.5, 6.4e2. It refuses separators
// and currency signs, because 1,200 is two different amounts in two countries.
func Number(s string) (*big.Rat, bool) {
	s = strings.TrimSpace(s)
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(s), "e")
	whole, fraction, _ := strings.Cut(unsigned(mantissa), ".")
	exponent = unsigned(exponent)
	if len(s) > 100 || !digits(whole+fraction) || hasExponent && (!digits(exponent) || len(exponent) > 3) {
		return nil, false
	}
	return new(big.Rat).SetString(s)
}

// Canonical returns the shortest decimal spelling of a number, such as 12.5 for 12.50, and any other text unchanged.
func Canonical(text string) string {
	number, ok := Number(text)
	if !ok {
		return text
	}
	places, _ := number.FloatPrec()
	return number.FloatString(places)
}

// Same reports whether two values are the same text or the same number. Line
// ends are equal, as forms send CRLF, and so are the two spellings of an accent.
// Digits with a leading zero or an exponent in want are an identifier, such as 007 or 12e3, and must match as text.
func Same(got, want string) bool {
	plain := func(s string) string { return norm.NFC.String(strings.ReplaceAll(s, "\r\n", "\n")) }
	if got == want || plain(got) == plain(want) {
		return true
	}
	if padded(got) || padded(want) || strings.ContainsAny(want, "eE+") {
		return false
	}
	a, ok := Number(got)
	b, ok2 := Number(want)
	return ok && ok2 && a.Cmp(b) == 0
}

func padded(s string) bool {
	s = unsigned(strings.TrimSpace(s))
	return len(s) > 1 && s[0] == '0' && s[1] != '.'
}

func unsigned(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

func digits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
