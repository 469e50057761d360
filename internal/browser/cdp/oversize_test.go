package cdp

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
)

var smallSizes = sizes{text: 2000, message: 5000}

// readSmall also requires that the next message is unharmed.
func readSmall(t *testing.T, message string) string {
	from := bufio.NewReaderSize(strings.NewReader(message+"\x00{}\x00"), 64)
	first, err := readMessage(from, smallSizes)
	if next, nextErr := readMessage(from, smallSizes); err != nil || nextErr != nil || string(next) != "{}" {
		t.Fatalf("it gave %v, and then %q, %v", err, next, nextErr)
	}
	return string(first)
}

func TestWhatDoesNotFitInAMessageIsLeftOut(t *testing.T) {
	text := func(n int) string { return `"` + strings.Repeat(`a\"\\`, n/5) + `"` }
	event := func(values ...string) string { return `{"method":"A.b","params":[` + strings.Join(values, ",") + `]}` }
	reply := func(value string) string { return `{"id":7,"result":` + value + `}` }
	const refusal = `{"id":7,"error":{"code":-32000,"message":"the answer is larger than 0 MB"}}`
	for name, test := range map[string]struct{ message, want string }{
		"an event that fits":   {event(text(1900), text(1900)), event(text(1900), text(1900))},
		"a long string":        {event(text(50_000), text(1900)), event("null", text(1900))},
		"many strings":         {event(text(1900), text(1900), text(1900), `"id"`), event(text(1900), text(1900), "null", `"id"`)},
		"many numbers":         {event(strings.Repeat("1,", 5000) + "1"), ""},
		"a reply that fits":    {reply(text(4000)), reply(text(4000))},
		"a long reply":         {reply(text(6000)), refusal},
		"a reply of no string": {reply("[" + strings.Repeat("1,", 5000) + "1]"), refusal},
	} {
		if got := readSmall(t, test.message); got != test.want {
			t.Errorf("%s gives %.200s", name, got)
		}
	}
}

func FuzzReadMessage(f *testing.F) {
	f.Add(`a"\`, uint16(900), uint8(4))
	f.Fuzz(func(t *testing.T, text string, length uint16, count uint8) {
		values := make([]string, count%16)
		for i := range values {
			values[i] = strings.Repeat(text[:min(len(text), 8)], int(length)%1000*i)
		}
		message, _ := json.Marshal(values)
		var kept []*string
		got := readSmall(t, string(message))
		if got == "" && len(message) > smallSizes.message {
			return
		}
		if err := json.Unmarshal([]byte(got), &kept); err != nil || len(kept) != len(values) {
			t.Fatalf("%d strings became %d: %v", len(values), len(kept), err)
		}
		_ = json.Unmarshal(message, &values) // as JSON has them
		for i, value := range kept {
			if value != nil && *value != values[i] || value == nil && len(message) <= smallSizes.text {
				t.Errorf("string %d has changed", i)
			}
		}
		if len(got) > 2*smallSizes.message {
			t.Errorf("%d bytes were kept", len(got))
		}
	})
}
