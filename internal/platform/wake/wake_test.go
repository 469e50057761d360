package wake

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestNotifyWakesThoseWhoAskedBeforeIt(t *testing.T) {
	var s Signal
	s.Notify()
	one, other := s.Next(), s.Next()
	if Closed(one) {
		t.Fatal("an earlier Notify woke a later waiter")
	}
	s.Notify()
	if !Closed(one) || !Closed(other) || Closed(s.Next()) {
		t.Fatal("Notify must wake both waiters, and no later one")
	}
}

func TestEveryEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		turns := 0
		for range Every(ctx, time.Second) {
			turns++
		}
		if turns != 3 {
			t.Fatalf("%d turns in 3.5 s", turns)
		}
	})
}
