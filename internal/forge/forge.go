// Package forge asks forges what exists and for registration tokens. Set puts
// one cache, and one set of limits, in front of every kind of forge.
package forge

import (
	"context"
	"fmt"
	"io"
	"time"

	"runnergate.io/runnergate/internal/scope"
)

const (
	// Deadline bounds one question to a forge.
	Deadline = 3 * time.Second
	// Fresh is how long a forge's answer stands without being asked for again.
	Fresh = 5 * time.Second
	// UserAgent names runnergate in a forge's logs.
	UserAgent = "runnergate"
)

// Forge is one server. Its methods return an *Error when they fail, and keep
// no answers: Set does that.
type Forge interface {
	// Lookup returns scope.ErrMissing only on the forge's own word.
	Lookup(context.Context, scope.Scope) (scope.Info, error)
	// Mint returns a registration token for what Lookup found.
	Mint(context.Context, scope.Info) (Token, error)
	// Now returns the time by the forge's clock, as far as that is known.
	Now() time.Time
	// Identify checks that the server is of the configured type and accepts
	// the credential, and describes both.
	Identify(context.Context) (Identity, error)
	// ListScopes returns one page of the scopes that the credential can see, which may include some that the pattern
	// does not match, and where the next page starts.
	ListScopes(context.Context, scope.Pattern, Cursor) ([]scope.Scope, Cursor, error)
	// Rights says what the credential needs to mint at one level.
	Rights(scope.Level) string
}

// Identity says, for people, what answered and whom it took runnergate for.
type Identity struct {
	Server  string
	Account string
	// ActionsOff is set if the server has no runner service. It still gives out tokens then.
	ActionsOff bool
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
	c.Page++
	return c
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

// Purpose ranks calls when there is not room for all of them.
type Purpose struct {
	Minting bool // a token depends on the answer
	Known   bool // the scope has been seen to exist
}

type purposeKey struct{}

// WithPurpose marks the calls that are made under ctx.
func WithPurpose(ctx context.Context, p Purpose) context.Context {
	return context.WithValue(ctx, purposeKey{}, p)
}

// PurposeOf returns the mark on ctx. Without one, a call ranks lowest.
func PurposeOf(ctx context.Context) Purpose {
	p, _ := ctx.Value(purposeKey{}).(Purpose)
	return p
}
