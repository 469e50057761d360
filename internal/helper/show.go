package helper

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"belay/internal/op"
)

// showJSON prints a value on one line. Its strings may be a page's, and JSON's own escapes let too much through.
func showJSON(value json.RawMessage, limit int) string {
	if value == nil {
		return "undefined"
	}
	var shown strings.Builder
	for _, r := range op.Clip(string(value), limit) {
		if !op.Unprintable(r) {
			shown.WriteRune(r)
			continue
		}
		for _, half := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, half)
		}
	}
	return shown.String()
}

// plainWord quotes a name unless it is plainly one word.
func plainWord(name string) string {
	if checkName(name) == nil {
		return name
	}
	return op.Quote(op.Clip(name, 100))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// lastWithin keeps the last lines that fit a budget, and says how many it left out.
func lastWithin(lines []string, budget int) []string {
	for i := len(lines) - 1; i >= 0; i-- {
		budget -= len(lines[i]) + 1
		if budget < 0 {
			return append([]string{"… " + op.Count(i+1, "earlier line") + " left out"}, lines[i+1:]...)
		}
	}
	return lines
}

// mustJSON encodes a value that is made only of what JSON can hold.
func mustJSON(value any, indent string) []byte {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return []byte(strings.TrimSuffix(out.String(), "\n"))
}
