// Package task reads a task file, fills in its inputs, and judges its done and
// output. It never loads a page, and never lets an input be more than text.
package task

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
	"unicode"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/yamlfile"
)

// Version is the newest format of task file that Parse reads.
const Version = 1

// Task is a task file. Its texts still hold {{name}} templates, until Bind.
type Task struct {
	Name      string             `yaml:"name"`
	Goal      string             `yaml:"goal"`
	Start     string             `yaml:"start"`
	Allow     policy.Patterns    `yaml:"allow"`
	Assets    policy.Patterns    `yaml:"assets"`
	Inputs    Inputs             `yaml:"inputs"`
	Key       string             `yaml:"key"`
	Secrets   []string           `yaml:"secrets"`
	Names     policy.NameSources `yaml:"names"`
	Writes    []policy.Rule      `yaml:"writes"`
	Done      *Done              `yaml:"done"`
	Actions   []string           `yaml:"actions"` // nil: any
	Accounts  Accounts           `yaml:"account"`
	Login     *Login             `yaml:"login"`
	Output    *Schema            `yaml:"output"`
	Downloads *Downloads         `yaml:"downloads"`
	Helper    string             `yaml:"helper"`
	Limits    Limits             `yaml:"limits"`
	InPage    bool               `yaml:"in_page"`

	// Source is the file as UTF-8 with LF line ends, and Hash is its SHA-256.
	Source, Hash string

	root *yamlfile.Node
}

// Login says how to tell that the session is signed in, and how to sign in again.
type Login struct {
	SignedIn string          `yaml:"signed_in"` // a locator
	Origins  policy.Patterns `yaml:"origins"`
	Helper   string          `yaml:"helper"`
}

// Downloads are the files that a run must deliver.
type Downloads struct {
	To    string   `yaml:"to"`
	Types []string `yaml:"types"`
	Min   int      `yaml:"min"` // 1 unless the file says otherwise
}

// Limits end a run. A zero is no limit set.
type Limits struct {
	Steps int           `yaml:"steps"`
	Time  time.Duration `yaml:"time"`
	Cost  float64       `yaml:"cost"` // US dollars
}

// Parse reads and checks a task file. The file's name is used in errors only.
func Parse(file string, data []byte) (*Task, error) {
	t := &Task{}
	var err error
	t.root, err = yamlfile.Load(file, data, Version, t)
	if err != nil {
		return nil, err
	}
	t.Source, err = yamlfile.Text(file, data)
	if err != nil {
		return nil, err
	}
	t.Hash = hash([]byte(t.Source))
	for _, check := range []func() error{t.checkBlanks, t.checkRequired, t.checkNames, t.checkLimits, t.checkOrigins,
		t.checkDone, t.checkSteps, t.checkTemplates} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	if t.Downloads != nil && t.root.Get("downloads").Get("min") == nil {
		t.Downloads.Min = 1
	}
	return t, nil
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// at returns the node at a path, or the nearest one above it.
func (t *Task) at(path ...string) *yamlfile.Node {
	n := t.root
	for _, key := range path {
		if child := n.Get(key); child != nil {
			n = child
		}
	}
	return n
}

func (t *Task) checkRequired() error {
	for _, field := range [][2]string{{"name", t.Name}, {"goal", t.Goal}, {"start", t.Start}} {
		if strings.TrimSpace(field[1]) == "" {
			return t.at(field[0]).
				Errorf("%s is missing", field[0]).
				WithHint("A task needs version, name, goal, start and done")
		}
	}
	if t.Done == nil && t.Output == nil && t.Downloads == nil {
		return t.root.Errorf("done is missing").
			WithHint("Add done: {at: PAGE, text: PATTERN}, or output or downloads if the task writes nothing")
	}
	if t.Login != nil && t.Login.SignedIn == "" {
		return t.at("login").
			Errorf("login has no signed_in").
			WithHint(`Add a locator that only a signed-in page has, such as button "Sign out"`)
	}
	return nil
}

func (t *Task) checkNames() error {
	names := []*yamlfile.Node{
		t.root.Get("name"),
		t.root.Get("helper"),
		t.root.Get("login").Get("helper"),
		t.root.Get("done").Get("helper"),
	}
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune("-_.@ ", r)
	}
	for _, n := range slices.Concat(names, items(t.root.Get("account")), items(t.root.Get("secrets"))) {
		if n != nil && (n.Text == "" || n.Text[0] == '.' || len(n.Text) > 128 || strings.ContainsFunc(n.Text, odd)) {
			return n.Errorf("%s is not a name", op.Quote(op.Clip(n.Text, 80))).
				WithHint("Use up to 128 letters, digits, - _ and .")
		}
	}
	var verbs []string
	for _, spec := range append(op.Table(), op.Primitives()...) {
		if spec.Group == op.Acting || spec.Group == op.Looking || spec.Group == op.Helpers {
			verbs = append(verbs, spec.Name)
		}
	}
	for _, n := range items(t.root.Get("actions")) {
		if !slices.Contains(verbs, n.Text) {
			return n.Unknown("action", verbs)
		}
	}
	return nil
}

