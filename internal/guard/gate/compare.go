package gate

import (
	"fmt"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
)

// maxDifferences keeps a list of differences short enough to be read.
const maxDifferences = 12

func brief(text string) string { return op.Quote(op.Clip(text, 80)) }

func sameValue(a, b string) bool { return fields.Same(a, b) || fields.Same(b, a) }

// changes says how a list of fields has changed.
func changes(since string, before, now []op.Field) []string {
	values := func(list []op.Field) map[string]string {
		joined := map[string]string{}
		for _, f := range list {
			if earlier, repeated := joined[f.Name]; repeated {
				f.Value = earlier + ", " + f.Value
			}
			joined[f.Name] = f.Value
		}
		return joined
	}
	was, is := values(before), values(now)
	var found []string
	told := map[string]bool{}
	for _, f := range slices.Concat(now, before) {
		old, had := was[f.Name]
		current, has := is[f.Name]
		switch {
		case told[f.Name], had && has && old == current:
		case len(found) == maxDifferences:
			return append(found, "more has changed "+since)
		case !had:
			found = append(found, fmt.Sprintf("%s is new %s: %s", op.Token(f.Name), since, brief(current)))
		case !has:
			found = append(found, fmt.Sprintf("%s is gone %s; it was %s", op.Token(f.Name), since, brief(old)))
		default:
			found = append(found,
				fmt.Sprintf("%s has changed %s, from %s to %s", op.Token(f.Name), since, brief(old), brief(current)))
		}
		told[f.Name] = true
	}
	return found
}

// disagreements finds the numbers and addresses that a request sends and that
// the page's fields of the same name do not show. Other text is left alone,
// since a page shows a label where a request sends a code.
func disagreements(sent, shown []op.Field) []string {
	var found []string
	for _, f := range sent {
		if isOneOfLines(f, sent) || len(found) == maxDifferences {
			continue
		}
		if other, ok := contradiction(f, shown); ok {
			found = append(found, fmt.Sprintf("the request sends %s=%s, but the page shows %s as %s",
				op.Token(f.Name), op.Token(f.Value), brief(other.Name), brief(other.Value)))
		}
	}
	return found
}

// contradiction is the first of the page's like-named fields that has another number or address than f,
// unless one of them agrees with f.
func contradiction(f op.Field, shown []op.Field) (other op.Field, found bool) {
	_, isNumber := fields.Number(f.Value)
	isAddress := strings.Contains(f.Value, "@") && !strings.ContainsAny(f.Value, " \n")
	if !isNumber && !isAddress {
		return op.Field{}, false
	}
	for _, p := range shown {
		if !namesAlike(f.Name, p.Name) {
			continue
		}
		var sameKind, agrees bool
		if isNumber {
			numbers := numbersIn(p.Value)
			sameKind = len(numbers) > 0
			agrees = slices.ContainsFunc(numbers, func(n string) bool { return sameValue(n, f.Value) })
		} else {
			addresses := strings.FieldsFunc(strings.ToLower(p.Value), separatesAddresses)
			sameKind = strings.Contains(p.Value, "@")
			agrees = slices.Contains(addresses, strings.ToLower(f.Value))
		}
		if agrees {
			return op.Field{}, false
		}
		if sameKind && !found {
			other, found = p, true
		}
	}
	return other, found
}

// isOneOfLines reports whether other items of a list have the same field. A page's one such field shows only one.
func isOneOfLines(f op.Field, sent []op.Field) bool {
	name := fields.Field{Path: f.Name}.Name()
	return strings.Contains(f.Name, "[") && slices.ContainsFunc(sent, func(other op.Field) bool {
		return other.Name != f.Name && strings.Contains(other.Name, "[") &&
			fields.Field{Path: other.Name}.Name() == name
	})
}

func separatesAddresses(r rune) bool { return strings.ContainsRune(" \n<>(),;", r) }

// namesAlike reports whether a request's field and a page's label name the same thing.
func namesAlike(path, label string) bool {
	normal := func(name string) []string {
		words := fields.Words(name)
		for i, word := range words {
			switch word {
			case "total", "sum", "price":
				words[i] = "amount"
			case "qty":
				words[i] = "quantity"
			case "to", "payee", "email":
				words[i] = "recipient"
			}
		}
		return words
	}
	name, shown := normal(fields.Field{Path: path}.Name()), normal(label)
	return len(name) > 0 && !slices.ContainsFunc(name, func(word string) bool { return !slices.Contains(shown, word) })
}

// numbersIn returns each number in text, as read with a decimal point and with a decimal comma.
func numbersIn(text string) []string {
	text = strings.NewReplacer("\u00a0", "", "\u202f", "", "'", "").Replace(text)
	var numbers []string
	for run := range strings.FieldsFuncSeq(text,
		func(r rune) bool { return !strings.ContainsRune("0123456789.,-", r) }) {
		run = strings.TrimRight(strings.TrimLeft(run, ".,"), ".,-")
		for _, marks := range [][2]string{{",", "."}, {".", ","}} {
			whole, fraction, hasFraction := strings.Cut(run, marks[1])
			groups := strings.Split(whole, marks[0])
			if slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 }) {
				continue
			}
			number := strings.Join(groups, "")
			if hasFraction {
				number += "." + fraction
			}
			if _, ok := fields.Number(number); ok {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}
