package main

import (
	"context"
	"errors"
	"testing"
)

func TestRaceTakesTurnsAndRetiresAPeerThatFails(t *testing.T) {
	var order string
	var m meter
	step := func(name string, err error) func(context.Context) error {
		return func(context.Context) error {
			order += name
			m.count("1234")
			return err
		}
	}
	scores, err := race(
		t.Context(),
		3,
		contestant{name: "a", meter: &m, run: step("a", nil)},
		contestant{name: "b", meter: &m, run: step("b", nil)},
		contestant{
			name:   "c",
			meter:  &m,
			run:    step("c", errors.New("gave up")),
			slow:   true,
			retire: func() error { order += "!"; return nil },
		},
	)
	if want := "ab" + "bc!a" + "ab" + "ab"; err != nil || order != want {
		t.Fatalf("the order is %q (%v), want %q", order, err, want)
	}
	if scores[0].calls != 1 || scores[0].bytes != 4 {
		t.Errorf("a's score is %+v, want 1 call and 4 bytes", scores[0])
	}
}

func TestFlowThatNeverReachedTheSiteIsNotCounted(t *testing.T) {
	r := &rig{site: &site{}}
	idle := contestant{
		name:  "idle",
		meter: &meter{},
		run:   func(context.Context) error { return nil },
		after: r.orderArrived,
	}
	if _, err := race(t.Context(), 1, idle); err == nil {
		t.Error("a flow that sent no order was given a score")
	}
}
