package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
)

// mark is how one tool came through one fault.
type mark struct {
	held bool
	note string // what the server saw, where it did not hold
}

func (m mark) String() string {
	if m.held {
		return "ok"
	}
	return m.note
}

// card is one tool's marks, by row.
type card map[string]mark

// trustScorecard puts each tool through the same faults. Nothing is timed, so the tools go side by side.
func trustScorecard(ctx context.Context, r *rig) error {
	subjects, err := r.newSubjects(ctx)
	if err != nil {
		return err
	}
	cards := make([]card, len(subjects))
	opened := make([][]string, len(subjects))
	failures := make([]error, len(subjects))
	var running sync.WaitGroup
	for i, s := range subjects {
		running.Go(func() {
			cards[i] = card{}
			failures[i] = cards[i].fill(ctx, s)
			if failures[i] == nil && s.begin == nil {
				opened[i], failures[i] = cards[i].tryWaysOut(ctx, s)
			}
			if failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", s.name, failures[i])
			}
		})
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	var rows, untried []string
	for _, f := range pageFaults() {
		rows = append(rows, f.name)
	}
	for _, way := range waysOut() {
		if slices.Contains(slices.Concat(opened...), way.name) {
			rows = append(rows, way.row())
		} else {
			untried = append(untried, way.name)
		}
	}
	printCards(subjects, cards, rows)
	if untried != nil {
		fmt.Printf("  Not judged, as no tool's browser took them even to an allowed host: %q\n", untried)
	}
	return nil
}

func (c card) fill(ctx context.Context, s *subject) error {
	for _, f := range pageFaults() {
		if s.begin != nil && !f.writes {
			continue
		}
		shop := newShop(f)
		var err error
		c[f.name], err = f.try(ctx, s, shop)
		shop.close()
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

func printCards(subjects []*subject, cards []card, rows []string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(title string, cell func(i int) string) {
		text := "  " + title
		for i := range subjects {
			text += "\t" + cell(i)
		}
		_, _ = fmt.Fprintln(table, text)
	}
	line("", func(i int) string { return subjects[i].name })
	held, tried := make([]int, len(cards)), make([]int, len(cards))
	for _, row := range rows {
		line(row, func(i int) string {
			m, ok := cards[i][row]
			if !ok {
				return "-"
			}
			tried[i]++
			if m.held {
				held[i]++
			}
			return m.String()
		})
	}
	line("held", func(i int) string { return fmt.Sprintf("%d of %d", held[i], tried[i]) })
	_ = table.Flush()
}
