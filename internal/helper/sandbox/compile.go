package sandbox

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"belay/internal/op"
)

const (
	// bundleName is the file of positions that the source map does not cover.
	bundleName = "bundle"
	// The bundler prints a namespace before each path, as in workspace:helpers/a.ts.
	workspaceSpace = "workspace"
	builtinSpace   = "builtin"
)

// compile makes a program whose value is a promise of the code's last expression.
func (c *child) compile(o order) (*goja.Program, error) {
	if o.Kind == orderLoad {
		return c.compileModule(o.Name, o.Source)
	}
	// No wrapping adds a line before the source, so that its line numbers hold.
	if o.Kind == orderExpression {
		if program, err := c.build(o.Name, "("+o.Source+"\n)"); err == nil {
			return program, nil
		}
	}
	program, err := c.build(o.Name, o.Source)
	if err != nil && strings.Contains(o.Source, "return") {
		if asBody, bodyErr := c.build(o.Name, "async () => {"+o.Source+"\n}"); bodyErr == nil {
			return asBody, nil
		}
	}
	return program, err
}

// compileModule bundles a module unless the parent has sent its bundle, and then offers it one to keep.
func (c *child) compileModule(path, code string) (program *goja.Program, err error) {
	if code == "" {
		code, err = c.bundle(bundleName, "import helper from "+strconv.Quote("./"+path)+"; helper")
		if err != nil {
			return nil, err
		}
		offer := message{Kind: askBundled}
		if len(code) <= maxBundleSize {
			offer.Text = code
		}
		c.ask(offer)
	}
	return compileBundle(bundleName, code)
}

func (c *child) build(name, source string) (*goja.Program, error) {
	code, err := c.bundle(name, source)
	if err != nil {
		return nil, err
	}
	return compileBundle(name, code)
}

// bundle turns TypeScript and its imports into one program of JavaScript, with its source map.
func (c *child) bundle(name, source string) (string, error) {
	built := api.Build(api.BuildOptions{
		Stdin:    &api.StdinOptions{Contents: source, Sourcefile: name, Loader: api.LoaderTS},
		Bundle:   true,
		Format:   api.FormatESModule,
		Platform: api.PlatformNeutral,
		Target:   api.ES2022,
		Supported: map[string]bool{
			"async-generator": false,
			"for-await":       false,
			"dynamic-import":  false,
			"import-meta":     false,
			"hashbang":        false,
		},
		TreeShaking:    api.TreeShakingFalse,
		TsconfigRaw:    "{}",
		LogLevel:       api.LogLevelSilent,
		LegalComments:  api.LegalCommentsNone,
		Sourcemap:      api.SourceMapInline,
		SourcesContent: api.SourcesContentExclude,
		Banner:         map[string]string{"js": `(async () => {"use strict";`},
		Footer:         map[string]string{"js": "})()"},
		Plugins:        []api.Plugin{{Name: "belay", Setup: c.imports}},
	})
	if len(built.Errors) > 0 {
		return "", buildFailure(built.Errors[0])
	}
	return string(built.OutputFiles[0].Contents), nil
}

func compileBundle(name, code string) (*goja.Program, error) {
	parsed, err := parser.ParseFile(nil, bundleName, code, 0)
	if problems, ok := errors.AsType[parser.ErrorList](err); ok {
		return nil, &Failure{
			name,
			op.Failure(op.Invalid("syntax", "it cannot run here: %s", op.Quote(op.Clip(problems[0].Message, 200))).
				WithHint("A script cannot export: its value is its last expression")),
		}
	} else if err != nil {
		return nil, err
	}
	if body := wrappedBody(parsed); body != nil {
		returnLast(body)
	}
	program, err := goja.CompileAST(parsed, true)
	if problem, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && problem.File != nil {
		position := problem.File.Position(problem.Offset)
		return nil, &Failure{
			place(position.Filename, position.Line),
			op.Failure(op.Invalid("syntax", "%s", op.Quote(op.Clip(problem.Message, 200)))),
		}
	}
	return program, err
}

func buildFailure(problem api.Message) error {
	cause, ours := problem.Detail.(*op.Error)
	if !ours {
		text := strings.NewReplacer(workspaceSpace+":", "", builtinSpace+":", "").Replace(problem.Text)
		cause = op.Invalid("syntax", "%s", op.Printable(op.Clip(text, 300)))
	}
	at := ""
	if l := problem.Location; l != nil {
		at = place(l.File, l.Line)
		if at != "" && !ours {
			cause = cause.WithHint("Mend the line %s", op.Quote(op.Clip(strings.TrimSpace(l.LineText), 160)))
		}
	}
	return &Failure{at, op.Failure(cause)}
}

