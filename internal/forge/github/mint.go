package github

import (
	"context"
	"errors"

	gh "github.com/google/go-github/v93/github"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// Mint implements forge.Forge.
func (f *Forge) Mint(ctx context.Context, info scope.Info) (forge.Token, error) {
	if info.IsUser {
		return forge.Token{}, forge.Errorf(forge.WrongType, "GitHub has no runners for a user: name one of the user's repositories")
	}
	var token *gh.RegistrationToken
	err := f.credential.with(ctx, info.Canonical, func(s *session) (err error) {
		token, err = s.registrationToken(ctx, info.Canonical)
		return err
	})
	expires := token.GetExpiresAt().Time
	switch {
	case errors.Is(err, scope.ErrMissing): // what a credential without admin rights gets
		return forge.Token{}, errNotFound
	case err != nil:
		return forge.Token{}, err
	case !forge.LooksLikeToken(token.GetToken()) || expires.IsZero():
		return forge.Token{}, forge.ErrForeign
	case !expires.After(f.Now()):
		return forge.Token{}, forge.Errorf(forge.BadAnswer, "the forge sent a token that has already expired")
	}
	return forge.NewToken(token.GetToken(), expires), nil
}

func (s *session) registrationToken(ctx context.Context, name scope.Scope) (token *gh.RegistrationToken, err error) {
	var response *gh.Response
	switch name.Level {
	case scope.Repository:
		token, response, err = s.Actions.CreateRegistrationToken(ctx, name.Owner, name.Repo)
	case scope.Enterprise:
		token, response, err = s.Enterprise.CreateRegistrationToken(ctx, name.Owner)
	default:
		token, response, err = s.Actions.CreateOrganizationRegistrationToken(ctx, name.Owner)
	}
	return token, failure(response, err)
}
