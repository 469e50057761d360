package wire

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"belay/internal/op"
)

// CodeSandboxed is the error of a caller whose sandbox keeps it from the daemon.
const CodeSandboxed = "sandboxed"

// sandboxOf names the sandbox that a coding agent says its commands are in, and that agent as install knows it.
func sandboxOf(getenv func(string) string) (name, agent string) {
	switch {
	case getenv("CODEX_SANDBOX")+getenv("CODEX_SANDBOX_NETWORK_DISABLED") != "":
		return "Codex's sandbox", "codex"
	case getenv("SANDBOX_RUNTIME") != "":
		return "Claude Code's sandbox", "claude"
	case getenv("GEMINI_CLI") != "" && getenv("SANDBOX") != "":
		return "Gemini CLI's sandbox", "gemini"
	}
	return "", ""
}

// errSandboxed must not suggest another home: that would have no policy, and nobody would see its approvals.
func errSandboxed(getenv func(string) string) error {
	name, agent := sandboxOf(getenv)
	return op.Denied(CodeSandboxed, "%s keeps this command from belay's daemon", cmp.Or(name, "a sandbox")).
		WithHint("Use belay's MCP tools, which run outside it. If you have none, ask the user to run: "+
			"belay install %s --mcp", cmp.Or(agent, "AGENT"))
}

// whyNotDialed explains a socket that was not reached. A file's mode refuses with EACCES, and a sandbox with EPERM.
func whyNotDialed(err error, getenv func(string) string) error {
	name, _ := sandboxOf(getenv)
	switch {
	case errors.Is(err, syscall.EPERM), errors.Is(err, os.ErrPermission) && name != "":
		return errSandboxed(getenv)
	case errors.Is(err, os.ErrPermission):
		return op.Denied("no_access", "the daemon's socket is another user's").
			WithHint("Run it as that user, or ask them for a server's address and token")
	}
	return ErrNoDaemon
}

// whyNotStarted blames a sandbox for a home that cannot be written from inside one.
func whyNotStarted(err error, getenv func(string) string) error {
	if name, _ := sandboxOf(getenv); name != "" && (op.HasCode(err, "no_home") || op.HasCode(err, "no_daemon")) {
		return errSandboxed(getenv)
	}
	return err
}
