package daemon

import (
	"os"
	"path/filepath"
	"slices"

	"belay/internal/op"
)

// checkRemote refuses what would use the server's screen or files, or end it.
func checkRemote(call op.Call) error {
	refuse := func(what, hint string) error {
		return op.Invalid("not_remote", "%s does not work through a server", what).WithHint("%s", hint)
	}
	switch {
	case call.Op == "backup", call.Op == "daemon stop":
		return refuse(call.Op, "Run it on the server's machine, without BELAY_SERVER")
	case call.Args.Bool("headed"):
		return refuse("--headed", "Watch the session in belay console")
	case call.Op == "login" && call.Args.Has("url"):
		return refuse("a login in a window",
			"Open the site, run belay handoff, sign in through belay console, and then run belay login ACCOUNT")
	case call.Op == "upload" && slices.ContainsFunc(call.Args.Strings("file"), func(name string) bool { return !isFileIn(call.Dir, name) }):
		return refuse("uploading a file that was not sent with the call",
			"Use belay upload outside any helper or script")
	case call.Op == "quarantine release" && call.Dir == "":
		return refuse("releasing a download in the console",
			"Run belay quarantine release, which saves it where you are")
	case call.Op == "quarantine release" && call.Args.Has("out") && !filepath.IsLocal(call.Args.String("out")):
		return refuse("an out that leaves the working folder", "Give a plain name")
	}
	return nil
}

func isFileIn(dir, name string) bool {
	if dir == "" || !filepath.IsLocal(name) {
		return false
	}
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
