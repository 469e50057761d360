package draft

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
)

// The names that a step's let defines.
const recordVariable, linesVariable, totalVariable = "record", "lines", "total"

// scalar is an expression as YAML. Its strings have been through strconv.Quote, so it is one printable line.
func scalar(code string) string {
	if !strings.Contains(code, ": ") && !strings.Contains(code, " #") {
		return code
	}
	return "'" + strings.ReplaceAll(code, "'", "''") + "'"
}

func (d *drafter) section(name string, lines []string) {
	if len(lines) > 0 {
		d.add("    %s:\n      %s", name, strings.Join(distinct(lines), "\n      "))
	}
}

// stepRule writes what follows a step's request and operation.
func (d *drafter) stepRule(s *step) {
	d.add("    step: %s\n    then: approve", s.name)
	if cover := d.transaction.cover(s); cover != nil {
		d.add("    approved_with: %s", cover.name)
	} else if s != d.transaction.steps[0] {
		d.add("    # It has an approval of its own, as no field ties it to the record of an earlier step.")
	}
	c := newChecker(s)
	checks := c.checks()
	d.section("let", c.lets())
	d.section("check", checks)
	if free := c.unchecked(); len(free) > 0 {
		d.add("    # Not checked, as they may follow from the inputs: %s", strings.Join(free, ", "))
	}
	d.section("show", c.shows())
	var keeps, ignored []string
	for _, k := range s.keeps {
		keeps = append(keeps, k.name+": "+scalar(k.code))
	}
	d.section("keep", keeps)
	for _, f := range s.Fields {
		if isVolatile(f.Path) && isSpellable(f.Path) {
			ignored = append(ignored, f.Path)
		}
	}
	d.ignore(ignored)
}

// checker spells the expressions of one step.
type checker struct {
	*step
	record          *node // the innermost object that has all that was entered, or nil
	quantity, price *binding
}

func newChecker(s *step) *checker {
	c := &checker{step: s}
	for _, b := range s.bound {
		n := b.nodes[0]
		if b.inLine {
			n = s.lines
		}
		if !n.within(s.body) {
			continue
		}
		if c.record == nil {
			c.record = n.parent
		}
		for c.record != nil && (!n.within(c.record) || c.record.Kind != fields.Object) {
			c.record = c.record.parent
		}
	}
	c.quantity, c.price = c.number(isQuantity), c.number(isPrice)
	return c
}

// number finds a number of the lines by its name, even if the page filled it in.
func (c *checker) number(is func(string) bool) *binding {
	all := slices.Clone(c.bound)
	if c.lines != nil {
		for _, s := range lineSlots(c.lines) {
			all = append(all, &binding{slot: s})
		}
	}
	for _, b := range all {
		if b.inLine == (c.lines != nil) && b.isNumber() && b.says(is) {
			return b
		}
	}
	return nil
}

func (c *checker) hasRecord() bool { return c.record != nil && c.record != c.body }
func (c *checker) hasTotal() bool  { return c.quantity != nil && c.price != nil }

// short has an expression start from the record, where it can.
func (c *checker) short(code string) string {
	if !c.hasRecord() {
		return code
	}
	return regexp.MustCompile(`(^|[ (\[])`+regexp.QuoteMeta(c.record.code)+`([.\[])`).
		ReplaceAllString(code, "${1}"+recordVariable+"${2}")
}

func (c *checker) lets() (lets []string) {
	if c.hasRecord() {
		lets = append(lets, recordVariable+": "+scalar(c.record.code))
	}
	if c.lines != nil {
		lets = append(lets, linesVariable+": "+scalar(c.linesCode()))
	}
	if !c.hasTotal() {
		return lets
	}
	total := fmt.Sprintf("decimal(%s) * decimal(%s)", c.short(c.quantity.code), c.short(c.price.code))
	if c.lines != nil {
		total = fmt.Sprintf("sum(%s.map(%s, %s))", linesVariable, lineVariable, total)
	}
	return append(lets, totalVariable+": "+scalar(total))
}

// linesCode leaves out the columns of a flat list that no check reads, as a spare line may have defaults there.
func (c *checker) linesCode() string {
	if c.lines.table == nil {
		return c.short(c.lines.code)
	}
	return c.lines.table.code(func(column string) bool {
		return slices.ContainsFunc(append([]*binding{c.quantity, c.price}, c.bound...), func(b *binding) bool {
			return b != nil && b.inLine && b.nodes[0].key == column
		})
	})
}

