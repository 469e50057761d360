//go:build unix

package docs

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// step is one command of a transcript, with what the page shows that it prints.
type step struct{ place, command, shown string }

var (
	statedExit   = regexp.MustCompile(`# .*exits (\d)`)
	hereDocument = regexp.MustCompile(`<<'(\w+)'`)
)

func (s step) asOperator() bool { return strings.Contains(s.command, "# as the operator") }

func (s step) exit() (code int) {
	if stated := statedExit.FindStringSubmatch(s.command); stated != nil {
		code, _ = strconv.Atoi(stated[1])
	}
	return code
}

func (s step) unfinished() bool {
	end := hereDocument.FindStringSubmatch(s.command)
	return strings.HasSuffix(s.command, "\\\n") || end != nil && !strings.HasSuffix(s.command, "\n"+end[1]+"\n")
}

func (p page) transcripts() (all [][]step) {
	for _, b := range p.blocks {
		if b.language != "console" || b.excused {
			continue
		}
		var steps []step
		for line := range strings.Lines(b.text) {
			last := len(steps) - 1
			switch command, typed := strings.CutPrefix(line, "$ "); {
			case last >= 0 && steps[last].unfinished():
				steps[last].command += line
			case typed:
				steps = append(steps, step{place: b.place, command: command})
			case last >= 0:
				steps[last].shown += line
			}
		}
		all = append(all, steps)
	}
	return all
}

// fits reports whether a page shows what was printed. An ellipsis stands for part of a line, or alone for any lines.
// A page that shows nothing promises only the exit code.
func fits(shown, printed string) bool {
	shown = strings.TrimSpace(shown)
	if shown == "" {
		return true
	}
	pattern := ""
	for line := range strings.SplitSeq(shown, "\n") {
		if strings.TrimSpace(line) == "…" {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + `\n`
		}
	}
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(strings.TrimSpace(printed) + "\n")
}

func TestATranscriptMustShowWhatIsPrinted(t *testing.T) {
	const printed = "ok a1\nsent (1)\ndone\n"
	for shown, want := range map[string]bool{
		printed: true, "ok …\n…\n": true, "…\nsent (1)\n…\ndone\n": true,
		"ok a1\n": false, "ok …\ndone\n": false, "…\nsent (2)\n…\n": false, "done\n…\n": false,
	} {
		if fits(shown, printed) != want {
			t.Errorf("%q fits: %v", shown, !want)
		}
	}
}
