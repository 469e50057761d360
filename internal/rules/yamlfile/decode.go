package yamlfile

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Unmarshaler is a type that reads itself from a node.
type Unmarshaler interface{ UnmarshalNode(*Node) error }

// Size is a number of bytes, written as 512, 200KB or 1.5 GB. A KB is 1024 bytes.
type Size int64

// Decode fills the value that v points to. Struct fields are named by their
// `yaml` tags, and a *Node field receives the node itself. One value stands for
// a list of one. A name with no value is an error, as it is often a slip of
// indentation that would leave a guard at its default.
func (n *Node) Decode(v any) error { return n.decode(reflect.ValueOf(v).Elem(), "this value") }

func (n *Node) decode(v reflect.Value, name string) error {
	if n.Kind == Null {
		return n.Errorf("%s has no value", name).WithHint("Give it one, or remove the line")
	}
	switch target := v.Addr().Interface().(type) {
	case **Node:
		*target = n
		return nil
	case Unmarshaler:
		return target.UnmarshalNode(n)
	case encoding.TextUnmarshaler:
		if n.Kind == List || n.Kind == Map {
			return n.mismatch(name, "text")
		}
		if err := target.UnmarshalText([]byte(n.Text)); err != nil {
			return n.Errorf("%s: %v", name, err)
		}
		return nil
	case *time.Duration:
		return n.quantity(v, name, "a time such as 90s, 10m, 12h or 30d", parseDuration)
	case *Size:
		return n.quantity(v, name, "a size such as 500KB or 20MB", parseSize)
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return n.decode(v.Elem(), name)
	case reflect.Struct:
		return n.decodeStruct(v, name)
	case reflect.Map:
		return n.decodeMap(v, name)
	case reflect.Slice:
		items := n.Items
		if n.Kind != List {
			items = []*Node{n}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if err := item.decode(v.Index(i), "an item of "+name); err != nil {
				return err
			}
		}
		return nil
	}
	return n.decodeScalar(v, name)
}

func (n *Node) decodeScalar(v reflect.Value, name string) error {
	switch v.Kind() {
	case reflect.Bool:
		b, ok := n.Bool()
		if !ok {
			return n.mismatch(name, "true or false")
		}
		v.SetBool(b)
	case reflect.Int, reflect.Int64:
		return n.quantity(v, name, "a whole number, 0 or more", func(s string) (int64, bool) {
			i, err := strconv.ParseInt(s, 10, 32)
			return i, err == nil
		})
	case reflect.Float64:
		f, err := strconv.ParseFloat(n.Text, 64)
		if err != nil || f < 0 || math.IsInf(f, 0) || math.IsNaN(f) {
			return n.mismatch(name, "a number such as 0.5")
		}
		v.SetFloat(f)
	default:
		if n.Kind == List || n.Kind == Map {
			return n.mismatch(name, "text")
		}
		v.SetString(n.Text)
	}
	return nil
}

// Bool reads true, yes and on, and their opposites, in any case.
func (n *Node) Bool() (value, ok bool) {
	word := strings.ToLower(n.Text)
	value = word == "true" || word == "yes" || word == "on"
	return value, value || word == "false" || word == "no" || word == "off"
}

func (n *Node) decodeStruct(v reflect.Value, name string) error {
	if n.Kind != Map {
		return n.mismatch(name, "name: value pairs")
	}
	var names []string
	var targets []reflect.Value
	for field, value := range v.Fields() {
		if tag := field.Tag.Get("yaml"); tag != "" {
			names, targets = append(names, tag), append(targets, value)
		}
	}
	for _, e := range n.Entries {
		i := slices.Index(names, e.Key.Text)
		if i < 0 {
			return e.Key.Unknown("field", names)
		}
		if e.Value.Kind == Null {
			e.Value.Line = e.Key.Line
		}
		if err := e.Value.decode(targets[i], names[i]); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) decodeMap(v reflect.Value, name string) error {
	if n.Kind != Map {
		return n.mismatch(name, "name: value pairs")
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range n.Entries {
		item := reflect.New(v.Type().Elem()).Elem()
		if err := e.Value.decode(item, e.Key.describe()); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(e.Key.Text), item)
	}
	return nil
}

func (n *Node) mismatch(name, want string) error {
	return n.Errorf("%s must be %s, not %s", name, want, n.describe())
}

func (n *Node) quantity(v reflect.Value, name, want string, parse func(string) (int64, bool)) error {
	i, ok := parse(strings.ToLower(strings.TrimSpace(n.Text)))
	if !ok || i < 0 {
		return n.mismatch(name, want)
	}
	v.SetInt(i)
	return nil
}

func parseDuration(s string) (int64, bool) {
	if days, ok := strings.CutSuffix(s, "d"); ok {
		return scale(days, float64(24*time.Hour))
	}
	d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	return int64(d), err == nil
}

func parseSize(s string) (int64, bool) {
	number := strings.TrimRight(s, "kmgib")
	for i, unit := range []string{"k", "m", "g"} {
		if rest := s[len(number):]; rest == unit || rest == unit+"b" || rest == unit+"ib" {
			return scale(number, float64(int64(1)<<(10*(i+1))))
		}
	}
	return scale(strings.TrimSuffix(s, "b"), 1)
}

func scale(number string, unit float64) (int64, bool) {
	f, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return int64(f * unit), err == nil && f >= 0 && f*unit < 1<<62
}
