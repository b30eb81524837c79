// Package config reads runnergate's configuration file, strictly.
package config

import (
	"time"

	"runnergate.io/runnergate/internal/scope"
)

// The one format that this release reads.
const (
	APIVersion = "runnergate.io/v1alpha1"
	Kind       = "Config"
)

// ModeLabel on a namespace opts it in, with a Mode as its value.
const ModeLabel = "runnergate.io/mode"

// Mode says whether verdicts take effect.
type Mode string

// The modes, of a namespace or of the whole install.
const (
	Enforce Mode = "enforce"
	Audit   Mode = "audit"
)

// Override relaxes one rule.
type Override string

// The ways to relax a rule.
const (
	Warn Override = "warn" // report, but neither deny nor patch
	Off  Override = "off"
)

// Repair names something that the watcher may fix when asked to.
type Repair string

// The repairs.
const (
	FailedEphemeralRunners Repair = "failed-ephemeral-runners"
	StaleRunnerRecords     Repair = "stale-runner-records"
	StuckRunnerPods        Repair = "stuck-runner-pods"
)

// Config is the whole file.
type Config struct {
	APIVersion     string              `yaml:"apiVersion"`
	Kind           string              `yaml:"kind"`
	Mode           Mode                `yaml:"mode"`
	Forges         []Forge             `yaml:"forges"`
	Rules          map[string]Override `yaml:"rules"`
	Watch          Watch               `yaml:"watch"`
	PreflightImage string              `yaml:"preflightImage"`

	// Directory is Forges with its addresses and grants parsed.
	Directory scope.Directory `yaml:"-"`
}

// Forge says where a forge is, how to sign in, and who may use it.
type Forge struct {
	Name      string          `yaml:"name"`
	Type      scope.ForgeType `yaml:"type"`
	URL       string          `yaml:"url"`
	Aliases   []string        `yaml:"aliases"`
	TokenFile string          `yaml:"tokenFile"`
	App       *App            `yaml:"app"`
	CAFile    string          `yaml:"caFile"`
	Grants    []Grant         `yaml:"grants"`
}

// App is a GitHub App's credential.
type App struct {
	ID             string `yaml:"id"` // the App ID or the client ID
	PrivateKeyFile string `yaml:"privateKeyFile"`
}

// Grant lets some namespaces use some scopes. Both lists hold globs.
type Grant struct {
	Namespaces []string `yaml:"namespaces"`
	Scopes     []string `yaml:"scopes"`
}

// Watch configures the leader's loop.
type Watch struct {
	Interval Duration `yaml:"interval"`
	Repairs  []Repair `yaml:"repairs"`
}

// Duration is a Go duration such as "1m". Parse has checked it.
type Duration string

// Value returns the duration, or zero if it is malformed.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}
