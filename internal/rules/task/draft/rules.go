package draft

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/task"
)

// kind is what a write seems to be for, from the least to the most in need of a guard.
type kind int

const (
	tracking kind = iota
	reading
	signIn
	upkeep
	background
	effect
)

// maxSignIn is the most fields of a sign-in. A larger form that has a password does something more.
const maxSignIn = 8

func kindOf(w Write) kind {
	passwords := 0
	for _, f := range w.Fields {
		if hasWord(f.Path, "password", "passwd", "pass", "pwd", "passphrase") {
			passwords++
		}
	}
	name := strings.Join(fields.Words(pathOf(w.URL)), "")
	if len(w.Operations) > 0 && passwords == 1 && signInName().MatchString(strings.ToLower(w.Operations[0])) {
		name = "login"
	}
	switch {
	case w.Tracking:
		return tracking
	case w.Read, onlyRedirects(w):
		return reading
	case passwords == 1 && len(w.Fields) <= maxSignIn && signInName().MatchString(name):
		return signIn
	case len(w.Operations) == 1 && renewsSignIn(w.Operations[0]):
		return signIn
	case w.Upkeep:
		return upkeep
	case w.Unprompted:
		return background
	}
	return effect
}

// onlyRedirects reports whether a write is to an address that says so, and led to the one thing that it sent.
func onlyRedirects(w Write) bool {
	sent := slices.DeleteFunc(slices.Clone(w.Fields), func(f fields.Field) bool { return isVolatile(f.Path) })
	return hasWord(path.Base(pathOf(w.URL)), "redirect") && len(sent) == 1 && w.Location != "" &&
		strings.HasSuffix(w.Location, sent[0].Value) && strings.Contains(sent[0].Value, "/")
}

// renewsSignIn reports whether an operation only keeps a sign-in alive, as user.device.renew and refreshToken do.
func renewsSignIn(name string) bool {
	const renewal = `(^| )((renew|refresh) (device|session|token)|(device|session|token) (renew|refresh))$`
	return regexp.MustCompile(renewal).MatchString(strings.Join(fields.Words(name), " "))
}

func signInName() *regexp.Regexp {
	return regexp.MustCompile(`(login|logon|signin|sessions?|authenticate)(php|aspx)?$`)
}

func hasWord(name string, words ...string) bool {
	return slices.ContainsFunc(fields.Words(name), func(word string) bool { return slices.Contains(words, word) })
}

func pathOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "/**"
	}
	return cmp.Or(strings.ReplaceAll(parsed.EscapedPath(), "*", "%2A"), "/")
}

