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
