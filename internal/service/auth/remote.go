package auth

import (
	"os"
	"path/filepath"
	"slices"

	"belay/internal/op"
)

// CheckRemote refuses what would use the server's screen or files, or end it.
func CheckRemote(spec op.Spec, call op.Call) error {
	isAbsent := func(name string) bool { return !isFileIn(call.Dir, name) }
	switch {
	case spec.Has(op.LocalOnly):
		return ErrNotRemote(call.Op, "Run it on the server's machine, without BELAY_SERVER")
	case call.Args.Bool("headed"):
		return ErrNotRemote("--headed", "Watch the session in belay console")
	case spec.Has(op.SendsFiles) && slices.ContainsFunc(call.Args.Strings("file"), isAbsent):
		return ErrNotRemote("uploading a file that was not sent with the call",
			"Use belay upload outside any helper or script")
	}
	return nil
}

// ErrNotRemote refuses something to a caller on another machine.
func ErrNotRemote(what, hint string) error {
	return op.Invalid("not_remote", "%s does not work through a server", what).WithHint("%s", hint)
}

func isFileIn(dir, name string) bool {
	if dir == "" || !filepath.IsLocal(name) {
		return false
	}
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
