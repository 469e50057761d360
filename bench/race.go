package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// contestant is one tool's way of doing a workload. Only run is timed and metered.
type contestant struct {
	name   string
	meter  *meter
	before func(context.Context) error // optional
	run    func(context.Context) error
	after  func(context.Context) error // optional: it shows that the run really happened
	slow   bool                        // a run takes seconds, so it gets slowRuns and no warm-up
	retire func() error                // if set, a failed run calls it and leaves the others to go on
}

const slowRuns = 2

// score is a contestant's medians. For one that retired, ms is how long it tried: a lower bound.
type score struct {
	name             string
	ms, calls, bytes float64
	low, high        float64 // the fastest and slowest run; zero for one that retired
}

func (s score) time() string {
	if s.high == 0 {
		return fmt.Sprintf("gave up after %.0f ms", s.ms)
	}
	return fmt.Sprintf("%.1f ms (%.1f to %.1f)", s.ms, s.low, s.high)
}

func fastest(scores []score) score {
	return slices.MinFunc(scores, func(a, b score) int { return cmp.Compare(a.ms, b.ms) })
}

type sample struct{ ms, calls, bytes float64 }

// race runs each contestant once to warm up and then runs times, taking turns and changing who goes first.
// It prints a line for each.
func race(ctx context.Context, runs int, contestants ...contestant) ([]score, error) {
	samples := make([][]sample, len(contestants))
	retired := make([]error, len(contestants))
	for round := range runs + 1 {
		for turn := range contestants {
			i := (round + turn) % len(contestants)
			if retired[i] != nil || contestants[i].slow && (round == 0 || round > slowRuns) {
				continue
			}
			s, err := contestants[i].once(ctx)
			if err != nil && ctx.Err() == nil && contestants[i].retire != nil {
				retired[i], err = err, contestants[i].retire()
			}
			if err != nil {
				return nil, err
			}
			if round > 0 || retired[i] != nil {
				samples[i] = append(samples[i], s)
			}
		}
	}
	scores := make([]score, len(contestants))
	for i, c := range contestants {
		if retired[i] != nil {
			scores[i] = score{name: c.name, ms: samples[i][len(samples[i])-1].ms}
			fmt.Printf("  %-26s %.1f ms and then FAILED, so its ratios are lower bounds: %s\n", c.name, scores[i].ms,
				strings.Join(strings.Fields(retired[i].Error()), " "))
			continue
		}
		times := sorted(samples[i], func(s sample) float64 { return s.ms })
		scores[i] = score{
			name:  c.name,
			ms:    median(times),
			calls: median(sorted(samples[i], func(s sample) float64 { return s.calls })),
			bytes: median(sorted(samples[i], func(s sample) float64 { return s.bytes })),
			low:   times[0],
			high:  times[len(times)-1],
		}
		fmt.Printf("  %-26s %-32s %9.0f bytes %3.0f calls  n=%d\n", c.name, scores[i].time(), scores[i].bytes,
			scores[i].calls, len(times))
	}
	return scores, nil
}

func (c contestant) once(ctx context.Context) (sample, error) {
	if c.before != nil {
		if err := c.before(ctx); err != nil {
			return sample{}, err
		}
	}
	was, began := *c.meter, time.Now()
	err := c.run(ctx)
	s := sample{
		time.Since(began).Seconds() * 1000,
		float64(c.meter.calls - was.calls),
		float64(c.meter.bytes - was.bytes),
	}
	if err == nil && c.after != nil {
		err = c.after(ctx)
	}
	return s, err
}

func sorted(samples []sample, of func(sample) float64) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

// target is what a figure should be. The zero target is none.
type target struct {
	words string
	met   func(float64) bool
}

func below(limit float64) target {
	return target{fmt.Sprint("below ", limit), func(v float64) bool { return v < limit }}
}

func atMost(limit float64) target {
	return target{fmt.Sprint("at most ", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) target {
	return target{fmt.Sprint("at least ", limit), func(v float64) bool { return v >= limit }}
}

func (t target) verdict(value float64) string {
	switch {
	case t.met == nil:
		return ""
	case t.met(value):
		return "target " + t.words + ": met"
	default:
		return "target " + t.words + ": MISSED"
	}
}

// report prints a figure against its target. A miss is no error, as times depend on the machine.
func report(what string, value float64, t target) {
	fmt.Printf("    %-50s %8.2f  %s\n", what, value, t.verdict(value))
}
