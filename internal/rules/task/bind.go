package task

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/yamlfile"
)

// Bound is a task with its inputs filled in. To restore one, Parse its Source
// and Bind its Values.
type Bound struct {
	Task
	// Values are the inputs as JSON values, with numbers as json.Number.
	Values map[string]any
	// InputsHash is the same for the same inputs, however they were spelled.
	InputsHash string
}

// Bind checks the inputs and fills in the templates. A value is a string, which
// its schema converts, or any other JSON value.
func (t *Task) Bind(inputs map[string]any) (*Bound, error) {
	encoded, err := t.values(inputs)
	if err != nil {
		return nil, err
	}
	b := &Bound{Values: map[string]any{}}
	texts, identity := map[string]string{}, map[string]string{}
	for name, data := range encoded {
		b.Values[name], err = decode(data)
		if err != nil {
			return nil, err
		}
		if text, ok := b.Values[name].(string); ok {
			texts[name], identity[name] = text, norm.NFC.String(text)
			continue
		}
		data, err = json.Marshal(b.Values[name])
		if err != nil {
			return nil, err
		}
		texts[name], identity[name] = string(data), fields.Canonical(string(data))
	}
	b.Task, err = t.fill(texts)
	if err != nil {
		return nil, err
	}
	// Spaces around a key, 10.50 for 10.5, or an accent saved as two characters must not make a second identity.
	f := filler{task: t, texts: identity}
	b.Key = strings.TrimSpace(f.text(t.at("key"), t.Key))
	if t.Key != "" && b.Key == "" {
		return nil, op.Invalid("bad_input", "%s line %d: these inputs leave the key empty", t.root.File,
			t.at("key").Line).
			WithHint("Give a value to the inputs in %s", t.Key)
	}
	var all []byte
	for _, name := range slices.Sorted(maps.Keys(identity)) {
		all = append(all, name+"="+url.QueryEscape(identity[name])+"&"...)
	}
	b.InputsHash = hash(all)
	return b, nil
}

// Contract returns what policy decisions need of the task.
func (b *Bound) Contract(trusted bool) *policy.Contract {
	c := &policy.Contract{
		Name:    b.Name,
		Allow:   b.Allow,
		Assets:  b.Assets,
		Rules:   b.Writes,
		InPage:  b.InPage,
		Trusted: trusted,
		Names:   b.Names,
	}
	c.Inputs, _ = json.Marshal(b.Values) // they were decoded from JSON
	if b.Login != nil {
		c.Login = b.Login.Origins
	}
	return c
}

// fill returns a copy of the task with the texts in place of its templates.
func (t *Task) fill(texts map[string]string) (Task, error) {
	f := &filler{task: t, texts: texts}
	filled := *t
	filled.Goal = f.text(t.at("goal"), t.Goal)
	filled.Key = f.text(t.at("key"), t.Key)
	filled.Start = f.url(t.at("start"), t.Start)
	if t.Login != nil {
		login := *t.Login
		login.SignedIn = f.locator(t.at("login", "signed_in"), login.SignedIn)
		filled.Login = &login
	}
	if t.Downloads != nil {
		downloads := *t.Downloads
		downloads.To = f.folder(t.at("downloads", "to"), downloads.To)
		filled.Downloads = &downloads
	}
	if t.Done != nil {
		filled.Done = f.done(*t.Done, filled.Start)
	}
	filled.Writes = slices.Clone(t.Writes)
	for i, n := range items(t.root.Get("writes")) {
		f.rule(n, &filled.Writes[i])
	}
	return filled, f.err
}

// rule fills in one of the task's writes, in place.
func (f *filler) rule(n *yamlfile.Node, rule *policy.Rule) {
	_, target, _ := strings.Cut(strings.TrimSpace(rule.Request), " ")
	if absolute(target) {
		parts := strings.SplitN(target, "/", 4)
		origin := strings.Join(parts[:min(3, len(parts))], "")
		if strings.Contains(origin, "{{") {
			f.fail(n.Errorf("an input cannot choose the origin in request"))
		}
	} else if beforePath, _, _ := strings.Cut(rule.Request, "/"); strings.Contains(beforePath, "{{") {
		f.fail(n.Errorf("an input in request must come after the path's first /"))
	}
	rule.Request = f.url(n.Get("request"), rule.Request)
	if _, isKey := policy.KeyOf(rule.Control); !isKey {
		rule.Control = f.locator(n.Get("control"), rule.Control)
	}
	rule.When = f.conditions(n.Get("when"), rule.When)
	rule.Require = f.conditions(n.Get("require"), rule.Require)
	if strings.Contains(strings.Join(slices.Concat(rule.Ignore, rule.Once.Per), ""), "{{") {
		f.fail(n.Errorf("ignore and once name the request's fields, not inputs").
			WithHint("Write [invoice], with no braces"))
	}
	f.fail(rule.Validate())
}
