package draft

import (
	"cmp"
	"slices"
	"strings"

	"belay/internal/op"
)

// done writes the draft's done section from the receipt that was found.
func (d *drafter) done() {
	d.add("done:  # belay loads this itself, to ask the site")
	switch {
	case d.receipt.at != "":
		if strings.Contains(d.receipt.at, "{{kept.") {
			d.add("  # An address with the key would be better: it can be asked after the reply with the id is lost.")
		}
		d.add("  at: %s", op.Quote(d.receipt.at))
	case slices.ContainsFunc(d.Writes, func(w Write) bool { return kindOf(w) == effect }):
		d.add("  at: landed  # the page that the write led to. " +
			"A page that looks the record up is better: it can be asked after a lost reply")
	default:
		d.add("  at: %s", op.Quote(address(cmp.Or(d.Last, d.First))))
	}
	if d.receipt.fields {
		d.add("  fields: true  # the patterns also see each field, as a line Label: value")
	}
	if d.receipt.text == "" {
		d.add("  text: %s", blank(`a pattern that the page shows only once it is done, such as Order (?P<number>\d+)`))
	} else {
		d.add("  text: %s  # it must not show before the last step", op.Quote(d.receipt.text))
	}
	d.absentLine()
	d.partlyLines()
}

func (d *drafter) absentLine() {
	switch r := d.receipt; {
	case strings.Contains(r.at, "{{kept."): // there is no such page until there is a record
	case r.absent == "":
		d.add("  # absent: what that page shows when nothing was committed")
	case r.absentIsSure:
		d.add("  absent: %s  # it showed this for a key that has no record", op.Quote(r.absent))
	default:
		d.add("  # absent: %s  # use this if that page also lists a record after %s alone", op.Quote(r.absent),
			d.transaction.steps[0].name)
	}
}

func (d *drafter) partlyLines() {
	if len(d.receipt.partly) > 0 {
		d.add("  partly:  # as the record read after each step")
	} else if d.transaction != nil && len(d.transaction.steps) > 1 {
		d.add("  # partly: {%s: what it shows after that step alone}", d.transaction.steps[0].name)
	}
	for i, pattern := range d.receipt.partly {
		d.add("    %s: %s", d.transaction.steps[i].name, op.Quote(pattern))
	}
}
