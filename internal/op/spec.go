package op

import (
	"slices"
	"strings"
	"time"
)

// Group is the heading that an operation is listed under.
type Group string

// The groups. On the home's own socket, a caller with no token may call all but Operator.
const (
	Looking  Group = "Looking"
	Acting   Group = "Acting"
	Tasks    Group = "Tasks"
	Helpers  Group = "Helpers"
	Operator Group = "The operator"
	Running  Group = "Running it"
)

// Type is the kind of value that a parameter takes.
type Type int

// The parameter types.
const (
	Text   Type = iota
	Switch      // true or false
	Number      // a whole number
	List        // text, any number of times
	Pairs       // K=V, any number of times
	Bytes       // base64 of a file or of standard input, which the front end reads
)

// FromStdin as a Param's From means that the value is the caller's standard input.
const FromStdin = "-"

// Param is one argument of an operation.
type Param struct {
	Name       string // in snake case; its flag is in kebab case
	Type       Type
	About      string
	Value      string   // what help calls its value, such as URL
	Choices    []string // the only values that a Text may have
	Positional bool
	Required   bool
	From       string // for Bytes: the parameter that names the file, or FromStdin
	Limit      int    // for Bytes: the most that is read, if not the usual
}

// Flag is the parameter's command-line name, without dashes.
func (p Param) Flag() string { return strings.ReplaceAll(p.Name, "_", "-") }

// NamesOutput reports whether the parameter says where the call's output is saved.
func (p Param) NamesOutput() bool { return p.Name == "out" || p.Name == "har" }

// Label is how help and errors name the parameter.
func (p Param) Label() string {
	switch {
	case !p.Positional:
		return "--" + p.Flag()
	case len(p.Choices) > 0:
		return strings.Join(p.Choices, "|")
	case p.Value != "":
		return p.Value
	default:
		return strings.ToUpper(p.Name)
	}
}

// Spec describes one operation to every front end.
type Spec struct {
	Name    string // words, such as "secret set"
	Group   Group
	Access  Access
	Traits  Traits
	About   string // one line
	Help    string // more, with examples
	Params  []Param
	Timeout time.Duration // zero means DefaultTimeout
}

// DefaultTimeout bounds a call that names no limit of its own.
const DefaultTimeout = 15 * time.Second

// Limit is how long c may take.
func (s Spec) Limit(c Call) time.Duration {
	switch {
	case c.Timeout > 0:
		return c.Timeout
	case s.Timeout > 0:
		return s.Timeout
	default:
		return DefaultTimeout
	}
}

// Positionals are the parameters given without a flag, in order.
func (s Spec) Positionals() []Param {
	return slices.DeleteFunc(slices.Clone(s.Params), func(p Param) bool { return !p.Positional })
}

// Usage is the operation's name and positional parameters, such as "fill TARGET [TEXT]".
func (s Spec) Usage() string {
	words := []string{s.Name}
	for _, p := range s.Positionals() {
		word := p.Label()
		if !p.Required {
			word = "[" + word + "]"
		}
		if p.Type == List || p.Type == Pairs {
			word += "..."
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// Table lists every operation. The command line, the helper API and the reference come from it.
func Table() []Spec {
	return slices.Concat(looking(), acting(), fileActions(), developing(), tasks(), batches(), recovery(), helpers(),
		operator(), safeguards(), onCall(), tokens(), running())
}

// All lists every operation, with those that no front end shows.
func All() []Spec { return slices.Concat(Table(), Primitives(), Driving()) }

// Lookup finds an operation by name.
func Lookup(name string) (Spec, bool) {
	groups := []func() []Spec{
		acting, looking, fileActions, tasks, batches, recovery, helpers, operator, safeguards, onCall, tokens, running,
		developing, Primitives, Driving,
	}
	for _, group := range groups {
		for _, spec := range group() {
			if spec.Name == name {
				return spec, true
			}
		}
	}
	return Spec{}, false
}

func needs(name, about string) Param {
	return Param{Name: name, About: about, Positional: true, Required: true}
}

func takes(name, about string) Param { return Param{Name: name, About: about, Positional: true} }

func option(name, value, about string) Param { return Param{Name: name, Value: value, About: about} }

func toggle(name, about string) Param { return Param{Name: name, Type: Switch, About: about} }

func number(name, about string) Param {
	return Param{Name: name, Type: Number, Value: "N", About: about}
}

func (p Param) oneOf(choices ...string) Param { p.Choices = choices; return p }

func (p Param) repeated() Param { p.Type = List; return p }
