package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// publish pushes the image and then the chart, so that no published chart names an image that is not there.
func (r *release) publish(ctx context.Context) error {
	tag, err := r.imageTag()
	if err != nil {
		return err
	}
	keychain, err := r.keychain(ctx)
	if err != nil {
		return err
	}
	// Everything that can fail quickly comes before the compiler.
	chart, err := r.packageChart(ctx)
	if err != nil {
		return err
	}
	if err := remote.CheckPushPermission(tag, keychain, http.DefaultTransport); err != nil {
		return fmt.Errorf("cannot push to %s: %w\nTo sign in: helm registry login %s", tag, err, tag.RegistryStr())
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(keychain)}
	index, err := r.buildIndex(ctx, options)
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, options...); err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	charts := "oci://" + cmp.Or(r.chartRegistry, r.registry+"/charts")
	push := exec.CommandContext(ctx, r.helm, "push", chart, charts, fmt.Sprint("--plain-http=", r.plainHTTP))
	if err := execute(push); err != nil {
		return err
	}
	fmt.Printf("Image: %s\nChart: %s/runnergate --version %s\n", tag, charts, r.version)
	return nil
}

func (r *release) imageTag() (name.Tag, error) {
	switch {
	case r.registry == "":
		return name.Tag{}, errors.New("give a registry: make publish REGISTRY=registry.example.com/acme")
	case strings.Contains(r.registry, "://"):
		return name.Tag{}, errors.New("REGISTRY is HOST[/PATH], with no scheme. For a registry without TLS, add PLAIN_HTTP=1")
	case r.chartRegistry == r.registry:
		return name.Tag{}, errors.New("CHART_REGISTRY must differ from REGISTRY, or the chart would replace the image")
	}
	// Strict validation keeps a name with no host from meaning Docker Hub.
	tag, err := name.NewTag(r.repository()+":"+r.version, append(r.nameOptions(), name.StrictValidation)...)
	if err != nil {
		return tag, fmt.Errorf("REGISTRY must be HOST[/PATH] in lower case, and VERSION a valid tag: %w", err)
	}
	return tag, nil
}

func (r *release) nameOptions() []name.Option {
	if r.plainHTTP {
		return []name.Option{name.Insecure}
	}
	return nil
}

// keychain has the logins of Helm and then Docker, as Helm does, so that one login serves both pushes.
func (r *release) keychain(ctx context.Context) (authn.Keychain, error) {
	path, err := exec.CommandContext(ctx, r.helm, "env", "HELM_REGISTRY_CONFIG").Output()
	if err != nil {
		return nil, fmt.Errorf("helm env: %w", err)
	}
	file, err := os.Open(strings.TrimSpace(string(path)))
	if errors.Is(err, os.ErrNotExist) {
		return authn.DefaultKeychain, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	logins, err := config.LoadFromReader(file)
	return authn.NewMultiKeychain(helmKeychain{logins}, authn.DefaultKeychain), err
}

type helmKeychain struct{ logins *configfile.ConfigFile }

func (k helmKeychain) Resolve(registry authn.Resource) (authn.Authenticator, error) {
	login, err := k.logins.GetAuthConfig(registry.RegistryStr())
	if err != nil || login.Password == "" && login.IdentityToken == "" {
		return authn.Anonymous, err
	}
	return authn.FromConfig(authn.AuthConfig{
		Username: login.Username, Password: login.Password, IdentityToken: login.IdentityToken,
	}), nil
}
