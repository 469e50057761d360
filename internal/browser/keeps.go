package browser

import (
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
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
		return squash(held) == squash(wanted)
	}
	if sameDate(wanted, held) || sameAmount(wanted, held) {
		return true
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

// Completes reports whether a page has written wanted out in full, as a name with its address. was is the field's
// earlier text, which must not be what makes up the rest.
func Completes(wanted, held, was string) bool {
	words := func(s string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(s), isSeparator), " ") + " "
	}
	sought, has := words(wanted), words(held)
	once := strings.Contains(has, sought) && strings.Index(has, sought) == strings.LastIndex(has, sought)
	return strings.ContainsFunc(wanted, unicode.IsLetter) && once && len(has) > len(sought) &&
		strings.Contains(strings.ToLower(held), strings.ToLower(wanted)) && (was == "" || !strings.Contains(held, was))
}

// squash trims text, and makes one space of each run of white space in it.
func squash(text string) string { return strings.Join(strings.Fields(text), " ") }

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// sameAmount reports whether held is the number wanted as some country writes it, perhaps with a unit.
func sameAmount(wanted, held string) bool {
	asked, ok := decimal(wanted)
	if !ok || len(wanted) > 1 && wanted[0] == '0' && wanted[1] != '.' { // a code, whose zeros count
		return false
	}
	figure, unit := held, ""
	if end := strings.LastIndexFunc(held, unicode.IsDigit); end >= 0 {
		figure, unit = held[:end+1], held[end+1:]
	}
	if first, _ := utf8.DecodeRuneInString(unit); unicode.IsLetter(first) { // 5k is not 5
		return false
	}
	if code, rest, found := strings.Cut(figure, " "); found && !strings.ContainsFunc(code, isNotLetter) {
		figure = rest
	}
	figure = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) || r == '\'' {
			return -1
		}
		return r
	}, figure)
	if got, ok := decimal(figure); ok {
		return asked.Cmp(got) == 0
	}
	got, ok := decimal(strings.NewReplacer(",", ".", ".", ",").Replace(figure))
	return ok && asked.Cmp(got) == 0
}

func isNotLetter(r rune) bool { return !unicode.IsLetter(r) }

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// sameDate reports whether held is the date or time wanted with its zeros added, or an ISO date in a page's own order.
func sameDate(wanted, held string) bool {
	parts := func(s string) (numbers []string) {
		for _, part := range strings.FieldsFunc(s, isSeparator) {
			numbers = append(numbers, strings.TrimLeft(part, "0"))
		}
		return numbers
	}
	asked, got := parts(wanted), parts(held)
	if date, err := time.Parse(time.DateOnly, wanted); err == nil {
		for _, layout := range []string{"2 1 2006", "1 2 2006", "2 1 06", "1 2 06", "2006 1 2", "2 Jan 2006",
			"Jan 2 2006", "2 January 2006", "January 2 2006"} {
			if slices.Equal(parts(date.Format(layout)), got) {
				return true
			}
		}
	}
	isMoment := strings.ContainsAny(wanted, "/:") && !strings.ContainsFunc(wanted, unicode.IsLetter)
	return isMoment && len(asked) > 1 && len(held) > len(wanted) && slices.Equal(asked, got)
}

// KeepsPart reports whether the lines that an editor draws are all lines of wanted, in its order, and end as it does.
func KeepsPart(wanted, drawn string) bool {
	rest := squash(wanted)
	lines := strings.Split(strings.TrimSpace(drawn), "\n")
	for _, line := range slices.Backward(lines) {
		line = squash(line)
		at := strings.LastIndex(rest, line)
		if at < 0 {
			return false
		}
		rest = rest[:at]
	}
	last := squash(lines[len(lines)-1])
	return last != "" && strings.HasSuffix(squash(wanted), last)
}

// KeepsBlocks reports whether an editor's blocks hold wanted. It may have taken the mark that begins a line, such
// as "##" or "1.", for the kind of block.
func KeepsBlocks(wanted, held string) bool {
	has := strings.Fields(held)
	for line := range strings.Lines(wanted) {
		for i, word := range strings.Fields(line) {
			if len(has) > 0 && has[0] == word {
				has = has[1:]
			} else if i > 0 || !isBlockMark(word) {
				return false
			}
		}
	}
	return len(has) == 0
}

func isBlockMark(word string) bool {
	sign := strings.TrimLeft(word, "0123456789")
	return sign == "." || sign == ")" || strings.TrimFunc(word, isSeparator) == ""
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
