package draft

import (
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// transaction is a job that is more than one plain form: it has steps that share a record, lines, or ids for names.
type transaction struct {
	steps  []*step
	inputs []*binding // the first of each name
	lists  []string
}

// step is a write that was sent once, for something that the person did.
type step struct {
	Write
	match       match
	name        string
	query, body *node
	path        *node
	lines       *node
	list        string // the input that has its lines
	bound       []*binding
	keeps       []*kept
	carries     []carried
}

// kept is a value of a step's reply that is needed later.
type kept struct {
	name string
	*node
	by *step
}

// carried is a kept value in a later step.
type carried struct {
	*node
	kept *kept
}

func (s *step) nodes() []*node { return append(s.query.walk(), s.body.walk()...) }

// findTransaction is nil for a job that plain rules say better.
func (d *drafter) findTransaction(groups []group) *transaction {
	t := &transaction{}
	d.listedIDs = d.listings()
	var candidates []*step
	for _, g := range groups {
		if g.kind == effect && len(g.writes) == 1 && g.isChecked() {
			w := g.writes[0]
			candidates = append(candidates, &step{
				Write: w, match: g.match,
				query: treeOf("query", w.Query), body: treeOf("body", w.Body), path: pathTree(w.URL),
			})
		}
	}
	linked, rich := false, false
	for i, s := range candidates {
		t.findCarried(s)
		d.findInputs(s)
		linked = linked || len(s.carries) > 0
		if len(s.bound)+len(s.carries) == 0 && (linked || i < len(candidates)-1) {
			continue
		}
		rich = rich || s.lines != nil ||
			slices.ContainsFunc(s.bound, func(b *binding) bool { return b.source != nil && b.source.selectName == "" })
		t.add(s)
	}
	if !linked && !rich {
		return nil
	}
	return t
}

func (d *drafter) findInputs(s *step) {
	s.lines = d.linesOf(s.body)
	var slots []*slot
	for _, n := range s.nodes() {
		isCarried := slices.ContainsFunc(s.carries, func(c carried) bool { return c.node == n || c.Text == n.Text })
		if isSlot(n) && !n.within(s.lines) && !isCarried && !isVolatile(n.key) {
			slots = append(slots, &slot{code: n.code, nodes: []*node{n}})
		}
	}
	if s.lines != nil {
		slots = append(slots, lineSlots(s.lines)...)
	}
	s.bound = d.bind(slots, s.Write)
	if len(s.carries) > 0 { // its small numbers are more likely the page's own than what was typed for an earlier step
		s.bound = slices.DeleteFunc(s.bound, func(b *binding) bool { return b.score == 0 && b.nodes[0].isNumber() })
	}
	if !slices.ContainsFunc(s.bound, func(b *binding) bool { return b.inLine }) {
		s.lines = nil
	}
}

// add names a step and its inputs.
func (t *transaction) add(s *step) {
	s.name = unused(verbOf(s.Write), func(name string) bool {
		return slices.ContainsFunc(t.steps, func(other *step) bool { return other.name == name })
	})
	t.steps = append(t.steps, s)
	isTaken := func(name string) bool {
		return slices.Contains(t.lists, name) ||
			slices.ContainsFunc(t.inputs, func(b *binding) bool { return b.input == name })
	}
	if s.lines != nil {
		s.list = unused(nameFrom(s.lines.key, "lines"), isTaken)
		t.lists = append(t.lists, s.list)
	}
	for _, b := range s.bound {
		base := nameFrom(b.name(), b.label)
		same := slices.IndexFunc(t.inputs,
			func(o *binding) bool { return o.field() == b.field() && o.example == b.example })
		switch {
		case b.inLine:
			b.input = unused(base, func(name string) bool {
				return slices.ContainsFunc(s.bound, func(other *binding) bool { return other.input == name })
			})
		case same >= 0:
			b.input = t.inputs[same].input
		default:
			b.input = unused(base, isTaken)
			t.inputs = append(t.inputs, b)
		}
		if b.source != nil {
			b.kind = t.kindOf(b)
		}
	}
}

func (t *transaction) named() (all []*binding) {
	for _, s := range t.steps {
		for _, b := range s.bound {
			if b.kind != "" {
				all = append(all, b)
			}
		}
	}
	return all
}

// kindOf is what name() calls the ids of a binding's source.
func (t *transaction) kindOf(b *binding) string {
	if b.source.selectName != "" {
		return b.source.selectName
	}
	named := t.named()
	if i := slices.IndexFunc(named, func(other *binding) bool { return *other.source == *b.source }); i >= 0 {
		return named[i].kind
	}
	return unused(b.input, func(kind string) bool {
		return slices.ContainsFunc(named, func(other *binding) bool { return other.kind == kind })
	})
}

// verbOf is the word that says what a write does: create, for createOrder or for purchase.create.
func verbOf(w Write) string {
	names := strings.Split(pathOf(w.URL), "/")
	if len(w.Operations) > 0 {
		names = strings.Split(w.Operations[0], ".")
	}
	for _, name := range slices.Backward(names) {
		words := slices.DeleteFunc(fields.Words(name),
			func(word string) bool { return word == "action" || word == "button" })
		if len(words) > 0 && !recordID().MatchString(name) && isIdentifier(words[0]) && len(words[0]) <= 40 {
			return words[0]
		}
	}
	return "send"
}

// news lists the values of a step's reply that the step had not itself sent, the likeliest ids first.
func (s *step) news() (values []*node) {
	reply, inAddresses := jsonTree("reply.json", s.Reply), addressParts("reply.location", s.Location)
	for _, n := range reply.walk() {
		isEnvelope := n.parent == reply && reply.Has("result") && n.key != "result"
		if n.isValue() && !isEnvelope && !fields.Sensitive(n.key) && !s.sent(n) {
			values = append(values, n)
			inAddresses = append(inAddresses, addressParts(n.code, n.Text)...)
		}
	}
	rank := func(n *node) int {
		if isIDName(n.key) {
			return len(n.code)
		}
		return len(n.code) + fields.MaxPath
	}
	slices.SortStableFunc(values, func(a, b *node) int { return rank(a) - rank(b) })
	for _, n := range slices.DeleteFunc(inAddresses, s.sent) {
		n.key = "id"
		values = append(values, n)
	}
	return values
}

// sent reports whether the step had the same value under the same name.
func (s *step) sent(n *node) bool {
	return slices.ContainsFunc(append(s.nodes(), s.path.parts...),
		func(own *node) bool { return own.key == n.key && own.Text == n.Text })
}

// origin finds a value in the reply of an earlier step. Only a value with a digit in it is taken for an id.
func (t *transaction) origin(value string) (*step, *node) {
	if !strings.ContainsAny(value, "0123456789") {
		return nil, nil
	}
	for _, s := range t.steps {
		news := s.news()
		if i := slices.IndexFunc(news, func(n *node) bool { return n.Text == value }); i >= 0 {
			return s, news[i]
		}
	}
	return nil, nil
}

func (t *transaction) kept() (all []*kept) {
	for _, s := range t.steps {
		all = append(all, s.keeps...)
	}
	return all
}

// keep has a step keep a value of its reply.
func (t *transaction) keep(s *step, n *node) *kept {
	if i := slices.IndexFunc(s.keeps, func(k *kept) bool { return k.code == n.code }); i >= 0 {
		return s.keeps[i]
	}
	base := nameFrom(n.key)
	if base == "value" || base == "result" || base == "data" {
		base = "id"
	}
	name := unused(base, func(name string) bool {
		return slices.ContainsFunc(t.kept(), func(k *kept) bool { return k.name == name })
	})
	s.keeps = append(s.keeps, &kept{name: name, node: n, by: s})
	return s.keeps[len(s.keeps)-1]
}

// findCarried finds what a step sends of earlier replies. What was sent before the reply came, such as
// the company in every call's context, is not from that reply even if it equals the new record's id.
func (t *transaction) findCarried(s *step) {
	for _, n := range append(s.nodes(), s.path.parts...) {
		if !n.isValue() || isVolatile(n.key) {
			continue
		}
		earlier, from := t.origin(n.Text)
		if from == nil || earlier.sent(n) {
			continue
		}
		isPositional := n.parent != nil && n.parent.Kind == fields.List
		if len(n.Text) > 3 || isPositional || isIDName(n.key) || isIDName(from.key) || likeness(n.key, from.key) > 0 {
			s.carries = append(s.carries, carried{n, t.keep(earlier, from)})
		}
	}
}

// request is a route as it will be for other records: any kept value may stand where one did, and an input for its own.
func (t *transaction) request(g group) string {
	method, address, _ := strings.Cut(g.route, " ")
	segments, own := strings.Split(address, "/"), pathTree(g.writes[0].URL).parts
	path := segments[len(segments)-len(own):]
	for i, n := range own {
		isInput := func(b *binding) bool { return b.example == n.Text && b.source == nil && !n.isNumber() }
		if at := slices.IndexFunc(t.inputs, isInput); at >= 0 {
			path[i] = "{{" + t.inputs[at].input + "}}"
		} else if slices.ContainsFunc(t.kept(), func(k *kept) bool { return k.Text == n.Text }) {
			path[i] = "*"
		}
	}
	return method + " " + strings.Join(segments, "/")
}

// cover is the step whose approval can cover s, or nil: that needs a check that s is about the approved record.
func (t *transaction) cover(s *step) *step {
	if len(s.carries) == 0 {
		return nil
	}
	from := s.carries[0].kept.by
	if earlier := t.cover(from); earlier != nil {
		return earlier
	}
	return from
}
