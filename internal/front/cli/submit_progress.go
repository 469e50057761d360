package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"belay/internal/op"
	"belay/internal/run"
)

// logEvery is the least time between two lines of progress, where there is no terminal to redraw one.
const logEvery = 10 * time.Second

// progress tells a person how a batch stands while they wait.
type progress struct {
	out  *os.File
	live bool

	line      string // the last that was shown
	shownAt   time.Time
	drawn     bool // the cursor is at the end of the live line
	explained bool // how to decide has been said
	paused    string
	away      string // why the daemon does not answer
}

func newProgress(out *os.File) *progress {
	return &progress{out: out, live: isTerminal(out) && os.Getenv("TERM") != "dumb"}
}

func (p *progress) show(b op.Batch) {
	if b.Counts[op.RowWaiting] > 0 && !p.explained {
		p.explained = true
		p.say("rows are waiting for a person. " + howToDecide)
	}
	if b.Paused != p.paused {
		p.paused = b.Paused
		p.say(cmp.Or(pauseOf(b), "the batch goes on"))
	}
	line := tally(b)
	idle := b.Counts[op.RowRunning]+b.Counts[op.RowQueued] == 0 // the next change may be hours away
	switch {
	case p.live:
		if width, _, err := term.GetSize(int(p.out.Fd())); err == nil && width > 2 {
			line = op.Clip(line, width-2) // a line that wraps cannot be redrawn
		}
		if line != p.line || !p.drawn {
			fmt.Fprint(p.out, "\r\x1b[K"+line)
		}
		p.line, p.drawn = line, true
	case line != p.line && (time.Since(p.shownAt) >= logEvery || idle && time.Since(p.shownAt) >= time.Second):
		p.line, p.shownAt = line, time.Now()
		fmt.Fprintln(p.out, line)
	}
}

func (p *progress) lost(why string) {
	if p.away == "" {
		p.say("no word of the batch just now: " + why + ". Still trying")
	}
	p.away = why
}

// say prints a line that stays.
func (p *progress) say(line string) {
	p.clear()
	fmt.Fprintln(p.out, line)
}

func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
	p.drawn = false
}

const howToDecide = "Decide many at once in belay console, or see belay approvals and run belay approve ID..."

func pauseOf(b op.Batch) string {
	if b.Paused == "" {
		return ""
	}
	return "paused: " + b.Paused
}

// tally is a batch on one line, such as "b3: 8 of 20 done, 1 failed, 2 running, 9 queued".
func tally(b op.Batch) string {
	total, underWay := 0, []string{op.RowWaiting, op.RowRunning, op.RowQueued, op.RowSkipped}
	for _, count := range b.Counts {
		total += count
	}
	line := fmt.Sprintf("%s: %d of %d done", b.ID, b.Counts[run.Done], total)
	states := slices.Sorted(maps.Keys(b.Counts))
	slices.SortStableFunc(states, func(x, y string) int {
		return slices.Index(underWay, x) - slices.Index(underWay, y)
	})
	for _, state := range states {
		if state != run.Done && b.Counts[state] > 0 {
			line += fmt.Sprintf(", %d %s", b.Counts[state], strings.ReplaceAll(state, "_", " "))
		}
	}
	if b.InDoubt > 0 {
		line += fmt.Sprintf(" (%d in doubt)", b.InDoubt)
	}
	return line
}