var recordID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+|[0-9a-fA-F-]{24,})$`) })

// route is a write as a rule's request. A record's id will differ next time, so any may stand there.
func (d *drafter) route(w Write) string {
	segments := strings.Split(pathOf(w.URL), "/")
	for i, segment := range segments {
		if recordID().MatchString(segment) || isMasked(fields.Unescape(segment)) {
			segments[i] = "*"
		}
	}
	method, origin := w.Method, policy.OriginOf(w.URL)
	if len(d.allow) == 1 {
		origin = ""
	}
	for _, f := range w.Fields {
		override := strings.ToUpper(f.Value)
		if f.Path == "_method" && slices.Contains([]string{"PUT", "PATCH", "DELETE"}, override) {
			method += "|" + override
		}
	}
	return method + " " + origin + strings.Join(segments, "/")
}

// match is what one drafted rule matches.
type match struct{ route, operations string }

// matches gives each write its rule's match. The reads at one route share a rule.
func (d *drafter) matches() []match {
	unnamed := map[string]bool{} // a rule for such a route takes its operations too
	notRead := map[string]bool{}
	for _, w := range d.Writes {
		unnamed[d.route(w)] = unnamed[d.route(w)] || !nameable(w.Operations)
		notRead[flow(w.Operations)] = notRead[flow(w.Operations)] || !w.Read
	}
	reads := map[string][]string{}
	for _, w := range d.Writes {
		if !notRead[flow(w.Operations)] {
			reads[d.route(w)] = distinct(append(reads[d.route(w)], w.Operations...))
		}
	}
	for route, names := range reads {
		reads[route] = d.readGlobs(names)
	}
	all := make([]match, len(d.Writes))
	for i, w := range d.Writes {
		all[i].route = d.route(w)
		switch {
		case unnamed[all[i].route]:
		case notRead[flow(w.Operations)]:
			all[i].operations = flow(w.Operations)
		default:
			all[i].operations = flow(reads[all[i].route])
		}
	}
	return all
}

// nameable reports whether a rule can spell the names, and match nothing else by them.
func nameable(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return strings.ContainsAny(name, "*{<") || isMasked(name) || !utf8.ValidString(name) ||
			strings.TrimSpace(name) == ""
	})
}

// group is the writes that one rule matches.
type group struct {
	match
	kind   kind
	writes []Write
}

// isChecked reports whether the rule sees the writes' own fields. Without its operation it sees the whole request.
func (g group) isChecked() bool {
	return g.operations != "" || !slices.ContainsFunc(g.writes, func(w Write) bool { return len(w.Operations) > 0 })
}

// groups has one for each operation or route.
func (d *drafter) groups() (groups []group) {
	for i, m := range d.matches() {
		w := d.Writes[i]
		if (policy.Rule{Request: m.route, Then: policy.Approve}).Validate() != nil ||
			!slices.Contains(d.allow, policy.OriginOf(w.URL)) {
			continue // no rule can name it, or its origin is left out
		}
		at := slices.IndexFunc(groups, func(g group) bool { return g.match == m })
		if at < 0 {
			at, groups = len(groups), append(groups, group{match: m})
		}
		earlier := slices.DeleteFunc(groups[at].writes, func(w Write) bool { return w.Refused && kindOf(w) == effect })
		groups[at].writes = append(earlier, w)
	}
	for i, g := range groups {
		groups[i].kind = g.strictestKind()
	}
	return groups
}

func (g group) strictestKind() kind {
	var kinds []kind
	for _, w := range g.writes {
		kinds = append(kinds, kindOf(w))
	}
	switch {
	case g.operations != "" && slices.Contains(kinds, signIn): // it may ask for the password in a second call
		return signIn
	case slices.Contains(kinds, background) && !slices.ContainsFunc(g.writes, func(w Write) bool {
		return kindOf(w) == effect && !slices.ContainsFunc(g.writes, w.repeatsUnprompted)
	}):
		return background // a poll, which happened to go during an action too
	}
	return slices.Max(kinds)
}

// repeatsUnprompted reports whether the page sent the same by itself, but for counters and times.
func (w Write) repeatsUnprompted(other Write) bool {
	return other.Unprompted && slices.EqualFunc(w.Fields, other.Fields, func(a, b fields.Field) bool {
		return a.Path == b.Path && Shape(a.Value) == Shape(b.Value)
	})
}

// rules writes one rule for each group, and finds a plain form's inputs.
func (d *drafter) rules(groups []group) {
	if len(groups) > 0 {
		d.add("writes:  # the first match wins; any other write waits for approval")
	}
	if d.Partial {
		d.add("  # There were more writes than belay remembers.")
	}
	var last match
	for i, m := range d.matches() {
		isEffect := func(g group) bool { return g.match == m && g.kind == effect }
		if kindOf(d.Writes[i]) == effect && slices.ContainsFunc(groups, isEffect) {
			last = m
		}
	}
	for _, g := range groups {
		request := g.route
		if d.transaction != nil {
			request = d.transaction.request(g)
		}
		d.add("  - request: %s", op.Quote(request))
		if g.operations != "" {
			d.add("    operation: %s", g.operations)
		}
		switch g.kind {
		case tracking:
			d.add("    then: deny  # it looked like tracking")
		case reading:
			d.add("    then: read  # it looked like a search or a query")
		case signIn:
			d.add("    then: allow  # it looked like signing in")
		case upkeep:
			d.add("    then: allow  # it looked like the page's own upkeep")
		case background:
			d.add("    then: approve  # the page sent it by itself: make it read if it changes nothing")
		case effect:
			d.effectRule(g, g.match == last)
		}
	}
}

func (d *drafter) effectRule(g group, isLast bool) {
	if t := d.transaction; t != nil {
		if i := slices.IndexFunc(t.steps, func(s *step) bool { return s.match == g.match }); i >= 0 {
			d.stepRule(t.steps[i])
		} else {
			d.add("    then: approve  # not a step: it was repeated, or had nothing of the record")
		}
		return
	}
	d.add("    then: approve")
	if isLast && len(g.writes) == 1 {
		d.add("    once: true")
	} else if isLast {
		d.add("    # It was sent %d times. Tell the one that commits apart with when, and give it once: true",
			len(g.writes))
	}
	if g.isChecked() {
		d.require(g.writes)
	}
}

// isVolatile reports whether a field changes with each loading of a form.
func isVolatile(path string) bool {
	const words = "csrf xsrf csrftoken csrfmiddlewaretoken token nonce viewstate eventvalidation"
	return hasWord(path, strings.Fields(words)...)
}

func (d *drafter) ignore(paths []string) {
	if len(paths) > 0 {
		d.add("    ignore: %s  # may differ between the approval and the send", flow(distinct(paths)))
	}
}

// require holds a route to the fields that all its writes had.
func (d *drafter) require(writes []Write) {
	var required, ignored, free []string
	for _, f := range writes[0].Fields {
		if strings.Contains(f.Path, "{{") || !utf8.ValidString(f.Path) || f.Path == "" || f.Path == "<<" {
			continue
		}
		if isVolatile(f.Path) {
			ignored = append(ignored, f.Path)
			continue
		}
		if condition := d.condition(f, writes); condition != "" {
			required = append(required, fmt.Sprintf("      %s: %s", op.Quote(f.Path), condition))
		} else {
			free = append(free, f.Path)
		}
	}
	if len(required) > 0 {
		d.add("    require:\n%s", strings.Join(distinct(required), "\n"))
	}
	d.ignore(ignored)
	if len(free) > 0 {
		d.add("    # Not required, being secret, long, repeated or a file: %s", flow(distinct(free)))
	}
}

// condition is what a field must be, or "" if the example cannot say.
func (d *drafter) condition(f fields.Field, writes []Write) string {
	const longest = 200
	var values []string
	for _, w := range writes {
		found, lookalikes := fields.Set{Fields: w.Fields}.Find(f.Path)
		if len(found) != 1 || len(lookalikes) > 0 || found[0].File != nil || isMasked(found[0].Value) ||
			!utf8.ValidString(found[0].Value) {
			return ""
		}
		values = append(values, found[0].Value)
	}
	values = distinct(values)
	_, isNumber := fields.Number(f.Value)
	typed := slices.IndexFunc(d.Entries,
		func(e Entry) bool { return e.How == Typed && e.Text == strings.ReplaceAll(f.Value, "\r\n", "\n") })
	isTemplate := func(value string) bool {
		return strings.Contains(value, "{{") ||
			strings.HasPrefix(value, task.Blank)
	}
	switch {
	case len(values) == 1 && typed >= 0 && f.Value != "":
		return `"{{` + d.inputFor(f, typed) + `}}"`
	case slices.ContainsFunc(values, func(value string) bool { return len(value) > longest }):
		return ""
	case len(values) == 1 && isNumber && hasWord(f.Path, "total", "subtotal", "amount", "price", "sum"):
		return "{max: " + op.Quote(f.Value) + "}"
	case slices.ContainsFunc(values, isTemplate):
		for i, value := range values { // only a pattern can spell what would be read as a template or a blank
			values[i] = regexp.QuoteMeta(value)
		}
		return "{pattern: " + op.Quote("(?:"+strings.Join(values, "|")+")") + "}"
	case len(values) > 1:
		return "{one_of: " + flow(values) + "}"
	}
	return op.Quote(f.Value)
}

// inputFor names the input that a typed value becomes, after its field.
func (d *drafter) inputFor(f fields.Field, typed int) string {
	value := d.Entries[typed].Text
	base := cmp.Or(strings.Trim(regexp.MustCompile(`[^\pL\p{Nd}]+`).ReplaceAllString(f.Name(), "_"), "_"), "value")
	name := base
	for n := 2; ; n++ {
		i := slices.IndexFunc(d.inputs, func(in input) bool { return in.name == name })
		if i < 0 {
			d.inputs = append(d.inputs, input{name, value})
		}
		if i < 0 || d.inputs[i].example == value {
			return name
		}
		name = fmt.Sprint(base, "_", n)
	}
}
