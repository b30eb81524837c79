package github

import (
	"context"

	gh "github.com/google/go-github/v93/github"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

const pageSize = 100

func pageAt(at forge.Cursor) *gh.ListOptions {
	return &gh.ListOptions{Page: at.Page + 1, PerPage: pageSize}
}

// Identify implements forge.Forge.
func (f *Forge) Identify(ctx context.Context) (forge.Identity, error) {
	account, err := f.credential.describe(ctx)
	return forge.Identity{Server: "github at " + f.client.URL(), Account: account}, err
}

// ListScopes implements forge.Forge.
func (f *Forge) ListScopes(ctx context.Context, p scope.Pattern, at forge.Cursor) ([]scope.Scope, forge.Cursor, error) {
	return f.credential.listScopes(ctx, p, at)
}

// Rights implements forge.Forge.
func (f *Forge) Rights(level scope.Level) string {
	switch level {
	case scope.Repository:
		return `the repository permission "Administration: write", or as a classic token of a repository admin the scope repo`
	case scope.Enterprise:
		return "the classic scope manage_runners:enterprise"
	default:
		return `the organisation permission "Self-hosted runners: write", or as a classic token the scope admin:org`
	}
}
