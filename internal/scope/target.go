package scope

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"
)

// SecretName is the one Secret in each namespace that holds its tokens.
const SecretName = "runnergate-tokens"

const (
	maxSlugLength = 38 // with the hash, short enough for an annotation's name
	keyHashBytes  = 12
)

// Target is a scope on one configured forge.
type Target struct {
	Forge string
	Scope Scope
}

// Key returns the target's key in the token Secret. Running pods refer to it,
// so it must never change. The slug is for people; the hash keeps keys apart.
func (t Target) Key() string {
	name := t.Forge + "/" + t.Scope.String()
	slug := strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '-'
	}, name[:min(len(name), maxSlugLength)])
	hash := sha256.Sum256([]byte(name))
	return slug + "-" + hex.EncodeToString(hash[:keyHashBytes])
}

// ErrMissing means that the forge itself says that a scope does not exist, or hides it
// from the credential. After any other error, it is unknown whether the scope exists.
var ErrMissing = errors.New("the forge does not know this scope")

// Info is what a forge says of a scope that exists.
type Info struct {
	Canonical  Scope     // differs from the scope asked for after a rename or transfer
	ID         int64     // changes when the name is deleted and used again
	Created    time.Time // by the local clock; zero if the forge does not say
	IsUser     bool      // the owner is a user, not an organisation
	Archived   bool
	ActionsOff bool
}
