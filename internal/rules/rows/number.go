package rows

import (
	"fmt"
	"strings"
)

// number returns a cell as a plain decimal number.
func number(text string, k kind, style notation) (any, error) {
	point, byPoint := readNumber(text, '.')
	comma, byComma := readNumber(text, ',')
	switch {
	case !byPoint && !byComma:
		return nil, fmt.Errorf("%s is not a number; write digits only, with no unit or currency", shown(text))
	case !byComma, point == comma, byPoint && style.decimal == '.':
		return point, nil
	case !byPoint, style.decimal == ',':
		return comma, nil
	}
	// It has one mark with three digits after it, and no other cell shows what that means.
	mark, fraction, thousands := '.', point, comma
	if strings.Contains(text, ",") {
		mark, fraction, thousands = ',', comma, point
	}
	switch {
	case style.decimal == mixed:
	case mark == '.' && style.usual == '.':
		return fraction, nil // the standard form, in a file of the standard kind
	case k == integerKind && mark != style.usual && !strings.HasSuffix(text, "000"):
		return thousands, nil
	}
	if short := strings.TrimRight(fraction, "0"); short != fraction {
		fraction = strings.TrimSuffix(short, ".")
	} else {
		fraction += "0"
	}
	return nil, fmt.Errorf("%s can be read two ways; write %s or %s", shown(text), thousands,
		strings.Replace(fraction, ".", string(mark), 1))
}

// decimalMark returns the only decimal mark by which a text is a number, or 0.
func decimalMark(text string) rune {
	_, byPoint := readNumber(text, '.')
	switch _, byComma := readNumber(text, ','); {
	case byPoint == byComma:
		return 0
	case byPoint:
		return '.'
	}
	return ','
}

// readNumber reads a text whose decimal mark is known. Thousands may be set off by the
// other mark, a space or an apostrophe.
func readNumber(text string, mark rune) (string, bool) {
	sign := ""
	if rest := strings.TrimLeft(text, "-−"); rest != text && len([]rune(text))-len([]rune(rest)) == 1 {
		sign, text = "-", rest
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	text, exponent, scientific := strings.Cut(strings.ToLower(text), "e")
	if scientific {
		if !digits(strings.TrimPrefix(strings.TrimPrefix(exponent, "+"), "-")) {
			return "", false
		}
		exponent = "e" + exponent
	}
	whole, fraction, _ := strings.Cut(text, string(mark))
	if at := strings.IndexAny(whole, ".,'’ \u00a0\u202f\u2009"); at >= 0 {
		groups := strings.Split(whole, string([]rune(whole[at:])[0]))
		if scientific || !grouped(groups) {
			return "", false
		}
		whole = strings.Join(groups, "")
	}
	if !digits(whole + fraction) {
		return "", false
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return sign + whole + fraction + exponent, true
}

// grouped reports whether digits are in threes, or as in India's 12,34,567.
func grouped(groups []string) bool {
	first, middle, last := groups[0], groups[1:len(groups)-1], groups[len(groups)-1]
	for _, group := range middle {
		if len(group) != len(middle[0]) || len(group) < max(2, len(first)) || len(group) > 3 {
			return false
		}
	}
	return first != "" && first[0] != '0' && len(first) <= 3 && len(last) == 3
}
