package draft

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// Select is a select that has a name, and in which an option was chosen.
type Select struct {
	Name    string
	Options []policy.Named
}

// Redacted returns a copy in which all text has been through redact.
func (s Select) Redacted(redact func(string) string) Select {
	clean := Select{Name: redact(s.Name)}
	for _, option := range s.Options {
		clean.Options = append(clean.Options, policy.Named{ID: redact(option.ID), Name: redact(option.Name)})
	}
	return clean
}

// listing is an id that the site gave beside a text that was entered.
type listing struct {
	source source
	id     string
	entry  Entry
	at     time.Time
}

// source is where the names of some ids come from: a reply, or else a select.
type source struct {
	request, operation, items, id, name string
	selectName                          string
}

func (s source) String() string {
	from := "request: " + op.Quote(s.request)
	if s.operation != "" {
		from = "operation: " + op.Quote(s.operation)
	}
	if s.items != "" {
		from += ", items: " + op.Quote(s.items)
	}
	return fmt.Sprintf("{%s, id: %s, name: %s}", from, op.Quote(s.id), op.Quote(s.name))
}

// of makes one source of the selects that each line has.
func (s source) of(slot *slot) source {
	if slot.inLine {
		s.selectName = fields.Field{Path: s.selectName}.Column()
	}
	return s
}

// about is the text that may say what the source lists.
func (s source) about() string {
	return strings.Join([]string{s.request, s.operation, s.items, s.selectName}, " ")
}

func (d *drafter) listings() (all []listing) {
	entered := map[string][]Entry{}
	for _, e := range d.Entries {
		if _, isNumber := fields.Number(e.Text); !isNumber {
			entered[strings.TrimSpace(e.Text)] = append(entered[strings.TrimSpace(e.Text)], e)
		}
	}
	for _, r := range d.Replies {
		for _, n := range jsonTree("", r.JSON).walk() {
			if n.Kind == fields.Text && n.parent != nil {
				for _, e := range entered[strings.TrimSpace(n.Text)] {
					all = append(all, d.listed(r, n, e)...)
				}
			}
		}
	}
	for _, list := range d.Selects {
		for _, option := range list.Options {
			for _, e := range d.Entries {
				if e.How == Chosen && option.ID != option.Name && (e.Text == option.Name || e.Text == option.ID) {
					from := source{selectName: fields.Field{Path: list.Name}.Name()}
					all = append(all, listing{source: from, id: option.ID, entry: Entry{option.Name, e.Label, Chosen}})
				}
			}
		}
	}
	return all
}

// listed gives the ids beside a name in a reply.
func (d *drafter) listed(r Reply, name *node, e Entry) (all []listing) {
	item := name.parent
	isPair := item.Kind == fields.List && len(item.parts) == 2
	for _, id := range item.parts {
		if id == name || !id.isValue() || !isPair && (item.Kind != fields.Object || !isIDName(id.key)) {
			continue
		}
		from := source{operation: r.Operation, items: itemsPath(item), id: id.key, name: name.key}
		if isPair {
			from.id, from.name = id.code[len(item.code):], name.code[len(item.code):]
		} else {
			from.items = strings.TrimSuffix(from.items, "[]")
		}
		if !nameable([]string{r.Operation}) {
			from.operation, from.request = "", d.route(Write{Method: r.Method, URL: r.URL})
		}
		if from.gives(r, policy.Named{ID: id.Text, Name: strings.TrimSpace(name.Text)}) {
			all = append(all, listing{source: from, id: id.Text, entry: e, at: r.At})
		}
	}
	return all
}

// gives reports whether a run would learn the name from that reply.
func (s source) gives(r Reply, want policy.Named) bool {
	return slices.Contains(policy.NameSource{Items: s.items, ID: s.id, Name: s.name}.Read(r.JSON), want)
}

func isIDName(key string) bool {
	return hasWord(key, "id", "uuid", "guid", "key", "code", "value", "pk")
}

func itemsPath(n *node) string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.Kind == fields.List:
		return itemsPath(n.parent) + "[]"
	}
	return strings.TrimPrefix(itemsPath(n.parent)+"."+n.key, ".")
}
