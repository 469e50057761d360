package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/yamlfile"
)

// Condition is what a rule's when or require asks of one field. All that is set must hold.
type Condition struct {
	Field   string   `json:"field"`
	OneOf   []string `json:"one_of,omitempty"  yaml:"one_of"` // a plain value is a list of one
	Min     *string  `json:"min,omitempty"     yaml:"min"`
	Max     *string  `json:"max,omitempty"     yaml:"max"`
	Pattern *string  `json:"pattern,omitempty" yaml:"pattern"` // must match the whole value
}

// Conditions are in the order written.
type Conditions []Condition

// UnmarshalNode implements yamlfile.Unmarshaler.
func (list *Conditions) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Errorf("when and require take field: value pairs").WithHint("Write {item: monitor, total: {max: 800}}")
	}
	for _, e := range n.Entries {
		c := Condition{Field: e.Key.Text}
		switch e.Value.Kind {
		case yamlfile.Map:
			if err := e.Value.Decode(&c); err != nil {
				return err
			}
		case yamlfile.List, yamlfile.Null:
			return e.Key.Errorf("%s needs a value, or min, max, one_of or pattern", op.Quote(c.Field)).
				WithHint(`Write {one_of: [a, b]} for a choice, and "" for an empty value`)
		case yamlfile.Bool:
			c.OneOf = []string{e.Value.Text}
			if lower := strings.ToLower(e.Value.Text); lower != e.Value.Text {
				c.OneOf = append(c.OneOf, lower)
			}
		default:
			c.OneOf = []string{e.Value.Text}
		}
		*list = append(*list, c)
	}
	return nil
}

func (c Condition) validate() error {
	if len(c.OneOf) == 0 && (c.OneOf != nil || c.Min == nil && c.Max == nil && c.Pattern == nil) {
		return errors.New("it needs a value, or min, max, one_of or pattern")
	}
	for _, bound := range []*string{c.Min, c.Max} {
		if bound == nil {
			continue
		}
		if _, ok := fields.Number(*bound); !ok {
			return fmt.Errorf("%s is not a plain number such as 1200.50", op.Quote(*bound))
		}
	}
	if c.Pattern != nil {
		if _, err := CheckPattern(*c.Pattern); err != nil {
			return err
		}
	}
	return nil
}

func (c Condition) holds(value string) bool {
	if c.OneOf != nil && !slices.ContainsFunc(c.OneOf, func(want string) bool { return fields.Same(value, want) }) {
		return false
	}
	if beyond(value, c.Min, -1) || beyond(value, c.Max, 1) {
		return false
	}
	return c.Pattern == nil || matchWhole("", *c.Pattern, value)
}

// mayHold reports whether a lenient server could read the value as one that holds.
func (c Condition) mayHold(value string) bool {
	value = strings.TrimSpace(value)
	number, isNumber := fields.Number(value)
	if c.holds(value) || !isNumber && (c.Min != nil || c.Max != nil) ||
		c.Pattern != nil && c.Min == nil && c.Max == nil && matchWhole("is", *c.Pattern, value) {
		return true
	}
	return slices.ContainsFunc(c.OneOf, func(want string) bool {
		wanted, ok := fields.Number(want)
		return strings.EqualFold(value, want) || ok && isNumber && wanted.Cmp(number) == 0
	})
}

func matchWhole(flags, pattern, value string) bool {
	re, err := regexp.Compile(`^(?` + flags + `:` + pattern + `)$`)
	if composed := norm.NFC.String(pattern); err == nil && composed != pattern && matchWhole(flags, composed, value) {
		return true
	}
	return err == nil && re.MatchString(value)
}

func beyond(value string, bound *string, side int) bool {
	if bound == nil {
		return false
	}
	got, ok := fields.Number(value)
	limit, ok2 := fields.Number(*bound)
	return !ok || !ok2 || got.Cmp(limit) == side
}

// selects judges the condition as a when, on one operation.
func (c Condition) selects(set fields.Set) fit {
	found, lookalikes := set.Find(c.Field)
	all := slices.Concat(found, lookalikes)
	switch {
	case set.Unreadable != "" || set.Opaque && len(found) == 0:
		return perhaps
	case len(found) > 0 && share(all, func(f fields.Field) bool { return c.holds(f.Value) }) == yes:
		return yes
	case slices.ContainsFunc(all, func(f fields.Field) bool { return c.mayHold(f.Value) }):
		return perhaps
	}
	return no
}

// unmet judges the condition as a require, on every item of the arrays in its
// path, and says what is wrong.
func (c Condition) unmet(set fields.Set) string {
	items, ok := set.Operations([]string{c.Field})
	if !ok {
		return fmt.Sprintf("%s has more than %d items", c.Field, fields.MaxOperations)
	}
	for _, item := range items {
		value, problem := single(item, c.Field)
		switch {
		case problem != "":
			return problem
		case c.holds(value):
		case fields.Sensitive(c.Field):
			return c.Field + " does not have the required value"
		default:
			return fmt.Sprintf("%s is %s, and must be %s", c.Field, brief(value), c.wants())
		}
	}
	return ""
}

// single returns a field's only value, or why it has none.
func single(set fields.Set, path string) (value, problem string) {
	found, lookalikes := set.Find(path)
	switch {
	case set.Unreadable != "":
		return "", fmt.Sprintf("%s cannot be read from the body, as %s", path, set.Unreadable)
	case len(found) == 0:
		return "", path + " is missing"
	case len(found)+len(lookalikes) > 1:
		return "", path + " is repeated"
	}
	return found[0].Value, ""
}

func brief(text string) string { return op.Quote(op.Clip(text, 80)) }

func (c Condition) wants() string {
	var parts, choices []string
	for _, choice := range c.OneOf {
		choices = append(choices, op.Quote(choice))
	}
	if choices != nil {
		parts = append(parts, strings.Join(choices, " or "))
	}
	if c.Min != nil {
		parts = append(parts, "at least "+*c.Min)
	}
	if c.Max != nil {
		parts = append(parts, "at most "+*c.Max)
	}
	if c.Pattern != nil {
		parts = append(parts, "a match of "+op.Quote(*c.Pattern))
	}
	return strings.Join(parts, " and ")
}

// String puts the conditions in plain words.
func (list Conditions) String() string {
	parts := make([]string, len(list))
	for i, c := range list {
		parts[i] = c.Field + " is " + c.wants()
	}
	return strings.Join(parts, ", ")
}
