package rows

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// stored is what a workbook keeps of a cell beside the text that it shows.
type stored struct {
	isNumber bool
	number   float64
	format   format
	day      string // as 2030-12-31, if it is a date
	formula  bool
	sums     bool // the formula adds up rows of its own column
	unsaved  bool // the formula has no saved value
	isError  bool
	covered  bool // a merged cell to its left lies over it
}

func (s *stored) isFormula() bool { return s != nil && s.formula }

// format is a number format: a code, or one that is built in.
type format struct {
	id   int
	code string

	date, clock, percent bool
}

func (b *workbook) format(style int) format {
	f, known := b.formats[style]
	if known {
		return f
	}
	if declared, err := b.GetStyle(style); err == nil && declared.CustomNumFmt != nil {
		f = customFormat(*declared.CustomNumFmt)
	} else if err == nil {
		f = builtInFormat(declared.NumFmt)
	}
	b.formats[style] = f
	return f
}

// builtInFormat follows ECMA-376, part 1, 18.8.30.
func builtInFormat(id int) format {
	within := func(from, to int) bool { return from <= id && id <= to }
	return format{
		id: id,
		date: within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 58) || within(71, 74) ||
			id == 77 || id == 81,
		clock:   within(18, 21) || within(32, 35) || within(45, 47) || within(75, 76) || within(78, 80),
		percent: within(9, 10) || within(67, 68),
	}
}

func customFormat(code string) format {
	f := format{code: code}
	parser, month := nfp.NumberFormatParser(), false
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			switch letters := strings.ToLower(token.TValue); {
			case token.TType == nfp.TokenTypePercent:
				f.percent = true
			case token.TType == nfp.TokenTypeElapsedDateTimes:
				f.clock = true
			case token.TType != nfp.TokenTypeDateTimes:
			case strings.ContainsAny(letters, "hs/"):
				f.clock = true
			case strings.Contains(letters, "m"):
				month = true // or minutes, beside hours or seconds
			default:
				f.date = true
			}
		}
	}
	f.date = f.date || month && !f.clock
	return f
}

// stored returns nil for a cell that is text and nothing more.
func (b *workbook) stored(c cellXML, column, row int) *stored {
	s, value := &stored{formula: c.Formula != nil}, ""
	if c.Value != nil {
		value = strings.TrimSpace(*c.Value)
	}
	if s.formula {
		s.sums = sumsColumn(*c.Formula, column, row)
		// A program that writes formulas leaves no value, or a zero and a request to calculate.
		s.unsaved = c.Value == nil && c.Inline == nil || value == "" && c.Type != "str" && c.Inline == nil ||
			value == "0" && b.uncalculated
	}
	switch c.Type {
	case "e":
		s.isError = true
	case "d":
		s.day, _ = readDate(strings.Split(value, "T")[0])
	case "", "n":
		number, err := strconv.ParseFloat(value, 64)
		if err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			s.isNumber, s.number, s.format = true, exact(number, s.formula), b.format(c.Style)
		}
		moment, err := excelize.ExcelDateToTime(math.Floor(s.number), b.from1904)
		if s.format.date && err == nil && s.number >= 1 && s.number < afterYear9999 {
			s.day = moment.Format(time.DateOnly)
		}
	}
	if *s == (stored{}) {
		return nil
	}
	return s
}

const (
	afterYear9999 = 2958466
	// digitsKept is how many digits a spreadsheet keeps of a number.
	digitsKept = 15
)

// exact takes off what binary fractions add to a decimal number, as in 0.1+0.2.
// A formula that subtracts, such as 100.1-100, brings that within the digits kept.
func exact(number float64, calculated bool) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'f', 6, 64), 64)
	if calculated && math.Abs(number-rounded) < 1e-9 {
		number = rounded
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', digitsKept, 64), 64)
	return cmp.Or(number, 0) // not -0
}

// sumsColumn reports whether a formula is the sum of a range above it, or a table's total.
func sumsColumn(formula string, column, row int) bool {
	function, arguments, _ := strings.Cut(strings.ToUpper(strings.TrimLeft(formula, "=+")), "(")
	if function != "SUM" && function != "SUBTOTAL" || strings.Contains(arguments, "!") {
		return false
	}
	if strings.Contains(arguments, "[") {
		return function == "SUBTOTAL"
	}
	arguments = strings.ReplaceAll(arguments[strings.LastIndexByte(arguments, ',')+1:], "$", "")
	from, _, isRange := strings.Cut(arguments, ":")
	left, top, err := excelize.CellNameToCoordinates(from)
	return isRange && err == nil && left == column && top < row
}

func (s *stored) digits() string { return strconv.FormatFloat(s.number, 'f', -1, 64) }

// text corrects what excelize shows of a cell.
func (s *stored) text(shows string) string {
	general := s.format.code == "" && (s.format.id == 0 || s.format.id == textFormat) ||
		strings.EqualFold(s.format.code, "General") || s.format.code == "@"
	switch {
	case s.unsaved:
		return "=?" // so that it is not taken for empty
	case s.day != "" && (!s.isNumber || s.format.code == "" && s.format.id > 22): // each country has its own
		return s.day
	case s.isNumber && (general || blank(shows)):
		return s.digits()
	}
	return shows
}

// value returns what a cell gives an input of this kind, or nil if its text is to be read.
func (s *stored) value(text string, k kind) (any, error) {
	switch {
	case s.unsaved:
		return nil, errors.New("its formula has no saved value; open the workbook in a spreadsheet, recalculate it and save it")
	case s.isError:
		return nil, fmt.Errorf("%s is a spreadsheet's error, not a value; correct its formula", shown(text))
	case k == dateKind && s.day != "":
		return s.day, nil
	case !s.isNumber:
		return nil, nil
	case math.Abs(s.number) >= math.Pow10(digitsKept):
		return nil, shortened(text)
	case k == dateKind:
		return nil, fmt.Errorf("%s is not a date; format the cell as a date, or write it as 2030-12-31", shown(text))
	case k == booleanKind:
		return boolean(s.digits())
	case !k.numeric():
		return nil, nil
	case s.format.date || s.format.clock:
		return nil, fmt.Errorf("%s is a date or a time, not a number; format the cell as a number and enter it again", shown(text))
	case s.format.percent:
		whole := stored{number: exact(s.number*100, true)}
		return nil, fmt.Errorf("%s can be read two ways; format the cell as a number, and enter %s or %s", shown(text),
			s.digits(), whole.digits())
	}
	return s.digits(), nil
}
