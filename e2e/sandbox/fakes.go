package sandbox

import (
	"errors"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/scope"
)

// AddGitHub starts the GitHub fake and adds it to Config as "github", also known as
// https://github.example.com. It has acme/widgets, and namespaces github-* are granted all of it.
func (s *Sandbox) AddGitHub() (err error) {
	if s.GitHub, err = forgetest.NewGitHub(forgetest.Options{}); err != nil {
		return err
	}
	s.onStop(func() error { s.GitHub.Close(); return nil })
	return s.addForge(scope.GitHub, s.GitHub, s.GitHub.URL, s.GitHub.Token)
}

// AddForgejo is AddGitHub for the Forgejo fake.
func (s *Sandbox) AddForgejo() (err error) {
	if s.Forgejo, err = forgetest.NewForgejo(forgetest.Options{}); err != nil {
		return err
	}
	s.onStop(func() error { s.Forgejo.Close(); return nil })
	return s.addForge(scope.Forgejo, s.Forgejo, s.Forgejo.URL, s.Forgejo.Token)
}

type owners interface {
	CreateOrg(name string) error
	CreateRepo(fullName string) error
}

func (s *Sandbox) addForge(forgeType scope.ForgeType, forge owners, url, token string) error {
	name := string(forgeType)
	tokenFile, err := s.WriteFile(name+"-token", token)
	s.Config.Forges = append(s.Config.Forges, config.Forge{
		Name:      name,
		Type:      forgeType,
		URL:       url,
		Aliases:   []string{"https://" + name + ".example.com"},
		TokenFile: tokenFile,
		Grants:    []config.Grant{{Namespaces: []string{name + "-*"}, Scopes: []string{"*", "*/*"}}},
	})
	return errors.Join(err, forge.CreateOrg("acme"), forge.CreateRepo("acme/widgets"))
}
