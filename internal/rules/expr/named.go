package expr

import (
	"belay/internal/rules/yamlfile"
)

// Named is one entry of let, show or keep.
type Named struct {
	Name string `json:"name"`
	Expr *Expr  `json:"expr"`
}

// List is named expressions, in the order of their file.
type List []Named

// UnmarshalNode implements yamlfile.Unmarshaler.
func (l *List) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Errorf("this must give each name an expression").WithHint("Write it as total: body.total")
	}
	for _, entry := range n.Entries {
		e := new(Expr)
		if err := e.UnmarshalNode(entry.Value); err != nil {
			return err
		}
		*l = append(*l, Named{entry.Key.Text, e})
	}
	return nil
}