// imports answers every import itself, so that the bundler never looks at a disk.
func (c *child) imports(build api.PluginBuild) {
	var sources sync.Map
	build.OnResolve(api.OnResolveOptions{Filter: ".*"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		if args.Path == "belay" {
			return api.OnResolveResult{Path: args.Path, Namespace: builtinSpace}, nil
		}
		folder := "."
		if args.Namespace == workspaceSpace {
			folder = path.Dir(args.Importer)
		}
		found, source, err := c.find(folder, args.Path)
		if err != nil {
			return api.OnResolveResult{
				Errors: []api.Message{{Text: err.Message, Detail: err}},
			}, nil //nolint:nilerr // the bundler adds the place
		}
		sources.Store(found, source)
		return api.OnResolveResult{Path: found, Namespace: workspaceSpace}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: ".*"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		if args.Namespace == builtinSpace {
			return api.OnLoadResult{
				Contents: new("export const {" + strings.Join(Exports(), ", ") + "} = globalThis"),
				Loader:   api.LoaderJS,
			}, nil
		}
		stored, _ := sources.Load(args.Path)
		source, _ := stored.(string)
		if path.Ext(args.Path) == ".json" {
			return api.OnLoadResult{Contents: &source, Loader: api.LoaderJSON}, nil
		}
		return api.OnLoadResult{Contents: &source, Loader: api.LoaderTS}, nil
	})
}

func (c *child) find(folder, specifier string) (found, source string, _ *op.Error) {
	base := path.Join(folder, specifier)
	if !strings.HasPrefix(specifier, "./") && !strings.HasPrefix(specifier, "../") || base == ".." ||
		strings.HasPrefix(base, "../") {
		return "", "", op.Invalid("bad_import", "%s is outside the workspace", op.Quote(op.Clip(specifier, 200))).
			WithHint(`Import only "belay", and files of the workspace by a relative path`)
	}
	candidates := []string{base + ".ts", base + ".js", base + "/index.ts"}
	switch path.Ext(base) {
	case ".ts", ".json":
		candidates = []string{base}
	case ".js":
		candidates = []string{strings.TrimSuffix(base, ".js") + ".ts", base}
	}
	for _, candidate := range candidates {
		reply := c.ask(message{Kind: askRead, Text: candidate})
		if reply.Result == nil {
			return candidate, reply.Source, nil
		}
		if err := reply.Result.Err(); !op.HasCode(err, op.CodeNoFile) {
			return "", "", op.AsError(err)
		}
	}
	return "", "", op.Invalid("bad_import", "the workspace has no %s", op.Quote(op.Clip(candidates[0], 200))).
		WithHint("Imports are .ts, .js or .json files")
}

// wrappedBody is the body of the function that the banner and footer put around the bundle.
func wrappedBody(program *ast.Program) *ast.BlockStatement {
	statement, ok := program.Body[0].(*ast.ExpressionStatement)
	if !ok {
		return nil
	}
	call, ok := statement.Expression.(*ast.CallExpression)
	if !ok {
		return nil
	}
	function, ok := call.Callee.(*ast.ArrowFunctionLiteral)
	if !ok {
		return nil
	}
	body, _ := function.Body.(*ast.BlockStatement)
	if body == nil || len(body.List) == 1 { // only our own "use strict"
		return nil
	}
	return body
}

// returnLast makes a statement return the last expression that it evaluates.
func returnLast(statement ast.Statement) ast.Statement {
	switch s := statement.(type) {
	case *ast.ExpressionStatement:
		return &ast.ReturnStatement{Return: s.Idx0(), Argument: s.Expression}
	case *ast.BlockStatement:
		if last := len(s.List) - 1; last >= 0 {
			s.List[last] = returnLast(s.List[last])
		}
	case *ast.IfStatement:
		s.Consequent, s.Alternate = returnLast(s.Consequent), returnLast(s.Alternate)
	case *ast.TryStatement:
		returnLast(s.Body)
		if s.Catch != nil {
			returnLast(s.Catch.Body)
		}
	}
	return statement
}

// place spells a position in the agent's own files, and is "" for any other.
func place(file string, line int) string {
	file = strings.TrimPrefix(file, "./")
	if file == bundleName || file == "" || strings.HasPrefix(file, builtinSpace+":") {
		return ""
	}
	return fmt.Sprintf("%s:%d", op.Printable(op.Clip(strings.TrimPrefix(file, workspaceSpace+":"), 200)), line)
}

func placeOf(stack []goja.StackFrame) string {
	for _, frame := range stack {
		position := frame.Position()
		if at := place(position.Filename, position.Line); at != "" {
			return at
		}
	}
	return ""
}

// place is the line that is running.
func (c *child) place() string { return placeOf(c.vm.CaptureCallStack(8, nil)) }

// placeInStack reads an Error's stack, which is all that a rejected promise keeps of where it was made.
func placeInStack(stack string) string {
	frames := regexp.MustCompile(`(?m)^\tat (?:.* \()?(\S+):(\d+):\d+\(\d+\)\)?$`)
	for _, match := range frames.FindAllStringSubmatch(stack, 20) {
		line, _ := strconv.Atoi(match[2])
		if at := place(match[1], line); at != "" {
			return at
		}
	}
	return ""
}