// items returns the items of a list, where one value stands for a list of one.
func items(n *yamlfile.Node) []*yamlfile.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == yamlfile.List:
		return n.Items
	}
	return []*yamlfile.Node{n}
}

func (t *Task) checkLimits() error {
	zero := map[string]bool{"steps": t.Limits.Steps == 0, "time": t.Limits.Time == 0, "cost": t.Limits.Cost == 0}
	if limits := t.root.Get("limits"); limits != nil {
		for _, e := range limits.Entries {
			if zero[e.Key.Text] {
				return e.Key.Errorf("%s must be more than 0", e.Key.Text).WithHint("Leave it out to set no limit")
			}
		}
	}
	return nil
}

func (t *Task) checkOrigins() error {
	start, err := t.fixedOrigin(t.Start, "start")
	if err != nil {
		return err
	}
	if t.Allow == nil {
		t.Allow = policy.Patterns{policy.Exactly(start)}
	}
	if !t.Allow.Match(start) {
		return t.at("allow").
			Errorf("allow does not include %s, where the task starts", start).
			WithHint("Add it to allow")
	}
	if t.Done == nil || !absolute(t.Done.At) {
		return nil
	}
	at, err := t.fixedOrigin(t.Done.At, "done", "at")
	if err == nil && !t.Allow.Match(at) {
		return t.at("done", "at").
			Errorf("allow does not include %s, where done is checked", at).
			WithHint("Add it to allow")
	}
	return err
}

func absolute(url string) bool {
	i := strings.IndexAny(url, ":/?#")
	return i >= 0 && url[i] == ':'
}

// fixedOrigin returns the origin of a URL template, in which no input may have a part.
func (t *Task) fixedOrigin(url string, path ...string) (policy.Origin, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	at, name := t.at(path...), strings.Join(path, ".")
	origin, err := policy.ParseOrigin(scheme + "://" + rest)
	switch {
	case strings.Contains(scheme+rest, "{{"):
		return origin, at.Errorf("an input cannot choose the origin in %s", name).
			WithHint("Write the origin out, and use inputs after its /")
	case strings.Contains(rest, "@"):
		return origin, at.Errorf("%s has a user name or password in it", name).
			WithHint("Keep passwords in the vault: belay secret set")
	case !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https"):
		return origin, at.Errorf("%s must be a whole URL that starts with http:// or https://", name)
	case err != nil:
		return origin, at.Errorf("%s is not a URL: %v", name, err)
	case origin.Class().Forbidden():
		return origin, at.Errorf("%s is a %s address, which is never reachable", origin, origin.Class())
	}
	return origin, nil
}

// checkTemplates fills the task with a stand-in for each input, so that what
// could never bind is refused before any input is given.
func (t *Task) checkTemplates() error {
	texts := map[string]string{}
	for _, input := range t.Inputs {
		texts[input.Name] = "1"
	}
	_, err := t.fill(texts)
	return err
}

// Permits reports whether the task may act with a verb.
func (t *Task) Permits(verb string) bool { return t.Actions == nil || slices.Contains(t.Actions, verb) }

// CheckOutput validates what a run delivers, as JSON, against the task's output.
func (t *Task) CheckOutput(output []byte) error {
	if t.Output == nil {
		return nil
	}
	hint := "Pass --output with JSON that fits " + string(t.Output.JSON)
	if len(output) == 0 {
		return op.Invalid("bad_output", "the task must deliver an output").WithHint("%s", hint)
	}
	if err := t.Output.check(output); err != nil {
		return op.Invalid("bad_output", "the output does not fit the schema at %s line %d: %v", t.root.File,
			t.Output.node.Line, err).
			WithHint("%s", hint)
	}
	return nil
}
