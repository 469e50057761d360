//go:build unix

package take

import (
	"os"
	"syscall"

	"belay/internal/client/shortcut"
)

func init() {
	if len(os.Args) < 2 || !shortcut.Takes(os.Args[1]) || isElsewhere() || mayBeTerminal(os.Stdin) {
		return
	}
	if verdict := ask(os.Args[1:]); verdict.Exit != shortcut.Declined {
		_, _ = os.Stdout.WriteString(verdict.Output) // there is nobody else to tell
		os.Exit(verdict.Exit)
	}
}

// isElsewhere reports whether the command is meant for something other than this home's own daemon.
func isElsewhere() bool {
	return os.Getenv("BELAY_SERVER")+os.Getenv("BELAY_RELAY")+os.Getenv("BELAY_DATABASE_URL") != ""
}

// mayBeTerminal is asked because a person at one is the operator, whose token the ordinary way reads.
// Any device but /dev/null may be one, which needs no call that differs between systems.
func mayBeTerminal(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err != nil || !os.SameFile(info, null)
}

// socket is home.Dir.Socket for a home that is not too deep to hold it. Nothing listens there in any other.
func socket() (path string, err error) {
	home := os.Getenv("BELAY_HOME")
	if home == "" {
		home, err = os.UserConfigDir()
		home += "/belay"
	}
	if home[0] == '@' { // not an abstract socket, which anyone may bind
		home = "./" + home
	}
	return home + "/run/daemon.sock", err
}

func ask(args []string) shortcut.Verdict {
	declined := shortcut.Verdict{Exit: shortcut.Declined}
	path, err := socket()
	dir, dirErr := os.Getwd()
	if err != nil || dirErr != nil {
		return declined
	}
	// No child can inherit it: it is closed before anything else runs.
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return declined
	}
	conn := os.NewFile(uintptr(fd), path)
	defer conn.Close()
	if syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}) != nil {
		return declined
	}
	line := shortcut.Line{
		Stamp: shortcut.Stamp(), Dir: dir, Session: os.Getenv("BELAY_SESSION"), Workspace: os.Getenv("BELAY_WORKSPACE"),
		Token: os.Getenv("BELAY_TOKEN"), Chrome: os.Getenv("BELAY_CHROME"), CDP: os.Getenv("BELAY_CDP"), Args: args,
	}
	if _, err := conn.Write(line.Encode()); err != nil {
		return declined // it cannot have acted on half a line
	}
	return shortcut.LastVerdict(conn)
}
