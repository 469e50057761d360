package helper

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

// The kinds of helper.
const (
	kindRepeatable = "repeatable"
	kindRead       = "read"
	kindCommit     = "commit"
)

// definition is what a helper's file exports. Each function is only known to be there.
type definition struct {
	About, Kind                string
	Sites                      []string
	Start, Title               string
	Input                      map[string]json.RawMessage
	Examples                   []map[string]any
	Timeout                    string
	Observe, Run, Check, Reset bool

	name    string
	sites   policy.Patterns
	schemas map[string]*task.Schema
	limit   time.Duration // zero if it names none
}

func parseDefinition(name string, exported []byte) (*definition, error) {
	d := &definition{name: name, Kind: kindRepeatable, schemas: map[string]*task.Schema{}}
	bad := func(problem string) *op.Error {
		return op.Invalid("bad_helper", "%s: %s", fileOf(name), problem).WithHint("belay.d.ts describes a helper")
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(exported, &given) != nil {
		return nil, bad("it does not export a helper")
	}
	fields := map[string]struct {
		into any
		want string
	}{
		"about":    {&d.About, "text"},
		"kind":     {&d.Kind, "text"},
		"sites":    {&d.Sites, "a list of origins"},
		"start":    {&d.Start, "a URL"},
		"title":    {&d.Title, "text"},
		"input":    {&d.Input, "a JSON Schema for each name"},
		"examples": {&d.Examples, "a list of inputs"},
		"timeout":  {&d.Timeout, `text such as "30s"`},
		"observe":  {&d.Observe, "a function"},
		"run":      {&d.Run, "a function"},
		"check":    {&d.Check, "a function"},
		"reset":    {&d.Reset, "a function"},
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		field, known := fields[key]
		if !known {
			return nil, bad("a helper has no field "+op.Quote(op.Clip(key, 80))).
				WithHint("Its fields are %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if json.Unmarshal(given[key], field.into) != nil {
			return nil, bad(key + " must be " + field.want)
		}
	}
	switch {
	case !slices.Contains([]string{kindRepeatable, kindRead, kindCommit}, d.Kind):
		return nil, bad("kind must be repeatable, read or commit")
	case d.About == "":
		return nil, bad("it needs about, a line that says what it does")
	case len(d.Sites) == 0:
		return nil, bad("it needs sites, the origins that it works on")
	case !d.Run && (d.Kind != kindRead || !d.Observe):
		return nil, bad("it needs a run function")
	}
	var err error
	d.sites, err = policy.ParsePatterns(d.Sites...)
	if err != nil {
		return nil, bad("sites: " + op.AsError(err).Message)
	}
	if d.Timeout != "" {
		d.limit, err = time.ParseDuration(d.Timeout)
		if err != nil || d.limit <= 0 {
			return nil, bad(`timeout must be text such as "30s"`)
		}
	}
	for _, input := range d.inputNames() {
		d.schemas[input], err = task.ParseSchema("its schema", d.Input[input])
		if err != nil {
			return nil, bad("input " + op.Quote(input) + ": " + op.AsError(err).Error())
		}
	}
	return d, nil
}

func (d *definition) inputNames() []string { return slices.Sorted(maps.Keys(d.Input)) }

// signature is how to call the helper, such as: shipping label={"enum":["Courier","Pickup"]}.
func (d *definition) signature() string {
	words := []string{d.name}
	for _, input := range d.inputNames() {
		words = append(words, plainWord(input)+"="+showJSON(d.Input[input], 300))
	}
	return strings.Join(words, " ")
}

// bind checks inputs against their schemas, and gives them as one JSON object.
func (d *definition) bind(given map[string]any) (json.RawMessage, error) {
	usage := "Call it as: " + d.signature()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if d.schemas[name] == nil {
			return nil, op.Invalid("unknown_input", "%s has no input %s", d.name, op.Quote(op.Clip(name, 80))).
				WithHint("%s", usage)
		}
	}
	bound := map[string]json.RawMessage{}
	for _, name := range d.inputNames() {
		var err error
		if value, ok := given[name]; ok {
			bound[name], err = d.schemas[name].Convert(value)
		} else if bound[name] = d.schemas[name].Default(); bound[name] == nil {
			return nil, op.Invalid("missing_input", "%s needs the input %s", d.name, plainWord(name)).
				WithHint("%s", usage)
		}
		if err != nil {
			return nil, op.Invalid("bad_input", "the input %s does not fit its schema: %s", plainWord(name),
				op.Quote(err.Error())).
				WithHint("%s", usage)
		}
	}
	return json.Marshal(bound)
}

func (d *definition) worksOn(url string) bool {
	origin, err := policy.ParseOrigin(url)
	return err == nil && d.sites.Match(origin)
}
