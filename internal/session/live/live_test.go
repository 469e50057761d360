package live

import (
	"testing"

	"belay/internal/browser"
	"belay/internal/rules/redact"
)

func TestWhatAPersonTypesBecomesASecret(t *testing.T) {
	for typed, hidden := range map[string]bool{"hunter2-horse": true, "4821": true, "hello": false, "12": false} {
		v := View{Redactor: new(redact.Redactor)}
		for _, key := range typed + "x" {
			v.noteTyping(browser.Gesture{Kind: "key", Text: string(key)})
		}
		v.noteTyping(browser.Gesture{Kind: "key", Text: "Backspace"})
		v.EndTyping()
		if shown := v.Redactor.Text(typed); (shown != typed) != hidden {
			t.Errorf("%q is shown as %q", typed, shown)
		}
	}
}

func TestTheStartOfACodeStaysHiddenOnlyIfThePageSentIt(t *testing.T) {
	for _, sent := range []bool{false, true} {
		v := View{Redactor: new(redact.Redactor)}
		for i, key := range "100482" {
			v.noteTyping(browser.Gesture{Kind: "key", Text: string(key)})
			if i == 3 && sent && v.Redactor.Text("pin=1004") == "pin=1004" {
				t.Error("a code that is sent at its fourth digit is shown")
			}
		}
		v.EndTyping()
		if shown := v.Redactor.Text("PR-1004"); (shown != "PR-1004") != sent || v.Redactor.Text("100482") == "100482" {
			t.Errorf("sent %v: the receipt is shown as %q, and the code as %q", sent, shown, v.Redactor.Text("100482"))
		}
	}
}
