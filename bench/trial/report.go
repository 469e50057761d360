package main

import (
	"fmt"
	"io"
	"strings"
)

// report judges each task and counts the cost. What cannot be read is said in place, so the rest is not lost.
func (t trial) report(s *scene) string {
	var report strings.Builder
	fmt.Fprintf(&report, "%s, round %d\n\n", t.tool, t.round)
	printVerdicts(&report, tasksOf(t.round), s)
	turns, err := readTurns(t.path("log"))
	if err != nil {
		fmt.Fprintln(&report, "The log cannot be read:", err)
		return report.String()
	}
	printCost(&report, turns)
	if t.tool == belay {
		printNotOK(&report, turns)
	}
	return report.String()
}

func printVerdicts(w io.Writer, tasks []task, s *scene) {
	finished := 0
	for i, task := range tasks {
		records, err := task.read(s)
		verdict := task.verdict(records)
		if err != nil {
			verdict = "cannot be judged: " + err.Error()
		}
		if verdict == done {
			finished++
		}
		fmt.Fprintf(w, "%2d  %-9s  %-15s  %s\n", i+1, task.App, task.name, verdict)
	}
	fmt.Fprintf(w, "\ndone      %d of %d\n", finished, len(tasks))
}

func printCost(w io.Writer, turns []turn) {
	var guideTurns, guideBytes, workBytes, pictures int
	for _, turn := range turns {
		if turn.onlyReadsGuide() {
			guideTurns++
		}
		work := len(turn.work())
		workBytes += work
		guideBytes += len(turn.output) - work
		pictures += turn.pictures()
	}
	fmt.Fprintf(w, "turns     %d\nbytes     %d\npictures  %d\n", len(turns)-guideTurns, workBytes, pictures)
	fmt.Fprintf(w, "guide     turns %d, bytes %d, not counted above\n", guideTurns, guideBytes)
}

func printNotOK(w io.Writer, turns []turn) {
	fmt.Fprintln(w, "\nResults that were not ok, to check against what happened:")
	for _, turn := range turns {
		for _, line := range turn.notOK() {
			fmt.Fprintf(w, "log/%s  %s\n", turn.number, line)
		}
	}
}
