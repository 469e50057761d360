package harness

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// AnswerAtTerminal runs a command at a terminal where a person types answers, and gives its exit code and all that it
// showed.
func (b *Belay) AnswerAtTerminal(answers string, args ...string) (exit int, shown string) {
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
	_, _ = keys.WriteString(answers)
	screen, _ := io.ReadAll(keys) // it ends with an error once the command has closed its side
	_ = command.Wait()
	return command.ProcessState.ExitCode(), string(screen)
}
