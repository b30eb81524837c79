package facts

import (
	"errors"
	"regexp"

	"runnergate.io/runnergate/internal/object"
)

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

// HoldsPlaceholder reports whether a text has a ${...}, which Flux fills in on the way to the cluster.
func HoldsPlaceholder(text string) bool { return placeholder.MatchString(text) }

// MarkPlaceholders makes what depends on a placeholder unknown. It is for objects that were read from files.
func (s *Subject) MarkPlaceholders() {
	for _, key := range object.PodAnnotations {
		if HoldsPlaceholder(s.Annotations[key]) {
			s.MarkPlaceholder(key, key == object.ScopeAnnotation || key == object.ForgeAnnotation)
		}
	}
	if HoldsPlaceholder(s.Written.Text) && !s.Binding.Declared {
		s.MarkPlaceholder(s.Written.Field, true)
	}
	if HoldsPlaceholder(s.Metadata.Namespace) && s.Binding.Forge != nil {
		s.MarkPlaceholder("the namespace", true)
	}
}

// MarkPlaceholder records one place that holds a placeholder.
func (s *Subject) MarkPlaceholder(where string, decidesBinding bool) {
	s.MarkUnknown(Values, errors.New("it holds a ${...} placeholder: "+where))
	if b := s.Binding; decidesBinding {
		s.Binding = Binding{Scope: b.Scope, Declared: b.Declared, Field: b.Field}
	}
}

// IsUnfilled reports whether an annotation's value is not final yet.
func (s *Subject) IsUnfilled(key string) bool {
	return s.Lacks(Values) && HoldsPlaceholder(s.Annotations[key])
}
