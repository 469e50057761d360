package cli

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/client/shortcut"
	_ "belay/internal/client/shortcut/take" // the caller's end of the shortcut
	"belay/internal/op"
)

// parseLine is the command line as the daemon runs it. Help and mistakes are left to the caller's own process.
func parseLine(line shortcut.Line) (call op.Call, end func(op.Result) shortcut.Verdict, ok bool) {
	spec, known := op.Lookup(line.Args[0])
	if !known || !shortcut.Takes(spec.Name) ||
		slices.ContainsFunc(line.Args, func(arg string) bool { return !utf8.ValidString(arg) }) {
		return call, nil, false
	}
	a := &app{}
	root := a.root(line.Args)
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	command, rest, err := root.Find(protectText(root, line.Args))
	if err != nil || command.ParseFlags(rest) != nil || command.Flags().Changed("help") {
		return call, nil, false
	}
	args, err := arguments(spec, command.Flags(), command.Flags().Args())
	if err != nil {
		return call, nil, false
	}
	call = a.call(spec.Name, args)
	call.Session = cmp.Or(a.session, line.Session)
	call.Dir = line.Dir
	call.Workspace = filepath.Clean(cmp.Or(line.Workspace, defaultWorkspace))
	if !filepath.IsAbs(call.Workspace) {
		call.Workspace = filepath.Join(line.Dir, call.Workspace)
	}
	return call, func(result op.Result) shortcut.Verdict {
		var output strings.Builder
		a.printTo(&output, result)
		return shortcut.Verdict{Exit: a.exit, Output: strings.ToValidUTF8(output.String(), "\uFFFD")}
	}, true
}
