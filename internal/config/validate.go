package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"runnergate.io/runnergate/internal/scope"
)

const (
	defaultInterval Duration = "1m"
	minInterval              = time.Second
)

// problems gathers every bad key, so that one run shows them all.
type problems []error

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
}

// oneOf returns the choice that value spells, in any letter case.
func oneOf[T ~string](p *problems, key string, value T, choices ...T) T {
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(string(value)), string(choice)) {
			return choice
		}
	}
	p.add(key, "%q is not one of %q", value, choices)
	return value
}

// complete fills in defaults, normalises spellings and builds the directory.
func (c *Config) complete() error {
	var p problems
	c.APIVersion = oneOf(&p, "apiVersion", c.APIVersion, APIVersion)
	c.Kind = oneOf(&p, "kind", c.Kind, Kind)
	c.Mode = oneOf(&p, "mode", cmp.Or(c.Mode, Enforce), Enforce, Audit)
	c.PreflightImage = strings.TrimSpace(c.PreflightImage)
	c.completeRules(&p)
	c.Watch.complete(&p)
	for i := range c.Forges {
		key := fmt.Sprintf("forges[%d]", i)
		forge := c.Forges[i].complete(&p, key)
		if c.Directory.Named(forge.Name) != nil {
			p.add(key+".name", "%q is used twice", forge.Name)
		}
		c.Directory = append(c.Directory, forge)
	}
	return errors.Join(p...)
}

func (c *Config) completeRules(p *problems) {
	overrides := make(map[string]Override, len(c.Rules))
	for _, written := range slices.Sorted(maps.Keys(c.Rules)) {
		key, id := fmt.Sprintf("rules[%q]", written), normalise(written)
		if _, twice := overrides[id]; twice {
			p.add(key, "is set twice")
		}
		overrides[id] = oneOf(p, key, c.Rules[written], Warn, Off)
	}
	c.Rules = overrides
}

func (w *Watch) complete(p *problems) {
	w.Interval = cmp.Or(Duration(normalise(string(w.Interval))), defaultInterval)
	if w.Interval.Value() < minInterval {
		p.add("watch.interval", "%q is not a duration of %s or more, such as 1m", w.Interval, minInterval)
	}
	for i, repair := range w.Repairs {
		w.Repairs[i] = oneOf(p, fmt.Sprintf("watch.repairs[%d]", i), repair, FailedEphemeralRunners, StuckRunnerPods,
			StaleRunnerRecords)
	}
}

func (f *Forge) complete(p *problems, key string) *scope.KnownForge {
	f.Name = normalise(f.Name)
	if len(validation.IsDNS1123Label(f.Name)) > 0 {
		p.add(key+".name", "%q must be 1 to 63 letters, digits and inner hyphens", f.Name)
	}
	f.Type = oneOf(p, key+".type", f.Type, scope.Gitea, scope.Forgejo, scope.GitHub)
	f.URL = strings.TrimRight(strings.TrimSpace(f.URL), "/")
	f.completeCredential(p, key)

	forge := &scope.KnownForge{Name: f.Name, Type: f.Type, URL: f.URL}
	forge.Addresses = append(forge.Addresses, address(p, key+".url", f.URL))
	for i, alias := range f.Aliases {
		forge.Addresses = append(forge.Addresses, address(p, fmt.Sprintf("%s.aliases[%d]", key, i), alias))
	}
	if len(f.Grants) == 0 {
		p.add(key+".grants", `needs at least one entry, such as {namespaces: [ci], scopes: ["acme/*"]}`)
	}
	for i, grant := range f.Grants {
		forge.Grants = append(forge.Grants, grant.parse(p, fmt.Sprintf("%s.grants[%d]", key, i), f.Type))
	}
	return forge
}

func (f *Forge) completeCredential(p *problems, key string) {
	f.TokenFile, f.CAFile = strings.TrimSpace(f.TokenFile), strings.TrimSpace(f.CAFile)
	switch {
	case f.App == nil && f.TokenFile == "":
		p.add(key+".tokenFile", "is required")
	case f.App == nil:
	case f.Type != scope.GitHub:
		p.add(key+".app", "is for type github only: use tokenFile")
	case f.TokenFile != "":
		p.add(key+".app", "cannot be set together with tokenFile")
	default:
		f.App.ID, f.App.PrivateKeyFile = strings.TrimSpace(f.App.ID), strings.TrimSpace(f.App.PrivateKeyFile)
		if f.App.ID == "" || f.App.PrivateKeyFile == "" {
			p.add(key+".app", "needs both id and privateKeyFile")
		}
	}
}

func address(p *problems, key, text string) scope.Address {
	parsed, err := scope.ParseAddress(text)
	if err != nil {
		p.add(key, "%v, such as https://forge.example.com", err)
	} else if u, err := url.Parse(strings.TrimSpace(text)); err == nil && u.User != nil {
		p.add(key, "must not hold a user name or password")
	}
	return parsed
}

func (g Grant) parse(p *problems, key string, forgeType scope.ForgeType) scope.Grant {
	if len(g.Namespaces) == 0 {
		p.add(key+".namespaces", "needs at least one entry")
	}
	if len(g.Scopes) == 0 {
		p.add(key+".scopes", "needs at least one entry")
	}
	var grant scope.Grant
	for i, written := range g.Namespaces {
		glob := normalise(written)
		if _, err := path.Match(glob, ""); err != nil || glob == "" || strings.ContainsAny(glob, ", /") {
			p.add(fmt.Sprintf("%s.namespaces[%d]", key, i), "%q is not one namespace or glob", written)
		}
		grant.Namespaces = append(grant.Namespaces, glob)
	}
	for i, written := range g.Scopes {
		pattern, err := parsePattern(written, forgeType)
		if err != nil {
			p.add(fmt.Sprintf("%s.scopes[%d]", key, i), "is not a scope or glob, such as acme or acme/*: %v", err)
		}
		grant.Scopes = append(grant.Scopes, pattern)
	}
	return grant
}

func parsePattern(text string, forgeType scope.ForgeType) (scope.Pattern, error) {
	pattern, err := scope.ParsePattern(text)
	switch {
	case err != nil:
		return pattern, err
	case pattern.Level() == scope.Instance && forgeType == scope.GitHub:
		return pattern, errors.New("GitHub has no instance-wide runners")
	case pattern.Level() == scope.Enterprise && forgeType != scope.GitHub:
		return pattern, errors.New("only GitHub has enterprises")
	}
	return pattern, nil
}

func normalise(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
