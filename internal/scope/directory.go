package scope

import (
	"errors"
	"slices"
	"strings"
)

// ForgeType is the product that a forge runs.
type ForgeType string

// The supported forges.
const (
	Gitea   ForgeType = "gitea"
	Forgejo ForgeType = "forgejo"
	GitHub  ForgeType = "github"
)

// KnownForge is a configured forge as the rules see it: no credential, no client.
type KnownForge struct {
	Name      string
	Type      ForgeType
	URL       string
	Addresses []Address // of the URL and of each alias
	Grants    []Grant
}

// Allows reports whether s is granted to the namespace.
func (f *KnownForge) Allows(namespace string, s Scope) bool {
	return slices.ContainsFunc(f.Grants, func(g Grant) bool { return g.allows(namespace, s) })
}

// Directory lists the configured forges.
type Directory []*KnownForge

// Named returns the forge of that name, or nil.
func (d Directory) Named(name string) *KnownForge {
	for _, f := range d {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

// At returns the forge that address lies on, or nil, and the path below it.
// Where forges share a host, the longest base path wins.
func (d Directory) At(address Address) (forge *KnownForge, rest string) {
	_, forge, rest = d.find(address)
	return forge, rest
}

// find also returns the spelling of the address that matched. The one that was given comes first.
func (d Directory) find(address Address) (spelling Address, forge *KnownForge, rest string) {
	if forge, rest = d.exactlyAt(address); forge == nil {
		address = address.otherSpelling()
		forge, rest = d.exactlyAt(address)
	}
	return address, forge, rest
}

func (d Directory) exactlyAt(address Address) (forge *KnownForge, rest string) {
	for _, f := range d {
		for _, base := range f.Addresses {
			if below, ok := address.Below(base); ok && (forge == nil || len(below) < len(rest)) {
				forge, rest = f, below
			}
		}
	}
	return forge, rest
}

// AllAt returns every forge that address lies on. One server may be configured
// several times, with a credential for each owner.
func (d Directory) AllAt(address Address) Directory {
	address, _, shortest := d.find(address)
	return d.Where(func(f *KnownForge) bool {
		found, rest := Directory{f}.exactlyAt(address)
		return found != nil && rest == shortest
	})
}

// Where returns the forges for which keep is true.
func (d Directory) Where(keep func(*KnownForge) bool) Directory {
	return slices.DeleteFunc(slices.Clone(d), func(f *KnownForge) bool { return !keep(f) })
}

// Allows reports whether the target's forge grants its scope to the namespace.
func (d Directory) Allows(namespace string, t Target) bool {
	f := d.Named(t.Forge)
	return f != nil && f.Allows(namespace, t.Scope)
}

// Names returns the name of each forge.
func (d Directory) Names() []string {
	names := make([]string, len(d))
	for i, f := range d {
		names[i] = f.Name
	}
	return names
}

// Read parses a scope that may be written as a full URL, and then returns its
// address too. A URL on no configured forge is taken to end in the scope.
func (d Directory) Read(text string) (Scope, Address, error) {
	if !strings.Contains(text, "://") {
		s, err := Parse(text)
		return s, Address{}, err
	}
	address, err := ParseAddress(text)
	if err != nil {
		return Scope{}, Address{}, err
	}
	forge, rest := d.At(address)
	if forge == nil {
		rest = address.Path
	}
	if rest == "" {
		return Scope{}, address, errors.New("the URL names no owner or repository")
	}
	s, err := Parse(rest)
	return s, address, err
}

// PatternsFor returns the patterns that are granted to a namespace, each once.
func (f *KnownForge) PatternsFor(namespace string) (patterns []Pattern) {
	for _, g := range f.Grants {
		for _, p := range g.Scopes {
			if g.includes(namespace) && !slices.Contains(patterns, p) {
				patterns = append(patterns, p)
			}
		}
	}
	return patterns
}
