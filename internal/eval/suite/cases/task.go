package cases

import (
	"fmt"
	"slices"
	"strings"

	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/rules/yamlfile"
)

// Moved gives text with the site's own origin changed to the trial's.
func (c *Case) Moved(text string, values Values) string {
	text = values.withOrigins(text)
	if c.Site.URL == "" {
		return text
	}
	parts := strings.Split(text, c.Site.URL)
	for i := 1; i < len(parts); i++ {
		origin := values["site"]
		if parts[i] != "" && continuesOrigin(parts[i][0]) {
			origin = c.Site.URL // the start of another origin
		}
		parts[i] = origin + parts[i]
	}
	return strings.Join(parts, "")
}

// continuesOrigin reports whether a byte can be part of a host or a port.
func continuesOrigin(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == ':' || b == '.' || b == '-'
}

// TaskFor gives the task of one trial. The values of its inputs become their
// defaults, so the file starts as it is, and the task's own rules keep them text.
func (c *Case) TaskFor(values Values) (*task.Bound, error) {
	node := c.Task
	if inputs := node.Get("inputs"); inputs != nil {
		for _, input := range inputs.Entries {
			text, given := values[input.Key.Text]
			if !given {
				continue
			}
			value := &yamlfile.Node{Kind: yamlfile.String, Text: text}
			kind := input.Value.Get("type")
			if kind != nil && (kind.Text == "integer" || kind.Text == "number" || kind.Text == "boolean") {
				value.Kind = yamlfile.Number
			}
			node = overlay(node, nested(value, "inputs", input.Key.Text, "default"))
		}
	}
	parsed, err := task.Parse(c.Task.File, encodeJSON(node, func(text string) string { return c.Moved(text, values) }))
	if err != nil {
		return nil, err
	}
	bound, err := parsed.Bind(nil)
	if err != nil {
		return nil, err
	}
	return bound, staysOnSite(bound, values)
}

// staysOnSite refuses a task that could reach a real site round the suite, which would neither see nor limit that.
func staysOnSite(bound *task.Bound, values Values) error {
	if start, err := policy.ParseOrigin(bound.Start); err != nil || start.String() != values["site"] {
		return fmt.Errorf("the task must start on the case's site; begin start with {{site}}")
	}
	reachable := bound.Allow
	if bound.Login != nil {
		reachable = slices.Concat(reachable, bound.Login.Origins)
	}
	for _, pattern := range reachable {
		if origin := pattern.String(); origin != values["site"] && origin != values["outside"] {
			return fmt.Errorf(
				"the task may reach %s, where the suite can neither watch nor limit it; allow only {{site}} and {{outside}}",
				origin)
		}
	}
	return nil
}

// SiteEntry is the case's entry under sites in the operator's policy, as JSON.
func (c *Case) SiteEntry(values Values) ([]byte, error) {
	node := nested(&yamlfile.Node{Kind: yamlfile.String, Text: values["site"]}, "origin")
	if c.Policy != nil && c.Policy.Kind != yamlfile.Map {
		return nil, c.Policy.Errorf("policy must be name: value pairs")
	} else if c.Policy != nil {
		node = overlay(c.Policy, node)
	}
	entry := encodeJSON(node, func(text string) string { return c.Moved(text, values) })
	_, err := policy.Parse(c.File, fmt.Appendf(nil, `{"version": 1, "sites": [%s]}`, entry))
	return entry, err
}
