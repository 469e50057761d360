// Package shortcut hands a plain looking or acting command, unparsed, to a daemon that is
// running already, so that it need not wait for the rest of the program to initialise.
//
// It must import nothing that is initialised after package os (strings is), and never let
// a command that the daemon has taken be made a second time.
package shortcut

import (
	"io"
	"os"
	"strconv"
)

const (
	// mark begins a Line, and no JSON.
	mark = 1
	// Declined, as a Verdict's exit code, means that nothing was done and the command must go the ordinary way.
	Declined = 255

	lineFields = 7
)

// Line is a command line, with all that its meaning depends on.
type Line struct {
	Stamp, Dir                             string
	Session, Workspace, Token, Chrome, CDP string // the variables, as they are set
	Args                                   []string
}

// Verdict is how the command ends. The daemon may send several, and the last whole one stands.
type Verdict struct {
	Exit   int
	Output string
}

// Takes reports whether a command reads and writes no file of the caller's, and asks them nothing.
func Takes(command string) bool {
	switch command {
	case "snapshot", "read", "network", "logs", "open", "click", "fill", "type", "select", "check", "uncheck",
		"press", "hover", "drag", "scroll", "back", "forward", "reload", "tabs", "tab", "dialog", "form":
		return true
	}
	return false
}

// Stamp tells this program's file from another build's.
func Stamp() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	file, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(file.Size(), 10) + " " + strconv.FormatInt(file.ModTime().Unix(), 10)
}

// IsLine reports whether what begins with first is a Line.
func IsLine(first []byte) bool { return len(first) > 0 && first[0] == mark }

// Encode ends each field with a zero byte, which no argument, variable or path can hold.
func (l Line) Encode() []byte {
	var body []byte
	for _, field := range append([]string{l.Stamp, l.Dir, l.Session, l.Workspace, l.Token, l.Chrome, l.CDP},
		l.Args...) {
		body = append(append(body, field...), 0)
	}
	return frame(mark, string(body))
}

// ReadLine reads what Line.Encode gave. It is not ok if that is cut short or has no command.
func ReadLine(r io.Reader) (line Line, ok bool) {
	_, body, ok := readFrame(r)
	var f []string
	for start, end := 0, 0; end < len(body); end++ {
		if body[end] == 0 {
			f, start = append(f, body[start:end]), end+1
		}
	}
	if !ok || len(f) <= lineFields {
		return Line{}, false
	}
	return Line{f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[lineFields:]}, true
}

// Encode is the verdict as the daemon sends it.
func (v Verdict) Encode() []byte { return frame(byte(v.Exit), v.Output) }

// LastVerdict reads to the end. With no whole verdict, the daemon has done nothing.
func LastVerdict(r io.Reader) Verdict {
	last := Verdict{Exit: Declined}
	for {
		exit, output, ok := readFrame(r)
		if !ok {
			return last
		}
		last = Verdict{int(exit), output}
	}
}

func frame(kind byte, body string) []byte {
	size := len(body)
	return append([]byte{kind, byte(size >> 24), byte(size >> 16), byte(size >> 8), byte(size)}, body...)
}

// readFrame takes memory only for what arrives, whatever size is claimed.
func readFrame(r io.Reader) (kind byte, body string, ok bool) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, "", false
	}
	size := int64(head[1])<<24 | int64(head[2])<<16 | int64(head[3])<<8 | int64(head[4])
	data, _ := io.ReadAll(io.LimitReader(r, size)) // an error leaves it short
	return head[0], string(data), int64(len(data)) == size
}