// value is what a binding's slot holds, as a person would say it.
func (c *checker) value(b *binding) string {
	if b.source != nil {
		return fmt.Sprintf("name(%s, %s)", strconv.Quote(b.kind), c.short(b.code))
	}
	return c.short(b.code)
}

func (c *checker) input(b *binding) string {
	if b.inLine {
		return "input." + c.list + "[i]." + b.input
	}
	return "input." + b.input
}

func (c *checker) comparison(b *binding) string {
	switch {
	case b.dateAs != "":
		return fmt.Sprintf("%s.split(%q).map(n, int(n)) == %s", c.input(b), b.divider, c.short(b.dateAs))
	case b.isNumber():
		return fmt.Sprintf("decimal(%s) == decimal(%s)", c.value(b), c.input(b))
	}
	return c.value(b) + " == " + c.input(b)
}

func (c *checker) checks() (checks []string) {
	add := func(code string) { checks = append(checks, "- "+scalar(code)) }
	// A list on the way to a checked value could bring a second record in beside it.
	hold := func(n *node) {
		for _, list := range listsAbove(n) {
			add(fmt.Sprintf("size(%s) == %d", c.short(list.code), len(list.Members)))
		}
	}
	for _, carry := range c.carries {
		if !carry.within(c.path) { // the rule's request says how long that is
			hold(carry.node)
		}
		add(c.short(carry.code) + " == kept." + carry.kept.name)
	}
	for _, b := range c.bound {
		if !b.inLine {
			hold(b.nodes[0])
			add(c.comparison(b))
		}
	}
	for _, n := range c.others() {
		if fixed := fixedValue(n); fixed != "" {
			add(c.short(n.code) + " == " + fixed)
		}
	}
	if c.lines != nil {
		hold(c.lines)
		add(fmt.Sprintf("size(%s) == size(input.%s)", linesVariable, c.list))
	}
	for _, b := range c.bound {
		if b.inLine {
			add(fmt.Sprintf("%s.all(i, %s, %s)", linesVariable, lineVariable, c.comparison(b)))
		}
	}
	if c.hasTotal() {
		total, limit := c.limit()
		add(fmt.Sprintf("%s <= decimal(%q)", totalVariable, limit))
		checks[len(checks)-1] += "  # the example came to " + total + ": set your own limit"
	}
	return checks
}

// limit is the example's total, and the next power of ten.
func (c *checker) limit() (total, limit string) {
	sum := new(big.Rat)
	for i, n := range c.quantity.nodes {
		quantity, _ := fields.Number(n.Text)
		price, _ := fields.Number(c.price.nodes[i].Text)
		sum.Add(sum, new(big.Rat).Mul(quantity, price))
	}
	return sum.FloatString(2), "1" + strings.Repeat("0", len(new(big.Rat).Abs(sum).FloatString(0)))
}

// others lists the values of the record, outside its lines, that nothing entered or kept accounts for.
func (c *checker) others() (others []*node) {
	if c.record == nil {
		return nil
	}
	for _, n := range c.record.walk() {
		isBound := slices.ContainsFunc(c.bound, func(b *binding) bool { return n.within(b.nodes[0]) })
		isCarried := slices.ContainsFunc(c.carries, func(carry carried) bool { return carry.node == n })
		if (n.isValue() || fixedValue(n) != "") && !n.within(c.lines) && !isBound && !isCarried && !isVolatile(n.key) {
			others = append(others, n)
		}
	}
	return others
}

// fixedValue spells a switch or a keyword, which the next run will send too. For anything else it is "".
func fixedValue(n *node) string {
	switch {
	case n.Kind == fields.Literal && (n.Text == "true" || n.Text == "false"):
		return n.Text
	case n.Kind == fields.Text && len(n.Text) <= 40 && isIdentifier(n.Text) &&
		!strings.ContainsAny(n.Text, "0123456789"):
		return strconv.Quote(n.Text)
	}
	return ""
}

