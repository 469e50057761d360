package op

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Status says how a call ended. Each has a fixed exit code.
type Status string

// The statuses, in the order of their exit codes.
const (
	StatusOK      Status = "ok"      // it happened, and was checked
	StatusFailed  Status = "failed"  // it did not happen, or an expectation was not met
	StatusInvalid Status = "invalid" // wrong call or bad file; nothing was done
	StatusDenied  Status = "denied"  // policy or a person said no; nothing was sent
	StatusWaiting Status = "waiting" // a person is needed; nothing was sent yet
	StatusUnknown Status = "unknown" // a write left and its outcome is not known
)

// ExitCode is the process exit code for s.
func (s Status) ExitCode() int {
	switch s {
	case StatusOK:
		return 0
	case StatusInvalid:
		return 2
	case StatusDenied:
		return 3
	case StatusWaiting:
		return 4
	case StatusUnknown:
		return 5
	default:
		return 1
	}
}

// Worse returns whichever of s and other a caller who has both most needs to hear.
func (s Status) Worse(other Status) Status {
	order := []Status{StatusOK, StatusWaiting, StatusDenied, StatusInvalid, StatusFailed, StatusUnknown}
	if slices.Index(order, other) > slices.Index(order, s) {
		return other
	}
	return s
}

// Error is a code, a cause and a next step, written for a reader who has only that line.
type Error struct {
	Status  Status `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

func (e *Error) Error() string {
	switch {
	case e.Hint == "":
		return e.Message
	case strings.Contains(e.Message, "\n"): // the hint is not about a list's last line
		return e.Message + "\n" + e.Hint
	}
	return e.Message + ". " + e.Hint
}

// WithHint returns a copy of e that names the next step.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// Failed is an error for something that did not happen.
func Failed(code, format string, args ...any) *Error {
	return &Error{Status: StatusFailed, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid is an error for a wrong call or a bad file.
func Invalid(code, format string, args ...any) *Error {
	return &Error{Status: StatusInvalid, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Denied is an error for something that policy or a person refused.
func Denied(code, format string, args ...any) *Error {
	return &Error{Status: StatusDenied, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Waiting is an error for something that needs a person first.
func Waiting(code, format string, args ...any) *Error {
	return &Error{Status: StatusWaiting, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unknown is an error for a write whose outcome is not known.
func Unknown(code, format string, args ...any) *Error {
	return &Error{Status: StatusUnknown, Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError finds the *Error in err's chain, or describes err as a failure.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Failed(CodeTimeout, "time ran out").WithHint("Look at the page again, or raise --timeout")
	case errors.Is(err, context.Canceled):
		return Failed(CodeCancelled, "the call was cancelled")
	default:
		return Failed(CodeInternal, "%v", err).WithHint("Run belay doctor")
	}
}

// HasCode reports whether err is an *Error with that code.
func HasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
