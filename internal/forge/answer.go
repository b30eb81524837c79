package forge

import (
	"regexp"

	"runnergate.io/runnergate/internal/scope"
)

// Named completes what a forge said of a scope with its canonical name. Any
// server can answer 200, so it insists on an ID and a name of the level asked for.
func Named(name string, level scope.Level, info scope.Info) (scope.Info, error) {
	canonical, err := scope.Parse(name)
	if err != nil || canonical.Level != level || info.ID <= 0 {
		return scope.Info{}, ErrForeign
	}
	info.Canonical = canonical
	return info, nil
}

// Scopes parses the name of each item, and leaves out those that are no scope.
func Scopes[T any](items []T, name func(T) string) []scope.Scope {
	var scopes []scope.Scope
	for _, item := range items {
		if s, err := scope.Parse(name(item)); err == nil {
			scopes = append(scopes, s)
		}
	}
	return scopes
}

var (
	word  = regexp.MustCompile(`^[\w.+\[\]-]{1,64}$`)
	token = regexp.MustCompile(`^[!-~]+$`)
)

// Word returns a version or account name that a server sent, if it is safe to print.
func Word(text string) string {
	if word.MatchString(text) {
		return text
	}
	return "(unnamed)"
}

const maxTokenLength = 4096

// LooksLikeToken reports whether text can be a credential or a registration
// token: it must survive an HTTP header and an environment variable.
func LooksLikeToken(text string) bool { return len(text) <= maxTokenLength && token.MatchString(text) }
