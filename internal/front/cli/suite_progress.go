package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"belay/internal/eval/suite/report"
	"belay/internal/op"
)

// showProgress draws a bar on a terminal, and writes a line for each trial elsewhere.
func showProgress(repeats int, terminal bool) func([]report.Trial, int) {
	const width = 30
	began, kept := time.Now(), -1
	return func(done []report.Trial, total int) {
		if kept < 0 {
			kept = len(done)
			if kept > 0 {
				fmt.Fprintf(os.Stderr, "going on after %d of %s\n", kept, op.Count(total, "case"))
			}
		}
		if !terminal {
			if len(done) > kept {
				last := done[len(done)-1]
				fmt.Fprintf(os.Stderr, "[%d/%d] %s %s\n", len(done), total, last.Outcome, last.Name(repeats))
			}
			return
		}
		passed := 0
		for _, trial := range done {
			if trial.Outcome == report.Passed {
				passed++
			}
		}
		filled, left := width*len(done)/total, ""
		if len(done) > kept {
			each := time.Since(began) / time.Duration(len(done)-kept)
			left = fmt.Sprintf(", about %s left", (each * time.Duration(total-len(done))).Round(time.Second))
		}
		fmt.Fprintf(os.Stderr, "\r\x1b[K[%s%s] %d/%d, %d passed%s", strings.Repeat("#", filled),
			strings.Repeat(".", width-filled), len(done), total, passed, left)
	}
}
