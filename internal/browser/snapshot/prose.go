package snapshot

import (
	"strings"
	"unicode/utf8"

	"belay/internal/op"
)

const quoteMark = "> "

// Paginate cuts text into pages that each fit budget once quoted. It cuts
// between lines where it can, and never inside a character.
func Paginate(text string, budget int) []string {
	budget = max(budget, 64)
	var pages []string
	var page strings.Builder
	size := 0
	for line := range strings.Lines(printable(text)) {
		for line != "" {
			if size > 0 && size+len(quoteMark)+len(line) > budget {
				pages, size = append(pages, strings.TrimRight(page.String(), "\n")), 0
				page.Reset()
			}
			end := min(len(line), budget-len(quoteMark))
			for end < len(line) && !utf8.RuneStart(line[end]) {
				end--
			}
			if space := strings.LastIndexByte(line[:end], ' '); end < len(line) && space > end/2 {
				end = space + 1
			}
			page.WriteString(line[:end])
			size, line = size+len(quoteMark)+end, line[end:]
		}
	}
	return append(pages, strings.TrimRight(page.String(), "\n"))
}

// Blockquote marks each line of a page's text as the page's.
func Blockquote(text string) string {
	return quoteMark + strings.ReplaceAll(printable(text), "\n", "\n"+quoteMark)
}

// printable drops whatever could steer a terminal or start a line unseen.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (r < ' ' || r > '~') && op.Unprintable(r) {
			return -1
		}
		return r
	}, text)
}
