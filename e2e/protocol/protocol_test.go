package protocol

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandEventAndFieldIsInChromesProtocol(t *testing.T) {
	p := served(t)
	got := compare(p, load(t, func(text string) string { return text }))
	for _, mismatch := range got.mismatches {
		t.Error(mismatch)
	}
	t.Logf("%d commands and events, %d parameters sent, %d fields read; deprecated: %v", len(got.used), got.sent,
		got.read, got.deprecated)

	planted := []string{
		`"Page.stopLoading"`,
		`"Page.haltLoading"`,
		`"disposeOnDetach"`,
		`"disposeWhenDetached"`,
		`"BlockedByClient"`,
		`"BlockedByUs"`,
		`"loadingFailed"`,
		`"loadingBroke"`,
		`"flatten": true`,
		`"flatten": 1`,
		`HasPostData`,
		`HasPostBody`,
		`ProtocolVersion`,
		`ProtocolEdition`,
	}
	found := strings.Join(compare(p, load(t, strings.NewReplacer(planted...).Replace)).mismatches, "\n")
	for _, want := range []string{
		"haltLoading", "disposeWhenDetached", "BlockedByUs", "loadingBroke", "flatten", "HasPostBody",
		"ProtocolEdition",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("the planted mistake %s was not found", want)
		}
	}
}

type comparison struct {
	protocol
	source
	used                   map[string]bool
	sent, read             int
	mismatches, deprecated []string
}

// reading is where a type is decoded, and the fields of every message that it may be decoded from.
type reading struct {
	at      ast.Node
	offered []*shape
}

func compare(p protocol, s source) *comparison {
	c := &comparison{protocol: p, source: s, used: map[string]bool{}}
	readings := map[types.Type]reading{}
	for _, file := range s.files {
		inFile := c.named(file, "")
		each(file, func(function *ast.FuncDecl) {
			domain := c.domainOf(function)
			inFunction := c.named(function, domain)
			each(function, func(call *ast.CallExpr) {
				c.checkCommand(call, domain)
				if into, offered := c.decoding(call, inFunction, inFile); into != nil {
					readings[into] = reading{call, append(readings[into].offered, offered...)}
				}
			})
		})
	}
	for into, r := range readings {
		c.checkFields(r.at, into, r.offered)
	}
	slices.Sort(c.deprecated)
	c.deprecated = slices.Compact(c.deprecated)
	return c
}

func (c *comparison) mismatch(at ast.Node, format string, args ...any) {
	c.mismatches = append(c.mismatches, c.where(at)+": "+fmt.Sprintf(format, args...))
}

// domainOf is the prefix, such as "Network.", of a function that spells its names without it.
func (c *comparison) domainOf(function *ast.FuncDecl) (domain string) {
	each(function, func(literal *ast.BasicLit) {
		if regexp.MustCompile(`^[A-Z]\w+\.$`).MatchString(c.text(literal)) {
			domain = c.text(literal)
		}
	})
	return domain
}

// named are the commands and events that a piece of source mentions.
func (c *comparison) named(root ast.Node, domain string) (names []string) {
	note := func(e ast.Expr, name string) {
		switch {
		case !regexp.MustCompile(`^[A-Z]\w+\.[a-z]\w+$`).MatchString(name):
		case c.commands[name] == nil && c.events[name] == nil:
			c.mismatch(e, "there is no %s", name)
		default:
			names, c.used[name] = append(names, name), true
			for _, s := range []*shape{c.commands[name], c.events[name]} {
				if s != nil && s.Deprecated {
					c.deprecated = append(c.deprecated, name)
				}
			}
		}
	}
	each(root, func(literal *ast.BasicLit) { note(literal, c.text(literal)) })
	each(root, func(clause *ast.CaseClause) {
		for _, e := range clause.List {
			note(e, domain+c.text(e))
		}
	})
	each(root, func(call *ast.CallExpr) {
		if calleeOf(call).Name == "send" && len(call.Args) > 0 {
			note(call, domain+c.text(call.Args[0]))
		}
	})
	return names
}

func (c *comparison) checkCommand(call *ast.CallExpr, domain string) {
	for i := 1; i < len(call.Args); i++ {
		for _, name := range []string{c.text(call.Args[i-1]), domain + c.text(call.Args[i-1])} {
			if command := c.commands[name]; command != nil {
				c.checkObject(call.Args[i], name, command.Parameters)
				break
			}
		}
	}
}

func (c *comparison) checkObject(e ast.Expr, name string, fields []*shape) {
	entries, known := c.entries(e)
	if !known {
		c.mismatch(e, "the parameters of %s cannot be followed: build them in a literal, a variable or a function",
			name)
		return
	}
	for _, field := range fields {
		if !field.Optional && entries[field.Name] == nil {
			c.mismatch(e, "%s needs %s", name, field.Name)
		}
		for _, value := range entries[field.Name] {
			c.checkValue(value, name+"."+field.Name, field)
		}
		delete(entries, field.Name)
	}
	for key := range entries {
		c.mismatch(e, "%s takes no %q", name, key)
	}
}

