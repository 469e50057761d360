package session

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestDeadlineLeavesOutTheCheckOfTheSite(t *testing.T) {
	for check, want := range map[time.Duration]time.Duration{
		0:                15 * time.Second,
		3 * time.Second:  18 * time.Second,
		20 * time.Second: 35 * time.Second,
		time.Minute:      15*time.Second + maxCheckTime,
	} {
		synctest.Test(t, func(t *testing.T) {
			parent, release := context.WithTimeout(t.Context(), 15*time.Second)
			defer release()
			watch, began := &stopwatch{total: time.Hour}, time.Now()
			ctx, cancel := pauseFor(parent, watch, maxCheckTime)
			defer cancel()
			child, stop := context.WithCancel(ctx)
			defer stop()
			time.Sleep(time.Second)
			defer time.AfterFunc(check, watch.start()).Stop()
			<-child.Done()
			if took := time.Since(began); took != want || !errors.Is(child.Err(), context.DeadlineExceeded) {
				t.Errorf("with a check of %s it ended after %s with %v, want %s", check, took, child.Err(), want)
			}
		})
	}
}

func TestCallerThatGoesAwayEndsAStepDuringTheCheck(t *testing.T) {
	parent, leave := context.WithTimeout(t.Context(), time.Hour)
	watch := new(stopwatch)
	ctx, cancel := pauseFor(parent, watch, maxCheckTime)
	defer cancel()
	defer watch.start()()
	leave()
	<-ctx.Done()
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.Errorf("it ended with %v", ctx.Err())
	}
}
