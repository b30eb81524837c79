package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/scope"
)

// Cause sorts the reasons why nobody knows. It is a metric label.
type Cause string

// The causes.
const (
	Timeout     Cause = "timeout"
	Unreachable Cause = "unreachable"
	Untrusted   Cause = "untrusted"  // the certificate
	Refused     Cause = "refused"    // the credential, or its rights
	Limited     Cause = "limited"    // by the forge
	Deferred    Cause = "deferred"   // by runnergate, to leave room for other calls
	WrongType   Cause = "wrong-type" // another product than the configured one
	BadAnswer   Cause = "bad-answer"
	Internal    Cause = "internal"
)

// Error is a failure in runnergate's own words: one short clause that holds
// nothing a server sent, and so is fit to show to anyone.
type Error struct {
	Cause Cause
	text  string
}

// Errorf returns an *Error.
func Errorf(cause Cause, format string, args ...any) error {
	return &Error{Cause: cause, text: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.text }

// Errors that more than one kind of forge returns.
var (
	ErrTimeout    = Errorf(Timeout, "the forge did not answer in time")
	ErrForeign    = Errorf(BadAnswer, "the answer did not come from the forge's API")
	ErrDeferred   = Errorf(Deferred, "too many calls to the forge are waiting")
	ErrForbidden  = Errorf(Refused, "the credential lacks the rights (HTTP 403)")
	ErrForeign404 = Errorf(BadAnswer, "the 404 did not come from the forge's API")
)

// StatusError describes an HTTP status that was not the one hoped for.
func StatusError(status int) error {
	switch {
	case status == http.StatusUnauthorized:
		return Errorf(Refused, "the forge refused the credential (HTTP 401)")
	case status == http.StatusForbidden:
		return ErrForbidden
	case status == http.StatusTooManyRequests:
		return Errorf(Limited, "the forge's rate limit is reached (HTTP 429)")
	case status < http.StatusMultipleChoices:
		return ErrForeign
	case status < http.StatusBadRequest:
		return Errorf(BadAnswer, "the forge answered with a redirect that is not safe to follow (HTTP %d)", status)
	}
	return Errorf(BadAnswer, "the forge answered HTTP %d", status)
}

// CauseOf returns the cause of an *Error, and "" for anything else.
func CauseOf(err error) Cause {
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours.Cause
	}
	return ""
}

// Plain reduces any error to nil, scope.ErrMissing or an *Error. Libraries
// quote URLs and response bodies in theirs, so that text is dropped.
func Plain(err error) error {
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, scope.ErrMissing):
		return scope.ErrMissing
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return ErrTimeout
	case errors.Is(err, flight.ErrPanic):
		return Errorf(Internal, "%v", flight.ErrPanic)
	}
	return ErrForeign
}
