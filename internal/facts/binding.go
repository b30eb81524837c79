package facts

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Binding is the scope and forge that a runner's manifest resolves to.
type Binding struct {
	Scope    scope.Scope // zero if the manifest shows none, or it is malformed
	Declared bool        // it comes from the annotation
	Learned  bool        // it comes from the forge's records
	Field    string
	Forge    *scope.KnownForge // nil unless exactly one forge fits
	Granted  bool

	Malformed error       // why the scope's text is no scope
	Written   scope.Scope // the scope in the runner's own settings
	NoForge   *Problem    // why no forge was chosen
	TwoForges *Problem    // how the manifest names different forges
}

// Problem is a clause about a field.
type Problem struct {
	Field, Text string
	Address     scope.Address // set if no forge is at this address
}

// Target returns the scope on its forge. The binding must be granted.
func (b *Binding) Target() scope.Target { return scope.Target{Forge: b.Forge.Name, Scope: b.Scope} }

// Describe names the scope and its forge in a sentence.
func (b *Binding) Describe() string { return b.Scope.Describe() + " on forge " + b.Forge.Name }

// IsUnknownURL reports whether the scope is written as a URL at which no forge is configured.
func (b *Binding) IsUnknownURL() bool {
	return b.NoForge != nil && b.NoForge.Field == b.Field && !b.NoForge.Address.IsZero()
}

// ScopeIsOverridable reports whether the scope is only read from a variable that envFrom may override.
func (s *Subject) ScopeIsOverridable() bool {
	return !s.Binding.Declared && s.Written.Overridable && !s.Written.OnlyCredential
}

// Bind resolves a runner's scope and forge, and checks the grants.
func Bind(w *runner.Workload, forges scope.Directory) Binding {
	var b Binding
	if !w.IsRunner() {
		return b
	}
	if addresses := b.readScope(w, forges); b.Field != "" {
		if candidates := b.narrow(w, forges, addresses); len(candidates) > 0 && !b.Scope.IsZero() {
			b.choose(w, candidates)
		}
	}
	return b
}

// BindWith resolves the runner as if it had one more annotation, to see whether advice to add it is safe.
func (s *Subject) BindWith(key, value string) Binding {
	changed := *s.Workload
	changed.Annotations = object.Annotations{}
	maps.Copy(changed.Annotations, s.Annotations)
	changed.Annotations[key] = value
	return Bind(&changed, s.Config.Directory)
}

// readScope fills in the scope, and returns each field that shows a forge's address.
func (b *Binding) readScope(w *runner.Workload, forges scope.Directory) []runner.Location {
	addresses := []runner.Location{w.Forge}
	if w.Written.Text != "" {
		s, address, err := forges.Read(w.Written.Text)
		if err == nil && w.Written.Level != 0 && s.Level != w.Written.Level {
			s, err = scope.Scope{}, errors.New("it is not the kind of name that this field takes")
		}
		b.Written, b.Scope, b.Malformed, b.Field = s, s, err, w.Written.Field
		addresses = append(addresses, runner.Location{Address: address, Field: b.Field})
	}
	if text, declared := w.Annotations.Get(object.ScopeAnnotation); declared {
		s, address, err := forges.Read(text)
		b.Scope, b.Malformed, b.Declared, b.Field = s, err, true, w.AnnotationField(object.ScopeAnnotation)
		addresses = append(addresses, runner.Location{Address: address, Field: b.Field})
	}
	return slices.DeleteFunc(addresses, func(l runner.Location) bool { return l.Address.IsZero() })
}

// narrow returns the forges that agree with everything that the manifest says.
func (b *Binding) narrow(w *runner.Workload, forges scope.Directory, addresses []runner.Location) scope.Directory {
	candidates, name := forges, w.ForgeName()
	if name != "" {
		if candidates = (scope.Directory{forges.Named(name)}); candidates[0] == nil {
			text := "no forge named " + phrase.Quote(name) + " is configured"
			b.NoForge = &Problem{Field: w.AnnotationField(object.ForgeAnnotation), Text: text}
			return nil
		}
	}
	for _, at := range addresses {
		there, isRunnersOwn := forges.AllAt(at.Address), !b.Declared || at.Field != b.Field
		agreeing := candidates.Where(func(f *scope.KnownForge) bool { return slices.Contains(there, f) })
		switch {
		case len(there) == 0 && name != "" && isRunnersOwn: // the annotation says whose address it is
		case len(there) == 0:
			b.NoForge = &Problem{at.Field, "no configured forge is at " + phrase.Quote(at.Address.String()), at.Address}
			return nil
		case len(agreeing) == 0:
			b.TwoForges = &Problem{Field: at.Field, Text: fmt.Sprintf(
				"this address is forge %s, but the manifest also names forge %s", there[0].Name, candidates[0].Name)}
			return nil
		default:
			candidates = agreeing
		}
	}
	return b.byFlavor(w, candidates)
}

// byFlavor keeps a GitHub token from a Gitea runner, and the reverse.
func (b *Binding) byFlavor(w *runner.Workload, forges scope.Directory) scope.Directory {
	fitting := forges.Where(func(f *scope.KnownForge) bool { return FitsFlavor(w, f) })
	if len(fitting) == 0 {
		b.NoForge = &Problem{Field: b.Field, Text: "no forge is configured for a " + string(w.Flavor) + " runner"}
		if len(forges) == 1 {
			b.NoForge.Text = fmt.Sprintf("forge %s is of type %s, which does not fit this %s runner",
				forges[0].Name, forges[0].Type, w.Flavor)
		}
	}
	return fitting
}

// FitsFlavor reports whether the runner's software can register with that type of forge.
func FitsFlavor(w *runner.Workload, f *scope.KnownForge) bool {
	if w.Flavor != runner.Custom {
		return w.Flavor.ForGitHub() == (f.Type == scope.GitHub)
	}
	return f.Type != scope.GitHub || !slices.ContainsFunc(w.Containers, func(c object.Placed) bool {
		return c.Sets("GITEA_INSTANCE_URL", "FORGEJO_INSTANCE_URL", "FORGEJO_URL")
	})
}

func (b *Binding) choose(w *runner.Workload, candidates scope.Directory) {
	granting := candidates.Where(func(f *scope.KnownForge) bool { return f.Allows(w.Metadata.Namespace, b.Scope) })
	switch {
	case len(granting) == 0:
		b.Forge = candidates[0]
	case slices.ContainsFunc(granting, func(f *scope.KnownForge) bool {
		return f.Addresses[0] != granting[0].Addresses[0]
	}):
		b.NoForge = &Problem{Field: b.Field, Text: fmt.Sprintf("the manifest does not show the runner's URL, "+
			"and forges %s each grant %s", phrase.List(granting.Names()), b.Scope)}
	default: // of several entries for one server, the first one's credential is used
		b.Forge, b.Granted = granting[0], true
	}
}
