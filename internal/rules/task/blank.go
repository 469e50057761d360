package task

import (
	"strings"

	"belay/internal/op"
	"belay/internal/rules/yamlfile"
)

// Blank begins a value of a draft that a person has yet to fill in.
const Blank = "<fill in"

func (t *Task) checkBlanks() error { return findBlank("", t.root) }

func findBlank(name string, n *yamlfile.Node) error {
	if strings.HasPrefix(n.Text, Blank) {
		return n.Errorf("%s is still blank", name).WithHint("Replace %s", op.Quote(op.Clip(n.Text, 200)))
	}
	for _, e := range n.Entries {
		if err := findBlank(e.Key.Text, e.Value); err != nil {
			return err
		}
	}
	return nil
}
