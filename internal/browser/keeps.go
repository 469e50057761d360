package browser

import (
	"math/big"
	"slices"
	"strings"
	"unicode"
)

// Keeps reports whether a field that was given wanted and now holds held has
// kept it. A mask may add or drop separators, or change case, but a number must
// keep its value and text must keep its signs.
func Keeps(wanted, held string, editor bool) bool {
	wanted = strings.ReplaceAll(wanted, "\r\n", "\n")
	if held == wanted {
		return true
	}
	if editor { // its blocks and indents are its own
		return strings.Join(strings.Fields(held), " ") == strings.Join(strings.Fields(wanted), " ")
	}
	if asked, ok := decimal(wanted); ok {
		bare := strings.TrimFunc(held,
			func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) || r == '%' })
		got, isNumber := decimal(bare)
		if isNumber && asked.Cmp(got) == 0 && !strings.HasPrefix(wanted, "0") {
			return true
		}
		if isNumber && (!asked.IsInt() || asked.Sign() != got.Sign()) {
			return asked.Cmp(got) == 0
		}
		if !strings.Contains(wanted, ".") && !strings.HasPrefix(wanted, "0") &&
			hasCents(bare) { // a mask for money has made 1.00 of 100
			return false
		}
	}
	essence := func(s string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || strings.ContainsRune("-./,:()_+'", r) || unicode.Is(unicode.Sc, r) {
				return -1
			}
			return unicode.ToLower(r)
		}, s)
	}
	if essence(wanted) == "" || essence(wanted) != essence(held) {
		return false
	}
	return !strings.ContainsFunc(wanted, unicode.IsLetter) ||
		isSubsequence(strings.ToLower(strings.Join(strings.Fields(wanted), "")), strings.ToLower(held))
}

// KeepsPart reports whether the lines that an editor draws are all lines of wanted, in its order, and end as it does.
func KeepsPart(wanted, drawn string) bool {
	rest := strings.Join(strings.Fields(wanted), " ")
	lines := strings.Split(strings.TrimSpace(drawn), "\n")
	for _, line := range slices.Backward(lines) {
		line = strings.Join(strings.Fields(line), " ")
		at := strings.LastIndex(rest, line)
		if at < 0 {
			return false
		}
		rest = rest[:at]
	}
	last := strings.Join(strings.Fields(lines[len(lines)-1]), " ")
	return last != "" && strings.HasSuffix(strings.Join(strings.Fields(wanted), " "), last)
}

// decimal reads a number written with a point, and perhaps with commas between its thousands.
func decimal(s string) (*big.Rat, bool) {
	whole, fraction, _ := strings.Cut(s, ".")
	for i, group := range strings.Split(whole, ",") {
		if i > 0 && len(group) != 3 {
			return nil, false
		}
	}
	whole = strings.ReplaceAll(whole, ",", "")
	digits := strings.TrimPrefix(whole, "-") + fraction
	if len(digits) > 40 || strings.Trim(digits, "0123456789") != "" {
		return nil, false
	}
	return new(big.Rat).SetString(whole + "." + fraction)
}

// hasCents reports whether s is a number with one or two digits after its decimal point or comma.
func hasCents(s string) bool {
	mark := strings.LastIndexAny(s, ".,")
	if decimals := len(s) - mark - 1; mark < 0 || decimals < 1 || decimals > 2 {
		return false
	}
	if s[mark] == ',' {
		s = strings.NewReplacer(",", ".", ".", ",").Replace(s)
	}
	_, isNumber := decimal(s)
	return isNumber
}

func isSubsequence(part, whole string) bool {
	for _, r := range part {
		var found bool
		_, whole, found = strings.Cut(whole, string(r))
		if !found {
			return false
		}
	}
	return true
}
