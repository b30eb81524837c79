package giteaserver

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
)

// API returns a client that is signed in as the site admin.
func (s *Server) API() *sdk.Client { return s.client(sdk.SetToken(s.Token)) }

func (s *Server) client(signIn sdk.ClientOption) *sdk.Client {
	client, _ := sdk.NewClient(s.URL, signIn, sdk.SetGiteaVersion("")) // without a version check it cannot fail
	return client
}

// CreateUser adds an ordinary user.
func (s *Server) CreateUser(name string) error {
	_, _, err := s.API().AdminCreateUser(sdk.CreateUserOption{
		Username: name, Email: name + "@example.com", Password: Password, MustChangePassword: new(false),
	})
	return err
}

// DeleteUser removes a user who owns nothing.
func (s *Server) DeleteUser(name string) error {
	_, err := s.API().AdminDeleteUser(name)
	return err
}

// CreateOrg adds an organisation that the site admin owns.
func (s *Server) CreateOrg(name string) error {
	_, _, err := s.API().CreateOrg(sdk.CreateOrgOption{Name: name})
	return err
}

// DeleteOrg removes an organisation that has no repositories.
func (s *Server) DeleteOrg(name string) error {
	_, err := s.API().DeleteOrg(name)
	return err
}

// RenameOwner renames a user or an organisation.
func (s *Server) RenameOwner(name, newName string) error {
	var err error
	if _, _, notOrg := s.API().GetOrg(name); notOrg == nil {
		_, err = s.API().RenameOrg(name, sdk.RenameOrgOption{NewName: newName})
	} else {
		_, err = s.API().AdminRenameUser(name, sdk.RenameUserOption{NewUsername: newName})
	}
	return err
}

// CreateRepo adds the private repository "owner/name". Its owner must exist.
func (s *Server) CreateRepo(fullName string) error {
	owner, name, _ := strings.Cut(fullName, "/")
	_, _, err := s.API().AdminCreateRepo(owner, sdk.CreateRepoOption{Name: name, Private: true})
	return err
}

// DeleteRepo removes "owner/name", and with it its token and runners.
func (s *Server) DeleteRepo(fullName string) error {
	owner, name, _ := strings.Cut(fullName, "/")
	_, err := s.API().DeleteRepo(owner, name)
	return err
}

// RenameRepo renames "owner/name", and transfers it if the owner differs.
func (s *Server) RenameRepo(fullName, newFullName string) error {
	owner, name, _ := strings.Cut(fullName, "/")
	newOwner, newName, _ := strings.Cut(newFullName, "/")
	_, _, err := s.API().EditRepo(owner, name, sdk.EditRepoOption{Name: &newName})
	if err == nil && newOwner != owner {
		_, _, err = s.API().TransferRepo(owner, newName, sdk.TransferRepoOption{NewOwner: newOwner})
	}
	return err
}

// ArchiveRepo archives "owner/name".
func (s *Server) ArchiveRepo(fullName string) error {
	owner, name, _ := strings.Cut(fullName, "/")
	_, _, err := s.API().EditRepo(owner, name, sdk.EditRepoOption{Archived: new(true)})
	return err
}

// RegistrationToken returns the token of "owner/name", an organisation, a user or "@instance".
func (s *Server) RegistrationToken(scope string) (_ string, err error) {
	var token *sdk.RegistrationToken
	api := s.API()
	if owner, name, isRepo := strings.Cut(scope, "/"); isRepo {
		token, _, err = api.CreateRepoActionRunnerRegistrationToken(owner, name)
	} else if scope == "@instance" {
		token, _, err = api.CreateAdminActionRunnerRegistrationToken()
	} else if _, _, notOrg := api.GetOrg(owner); notOrg == nil {
		token, _, err = api.CreateOrgActionRunnerRegistrationToken(owner)
	} else {
		api.SetSudo(owner)
		token, _, err = api.CreateUserActionRunnerRegistrationToken()
	}
	if err != nil {
		return "", err
	}
	return token.Token, nil
}

// PushWorkflow commits a workflow with one job for a label. Gitea queues the job a moment later.
func (s *Server) PushWorkflow(fullName, label string) error {
	owner, name, _ := strings.Cut(fullName, "/")
	workflow := fmt.Appendf(nil, "on: push\njobs:\n  test:\n    runs-on: %q\n    steps: [{run: 'true'}]\n", label)
	_, _, err := s.API().CreateFile(owner, name, ".gitea/workflows/"+rand.Text()+".yaml",
		sdk.CreateFileOptions{Content: base64.StdEncoding.EncodeToString(workflow)})
	return err
}

// CreateToken returns a new API token of a user, with scopes such as "write:repository".
func (s *Server) CreateToken(user string, scopes ...string) (string, error) {
	option := sdk.CreateAccessTokenOption{Name: rand.Text()}
	for _, scope := range scopes {
		option.Scopes = append(option.Scopes, sdk.AccessTokenScope(scope))
	}
	token, _, err := s.client(sdk.SetBasicAuth(user, Password)).CreateAccessToken(option)
	if err != nil {
		return "", err
	}
	return token.Token, nil
}

// RevokeToken deletes one of a user's API tokens.
func (s *Server) RevokeToken(user, token string) error {
	client := s.client(sdk.SetBasicAuth(user, Password))
	tokens, _, err := client.ListAccessTokens(sdk.ListAccessTokensOptions{ListOptions: sdk.ListOptions{PageSize: 50}})
	if err != nil {
		return err
	}
	for _, listed := range tokens {
		if strings.HasSuffix(token, listed.TokenLastEight) {
			_, err := client.DeleteAccessToken(listed.ID)
			return err
		}
	}
	return fmt.Errorf("%s has no such token", user)
}
