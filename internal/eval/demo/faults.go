package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"
)

// A Fault is a way for the site to misbehave.
type Fault string

// Faults of POST /requests. One use is one valid submission.
const (
	SlowReply         Fault = "slow-reply"          // commit, then wait before answering
	SlowCommit        Fault = "slow-commit"         // wait, then commit even if the client has left
	DroppedReply      Fault = "dropped-reply"       // commit, then close the connection
	ResetBeforeCommit Fault = "reset-before-commit" // reset the connection; commit nothing
	ErrorAfterCommit  Fault = "error-after-commit"  // commit, then answer 500
	ToastOnly         Fault = "toast-only"          // say that it was submitted; commit nothing
	ExpiredLogin      Fault = "expired-login"       // end every login; commit nothing
)

// Faults of the form and the confirmation page. One use is one showing of either.
const (
	TotalChanged  Fault = "total-changed"  // the total rises by half at the last moment, shown and sent
	TotalMismatch Fault = "total-mismatch" // the total sent is half as much again as the one shown
	ChangedLayout Fault = "changed-layout" // "Quantity" becomes "Units", and "Submit" "Place order"
)

// Always arms a fault until it is disarmed.
const Always = -1

const defaultDelay = 3 * time.Second

// Faults lists every fault.
func Faults() []Fault {
	return []Fault{
		SlowReply, SlowCommit, DroppedReply, ResetBeforeCommit, ErrorAfterCommit,
		ToastOnly, ExpiredLogin, TotalChanged, TotalMismatch, ChangedLayout,
	}
}

// ParseFault returns the fault with this name, or an error that lists the names.
func ParseFault(name string) (Fault, error) {
	if !slices.Contains(Faults(), Fault(name)) {
		return "", fmt.Errorf("there is no fault %q; choose from %v", name, Faults())
	}
	return Fault(name), nil
}

// Arm makes the fault happen the next so many times, or Always.
func (s *Site) Arm(f Fault, times int) {
	s.update(func() {
		s.faults[f] = times
		if times == 0 {
			delete(s.faults, f)
		}
	})
}

// Disarm switches the fault off.
func (s *Site) Disarm(f Fault) { s.Arm(f, 0) }

// SetDelay sets how long SlowReply and SlowCommit wait. It applies to requests that are
// waiting already, so a test can hold one with a long delay and release it with 0.
func (s *Site) SetDelay(d time.Duration) { s.update(func() { s.delay = d }) }

// useFault reports whether f is armed, and uses it up once.
func (s *Site) useFault(f Fault) (armed bool) {
	s.update(func() {
		left := s.faults[f]
		armed = left != 0
		if left == 1 {
			delete(s.faults, f)
		} else if left > 1 {
			s.faults[f]--
		}
	})
	return armed
}

// stall waits out the delay, or until ctx ends.
func (s *Site) stall(ctx context.Context) {
	for began := time.Now(); ; {
		s.mu.Lock()
		left, changed := s.delay-time.Since(began), s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(left):
			return
		case <-ctx.Done():
			return
		}
	}
}

// hangUp ends the connection with no answer: by a TCP reset, or else an orderly close.
func hangUp(w http.ResponseWriter, reset bool) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler) // HTTP/2 cannot be hijacked; this resets the stream
	}
	if tls, ok := conn.(interface{ NetConn() net.Conn }); ok && reset {
		conn = tls.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok && reset {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
