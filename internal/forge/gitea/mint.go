package gitea

import (
	"context"
	"net/http"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/scope"
)

// Mint implements forge.Forge. The forge returns the scope's current token,
// and makes one only if there is none.
func (f *Forge) Mint(ctx context.Context, info scope.Info) (forge.Token, error) {
	s, err := f.open(ctx, f.client.Direct())
	if err == nil && info.IsUser {
		err = s.become(info)
	}
	if err != nil {
		return forge.Token{}, err
	}
	var token *sdk.RegistrationToken
	var response *sdk.Response
	if f.product == scope.Gitea {
		token, response, err = s.postForToken(info)
	}
	// Forgejo has only GET, as had Gitea before 1.24.
	if f.product == scope.Forgejo || hasStatus(response, http.StatusMethodNotAllowed) || hasStatus(response, http.StatusNotFound) {
		token = &sdk.RegistrationToken{}
		response, err = s.get(ctx, "/api/v1"+tokenPath(info), token)
	}
	switch {
	case info.ActionsOff && hasStatus(response, http.StatusNotFound):
		return forge.Token{}, forge.Errorf(forge.Refused, "Actions is turned off for the repository")
	case err != nil:
		return forge.Token{}, failure(response, err)
	case token == nil || !forge.LooksLikeToken(token.Token):
		return forge.Token{}, forge.ErrForeign
	}
	return forge.NewToken(token.Token, time.Time{}), nil
}

// become makes the session the user's. /user gives the token of whoever the
// forge takes the caller for, and a proxy may drop the Sudo header, so the
// forge must say each time that this is the user who was meant.
func (s *session) become(user scope.Info) error {
	for _, name := range []string{user.Canonical.Owner, ""} { // only a site admin may name anyone, itself included
		s.actAs(name)
		account, response, err := s.GetMyUserInfo()
		if err == nil && account.ID == user.ID || err != nil && !hasStatus(response, http.StatusForbidden) {
			return failure(response, err)
		}
	}
	return forge.Errorf(forge.Refused, "the credential is neither that user's nor a site admin's with write:user")
}

func (s *session) postForToken(info scope.Info) (*sdk.RegistrationToken, *sdk.Response, error) {
	switch name := info.Canonical; {
	case name.Level == scope.Repository:
		return s.CreateRepoActionRunnerRegistrationToken(name.Owner, name.Repo)
	case name.Level == scope.Instance:
		return s.CreateAdminActionRunnerRegistrationToken()
	case info.IsUser:
		return s.CreateUserActionRunnerRegistrationToken()
	default:
		return s.CreateOrgActionRunnerRegistrationToken(name.Owner)
	}
}

func tokenPath(info scope.Info) string {
	const suffix = "/actions/runners/registration-token"
	switch name := info.Canonical; {
	case name.Level == scope.Repository:
		return "/repos/" + name.String() + suffix
	case name.Level == scope.Instance:
		return "/admin/runners/registration-token" // the one path that every version has
	case info.IsUser:
		return "/user" + suffix
	default:
		return "/orgs/" + name.Owner + suffix
	}
}
