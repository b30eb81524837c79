package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"runnergate.io/runnergate/internal/forge/flight"
	"runnergate.io/runnergate/internal/scope"
)

// Cause classifies a failed call. It is a metric label.
type Cause string

// The causes.
const (
	Timeout     Cause = "timeout"
	Unreachable Cause = "unreachable"
	Untrusted   Cause = "untrusted"   // the certificate
	Refused     Cause = "refused"     // the credential, or its rights
	Limited     Cause = "limited"     // by the forge
	Deferred    Cause = "deferred"    // by runnergate, to leave room for other calls
	WrongType   Cause = "wrong-type"  // another product than the configured one
	NotAllowed  Cause = "not-allowed" // the credential or the server cannot list or delete that; a retry will not help
	BadAnswer   Cause = "bad-answer"
	Internal    Cause = "internal"
)

// Error is a failed call. Its text is one short clause that holds nothing a server sent, so anyone may see it.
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
	ErrTimeout      = Errorf(Timeout, "the forge did not answer in time")
	ErrDeferred     = Errorf(Deferred, "too many calls to the forge are waiting")
	ErrNotAPI       = Errorf(BadAnswer, "the answer did not come from the forge's API")
	ErrTooLarge     = Errorf(BadAnswer, "the forge's answer is over the limit of 2 MiB")
	ErrTokenFile    = Errorf(Refused, "the forge's tokenFile cannot be read, or holds no token")
	ErrUnauthorized = Errorf(Refused, "the forge refused the credential (HTTP 401)")
	// ErrForbidden and ErrNotFound are answers of the API itself. Only a driver can turn one into scope.ErrMissing.
	ErrForbidden = Errorf(Refused, "the credential lacks the rights (HTTP 403)")
	ErrNotFound  = Errorf(Refused, "the forge hides that from the credential (HTTP 404)")
)

// StatusError describes an HTTP status other than success. fromAPI is false if the answer may be a proxy's.
func StatusError(status int, fromAPI bool) error {
	switch {
	case status == http.StatusUnauthorized:
		return ErrUnauthorized
	case status == http.StatusForbidden && fromAPI:
		return ErrForbidden
	case status == http.StatusForbidden:
		return Errorf(Refused, "%v", ErrForbidden)
	case status == http.StatusNotFound && fromAPI:
		return ErrNotFound
	case status == http.StatusNotFound:
		return Errorf(BadAnswer, "the 404 did not come from the forge's API")
	case status == http.StatusTooManyRequests:
		return Errorf(Limited, "the forge's rate limit is reached (HTTP 429)")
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

// sanitize reduces any error to nil, scope.ErrMissing or an *Error, since other text could quote a server.
func sanitize(err error) error {
	switch {
	case err == nil, errors.Is(err, scope.ErrMissing), CauseOf(err) != "":
		return err
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return ErrTimeout
	case errors.Is(err, flight.ErrPanic):
		return Errorf(Internal, "%v", flight.ErrPanic)
	}
	return ErrNotAPI
}
