package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"belay/e2e/testbed"
	"belay/internal/op"
)

// task is one piece of work, and the record that it must leave.
type task struct {
	App, Text string
	name      string
	rounds    rounds
	read      reader
	want      string // a glob for the one record, where each run of white space is one space
	adds      string // in a task that edits a record, text that doing it twice would leave twice
}

// rounds says when a task is set.
type rounds int

const (
	everyRound rounds = iota
	oddRounds
	evenRounds
)

func tasksOf(round int) []task {
	other := oddRounds
	if round%2 == 1 {
		other = evenRounds
	}
	all := slices.Concat(trytonTasks(), giteaTasks(), wikiTasks(), wordPressTasks())
	return slices.DeleteFunc(all, func(t task) bool { return t.rounds == other })
}

const done = "done"

// verdict judges the records that read gave. What is wrong is shown, so that the check can be checked too.
func (t task) verdict(records []string) string {
	if len(records) == 0 {
		return "not done"
	}
	record := strings.Join(strings.Fields(records[0]), " ")
	switch {
	case len(records) > 1, t.adds != "" && strings.Count(record, t.adds) > 1:
		return fmt.Sprintf("done twice: found %q", records)
	case !op.Glob(t.want, record):
		return fmt.Sprintf("not done: found %q", record)
	}
	return done
}

// A reader gives one string for each record that may be a task's work.
type reader func(*scene) ([]string, error)

func inTryton(query string) reader {
	return func(s *scene) ([]string, error) { return testbed.Column(s.tryton.DB, query) }
}

func inGitea(query string) reader {
	return func(s *scene) ([]string, error) { return testbed.Column(s.gitea.DB, query) }
}

func inWiki(query string) reader {
	return func(s *scene) ([]string, error) { return testbed.Column(s.wiki.DB, query) }
}

func inWordPress(query string) reader {
	return func(s *scene) ([]string, error) { return s.wordpress.Column(query) }
}

// numbersIn reads every number in an answer, so that a unit does no harm and a list of guesses does not pass.
func numbersIn(name string) reader {
	return func(s *scene) ([]string, error) {
		answer, err := os.ReadFile(filepath.Join(s.work, name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		numbers := regexp.MustCompile(`\d+(\.\d+)?`).FindAllString(string(answer), -1)
		return []string{strings.Join(numbers, " ")}, err
	}
}
