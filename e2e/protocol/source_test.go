package protocol

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// source is internal/browser, with its types known.
type source struct {
	*types.Info
	positions *token.FileSet
	files     []*ast.File
}

// load reads the package, passing each file's text through edit.
func load(t *testing.T, edit func(string) string) source {
	listed, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}",
		"belay/internal/browser").
		Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		name, path, _ := strings.Cut(strings.TrimSpace(line), "=")
		compiled[name] = path
	}
	s := source{positions: token.NewFileSet(), Info: &types.Info{
		Types:     map[ast.Expr]types.TypeAndValue{},
		Defs:      map[*ast.Ident]types.Object{},
		Uses:      map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{},
	}}
	paths, _ := filepath.Glob("../../internal/browser/*.go")
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		text, _ := os.ReadFile(path)
		file, err := parser.ParseFile(s.positions, path, edit(string(text)), 0)
		if err != nil {
			t.Fatal(err)
		}
		s.files = append(s.files, file)
	}
	config := types.Config{
		Importer: importer.ForCompiler(s.positions, "gc",
			func(name string) (io.ReadCloser, error) { return os.Open(compiled[name]) }),
	}
	if _, err := config.Check("browser", s.positions, s.files, s.Info); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s source) where(n ast.Node) string {
	at := s.positions.Position(n.Pos())
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// text is a constant string's value, or "".
func (s source) text(e ast.Expr) string {
	if value := s.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

func each[T ast.Node](root ast.Node, visit func(T)) {
	for n := range ast.Preorder(root) {
		if wanted, ok := n.(T); ok {
			visit(wanted)
		}
	}
}

// entries are the keys and values that a map may have: a literal's, all that a
// variable is given, or all that a function returns. A key that is not constant is "".
func (s source) entries(e ast.Expr) (found map[string][]ast.Expr, known bool) {
	found = map[string][]ast.Expr{}
	include := func(other ast.Expr) {
		more, moreKnown := s.entries(other)
		known = known || moreKnown
		for key, values := range more {
			found[key] = append(found[key], values...)
		}
	}
	switch e := e.(type) {
	case *ast.CompositeLit:
		for _, element := range e.Elts {
			pair := element.(*ast.KeyValueExpr)
			found[s.text(pair.Key)] = append(found[s.text(pair.Key)], pair.Value)
		}
		return found, true
	case *ast.Ident:
		s.assignments(func(to, value ast.Expr) {
			switch index, isIndex := to.(*ast.IndexExpr); {
			case s.same(to, e):
				include(value)
			case !isIndex || !s.same(index.X, e):
			case s.rangedOver(index.Index) != nil:
				include(s.rangedOver(index.Index))
			default:
				found[s.text(index.Index)] = append(found[s.text(index.Index)], value)
			}
		})
		return found, known || s.Types[e].IsNil()
	case *ast.CallExpr:
		for _, file := range s.files {
			each(file, func(function *ast.FuncDecl) {
				if s.same(calleeOf(e), function.Name) {
					each(function, func(r *ast.ReturnStmt) {
						for _, result := range r.Results {
							if _, isMap := s.TypeOf(result).Underlying().(*types.Map); isMap {
								include(result)
							}
						}
					})
				}
			})
		}
	}
	return found, known
}

// rangedOver is the map whose keys a variable takes, or nil.
func (s source) rangedOver(key ast.Expr) (over ast.Expr) {
	name, isName := key.(*ast.Ident)
	for _, file := range s.files {
		each(file, func(loop *ast.RangeStmt) {
			if isName && s.same(loop.Key, name) {
				over = loop.X
			}
		})
	}
	return over
}

// assignments visits each assignment, and each argument as one to its parameter.
func (s source) assignments(visit func(to, value ast.Expr)) {
	parameters := map[types.Object][]*ast.Ident{}
	for _, file := range s.files {
		each(file, func(function *ast.FuncDecl) {
			for _, group := range function.Type.Params.List {
				parameters[s.Defs[function.Name]] = append(parameters[s.Defs[function.Name]], group.Names...)
			}
		})
	}
	for _, file := range s.files {
		each(file, func(call *ast.CallExpr) {
			for i, name := range parameters[s.Uses[calleeOf(call)]] {
				if i < len(call.Args) {
					visit(name, call.Args[i])
				}
			}
		})
		each(file, func(a *ast.AssignStmt) {
			for i := range a.Lhs {
				if len(a.Lhs) == len(a.Rhs) {
					visit(a.Lhs[i], a.Rhs[i])
				}
			}
		})
	}
}

func (s source) same(e ast.Expr, name *ast.Ident) bool {
	other, ok := e.(*ast.Ident)
	return ok && s.ObjectOf(other) == s.ObjectOf(name)
}

func calleeOf(call *ast.CallExpr) *ast.Ident {
	switch callee := call.Fun.(type) {
	case *ast.Ident:
		return callee
	case *ast.SelectorExpr:
		return callee.Sel
	}
	return ast.NewIdent("")
}
