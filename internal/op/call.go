package op

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Call is one request to the daemon, from any front end.
type Call struct {
	Op        string        `json:"op"`
	Args      Args          `json:"args,omitempty"`
	Session   string        `json:"session,omitempty"`
	Tenant    string        `json:"tenant,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`   // zero means the operation's own default
	Dir       string        `json:"dir,omitempty"`       // the caller's working folder
	Workspace string        `json:"workspace,omitempty"` // the caller's helpers, as an absolute path
	KeepFiles bool          `json:"-"`                   // no file that is in Dir may be replaced
	Unread    bool          `json:"-"`                   // its caller is code, so nobody has read the results before it
	Recap     bool          `json:"-"`                   // it ends a script, and tells what its reader has missed
	ByAgent   bool          `json:"-"`                   // it must not reach a session while a person has that
	SigningIn bool          `json:"-"`                   // it is part of a sign-in, and so must not set off another
	// ReadOnly is set in the calls of a read helper, which may send no write. It is closed when that helper ends.
	ReadOnly <-chan struct{} `json:"-"`
}

// With is a call to another operation on behalf of the same caller and session.
func (c Call) With(name string, args Args) Call {
	c.Op, c.Args, c.Timeout = name, args, 0
	return c
}

// Args are a call's arguments by parameter name. Spec.Check gives each its declared type.
type Args map[string]any

// Has reports whether the argument was given.
func (a Args) Has(name string) bool { _, ok := a[name]; return ok }

// String is a Text argument, or "".
func (a Args) String(name string) string { s, _ := a[name].(string); return s }

// Out is where the call's output is to be saved, or "".
func (a Args) Out() string { return cmp.Or(a.String("out"), a.String("har")) }

// Bool is a Switch argument.
func (a Args) Bool(name string) bool { b, _ := a[name].(bool); return b }

// Int is a Number argument, or 0.
func (a Args) Int(name string) int { n, _ := a[name].(int); return n }

// Strings is a List argument.
func (a Args) Strings(name string) []string { s, _ := a[name].([]string); return s }

// Values is a Pairs argument. Its values are strings when they came from a command line.
func (a Args) Values(name string) map[string]any { m, _ := a[name].(map[string]any); return m }

// Check returns args in their declared types, or says how to mend the call.
func (s Spec) Check(args Args) (Args, error) {
	checked := make(Args, len(args))
	for _, name := range slices.Sorted(maps.Keys(args)) {
		i := slices.IndexFunc(s.Params, func(p Param) bool { return p.Name == name })
		if i < 0 {
			return nil, Invalid("unknown_argument", "%s has no argument %s", s.Name, Quote(name)).
				WithHint("It takes: %s", strings.Join(s.paramNames(), ", "))
		}
		if args[name] == nil {
			continue
		}
		value, err := s.Params[i].convert(args[name])
		if err != nil {
			return nil, err
		}
		checked[name] = value
	}
	for _, p := range s.Params {
		if p.Required && !checked.Has(p.Name) {
			return nil, Invalid("missing_argument", "%s needs %s", s.Name, p.Label()).
				WithHint("Usage: belay %s", s.Usage())
		}
	}
	return checked, nil
}

func (s Spec) paramNames() []string {
	names := make([]string, len(s.Params))
	for i, p := range s.Params {
		names[i] = p.Name
	}
	return names
}

func (p Param) convert(value any) (any, error) {
	var converted any
	var ok bool
	want := "text"
	switch p.Type {
	case Text:
		converted, ok = asText(value)
	case Switch:
		converted, ok = value.(bool)
		want = "true or false"
	case Number:
		converted, ok = asNumber(value)
		want = "a whole number"
	case List:
		converted, ok = asList(value)
		want = "a list of text"
	case Pairs:
		converted, ok = value.(map[string]any)
		want = "names with values"
	case Bytes:
		converted, ok = value.(string)
	}
	if !ok {
		return nil, Invalid("bad_argument", "%s must be %s", p.Label(), want)
	}
	if text, isText := converted.(string); isText && len(p.Choices) > 0 && !slices.Contains(p.Choices, text) {
		return nil, Invalid("bad_argument", "%s cannot be %s", p.Label(), Quote(text)).
			WithHint("Use one of: %s", strings.Join(p.Choices, ", "))
	}
	return converted, nil
}

func asText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return v.String(), true
	case int:
		return strconv.Itoa(v), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	}
	return "", false
}

func asNumber(value any) (int, bool) {
	text, _ := asText(value)
	n, err := strconv.Atoi(text)
	return n, err == nil && n >= math.MinInt32 && n <= math.MaxInt32
}

func asList(value any) ([]string, bool) {
	switch v := value.(type) {
	case []string:
		return v, true
	case []any:
		list := make([]string, len(v))
		for i, item := range v {
			var ok bool
			if list[i], ok = asText(item); !ok {
				return nil, false
			}
		}
		return list, true
	}
	text, ok := asText(value)
	return []string{text}, ok
}
