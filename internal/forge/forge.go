// Package forge asks forges which scopes exist, and for registration tokens. Set puts one cache and one set of limits
// in front of every kind of forge.
package forge

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

const (
	// Deadline bounds one call to a forge.
	Deadline = 3 * time.Second
	// Fresh is how long a forge's answer is usually cached.
	Fresh = 5 * time.Second

	maxTokenLength = 4096
)

// Driver calls the API of one forge. Its methods return an *Error when they fail, and leave caching to Set.
type Driver interface {
	// Lookup returns scope.ErrMissing only if the forge itself says that the scope does not exist.
	Lookup(context.Context, scope.Scope, Priority) (scope.Info, error)
	// Mint returns a registration token for what Lookup found.
	Mint(context.Context, scope.Info) (Token, error)
	// Now returns the time by the forge's clock, as far as that is known.
	Now() time.Time
	// Identify checks that the server is of the configured type and accepts the credential, and describes both.
	Identify(context.Context) (Identity, error)
	// ListScopes returns one page of the scopes that the credential can see, which may include some that the pattern
	// does not match, and where the next page starts.
	ListScopes(context.Context, scope.Pattern, Cursor) ([]scope.Info, Cursor, error)
	// Records returns all of a scope's runner records, or an error.
	Records(context.Context, scope.Info) ([]scope.Record, error)
	// DeleteRecord returns ErrNotFound if the scope has no such record.
	DeleteRecord(ctx context.Context, in scope.Info, id int64) error
	// Jobs returns all of a scope's jobs that are queued or in progress, or an error.
	Jobs(context.Context, scope.Info) ([]scope.Job, error)
	// Rights says what the credential needs to get tokens at one level.
	Rights(scope.Level) string
}

// Priority orders calls when the limits do not allow all of them. The lower the value, the more important the call.
type Priority int

// The priorities. Anyone with a wildcard grant can invent names, so a scope that is not known to exist counts for less.
const (
	KnownToken  Priority = iota // a token for a known scope depends on the call
	UnseenToken                 // a token for a scope that has not been seen to exist depends on it
	KnownCheck
	UnseenCheck
	Background // it lists runners, jobs or scopes, or deletes a record
)

// Known reports whether the call is about a scope that is known to exist.
func (p Priority) Known() bool { return p == KnownToken || p == KnownCheck }

// Identity describes a server and the credential's account, for people.
type Identity struct {
	Server     string
	Account    string
	ActionsOff bool // the server has no runner service, although it gives out tokens
}

// Cursor is a position in a list of scopes. The zero Cursor is the start, and is also returned after the last page.
type Cursor struct {
	Page         int // counted from 0
	Installation int // of a GitHub App, counted from 0
}

// Next returns the cursor of the following page, or the zero Cursor if there are no more.
func (c Cursor) Next(more bool) Cursor {
	if !more {
		return Cursor{}
	}
	return Cursor{Page: c.Page + 1, Installation: c.Installation}
}

// Token is a registration token. No way of printing or encoding it shows its value.
type Token struct {
	Expires time.Time // by the forge's clock; zero if it lasts until it is reset

	value *string // fmt shows only the address of a pointer in an unexported field
}

// NewToken wraps what a forge returned.
func NewToken(value string, expires time.Time) Token { return Token{Expires: expires, value: &value} }

// Reveal returns the value, for the Secret.
func (t Token) Reveal() string {
	if t.value == nil {
		return ""
	}
	return *t.value
}

// Format implements fmt.Formatter.
func (Token) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[token]") }

var (
	printableName = regexp.MustCompile(`^[\w.+\[\]-]{1,64}$`)
	visibleASCII  = regexp.MustCompile(`^[!-~]+$`)
)

// LooksLikeToken reports whether text is fit for an HTTP header and an environment variable.
func LooksLikeToken(text string) bool {
	return len(text) <= maxTokenLength && visibleASCII.MatchString(text)
}

// Printable returns a version or account name that a server sent, if it is safe to print.
func Printable(name string) string {
	if printableName.MatchString(name) {
		return name
	}
	return "(unnamed)"
}

// WithName adds the canonical name to info. Any server can answer 200, so an ID and a name of the level are required.
func WithName(name string, level scope.Level, info scope.Info) (scope.Info, error) {
	canonical, err := scope.Parse(name)
	if err != nil || canonical.Level != level || info.ID <= 0 {
		return scope.Info{}, ErrNotAPI
	}
	info.Canonical = canonical
	return info, nil
}

// Infos converts the items of a list, and leaves out those that are not valid.
func Infos[T any](items []T, convert func(T) (scope.Info, error)) (infos []scope.Info) {
	for _, item := range items {
		if info, err := convert(item); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}
