package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"belay/internal/op"
)

// print writes a result and makes its status the exit code. Failures go to standard
// output too: they hold what the page showed, and agents often read only that stream.
func (a *app) print(result op.Result) {
	if a.output == nil {
		a.printTo(os.Stdout, result)
		return
	}
	a.printTo(a.output.report(), a.output.save(result))
}

func (a *app) printTo(out io.Writer, result op.Result) {
	a.exit = result.Status.ExitCode()
	if !a.json {
		if text := result.String(); text != "" {
			fmt.Fprintln(out, text)
		}
		return
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		fmt.Fprintln(os.Stderr, "belay:", err)
	}
}