func (c *comparison) checkValue(e ast.Expr, name string, field *shape) {
	c.sent++
	if field.Deprecated {
		c.deprecated = append(c.deprecated, name)
	}
	want := c.resolve(field)
	literal, isLiteral := e.(*ast.CompositeLit)
	_, isMap := c.TypeOf(e).Underlying().(*types.Map)
	switch text := c.text(e); {
	case !fits(c.TypeOf(e), want.Type):
		c.mismatch(e, "%s is a %s", name, want.Type)
	case text != "" && want.Enum != nil && !slices.Contains(want.Enum, text):
		c.mismatch(e, "%s cannot be %q", name, text)
	case isMap && want.Properties != nil:
		if _, known := c.entries(e); known { // or else Chrome gave it to us
			c.checkObject(e, name, want.Properties)
		}
	case isLiteral && want.Items != nil:
		for _, item := range literal.Elts {
			c.checkValue(item, name, want.Items)
		}
	}
}

// decoding gives the type that a call decodes an event or a reply into.
func (c *comparison) decoding(call *ast.CallExpr, inFunction, inFile []string) (into types.Type, offered []*shape) {
	callee := calleeOf(call)
	if callee.Name == "on" {
		for _, name := range inFunction {
			if event := c.events[name]; event != nil {
				offered = append(offered, event.Parameters...)
			}
		}
		return c.Instances[callee].TypeArgs.At(0), offered
	}
	if !slices.Contains([]string{"Call", "Wait", "Decode", "do", "await"}, callee.Name) || len(call.Args) == 0 {
		return nil, nil
	}
	address, ok := call.Args[len(call.Args)-1].(*ast.UnaryExpr)
	if !ok || address.Op != token.AND {
		return nil, nil
	}
	each(call, func(inner *ast.CallExpr) {
		if calleeOf(inner).Name == "run" { // a world's, which names its command elsewhere
			inFunction = []string{"Runtime.callFunctionOn"}
		}
	})
	// A reply may be awaited far from where its command was sent.
	for _, names := range [][]string{inFunction, inFile, {"Runtime.callFunctionOn"}} {
		for _, name := range names {
			if command := c.commands[name]; command != nil {
				offered = append(offered, command.Returns...)
			}
		}
		if offered != nil {
			break
		}
	}
	return c.TypeOf(address.X), offered
}

func (c *comparison) checkFields(at ast.Node, into types.Type, offered []*shape) {
	structure, ok := into.Underlying().(*types.Struct)
	for i := 0; ok && i < structure.NumFields(); i++ {
		field := structure.Field(i)
		name, _, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
		switch {
		case field.Embedded() && name == "":
			c.checkFields(at, field.Type(), offered)
		case field.Exported() && name == "":
			c.checkField(at, field.Name(), field.Type(), offered)
		case field.Exported() && name != "-":
			c.checkField(at, name, field.Type(), offered)
		}
	}
}

func (c *comparison) checkField(at ast.Node, name string, into types.Type, offered []*shape) {
	var inner []*shape
	found := false
	for _, field := range offered {
		if want := c.resolve(field); strings.EqualFold(field.Name, name) && fits(into, want.Type) {
			found = true
			if field.Deprecated {
				c.deprecated = append(c.deprecated, field.domain+" "+field.Name)
			}
			if want.Items != nil {
				want = c.resolve(want.Items)
			}
			inner = append(inner, want.Properties...)
		}
	}
	c.read++
	if !found {
		c.mismatch(at, "Chrome sends no %s that fits %s", name, into)
	}
	for {
		holder, ok := into.Underlying().(interface{ Elem() types.Type })
		if !ok {
			break
		}
		into = holder.Elem()
	}
	if inner != nil {
		c.checkFields(at, into, inner)
	}
}

// fits reports whether a Go type is written and read as a type of the protocol.
func fits(t types.Type, kind string) bool {
	if kind == "any" || strings.HasSuffix(t.String(), "RawMessage") {
		return true
	}
	if types.NewMethodSet(t).Lookup(nil, "MarshalText") != nil {
		return kind == "string"
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return fits(t.Elem(), kind)
	case *types.Basic:
		return t.Info()&map[string]types.BasicInfo{
			"boolean": types.IsBoolean, "string": types.IsString, "binary": types.IsString, "integer": types.IsInteger,
			"number": types.IsNumeric,
		}[kind] != 0
	case *types.Slice:
		return kind == "array" || (kind == "binary" || kind == "string") && t.Elem().String() == "byte"
	case *types.Interface:
		return true
	}
	return kind == "object"
}
