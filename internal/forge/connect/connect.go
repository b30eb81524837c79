// Package connect turns configured forges into a forge.Set.
package connect

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/gitea"
	"runnergate.io/runnergate/internal/forge/github"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

// All checks each forge's files and dials nothing. Its errors name the config key.
func All(forges []config.Forge) (*forge.Set, error) { return AllFrom(forges, config.ReadFile) }

// AllFrom is All with the files read by readFile, now and at each later use.
func AllFrom(forges []config.Forge, readFile func(path string) ([]byte, error)) (*forge.Set, error) {
	var members []forge.Member
	var problems []error
	for i, cfg := range forges {
		driver, err := newDriver(cfg, readFile)
		if err != nil {
			problems = append(problems, fmt.Errorf("forges[%d].%w", i, err))
		}
		members = append(members, forge.Member{Name: cfg.Name, Driver: driver, Grants: patterns(cfg.Grants)})
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return forge.NewSet(time.Now, members...), nil
}

func newDriver(cfg config.Forge, readFile func(path string) ([]byte, error)) (forge.Driver, error) {
	file := func(path string) transport.File {
		if path == "" {
			return nil
		}
		return func() ([]byte, error) { return readFile(path) }
	}
	network, err := transport.ReloadingNetwork(file(cfg.CAFile))
	if err != nil {
		return nil, fmt.Errorf("caFile: %w", err)
	}
	base := cfg.URL
	if cfg.Type == scope.GitHub {
		base = github.APIURL(base)
	}
	client, err := transport.New(base, network)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	if cfg.App != nil {
		key := file(cfg.App.PrivateKeyFile)
		if _, err := github.ReadKey(key); err != nil {
			return nil, fmt.Errorf("app.privateKeyFile: %w", err)
		}
		return github.NewApp(client, cfg.App.ID, key), nil
	}
	credential := file(cfg.TokenFile)
	if _, err := credential.Token(); err != nil {
		return nil, fmt.Errorf("tokenFile: %w", err)
	}
	if cfg.Type == scope.GitHub {
		return github.New(client, credential), nil
	}
	return gitea.New(cfg.Type, client, credential), nil
}

// patterns lists each granted pattern once. The config package has checked them.
func patterns(grants []config.Grant) []scope.Pattern {
	var all []scope.Pattern
	for _, grant := range grants {
		for _, text := range grant.Scopes {
			if pattern, err := scope.ParsePattern(text); err == nil && !slices.Contains(all, pattern) {
				all = append(all, pattern)
			}
		}
	}
	return all
}
