package adopt

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/scope"
)

// values are the chart's. They name Secrets, and hold no credential.
type values struct {
	Mode   config.Mode                `yaml:"mode,omitempty"`
	Forges []forgeValues              `yaml:"forges"`
	Rules  map[string]config.Override `yaml:"rules,omitempty"`
	Watch  config.Watch               `yaml:"watch"`
}

type forgeValues struct {
	Name        string          `yaml:"name"`
	Type        scope.ForgeType `yaml:"type"`
	URL         string          `yaml:"url"`
	Aliases     []string        `yaml:"aliases,omitempty"`
	TokenSecret *secretValues   `yaml:"tokenSecret,omitempty"`
	App         *appValues      `yaml:"app,omitempty"`
	CASecret    *secretValues   `yaml:"caSecret,omitempty"`
	Grants      []config.Grant  `yaml:"grants"`
}

type appValues struct {
	ID               string        `yaml:"id"`
	PrivateKeySecret *secretValues `yaml:"privateKeySecret"`
}

type secretValues struct {
	Name string `yaml:"name"`
	Key  string `yaml:"key"`

	file string // on this machine
}

func valuesOf(f config.Forge) forgeValues {
	secret := func(key, file string) *secretValues {
		if file == "" {
			return nil
		}
		return &secretValues{Name: "forge-" + f.Name, Key: key, file: file}
	}
	v := forgeValues{
		Name: f.Name, Type: f.Type, URL: f.URL, Aliases: f.Aliases, Grants: f.Grants,
		TokenSecret: secret("token", f.TokenFile), CASecret: secret("ca.crt", f.CAFile),
	}
	if f.App != nil {
		v.App = &appValues{ID: f.App.ID, PrivateKeySecret: secret("private-key.pem", f.App.PrivateKeyFile)}
	}
	return v
}

// secrets returns the keys of the forge's one Secret.
func (v forgeValues) secrets() []*secretValues {
	all := []*secretValues{v.TokenSecret, v.CASecret}
	if v.App != nil {
		all = append(all, v.App.PrivateKeySecret)
	}
	return slices.DeleteFunc(all, func(s *secretValues) bool { return s == nil })
}

func valuesYAML(cfg *config.Config) ([]byte, error) {
	v := values{Mode: cfg.Mode, Rules: cfg.Rules, Watch: cfg.Watch}
	for _, f := range cfg.Forges {
		v.Forges = append(v.Forges, valuesOf(f))
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(v)
	return text.Bytes(), err
}
