package rows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"belay/internal/browser/snapshot"
)

// notation is what a file's plain cases show of how it writes numbers and dates.
// It decides the cells that could be read two ways.
type notation struct {
	decimal rune // '.' or ','; 0 if nothing shows it, or mixed
	usual   rune // the decimal mark that goes with the file's separator, if any
	order   rune // dayFirst or monthFirst; 0 if nothing shows it, or mixed
}

const mixed = -1

func (f *File) notation() notation {
	var style notation
	switch {
	case f.sheet != nil: // a number that was typed as text may be from anywhere
	case f.dialect == nil, f.dialect.separator == ',':
		style.usual = '.'
	case f.dialect.separator == ';':
		style.usual = ','
	}
	note := func(habit *rune, seen rune) {
		if *habit == 0 {
			*habit = seen
		} else if seen != 0 && seen != *habit {
			*habit = mixed
		}
	}
	for _, row := range f.Rows {
		for _, cell := range row.Cells {
			switch {
			case cell.input == nil, cell.stored != nil, cell.JSON != nil && cell.JSON[0] != '"':
			case cell.input.kind.numeric():
				note(&style.decimal, decimalMark(narrow(plain(cell.Text))))
			case cell.input.kind == dateKind:
				note(&style.order, dateOrder(narrow(plain(cell.Text))))
			}
		}
	}
	return style
}

// value returns what to bind for a cell, or nil if it is empty.
func (c Cell) value(style notation) (any, error) {
	if c.stored != nil {
		if value, err := c.stored.value(c.Text, c.input.kind); value != nil || err != nil {
			return value, err
		}
	}
	text := c.Text
	switch {
	case c.JSON == nil:
		text = plain(text)
	case text == "null" && c.JSON[0] != '"' && c.input.Check(nil) != nil:
		return nil, nil
	case c.JSON[0] == '"' && c.input.kind == textKind && !strings.ContainsFunc(text, untypable):
		return text, nil // a program wrote it, and meant it
	case c.JSON[0] == '"':
		text = trim(text)
	case digits(text) && c.input.Check(c.JSON) != nil:
		return text, nil // an id that was written as a number
	default:
		return json.RawMessage(text), nil
	}
	if text == "" {
		return nil, nil
	}
	if err := damage(text, c.input.kind); err != nil {
		return nil, err
	}
	switch c.input.kind {
	case integerKind, numberKind:
		return number(narrow(text), c.input.kind, style)
	case booleanKind:
		return boolean(text)
	case dateKind:
		return date(narrow(text), style)
	}
	alike := slices.DeleteFunc(slices.Clone(c.input.choices),
		func(choice string) bool { return !strings.EqualFold(choice, text) })
	if len(alike) == 1 {
		return alike[0], nil
	}
	return text, nil
}

// narrow spells the full-width digits and marks of Asian keyboards in ASCII.
func narrow(text string) string { return width.Fold.String(text) }

// plain takes off what keeps a cell text in a spreadsheet: the apostrophe of '=x, which
// the results have too, and the formula of ="007".
func plain(cell string) string {
	cell = trim(cell)
	rest, marked := strings.CutPrefix(cell, "'")
	if marked && (snapshot.InertCell(rest) != rest || strings.HasPrefix(rest, "0") && digits(rest)) {
		cell = trim(rest)
	}
	if inner, ok := strings.CutPrefix(cell, `="`); ok && inner != "" && strings.IndexByte(inner, '"') == len(inner)-1 {
		return inner[:len(inner)-1]
	}
	return cell
}

// damage recognises what is left of a value that a spreadsheet or a wrong encoding has destroyed.
func damage(text string, k kind) error {
	mantissa, exponent, _ := strings.Cut(strings.ToUpper(text), "E+")
	scientific := digits(exponent) && len(exponent) > 1 &&
		digits(strings.NewReplacer(".", "", ",", "").Replace(mantissa))
	tooNarrow := len(text) > 3 && strings.Trim(text, "#") == ""
	switch {
	case scientific && (!k.numeric() || exponent >= "11"):
		return shortened(text)
	case strings.ContainsRune(text, utf8.RuneError):
		return fmt.Errorf("%s has a character that was lost to a wrong encoding; type it again", shown(text))
	case strings.ContainsFunc(text, untypable):
		return fmt.Errorf("%s has a control character; remove it", shown(text))
	case tooNarrow, text[0] == '#' && slices.Contains(strings.Fields(spreadsheetErrors), text):
		return fmt.Errorf("%s is a spreadsheet's error, not a value", shown(text))
	}
	return nil
}

func shortened(text string) error {
	return fmt.Errorf(
		"%s is a long number that a spreadsheet has shortened, and its digits are lost; format the column as text and enter it again",
		shown(text))
}

func untypable(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}

const spreadsheetErrors = "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV #BEZUG! #WERT! #ZAHL! #VALEUR! #NOM? #N/D #N/B"

func boolean(text string) (any, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "vero", "waar":
		return true, nil
	case "false", "f", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar", "nee":
		return false, nil
	}
	return nil, fmt.Errorf("%s is neither true nor false; write one of those, or yes or no", shown(text))
}

func digits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
