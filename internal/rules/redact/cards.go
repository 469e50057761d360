package redact

import (
	"iter"
	"strings"
)

const (
	minCardDigits = 13
	maxCardDigits = 19
)

// Cards hides all but the last four digits of each payment card number.
func Cards(text string) string {
	var out []byte
	for places := range cardsIn(text) {
		if out == nil {
			out = []byte(text)
		}
		for _, place := range places[:len(places)-4] {
			out[place] = '*'
		}
	}
	if out == nil {
		return text
	}
	return string(out)
}

// cardsIn yields the places of the digits of each card number in text.
func cardsIn(text string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for i := 0; i < len(text); i++ {
			if !isDigit(text[i]) || !startsNumber(text, i) {
				continue
			}
			places := cardAt(text, i)
			if places == nil {
				continue
			}
			if !yield(places) {
				return
			}
			i = places[len(places)-1]
		}
	}
}

// HasCard reports whether text holds a payment card number.
func HasCard(text string) bool { return Cards(text) != text }

// startsNumber leaves out the middle of an identifier and of a decimal.
func startsNumber(text string, i int) bool {
	if i >= 2 && text[i-1] == '.' && isDigit(text[i-2]) {
		return false
	}
	escaped := i >= 2 && text[i-2] == '\\' || i >= 3 && text[i-3] == '%'
	return escaped || !joined(text, i)
}

// cardAt returns the place of each digit of the card that starts at i, if any.
func cardAt(text string, i int) []int {
	var (
		places             [maxCardDigits]int
		digits             [maxCardDigits]byte
		count, group, best int
	)
	for i < len(text) && isDigit(text[i]) && count < maxCardDigits {
		places[count], digits[count] = i, text[i]
		count, group, i = count+1, group+1, i+1
		if joined(text, i) {
			continue
		}
		if count >= minCardDigits && issued(string(digits[:count])) && luhn(digits[:count]) {
			best = count
		}
		// Cards are printed in groups of four to six, which a row of figures is not.
		if group < 4 || group > 6 || group == count && group != 4 {
			break
		}
		group, i = 0, i+separatorLength(text[i:])
	}
	if best == 0 {
		return nil
	}
	return append([]int(nil), places[:best]...)
}

func separatorLength(text string) int {
	for _, separator := range [...]string{" - ", " ", "-", "+", ".", "%20", "\u00a0", `\u00a0`, "&nbsp;", "\u2009",
		"\u202f", "–"} {
		if strings.HasPrefix(text, separator) {
			return len(separator)
		}
	}
	return 0
}

// issued reports whether a card network issues numbers of this start and length.
func issued(number string) bool {
	n := len(number)
	within := func(low, high string) bool { return low <= number[:len(low)] && number[:len(low)] <= high }
	switch {
	case within("4", "4"): // Visa; 13 digits is retired, and is the length of a barcode
		return n == 16 || n == 19
	case within("51", "55"), within("2221", "2720"), within("2200", "2204"): // Mastercard, Mir
		return n == 16
	case within("34", "34"), within("37", "37"): // American Express
		return n == 15
	case within("300", "305"), within("36", "36"), within("38", "39"): // Diners Club
		return n == 14 || n == 16
	case within("3528", "3589"),
		within("6011", "6011"),
		within("62", "62"),
		within("644", "659"): // JCB, Discover, UnionPay
		return n >= 16
	default: // Maestro
		return n >= 16 &&
			(within("5018", "5018") || within("5020", "5020") || within("5038", "5038") || within("6304", "6304") ||
				within("6759", "6763"))
	}
}

func luhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		n := int(digit - '0')
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}
