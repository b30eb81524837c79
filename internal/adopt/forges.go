package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/source/cluster"
)

// Discover returns a configuration for the forge at a URL, whose type it finds out.
func Discover(ctx context.Context, url, tokenFile string) (*config.Config, error) {
	address, err := scope.ParseAddress(url)
	if err != nil {
		return nil, fmt.Errorf("--forge-url: %w, such as https://forge.example.com", err)
	}
	types := []scope.ForgeType{scope.Gitea, scope.Forgejo, scope.GitHub}
	if address.Host == "github.com" {
		types = []scope.ForgeType{scope.GitHub}
	}
	var refused *config.Config
	var first error
	for _, t := range types {
		f := config.Forge{Name: string(t), Type: t, URL: url, TokenFile: tokenFile, Grants: everything(t)}
		cfg, err := config.Config{}.WithForges([]config.Forge{f})
		if err != nil {
			return nil, fmt.Errorf("--forge-url: %w", err)
		}
		set, err := connect.All(cfg.Forges)
		if err != nil { // the user wrote no configuration, so its key would mean nothing
			return nil, errors.New("--token-file: " + strings.TrimPrefix(err.Error(), "forges[0].tokenFile: "))
		}
		switch _, err = set.Identify(ctx, f.Name); forge.CauseOf(err) {
		case forge.Timeout, forge.Unreachable, forge.Untrusted, forge.Limited:
			return nil, fmt.Errorf("%s: %w", address, err)
		case forge.WrongType, forge.BadAnswer:
			first = cmp.Or(first, err)
		case forge.Refused:
			refused = cmp.Or(refused, cfg)
		default:
			return cfg, nil
		}
	}
	if refused != nil { // the credential is diagnosed later, with the rights that it needs
		return refused, nil
	}
	return nil, fmt.Errorf("%s is not the front page of a Gitea, Forgejo or GitHub: %w", address, first)
}

func everything(t scope.ForgeType) []config.Grant {
	scopes := []string{"*", "*/*", "@instance"}
	if t == scope.GitHub {
		scopes = scopes[:2]
	}
	return []config.Grant{{Namespaces: []string{"*"}, Scopes: scopes}}
}

// widen is for looking only: place decides which of the added addresses are proven.
func widen(cfg *config.Config, roots []*cluster.Root) (*config.Config, error) {
	forges := slices.Clone(cfg.Forges)
	for i := range forges {
		f := &forges[i]
		f.Grants = slices.Concat(everything(f.Type), f.Grants)
		for _, root := range roots {
			if !root.IsRunner() || !facts.FitsFlavor(root.Workload, cfg.Directory[i]) {
				continue
			}
			if alias := unknownAddress(root.Workload, cfg); alias != "" {
				f.Aliases = with(f.Aliases, alias)
			}
			if written := facts.Bind(root.Workload, nil).Scope; written.Level == scope.Enterprise && f.Type == scope.GitHub {
				f.Grants[0].Scopes = with(f.Grants[0].Scopes, written.String())
			}
		}
	}
	return cfg.WithForges(forges)
}

// unknownAddress returns the runner's address for its forge, if no configured forge is there.
// The scheme plays no part in matching an alias.
func unknownAddress(w *runner.Workload, cfg *config.Config) string {
	if at := w.Forge.Address; !at.IsZero() && len(cfg.Directory.AllAt(at)) == 0 {
		return "http://" + at.String()
	}
	return ""
}

// with returns a sorted set with one more element, and leaves the original alone.
func with(set []string, element string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(set), element))))
}

// finalConfig returns the configuration under which the runners will be enforced. An installed one is judged as it is.
func (a *Adopter) finalConfig(plan *Plan) (*config.Config, error) {
	if plan.installed {
		return a.Setup.Config, nil
	}
	forges := slices.Clone(a.Setup.Config.Forges)
	for i := range forges {
		f := &forges[i]
		on := slices.DeleteFunc(plan.runners(), func(w *workload) bool { return w.target.Forge != f.Name })
		for _, w := range on {
			if w.alias != "" {
				f.Aliases = with(f.Aliases, w.alias)
			}
		}
		if a.WritesGrants {
			f.Grants = leastGrants(on)
		}
	}
	return a.Setup.Config.WithForges(slices.DeleteFunc(forges, func(f config.Forge) bool { return len(f.Grants) == 0 }))
}

func leastGrants(runners []*workload) (grants []config.Grant) {
	scopes := map[string][]string{}
	for _, w := range runners {
		namespace := w.Metadata.Namespace
		if scopes[namespace] = with(scopes[namespace], w.target.Scope.String()); w.Answer != nil && w.Answer.Err == nil {
			scopes[namespace] = with(scopes[namespace], w.Answer.Canonical.String()) // differs after a rename
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(scopes)) {
		grants = append(grants, config.Grant{Namespaces: []string{namespace}, Scopes: scopes[namespace]})
	}
	return grants
}
