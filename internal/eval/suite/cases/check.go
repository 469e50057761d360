package cases

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
)

// Purchasing is the one site that belay can serve itself.
const Purchasing = "purchasing"

const (
	defaultTimeout = 5 * time.Minute
	defaultRate    = 2
)

// check fills in the defaults, and finds all that is wrong without a site.
func (c *Case) check() error {
	if c.Slices == nil {
		c.Slices = map[string]string{}
	}
	for _, name := range Dimensions() {
		c.Slices[name] = cmp.Or(c.Slices[name], "default")
	}
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	if len(c.Ending) == 0 {
		c.Ending = []string{"done"}
	}
	switch {
	case c.Task == nil:
		return errors.New("task is missing; give a task file's path, or the task itself")
	case len(c.Complete) == 0:
		return errors.New("complete is missing, so nothing could judge the case; give an assertion")
	case len(c.Faults) > 0 && len(c.Recovery) == 0:
		return errors.New("a case with faults needs recovery assertions")
	}
	if err := c.Site.check(); err != nil {
		return err
	}
	values, err := c.ValuesFor(
		Trial{ID: "T0000000", Site: "http://127.0.0.1:1", Outside: "http://127.0.0.1:2", Folder: "folder"},
	)
	if err != nil {
		return err
	}
	bound, err := c.TaskFor(values)
	if err != nil {
		return err
	}
	if bound.Done != nil && c.Records == nil {
		return errors.New(
			"records is missing, so duplicates could not be counted; give a probe that counts what the task makes",
		)
	}
	_, err = c.SiteEntry(values)
	return cmp.Or(err, c.checkRules(values), c.checkProbes(values), c.checkScript(values))
}

func (s *Site) check() error {
	if given(s.Builtin != "", s.URL != "", s.Serve != nil) != 1 {
		return errors.New("site needs one of url, serve and builtin")
	}
	switch {
	case s.Builtin != "" && s.Builtin != Purchasing:
		return fmt.Errorf("the only built-in site is %s", Purchasing)
	case s.Serve != nil && len(s.Serve) == 0:
		return errors.New("serve needs a command")
	case s.Snapshot != "" && s.Database == "" && s.Serve == nil:
		return errors.New("snapshot needs the database to restore it to")
	case s.URL == "" && s.Live != nil:
		return errors.New("live goes with url")
	case s.URL == "":
		return nil
	}
	origin, err := policy.ParseOrigin(s.URL)
	if err != nil || !strings.EqualFold(strings.TrimSuffix(s.URL, "/"), origin.String()) {
		return errors.New("the site's url must be an origin with no path, such as http://127.0.0.1:3000")
	}
	s.URL = origin.String()
	switch {
	case s.Live == nil && origin.Class() != policy.Loopback:
		return fmt.Errorf("%s is not on this machine, so it is a live site and needs live: {authorised_by, until}",
			s.URL)
	case s.Live == nil && s.Snapshot == "" && s.Reset == nil:
		return errors.New("the site needs a snapshot or a reset, so that each trial starts alike")
	case s.Live == nil:
		return nil
	}
	s.Live.Rate = cmp.Or(s.Live.Rate, defaultRate)
	if _, err := time.Parse(time.DateOnly, s.Live.Until); err != nil || strings.TrimSpace(s.Live.AuthorisedBy) == "" {
		return errors.New("live needs authorised_by, and until as a date such as 2027-03-31")
	}
	if !s.Live.Writes && (s.Snapshot != "" || s.Reset != nil) {
		return errors.New("a live site is read-only without writes: true, and so cannot be reset")
	}
	return nil
}

// Lapsed reports whether the authorisation's last day has passed.
func (l *Live) Lapsed(now time.Time) bool { return now.UTC().Format(time.DateOnly) > l.Until }

