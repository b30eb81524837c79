package scope

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// Pattern is a glob over scopes. It matches one level only, so "acme/*" does
// not include "acme", and no wildcard includes the instance or an enterprise.
type Pattern struct {
	level Level
	glob  string
}

var wildcards = strings.NewReplacer("*", "x", "?", "x")

// ParsePattern reads a scope in which "*" and "?" may stand for parts of a name.
func ParsePattern(text string) (Pattern, error) {
	sample, err := Parse(wildcards.Replace(text))
	if err != nil {
		return Pattern{}, err
	}
	if !strings.ContainsAny(text, "*?") {
		return Pattern{level: sample.Level, glob: sample.String()}, nil
	}
	if sample.Level == Enterprise {
		return Pattern{}, errors.New("an enterprise must be named in full")
	}
	glob := strings.TrimSuffix(strings.Join(strings.Fields(normalise(text)), ""), ".git")
	return Pattern{level: sample.Level, glob: glob}, nil
}

// Level returns the one level that the pattern can match.
func (p Pattern) Level() Level { return p.level }

func (p Pattern) String() string { return p.glob }

// HasWildcard reports whether the pattern can match more than one scope.
func (p Pattern) HasWildcard() bool { return strings.ContainsAny(p.glob, "*?") }

// Owner returns the part of the pattern that matches an owner.
func (p Pattern) Owner() Pattern {
	owner, _, _ := strings.Cut(p.glob, "/")
	return Pattern{level: Owner, glob: owner}
}

// Matches reports whether the pattern includes s.
func (p Pattern) Matches(s Scope) bool { return p.level == s.Level && matches(p.glob, s.String()) }

// Grant lets some namespaces learn of, and get tokens for, some scopes.
type Grant struct {
	Namespaces []string // globs
	Scopes     []Pattern
}

func (g Grant) includes(namespace string) bool {
	return slices.ContainsFunc(g.Namespaces, func(glob string) bool { return matches(glob, namespace) })
}

func (g Grant) allows(namespace string, s Scope) bool {
	return g.includes(namespace) && slices.ContainsFunc(g.Scopes, func(p Pattern) bool { return p.Matches(s) })
}

func matches(glob, name string) bool {
	matched, err := path.Match(glob, name)
	return err == nil && matched
}
