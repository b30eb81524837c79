// Package scope names what a runner registers with, and says which namespace
// may ask which forge about it.
package scope

import (
	"errors"
	"strings"
)

// Level is how much of a forge a runner serves.
type Level uint8

// The levels at which a runner can register. The zero Level is no scope at all.
const (
	Repository Level = iota + 1
	Owner            // an organisation or a user
	Instance         // Gitea and Forgejo only
	Enterprise       // GitHub only
)

const (
	instanceName     = "@instance"
	enterprisePrefix = "enterprises"
	maxNameLength    = 100
)

// Scope is a validated, lower-case name. Its parts are safe in a URL path.
type Scope struct {
	Level Level
	Owner string // the owner, or the enterprise
	Repo  string
}

// Parse reads a scope as people type it: in any letter case, with stray
// spaces, outer slashes or a ".git" suffix. Its errors never repeat the text.
func Parse(text string) (Scope, error) {
	text = normalise(text)
	if text == "" {
		return Scope{}, errors.New("it is empty")
	}
	if text == instanceName {
		return Scope{Level: Instance}, nil
	}
	owner, repo, hasRepo := strings.Cut(text, "/")
	owner, repo = strings.TrimSpace(owner), strings.TrimSuffix(strings.TrimSpace(repo), ".git")
	switch {
	case strings.Contains(repo, "/"):
		return Scope{}, errors.New("it has a slash too many")
	case !validName(owner), hasRepo && !validName(repo), strings.HasSuffix(repo, ".git"):
		return Scope{}, errors.New("a name is 1 to 100 letters, digits, '-', '_' or '.', and not dots alone")
	case !hasRepo:
		return Scope{Level: Owner, Owner: owner}, nil
	case owner == enterprisePrefix:
		return Scope{Level: Enterprise, Owner: repo}, nil
	}
	return Scope{Level: Repository, Owner: owner, Repo: repo}, nil
}

// normalise lowers ASCII only: Unicode folding would turn a Kelvin sign into "k".
func normalise(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.Trim(strings.TrimSpace(text), "/ "))
}

func validName(name string) bool {
	return len(name) <= maxNameLength && strings.Trim(name, ".") != "" &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) })
}

func isNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.'
}

// IsZero reports whether s names nothing.
func (s Scope) IsZero() bool { return s.Level == 0 }

// String returns the form that the scope annotation takes.
func (s Scope) String() string {
	switch s.Level {
	case Repository:
		return s.Owner + "/" + s.Repo
	case Instance:
		return instanceName
	case Enterprise:
		return enterprisePrefix + "/" + s.Owner
	default:
		return s.Owner
	}
}

// Describe names the scope in a sentence, such as "repository acme/widgets".
func (s Scope) Describe() string {
	switch s.Level {
	case Repository:
		return "repository " + s.String()
	case Instance:
		return "scope " + instanceName
	case Enterprise:
		return "enterprise " + s.Owner
	default:
		return "owner " + s.Owner
	}
}

// Covers reports whether a runner of s may be given the jobs of other.
func (s Scope) Covers(other Scope) bool {
	return s == other || s.Level == Instance || s.Level == Enterprise ||
		s.Level == Owner && other.Level == Repository && s.Owner == other.Owner
}