func (c *checker) unchecked() (free []string) {
	const maxListed = 12
	for _, n := range c.others() {
		if fixedValue(n) == "" {
			free = append(free, c.short(n.code))
		}
	}
	if c.lines != nil {
		for _, s := range lineSlots(c.lines) {
			inside := func(b *binding) bool { return s.nodes[0].within(b.nodes[0]) }
			if !slices.ContainsFunc(c.bound, inside) && !strings.HasPrefix(s.nodes[0].key, "__") {
				free = append(free, s.code)
			}
		}
	}
	if len(free) > maxListed {
		return append(free[:maxListed], fmt.Sprintf("and %d more", len(free)-maxListed))
	}
	return free
}

func title(input string) string {
	return strings.ToUpper(input[:1]) + strings.ReplaceAll(input[1:], "_", " ")
}

func (c *checker) shows() (shows []string) {
	var labels, columns []string
	show := func(name, code string) {
		label := unused(title(name), func(label string) bool { return slices.Contains(labels, label) })
		labels = append(labels, label)
		shows = append(shows, op.Quote(label)+": "+scalar(code))
	}
	for _, b := range c.bound {
		switch {
		case b.inLine:
			columns = append(columns, strconv.Quote(title(b.input))+": "+c.value(b))
		case b.dateAs != "":
			show(b.input, c.input(b))
		default:
			show(b.input, c.value(b))
		}
	}
	if c.lines != nil {
		show(c.list, fmt.Sprintf("%s.map(%s, {%s})", linesVariable, lineVariable, strings.Join(columns, ", ")))
	}
	if c.hasTotal() {
		show(totalVariable, totalVariable)
	}
	return shows
}

func (b *binding) schema() string {
	if b.isNumber() {
		return "{type: number}"
	}
	return "{type: string}"
}

// goal names the steps and the inputs.
func (t *transaction) goal() string {
	var steps, inputs []string
	for _, s := range t.steps {
		steps = append(steps, s.name)
	}
	for _, b := range t.inputs {
		inputs = append(inputs, b.input+" {{"+b.input+"}}")
	}
	for _, list := range t.lists {
		inputs = append(inputs, list+" {{"+list+"}}")
	}
	goal := "Do these steps on the site: " + strings.Join(steps, ", then ") + "."
	if len(inputs) > 0 {
		goal += " Enter " + strings.Join(inputs, ", ") + "."
	}
	return goal
}

// key is the input that identifies the record: a reference, or else a title. It may be nil.
func (t *transaction) key() *binding {
	for _, words := range []string{"ref reference number no po external", "title subject"} {
		for _, b := range t.inputs {
			identifies := hasWord(b.name()+" "+b.label, strings.Fields(words)...)
			if identifies && b.source == nil && b.dateAs == "" && !b.says(isQuantity) {
				return b
			}
		}
	}
	return nil
}

// declareTransaction writes the inputs, the key and the names.
func (d *drafter) declareTransaction() {
	t := d.transaction
	if len(t.inputs)+len(t.lists) > 0 {
		d.add("inputs:  # what was typed or chosen, and then sent")
	}
	for _, b := range t.inputs {
		d.add("  %s: %s  # it was %s", op.Quote(b.input), b.schema(), op.Quote(op.Clip(b.example, 60)))
	}
	for _, s := range t.steps {
		d.declareLines(s)
	}
	key := blank("what makes two runs the same job")
	if b := t.key(); b != nil {
		key = `"{{` + b.input + `}}"`
	}
	d.add("key: %s  # one name and key commit once, ever", key)
	var sources []string
	for _, b := range t.named() {
		if b.source.selectName == "" {
			sources = append(sources, "  "+op.Quote(b.kind)+": "+b.source.String())
		}
	}
	if len(sources) > 0 {
		d.add("names:  # what the site calls its ids\n%s", strings.Join(distinct(sources), "\n"))
	}
}

func (d *drafter) declareLines(s *step) {
	if s.lines == nil {
		return
	}
	var names, properties []string
	for _, b := range s.bound {
		if b.inLine {
			names, properties = append(names, b.input), append(properties, op.Quote(b.input)+": "+b.schema())
		}
	}
	d.add("  %s:\n    type: array\n    minItems: 1\n    items:\n      type: object", op.Quote(s.list))
	d.add("      properties: {%s}\n      required: %s", strings.Join(properties, ", "), flow(names))
}
