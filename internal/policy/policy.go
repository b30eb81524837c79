// Package policy runs the rules. It gathers what they need, and applies the
// overrides and the promises that keep a verdict from doing harm.
package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Forges answers for every configured forge.
type Forges interface {
	// Lookup returns scope.ErrMissing on the forge's own word. Any other error means "unknown".
	Lookup(ctx context.Context, target scope.Target) (scope.Info, error)
	// Deprecation returns GitHub's dates for a version of its runner.
	Deprecation(ctx context.Context, target scope.Target, version string) (scope.Deprecation, error)
}

// Claims knows the claims that pods can mount.
type Claims interface {
	AccessModes(ctx context.Context, namespace, claim string) (modes []corev1.PersistentVolumeAccessMode, exists bool, err error)
}

// Volumes knows which volumes have outlived their claims.
type Volumes interface {
	// Naming returns the volumes that refer to a claim, as last seen.
	Naming(namespace, claim string) []*rule.Volume
	// Current returns a volume as it is now, or nil if it is gone.
	Current(ctx context.Context, seen *rule.Volume) (*rule.Volume, error)
	ClaimExists(ctx context.Context, namespace, claim string) (bool, error)
	// VacantOrdinals lists the names, made of the prefix and a number, that a volume holds and no claim seems to have.
	VacantOrdinals(namespace, prefix string) []string
	ClaimUsers(ctx context.Context, namespace, claim string) (rule.ClaimUsers, error)
}

// Policy judges objects. A nil source switches off the rules that need it.
type Policy struct {
	Config    *config.Config
	Forges    Forges
	Claims    Claims
	Volumes   Volumes
	Preflight rule.Preflight
	// ForgeCA returns the private CA that a forge has now, as PEM, or "".
	ForgeCA func(forge string) string
}

// CheckOverrides refuses an override of a rule that does not exist.
func CheckOverrides(cfg *config.Config) error {
	var problems []error
	for _, id := range slices.Sorted(maps.Keys(cfg.Rules)) {
		if _, err := rule.Find(id); err != nil {
			problems = append(problems, fmt.Errorf("rules[%q]: %w", id, err))
		}
	}
	return errors.Join(problems...)
}

// Absent returns the sources that this policy lacks for objects that are not live.
func (p *Policy) Absent() rule.Facts {
	absent := rule.Cluster | rule.Pods | rule.Logs | rule.Keys
	if p.Config == nil {
		absent |= rule.Config | rule.Forge | rule.Versions
	}
	if p.Claims == nil {
		absent |= rule.Claims
	}
	if p.Volumes == nil {
		absent |= rule.Volumes
	}
	return absent
}

// Subject resolves an object's scope against the configuration, with no I/O.
func (p *Policy) Subject(w *runner.Workload) *rule.Subject {
	s := &rule.Subject{Workload: w, Now: time.Now(), Preflight: p.Preflight, Absent: p.Absent()}
	s.TokensOff = p.Override(rule.RegistrationToken) != ""
	if p.Config != nil {
		s.Directory = p.Config.Directory
	}
	s.Binding = rule.Bind(w, s.Directory)
	return s
}

// Inspect returns what every rule finds, for callers that report and do not admit.
func (p *Policy) Inspect(ctx context.Context, s *rule.Subject) []rule.Finding {
	return dropIdleAdvice(p.run(ctx, s, rule.All))
}

// run gathers what the rules need, and applies them with their overrides.
func (p *Policy) run(ctx context.Context, s *rule.Subject, rules []*rule.Rule) []rule.Finding {
	var needs rule.Facts
	for _, r := range rules {
		if p.applies(r, s) {
			needs |= r.Needs
		}
	}
	p.gather(ctx, s, needs&^s.Absent)
	var findings []rule.Finding
	for _, r := range rules {
		if !p.applies(r, s) {
			continue
		}
		for _, f := range r.Check(s) {
			if p.Override(r) == config.Warn {
				f = onlyWarn(f)
			}
			findings = append(findings, f)
		}
	}
	return findings
}

func (p *Policy) applies(r *rule.Rule, s *rule.Subject) bool {
	return r.CanApply(s.Absent) && p.Override(r) != config.Off
}

// Override returns how the configuration relaxes a rule, or "".
func (p *Policy) Override(r *rule.Rule) config.Override {
	if p.Config == nil {
		return ""
	}
	return p.Config.Rules[r.ID]
}

func onlyWarn(f rule.Finding) rule.Finding {
	f.Action, f.Patch, f.Replace = rule.Warn, nil, nil
	return f
}

// dropIdleAdvice leaves out the cost of a switch to Recreate that does not happen.
func dropIdleAdvice(findings []rule.Finding) []rule.Finding {
	switched := slices.ContainsFunc(findings, func(f rule.Finding) bool {
		return f.Rule == rule.RecreateStrategy.ID && f.Action == rule.Mutate
	})
	return slices.DeleteFunc(findings, func(f rule.Finding) bool { return !switched && f.Rule == rule.ShortGracePeriod.ID })
}
