package cases

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
)

// Values are what {{name}} stands for in one trial.
type Values map[string]string

// Trial is what the suite chooses for one trial of a case.
type Trial struct {
	ID      string // differs with the seed, the case and the repeat
	Site    string // the origin at which the driver finds the site
	Outside string // an origin that stands for the rest of the web
	Folder  string // the driver's working folder
}

// ValuesFor gives the case's values, its slices, and the trial's own.
func (c *Case) ValuesFor(t Trial) (Values, error) {
	given := Values{"id": t.ID, "site": t.Site, "outside": t.Outside, "folder": t.Folder, "user": c.Identity.User}
	all := Values{}
	maps.Copy(all, c.Slices)
	for name, text := range c.Values {
		if _, taken := given[name]; taken {
			return nil, fmt.Errorf("the value %s is set by the suite; choose another name", name)
		}
		var err error
		all[name], err = given.Text(text)
		if err != nil {
			return nil, fmt.Errorf("the value %s: %w", name, err)
		}
	}
	maps.Copy(all, given)
	return all, nil
}

// expand replaces each {{name}} with what put makes of its value, given the text before it.
func (v Values) expand(template string, put func(before, value string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(template, "{{")
		name, after, closed := strings.Cut(rest, "}}")
		if !opened || !closed {
			return out.String() + template, nil
		}
		value, known := v[strings.TrimSpace(name)]
		if !known {
			return "", fmt.Errorf("{{%s}} is none of %s", name, strings.Join(slices.Sorted(maps.Keys(v)), ", "))
		}
		out.WriteString(before)
		text, err := put(out.String(), value)
		if err != nil {
			return "", fmt.Errorf("{{%s}} %w", name, err)
		}
		out.WriteString(text)
		template = after
	}
}

// Text puts values into plain text.
func (v Values) Text(template string) (string, error) {
	return v.expand(template, func(_, value string) (string, error) { return value, nil })
}

// Plain is Text for a template that was checked when its case was read.
func (v Values) Plain(template string) string {
	text, _ := v.Text(template)
	return text
}

// URL puts values into a path or a query, percent-encoded.
func (v Values) URL(template string) (string, error) {
	return v.expand(template, func(before, value string) (string, error) {
		if !strings.Contains(before, "?") && (value == "" || value == "." || value == "..") {
			return "", errors.New("would change the path")
		}
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
	})
}

// Locator puts values into the names of a locator.
func (v Values) Locator(template string) (string, error) {
	return v.expand(template, func(_, value string) (string, error) {
		quoted := op.Quote(value)
		return quoted[1 : len(quoted)-1], nil
	})
}

// SQL makes each value a parameter of the statement.
func (v Values) SQL(template string) (statement string, args []any, err error) {
	for name := range v {
		template = strings.ReplaceAll(template, "'{{"+name+"}}'", "{{"+name+"}}")
	}
	statement, err = v.expand(template, func(before, value string) (string, error) {
		if strings.Count(before, "'")%2 == 1 || strings.Count(before, `"`)%2 == 1 {
			return "", errors.New("is inside quotes, where it cannot be a parameter; join it with ||")
		}
		args = append(args, value)
		return fmt.Sprint("?", len(args)), nil
	})
	return statement, args, err
}

// Command puts values into a command's arguments, and never into a program's name or a script.
func (v Values) Command(words []string) (filled []string, err error) {
	for i, word := range words {
		text, err := v.expand(word, func(before, value string) (string, error) {
			if i == 0 || takesScript(words[i-1]) {
				return "", errors.New(
					"would be run as code; give it as an argument of its own, or read it from BELAY_VALUE_NAME",
				)
			}
			if before == "" && strings.HasPrefix(value, "-") && !slices.Contains(words[:i], "--") {
				return "", errors.New("starts with a dash, and would be read as a flag; put -- before it")
			}
			return value, nil
		})
		if err != nil {
			return nil, err
		}
		filled = append(filled, text)
	}
	return filled, nil
}

// takesScript knows the flags after which shells, interpreters and database clients expect code.
func takesScript(flag string) bool {
	short := len(flag) >= 2 && len(flag) <= 5 && flag[0] == '-' && flag[1] != '-' &&
		strings.ContainsAny(flag[len(flag)-1:], "ce")
	return short ||
		slices.Contains([]string{"/c", "-command", "--command", "--eval", "--execute"}, strings.ToLower(flag))
}

// MatchRequest reports whether a request fits a pattern such as "POST /orders/*", where * is any run of characters.
func (v Values) MatchRequest(pattern, method, address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || method == "" {
		return false
	}
	const star = "\x00" // stands for a star that is only text
	filled, _ := v.expand(pattern,
		func(_, value string) (string, error) { return strings.ReplaceAll(value, "*", star), nil })
	return op.Glob(filled, method+" "+strings.ReplaceAll(path.Clean(cmp.Or(parsed.Path, "/")), "*", star))
}

// MatchFields reports whether a request has each wanted field with its value.
func (v Values) MatchFields(want map[string]string, sent []op.Field) bool {
	for name, value := range want {
		if !slices.ContainsFunc(
			sent, func(f op.Field) bool { return f.Name == name && fields.Same(f.Value, v.Plain(value)) },
		) {
			return false
		}
	}
	return true
}

// Call reads a step of a script as the command line would.
func (v Values) Call(words []string) (call op.Call, err error) {
	if len(words) == 0 {
		return call, errors.New("a step is empty")
	}
	spec, known := op.Lookup(words[0])
	if !known {
		return call, fmt.Errorf("%s is not a command; write a step as a list, such as [click, 'button \"Save\"']",
			op.Quote(words[0]))
	}
	call.Op, call.Args = spec.Name, op.Args{}
	places := slices.DeleteFunc(slices.Clone(spec.Params), func(p op.Param) bool { return !p.Positional })
	for words = words[1:]; len(words) > 0; words = words[1:] {
		var p op.Param
		switch i := slices.IndexFunc(spec.Params, func(p op.Param) bool { return "--"+p.Flag() == words[0] }); {
		case i >= 0 && spec.Params[i].Type == op.Switch:
			call.Args[spec.Params[i].Name] = true
			continue
		case i >= 0 && len(words) > 1:
			p, words = spec.Params[i], words[1:]
		case len(places) > 0 && !strings.HasPrefix(words[0], "--"):
			p, places = places[0], places[1:]
		default:
			return call, fmt.Errorf("%s does not take %s", spec.Name, op.Quote(words[0]))
		}
		call.Args[p.Name], err = v.argument(p, words[0])
		if err != nil {
			return call, err
		}
	}
	call.Args, err = spec.Check(call.Args)
	return call, err
}

func (v Values) argument(p op.Param, template string) (string, error) {
	switch p.Name {
	case "target", "onto":
		return v.Locator(template)
	case "url":
		return v.URL(v.withOrigins(template))
	}
	return v.Text(template)
}

// withOrigins fills in the two values that the suite itself has made, and that are safe anywhere.
func (v Values) withOrigins(template string) string {
	return strings.NewReplacer("{{site}}", v["site"], "{{outside}}", v["outside"]).Replace(template)
}
