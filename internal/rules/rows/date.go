package rows

import (
	"fmt"
	"strings"
	"time"
)

const (
	dayFirst   = 'd'
	monthFirst = 'm'
)

// date returns a cell as 2030-12-31. A spreadsheet rewrites that form as its user's own.
func date(text string, style notation) (any, error) {
	byDay, byMonth := readDate(text)
	switch {
	case byDay == "" && byMonth == "":
		return nil, fmt.Errorf("%s is not a date; write it as 2030-12-31", shown(text))
	case byMonth == "", byDay == byMonth, byDay != "" && style.order == dayFirst:
		return byDay, nil
	case byDay == "", style.order == monthFirst:
		return byMonth, nil
	}
	return nil, fmt.Errorf("%s can be read two ways; write %s or %s", shown(text), byDay, byMonth)
}

// dateOrder returns the only order in which a text is a date, or 0.
func dateOrder(text string) rune {
	switch byDay, byMonth := readDate(text); {
	case (byDay == "") == (byMonth == ""):
		return 0
	case byDay != "":
		return dayFirst
	}
	return monthFirst
}

// readDate reads a text with the day before the month, and after it. A reading that is no date is empty.
func readDate(text string) (byDay, byMonth string) {
	for _, midnight := range []string{" 00:00:00", "T00:00:00", " 00:00", " 0:00"} {
		text = strings.TrimSuffix(text, midnight)
	}
	read := func(layouts ...string) string {
		for _, layout := range layouts {
			if day, err := time.Parse(layout, text); err == nil {
				return day.Format(time.DateOnly)
			}
		}
		return ""
	}
	day := read(
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2-Jan-2006", "2 Jan 2006", "2 January 2006", "Jan 2, 2006",
		"January 2, 2006", "2006年1月2日", "2006년 1월 2일", "2006. 1. 2.")
	if day != "" {
		return day, day
	}
	return read("2/1/2006", "2-1-2006"), read("1/2/2006", "1-2-2006")
}