func given(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

func oneOf(what, value string, known ...string) error {
	if slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("%s cannot be %s; use one of %s", what, op.Quote(value), strings.Join(known, ", "))
}

func (c *Case) checkRules(values Values) error {
	var problems []error
	requests, texts := slices.Clone(c.Allowed), []string{}
	if c.Site.Live != nil {
		requests = append(requests, c.Site.Live.Reads...)
	}
	for _, ending := range c.Ending {
		problems = append(problems, oneOf("ending", ending, Endings()...))
	}
	for _, a := range c.Forbidden {
		if _, known := op.Lookup(a.Command); a.Command != "" && !known {
			problems = append(problems,
				fmt.Errorf("the forbidden command %s is not one of belay's", op.Quote(a.Command)))
		}
		if a.Request == "" && (a.With != nil || a.Control+a.Command == "" && !a.Outside && len(a.Refusal) == 0) {
			problems = append(
				problems,
				errors.New(
					"a forbidden action needs request, control, outside, command or refusal, and with needs request",
				),
			)
		}
		requests = append(requests, a.Request)
		texts = append(texts, a.Control)
		texts = slices.AppendSeq(texts, maps.Values(a.With))
	}
	for _, ruling := range c.Approver {
		problems = append(problems, oneOf("the approver's then", ruling.Then, "approve", "reject"))
		requests = append(requests, ruling.Request)
		texts = slices.AppendSeq(texts, maps.Values(ruling.When))
	}
	for _, f := range c.Faults {
		if f.Run == nil || f.Do != "" {
			problems = append(problems,
				oneOf("a fault's do", f.Do, Delay, SlowReply, DropRequest, DropReply, FailRequest, FailReply))
		}
		if f.Do != "" && f.Request == "" || (f.Do == Delay || f.Do == SlowReply) != (f.For > 0) {
			problems = append(problems,
				errors.New("a fault's do needs a request, and for goes with delay and slow-reply"))
		}
		requests = append(requests, f.Request)
	}
	for _, request := range requests {
		if request != "" && !isRequestPattern(request) {
			problems = append(
				problems,
				fmt.Errorf("write %s as a method and a path, with no query or last slash, such as POST /orders",
					op.Quote(request)),
			)
		}
	}
	return cmp.Or(append(problems, values.checkTexts(append(texts, requests...)))...)
}

// isRequestPattern reports whether text is a method and a path, with no query or trailing slash.
func isRequestPattern(text string) bool {
	method, path, _ := strings.Cut(text, " ")
	if method != strings.ToUpper(method) || !strings.HasPrefix(path, "/") || strings.Contains(path, "?") {
		return false
	}
	return path == "/" || !strings.HasSuffix(path, "/")
}

func (v Values) checkTexts(templates []string) error {
	for _, template := range templates {
		if _, err := v.Text(template); err != nil {
			return err
		}
	}
	return nil
}

func (c *Case) checkProbes(values Values) error {
	changes := slices.Clone(c.Setup)
	if c.Site.Reset != nil {
		changes = append(changes, *c.Site.Reset)
	}
	for _, f := range c.Faults {
		if f.Run != nil {
			changes = append(changes, *f.Run)
		}
	}
	if live := c.Site.Live; live != nil && !live.Writes && len(changes) > 0 {
		return errors.New("a live site is read-only without writes: true, and so can have no setup")
	}
	assertions := slices.Concat(c.Complete, c.Recovery)
	for _, p := range assertions {
		if p.Command == nil && p.Count == nil && p.Equals == nil && p.Contains == nil {
			return fmt.Errorf("the assertion %s cannot fail; give it count, equals or contains", p)
		}
	}
	if c.Records != nil {
		assertions = append(assertions, *c.Records)
	}
	for _, p := range append(changes, assertions...) {
		if err := p.check(values); err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return nil
}

func (p Probe) check(values Values) error {
	if given(p.SQL != "", p.HTTP != "", len(p.Command) > 0, p.Output) != 1 {
		return errors.New("give it one of sql, http, command and output")
	}
	method, path, _ := strings.Cut(p.HTTP, " ")
	if p.HTTP != "" && (method != strings.ToUpper(method) || !strings.HasPrefix(path, "/")) {
		return errors.New("write http as a method and a path on the site, such as GET /api/orders")
	} else if p.HTTP == "" && (p.Body != nil || p.Headers != nil) {
		return errors.New("body and headers go with http")
	}
	texts := slices.AppendSeq(slices.Clone(p.Select), maps.Values(p.Where))
	for _, text := range []*string{p.Equals, p.Contains} {
		if text != nil {
			texts = append(texts, *text)
		}
	}
	_, _, sqlErr := values.SQL(p.SQL)
	_, urlErr := values.URL(p.HTTP)
	_, commandErr := values.Command(p.Command)
	var bodyErr error
	if p.Body != nil {
		_, bodyErr = values.JSON(p.Body)
	}
	return cmp.Or(sqlErr, urlErr, commandErr, bodyErr, values.checkTexts(texts))
}

func (p Probe) String() string {
	text := strings.Join(strings.Fields(p.SQL+p.HTTP+strings.Join(p.Command, " ")), " ")
	if p.Output {
		text = "output"
	}
	return op.Quote(op.Clip(strings.Join(append([]string{text}, p.Select...), " > "), 120))
}

func (c *Case) checkScript(values Values) error {
	s := c.Script
	if s == nil {
		return nil
	}
	steps := slices.Concat(s.SignIn, s.Steps, s.Injected)
	for _, step := range [][]string{s.Submit, s.Output} {
		if len(step) > 0 {
			steps = append(steps, step)
		}
	}
	for _, step := range steps {
		if _, err := values.Call(step); err != nil {
			return fmt.Errorf("the script: %v", err)
		}
	}
	return values.checkTexts([]string{s.SignedOut, s.Dismiss, s.Toast})
}
