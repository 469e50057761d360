package browser

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

const (
	maxLogEntries = 500
	maxLogText    = 2000
)

// LogEntry is a console message, an uncaught error or a complaint of Chrome's.
type LogEntry struct {
	Tab    int    `json:"tab"`
	Level  string `json:"level"` // debug, info, warning or error
	Text   string `json:"text"`
	Source string `json:"source,omitempty"` // a URL and line
}

type remoteValue struct {
	Type, Subtype, Description string

	Value   json.RawMessage
	Preview struct {
		Properties []struct{ Name, Value string }
	}
}

type sourceLine struct {
	URL        string
	LineNumber int
}

type logEvent struct {
	Type       string
	Args       []remoteValue
	StackTrace struct{ CallFrames []sourceLine }
	Entry      struct {
		sourceLine
		Level, Text string
	}
	ExceptionDetails struct {
		sourceLine
		Text      string
		Exception remoteValue
	}
}

func (l *link) onLogEvent(e cdp.Event) bool {
	switch e.Method {
	case "Runtime.consoleAPICalled":
		on(e, func(event *logEvent) {
			words := make([]string, len(event.Args))
			for i, arg := range event.Args {
				words[i] = arg.String()
			}
			l.log(event.Type, strings.Join(words, " "), append(event.StackTrace.CallFrames, sourceLine{})[0])
		})
	case "Runtime.exceptionThrown":
		on(e, func(event *logEvent) {
			details := event.ExceptionDetails
			l.log("error", details.Text+" "+details.Exception.String(), details.sourceLine)
		})
	case "Log.entryAdded":
		on(e, func(event *logEvent) { l.log(event.Entry.Level, event.Entry.Text, event.Entry.sourceLine) })
	default:
		return false
	}
	return true
}

func (l *link) log(kind, text string, at sourceLine) {
	entry := LogEntry{Level: "info", Text: op.Clip(text, maxLogText), Source: at.URL}
	switch kind {
	case "error", "assert":
		entry.Level = "error"
	case "warning":
		entry.Level = kind
	case "debug", "verbose", "trace":
		entry.Level = "debug"
	}
	if at.URL != "" {
		entry.Source = fmt.Sprintf("%s:%d", op.Clip(at.URL, 200), at.LineNumber+1)
	}
	if l.tab != nil {
		entry.Tab = l.tab.ID
		if entry.Tab == 0 {
			return
		}
	}
	c := l.context
	c.logs = append(c.logs[max(0, len(c.logs)+1-maxLogEntries):], entry)
}

func (v remoteValue) String() string {
	var text string
	switch {
	case v.Type == "string" && string(v.Value) == "null":
		return "(too long)"
	case v.Type == "string" && json.Unmarshal(v.Value, &text) == nil:
		return text
	case v.Value != nil:
		return string(v.Value)
	case v.Type == "undefined":
		return v.Type
	case len(v.Preview.Properties) == 0 || v.Subtype != "" && v.Subtype != "array":
		return v.Description
	}
	parts := make([]string, len(v.Preview.Properties))
	for i, property := range v.Preview.Properties {
		parts[i] = property.Value
		if v.Subtype != "array" {
			parts[i] = property.Name + ": " + property.Value
		}
	}
	if v.Subtype == "array" {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// Logs lists what the context's pages have logged, oldest first.
func (c *Context) Logs() []LogEntry {
	return locked(c.browser, func() []LogEntry { return slices.Clone(c.logs) })
}
