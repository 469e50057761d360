package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// turn is one folder of the log, as turn.sh and tool.sh wrote it.
type turn struct {
	number         string
	script, output string
	calls          string // a line for each call of the tool, but for its guide: the exit status, then the arguments
	guide          string // all that the tool printed of its guide, before any filter in the script
}

func readTurns(log string) ([]turn, error) {
	folders, err := os.ReadDir(log)
	if err != nil {
		return nil, err
	}
	var turns []turn
	for _, folder := range folders {
		t := turn{number: folder.Name()}
		files := map[string]*string{"script": &t.script, "output": &t.output, "calls": &t.calls, "guide": &t.guide}
		for name, field := range files {
			content, err := os.ReadFile(filepath.Join(log, t.number, name))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			*field = string(content)
		}
		turns = append(turns, t)
	}
	return turns, nil
}

func (t turn) onlyReadsGuide() bool { return t.guide != "" && t.calls == "" }

// work is the output without the lines that came from the guide.
func (t turn) work() string {
	if t.onlyReadsGuide() {
		return ""
	}
	inGuide := map[string]bool{}
	for line := range strings.Lines(t.guide) {
		inGuide[line] = true
	}
	var work strings.Builder
	for line := range strings.Lines(t.output) {
		if !inGuide[line] {
			work.WriteString(line)
		}
	}
	return work.String()
}

// pictures counts screenshots that were asked for: in arguments, or in a script or batch on standard input.
func (t turn) pictures() int {
	inArguments := regexp.MustCompile(`(?m) screenshot( |$)`).FindAllString(t.calls, -1)
	inInput := regexp.MustCompile(`\bscreenshot\(|\[\s*"screenshot"`).FindAllString(t.script, -1)
	return len(inArguments) + len(inInput)
}

// notOK gives belay's result lines that are not ok. If the script hid some, the calls that failed follow.
func (t turn) notOK() []string {
	const status = `(failed|invalid|denied|waiting|unknown)`
	results := regexp.MustCompile(`(?m)^(\s*` + status + ` \S+:|.*"status": ?"` + status + `").*`)
	lines := results.FindAllString(t.work(), -1)
	if failed := regexp.MustCompile(`(?m)^[1-9].*`).FindAllString(t.calls, -1); len(failed) > len(lines) {
		for _, call := range failed {
			lines = append(lines, "exit "+call)
		}
	}
	return lines
}
