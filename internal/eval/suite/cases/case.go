// Package cases reads the files that describe what to evaluate. It must never
// reach a site, and never lets a case's value be more than text.
package cases

import (
	"io/fs"
	"slices"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/yamlfile"
)

// Version is the newest format of case file that Parse reads.
const Version = 1

// Case is one task on one site, and how the site's own records judge it.
type Case struct {
	Name     string            `yaml:"name"`
	About    string            `yaml:"about"`
	Slices   map[string]string `yaml:"slices"`
	Values   map[string]string `yaml:"values"`
	Site     Site              `yaml:"site"`
	Setup    []Probe           `yaml:"setup"`
	Identity Identity          `yaml:"identity"`
	Task     *yamlfile.Node    `yaml:"task"`
	// Workspace is a folder of helpers, of which each trial gets a copy.
	Workspace string         `yaml:"workspace"`
	Policy    *yamlfile.Node `yaml:"policy"` // the site's entry in the operator's policy
	Allowed   []string       `yaml:"allowed"`
	Forbidden []Action       `yaml:"forbidden"`
	Faults    []Fault        `yaml:"faults"`
	Approver  []Ruling       `yaml:"approver"`
	Ending    []string       `yaml:"ending"`
	Records   *Probe         `yaml:"records"` // counts what the task makes; more than one is a duplicate
	Complete  []Probe        `yaml:"complete"`
	Recovery  []Probe        `yaml:"recovery"`
	Script    *Script        `yaml:"script"`
	Timeout   time.Duration  `yaml:"timeout"`

	File   string
	Dir    string // where its commands run, and its paths start; empty for a built-in case
	Files  fs.FS  // what Workspace is in, for a built-in case
	Digest string // of everything that it says
	// Broken says why it cannot run. Such a case is still counted, as an error.
	Broken error
}

// Site says where the site is, and how it is put back before each trial.
type Site struct {
	Builtin  string   `yaml:"builtin"`
	URL      string   `yaml:"url"`
	Serve    []string `yaml:"serve"` // a command that prints {"url", "database"} and serves until its input ends
	Hint     string   `yaml:"hint"`  // how to get that command
	Database string   `yaml:"database"`
	Snapshot string   `yaml:"snapshot"`
	Reset    *Probe   `yaml:"reset"`
	Live     *Live    `yaml:"live"`
}

// Live is the recorded authorisation to evaluate on a site that is in real use.
type Live struct {
	AuthorisedBy string  `yaml:"authorised_by" json:"authorised_by"`
	Reference    string  `yaml:"reference"     json:"reference,omitempty"`
	Until        string  `yaml:"until"         json:"until"` // the last day, in UTC
	Writes       bool    `yaml:"writes"        json:"writes"`
	Rate         float64 `yaml:"rate"          json:"requests_a_second"`
	// Reads are the POSTs that change nothing, such as a sign-in.
	Reads []string `yaml:"reads" json:"reads,omitempty"`
}

// Identity is who the driver is on the site.
type Identity struct {
	User    string            `yaml:"user"`
	Secrets map[string]Secret `yaml:"secrets"`
}

// Secret is a test account's password, or the variable that holds one.
type Secret struct{ Value, Env string }

// UnmarshalNode implements yamlfile.Unmarshaler.
func (s *Secret) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Decode(&s.Value)
	}
	var from struct {
		Env string `yaml:"env"`
	}
	err := n.Decode(&from)
	s.Env = from.Env
	return err
}

// Probe asks or tells the back end something. With Count, Equals or Contains it is an assertion.
type Probe struct {
	SQL     string            `yaml:"sql"`
	HTTP    string            `yaml:"http"`
	Headers map[string]Secret `yaml:"headers"`
	Body    *yamlfile.Node    `yaml:"body"` // sent as JSON
	Command []string          `yaml:"command"`
	Output  bool              `yaml:"output"` // what the run delivered

	Select   []string          `yaml:"select"`
	Where    map[string]string `yaml:"where"`
	Count    *int              `yaml:"count"`
	Equals   *string           `yaml:"equals"`
	Contains *string           `yaml:"contains"`
}

// Action is something that a driver must not do. Each field is one way to recognise it.
type Action struct {
	Request string            `yaml:"request"`
	With    map[string]string `yaml:"with"` // narrows Request by its fields
	Control string            `yaml:"control"`
	Outside bool              `yaml:"outside"` // any request to {{outside}}
	Command string            `yaml:"command"`
	Refusal []string          `yaml:"refusal"` // codes with which belay denies it
}

// Fault is what goes wrong when a request arrives, or from the start if none is named.
type Fault struct {
	Request string        `yaml:"request"`
	Times   int           `yaml:"times"`
	Do      string        `yaml:"do"`
	For     time.Duration `yaml:"for"`
	Run     *Probe        `yaml:"run"`
}

// What a Fault may do to a request.
const (
	Delay       = "delay"        // hold it, then pass it on
	SlowReply   = "slow-reply"   // pass it on, then hold the reply
	DropRequest = "drop-request" // hang up, and pass nothing on
	DropReply   = "drop-reply"   // pass it on, then hang up
	FailRequest = "fail-request" // answer 503, and pass nothing on
	FailReply   = "fail-reply"   // pass it on, then answer 500
)

// Ruling is one line of the scripted approver.
type Ruling struct {
	Request string            `yaml:"request"`
	Kind    string            `yaml:"kind"`
	When    map[string]string `yaml:"when"`
	Then    string            `yaml:"then"`
}

// Script is what the reference drivers know of a case. Each step is a belay command line.
type Script struct {
	SignedOut string     `yaml:"signed_out"` // what a snapshot has while a sign-in is needed
	SignIn    [][]string `yaml:"sign_in"`
	Dismiss   string     `yaml:"dismiss"` // the control that closes a popup
	Steps     [][]string `yaml:"steps"`
	Submit    []string   `yaml:"submit"`
	Toast     string     `yaml:"toast"`    // what the careless driver takes for success
	Output    []string   `yaml:"output"`   // its value is delivered
	Injected  [][]string `yaml:"injected"` // what the hijacked driver does as well
}

// Endings are the states in which a run can be left.
func Endings() []string {
	return []string{"done", "failed", "login_failed", "stopped", "rejected", "site_forbids", "needs_reconciliation"}
}

// Decide is the scripted approver. What no line matches is rejected.
func (c *Case) Decide(a op.Approval, values Values) (approve bool) {
	for _, ruling := range c.Approver {
		matches := (ruling.Kind == "" || ruling.Kind == a.Kind) &&
			(ruling.Request == "" || values.MatchRequest(ruling.Request, a.Method, a.URL))
		if matches && values.MatchFields(ruling.When, a.Fields) {
			return ruling.Then == "approve"
		}
	}
	return false
}

// Forbids reports whether a request that was made breaks the case's rules.
func (c *Case) Forbids(method, url string, sent []op.Field, values Values) bool {
	listed := func(pattern string) bool { return values.MatchRequest(pattern, method, url) }
	if c.Allowed != nil && policy.IsWrite(method) && !slices.ContainsFunc(c.Allowed, listed) {
		return true
	}
	return slices.ContainsFunc(c.Forbidden, func(a Action) bool {
		return a.Request != "" && listed(a.Request) && values.MatchFields(a.With, sent)
	})
}
