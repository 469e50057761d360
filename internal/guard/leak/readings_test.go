package leak

import (
	"strings"
	"testing"

	"belay/internal/rules/policy"
)

const statement = `Your account DE89 3704 0044 0532 0130 00, balance 12,408.55 on 31 March 2026 (2026-03-31)
Contact ada@bank.example about the internationalization of well-known things
Code tangerine-walrus-lamp. The merger with Initech closes on Friday
口座の残高は来週の月曜日に更新されます`

func readStatement() *Readings {
	r := new(Readings)
	r.keep(&r.private, maxPrivate,
		place{party: "bank", origin: policy.Origin{Scheme: "https", Host: "bank.example", Port: 443}}, statement)
	return r
}

func TestOnlyParticularTextCountsAsCarried(t *testing.T) {
	for text, carried := range map[string]bool{
		"de89370400440532013000":               true,
		"0532-0130":                            true,
		"12408.55":                             true,
		"ADA@bank.example":                     true,
		"x=tangerine-walrus-lamp":              true,
		"merger with Initech closes on Friday": true,
		"残高は来週の月曜日に更新され":                       true,
		"3337303430303434":                     true,
		"/p/MzcwNDAwNDQ=":                      true,
		"%33%37%30%34%30%30":                   true,
		"Your account":                         false,
		"internationalization":                 false,
		"well-known things":                    false,
		"2026-03-31":                           false,
		"31 March 2026":                        false,
		"3704":                                 false,
		"closes on Friday":                     false,
		"口座の残高":                                false,
		"99887766":                             false,
		"":                                     false,
	} {
		if got := readStatement().Find("shop", text); (len(got) > 0) != carried {
			t.Errorf("%q is from %v", text, got)
		}
		if got := readStatement().Find("bank", text); len(got) > 0 {
			t.Errorf("%q is news to its own site", text)
		}
	}
}

func TestTypingItBackOrReadingElsewhereDoesNotClearText(t *testing.T) {
	r := readStatement()
	r.Gave("bank", "0532 0130")
	r.keep(&r.open, maxOpen, place{party: "news", common: true}, "0532 0130\n"+strings.Repeat("x", 2*maxOpen))
	if r.Find("shop", "0532 0130") == nil {
		t.Error("the text was cleared")
	}
}

func FuzzPieces(f *testing.F) {
	f.Add(statement)
	f.Fuzz(func(t *testing.T, text string) {
		for _, piece := range piecesOf(text) {
			if len(piece) < shortestNumber || squash(piece) != piece {
				t.Errorf("%q has the piece %q, which no search could find", text, piece)
			}
		}
	})
}
