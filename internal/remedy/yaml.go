package remedy

import (
	"cmp"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/runner"
)

// YAML shows a key and its value below a path such as spec.template.spec.
func YAML(path, key, value string) string {
	var yaml string
	indent := "  "
	for name := range strings.SplitSeq(path, ".") {
		yaml += indent + name + ":\n"
		indent += "  "
	}
	return yaml + indent + key + ": " + value
}

// Annotation shows an annotation in its place in the subject's manifest.
func Annotation(s *facts.Subject, key, value string) string {
	return YAML(s.AnnotationsField(), key, strconv.Quote(value))
}

// Recreate is the change of strategy, to be made in Git.
func Recreate(s *facts.Subject) string {
	advice := "Set spec.strategy to {type: Recreate} in Git, with no rollingUpdate.\n" +
		YAML("spec.strategy", "type", "Recreate")
	if s.Spec.Strategy.RollingUpdate != nil { // a patch that left it out would keep it
		advice += "\n      rollingUpdate: null"
	}
	return advice
}

// DeclareScope returns the scope annotation to add, under a heading, or "" if the runner would be refused with it.
func DeclareScope(s *facts.Subject, heading string) string {
	known := s.Binding.Written
	if s.Binding.Learned {
		known = s.Binding.Scope
	}
	value := cmp.Or(known.String(), "OWNER/REPO")
	b := s.BindWith(object.ScopeAnnotation, value)
	refused := b.Forge == nil || !b.Granted && !known.IsZero() || s.ScopeMissing() && b.Scope == s.Binding.Scope
	if s.Registration.Need != runner.NeedsNone && !s.Registration.Slot.Found() || refused && s.Absent&facts.Config == 0 {
		return ""
	}
	return phrase.Lines(heading, Annotation(s, object.ScopeAnnotation, value))
}

// DeclareRunner is DeclareScope with the annotations that stand in for ConfigMaps, which the webhook cannot see.
func DeclareRunner(s *facts.Subject) string {
	advice, tokenEnv := DeclareScope(s, "Add these annotations to its pods."), s.Workload.SuggestedTokenEnv()
	if advice == "" {
		return ""
	}
	lastLine := func(key, value string) string {
		text := Annotation(s, key, value)
		return text[strings.LastIndex(text, "\n"):]
	}
	advice += lastLine(object.TokenEnvAnnotation, cmp.Or(tokenEnv, "none"))
	b := s.BindWith(object.ScopeAnnotation, cmp.Or(s.Binding.Written.String(), "OWNER/REPO"))
	if b.Forge != nil && len(s.Config.Directory) > 1 {
		advice += lastLine(object.ForgeAnnotation, b.Forge.Name)
	}
	return advice
}
