package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"belay/e2e/harness"
)

// answerAtTerminal runs a command at a terminal where a person types answers, and gives its exit code and all that it
// showed.
func answerAtTerminal(b *harness.Belay, answers string, args ...string) (exit int, shown string) {
	must := func(err error) {
		if err != nil {
			b.T.Fatal(err)
		}
	}
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	defer keys.Close()
	must(unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	command := b.Command(args...)
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	must(command.Start())
	terminal.Close()
	keys.WriteString(answers)
	screen, _ := io.ReadAll(keys) // it ends with an error once the command has closed its side
	command.Wait()
	return command.ProcessState.ExitCode(), string(screen)
}

func TestAHelperAsksAtATerminal(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	site := openHelperPage(b, "controls.html")
	site.writeHelper(b, "twice", `run() { click('button "Save"'); click('button "Save"'); return "both" }`)
	site.startTask(b, `[{request: POST /save, then: approve}]`)
	for _, c := range []struct {
		answers     string
		exit, saves int
	}{{"yes\ny\n", 0, 2}, {"yes\nno\n", 3, 3}} {
		exit, shown := answerAtTerminal(b, c.answers, "call", "twice")
		if exit != c.exit || int(site.saves.Load()) != c.saves || strings.Count(shown, "held because") != 2 {
			t.Errorf("answering %q gave exit %d and %d saves:\n%s", c.answers, exit, site.saves.Load(), shown)
		}
	}
}
