package rule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// Binding is the scope and forge that a runner's manifest resolves to.
type Binding struct {
	Scope    scope.Scope // zero if none is in view, or it cannot be read
	Declared bool        // it comes from the annotation
	Field    string
	Forge    *scope.Forge // nil if no one forge fits
	Granted  bool

	unreadable error       // why the scope's text is no scope
	written    scope.Scope // what the manifest itself says
	noForge    *problem    // why no one forge fits
	twoForges  *problem    // the manifest names different forges
}

// problem is a clause about a field.
type problem struct {
	field, text string
	address     scope.Address
}

// Target returns the scope on its forge. The binding must be granted.
func (b *Binding) Target() scope.Target { return scope.Target{Forge: b.Forge.Name, Scope: b.Scope} }

// Bind resolves a runner's scope and forge, and checks the grants.
func Bind(w *runner.Workload, forges scope.Directory) Binding {
	var b Binding
	if !w.IsRunner() {
		return b
	}
	places := b.readScope(w, forges)
	if b.Field == "" {
		return b
	}
	if candidates := b.narrow(w, forges, places); len(candidates) > 0 && !b.Scope.IsZero() {
		b.choose(w, candidates)
	}
	return b
}

// readScope fills in the scope, and returns each place that shows a forge's address.
func (b *Binding) readScope(w *runner.Workload, forges scope.Directory) []runner.Location {
	places := []runner.Location{w.Forge}
	if w.Written.Text != "" {
		s, address, err := forges.Read(w.Written.Text)
		if err == nil && w.Written.Level != 0 && s.Level != w.Written.Level {
			s, err = scope.Scope{}, errors.New("it is not the kind of name that this field takes")
		}
		b.written, b.Scope, b.unreadable, b.Field = s, s, err, w.Written.Field
		places = append(places, runner.Location{Address: address, Field: b.Field})
	}
	if text, declared := w.Annotations.Get(runner.ScopeAnnotation); declared {
		s, address, err := forges.Read(text)
		b.Scope, b.unreadable, b.Declared, b.Field = s, err, true, w.AnnotationField(runner.ScopeAnnotation)
		places = append(places, runner.Location{Address: address, Field: b.Field})
	}
	return slices.DeleteFunc(places, func(l runner.Location) bool { return l.Address.IsZero() })
}

// narrow returns the forges that agree with everything the manifest says.
func (b *Binding) narrow(w *runner.Workload, forges scope.Directory, places []runner.Location) scope.Directory {
	candidates := forges
	name := forgeName(w)
	if name != "" {
		named := forges.Named(name)
		if named == nil {
			b.noForge = &problem{field: w.AnnotationField(runner.ForgeAnnotation), text: "no forge named " + quote(name) + " is configured"}
			return nil
		}
		candidates = scope.Directory{named}
	}
	for _, place := range places {
		there := forges.AllAt(place.Address)
		if len(there) == 0 && name != "" && (!b.Declared || place.Field != b.Field) {
			continue // the annotation vouches for an address that is not among the aliases
		}
		if len(there) == 0 {
			b.noForge = &problem{place.Field, "no configured forge is at " + quote(place.Address.String()), place.Address}
			return nil
		}
		agreeing := candidates.Where(func(f *scope.Forge) bool { return slices.Contains(there, f) })
		if len(agreeing) == 0 {
			b.twoForges = &problem{field: place.Field, text: fmt.Sprintf(
				"this address is forge %s, but the manifest also names forge %s", there[0].Name, candidates[0].Name)}
			return nil
		}
		candidates = agreeing
	}
	// A runner whose own address is the forge's may be of any flavor: the token goes where it came from.
	if !slices.ContainsFunc(places, func(l runner.Location) bool {
		return len(forges.AllAt(l.Address)) > 0 && (!b.Declared || l.Field != b.Field)
	}) {
		candidates = b.byFlavor(w, candidates)
	}
	return candidates
}

// forgeName reads the forge annotation. ARC's kinds may have it on the object,
// as their scope is there too.
func forgeName(w *runner.Workload) string {
	name, _ := w.Annotations.Get(runner.ForgeAnnotation)
	if w.Flavor.IsARC() {
		own, _ := w.Metadata.Annotations.Get(runner.ForgeAnnotation)
		return cmp.Or(name, own)
	}
	return name
}

// byFlavor keeps a Gitea runner from being judged by GitHub, and the reverse.
func (b *Binding) byFlavor(w *runner.Workload, forges scope.Directory) scope.Directory {
	fitting := forges.Where(func(f *scope.Forge) bool { return fitsFlavor(w, f) })
	switch {
	case len(fitting) > 0:
	case len(forges) == 1:
		b.noForge = &problem{field: b.Field, text: fmt.Sprintf(
			"forge %s is of type %s, which does not fit this %s runner", forges[0].Name, forges[0].Type, w.Flavor)}
	default:
		b.noForge = &problem{field: b.Field, text: "no forge is configured for a " + string(w.Flavor) + " runner"}
	}
	return fitting
}

func fitsFlavor(w *runner.Workload, f *scope.Forge) bool {
	if w.Flavor != runner.Custom {
		return w.Flavor.ForGitHub() == (f.Type == scope.GitHub)
	}
	return f.Type != scope.GitHub || !slices.ContainsFunc(w.Containers, func(c runner.Placed) bool {
		return c.Sets("GITEA_INSTANCE_URL", "FORGEJO_INSTANCE_URL", "FORGEJO_URL")
	})
}

// bindAs resolves the runner as if it had one more annotation, to see whether advice to add it is safe.
func bindAs(w *runner.Workload, forges scope.Directory, key, value string) Binding {
	changed := *w
	changed.Annotations = runner.Annotations{}
	maps.Copy(changed.Annotations, w.Annotations)
	changed.Annotations[key] = value
	return Bind(&changed, forges)
}

// scopeAdvice returns the scope annotation to add, under a heading, or "" if the runner would be refused with it.
func scopeAdvice(s *Subject, heading string) string {
	value := cmp.Or(s.Binding.written.String(), "OWNER/REPO")
	b := bindAs(s.Workload, s.Directory, runner.ScopeAnnotation, value)
	refused := b.Forge == nil || !b.Granted && !b.written.IsZero() || s.Answer.missing() && b.Scope == s.Binding.Scope
	if s.Registration.Need != runner.NeedsNone && !s.Registration.Slot.Found() || refused && s.Absent&Config == 0 {
		return ""
	}
	return lines(heading, annotationYAML(s, runner.ScopeAnnotation, value))
}

func (b *Binding) choose(w *runner.Workload, candidates scope.Directory) {
	granting := candidates.Where(func(f *scope.Forge) bool { return f.Allows(w.Metadata.Namespace, b.Scope) })
	if len(granting) == 0 {
		b.Forge = candidates[0]
		return
	}
	// Two entries for one server are not ambiguous: the first one's credential is used.
	if slices.ContainsFunc(granting, func(f *scope.Forge) bool { return f.Addresses[0] != granting[0].Addresses[0] }) {
		b.noForge = &problem{field: b.Field, text: fmt.Sprintf(
			"the runner's URL is not in view, and forges %s each grant %s", list(granting.Names()), b.Scope)}
		return
	}
	b.Forge, b.Granted = granting[0], true
}

// where names the scope and its forge in a sentence.
func (b *Binding) where() string { return b.Scope.Describe() + " on forge " + b.Forge.Name }
