package rule

import (
	"cmp"

	"runnergate.io/runnergate/internal/runner"
)

// ScopeUndeclared points out a runner that runnergate could look after but cannot.
var ScopeUndeclared = &Rule{
	ID:      "scope-undeclared",
	Action:  Warn,
	Summary: "The runner registers with a token, but names no scope.",
	Why:     "A Gitea or Forgejo runner's scope is hidden in its token. Until it is declared, runnergate can neither check that it exists nor supply a token.",
	Example: `# no runnergate.io/scope on the pod template
containers:
  - name: runner
    image: gitea/act_runner:0.2.13`,
	Fix:   "Add runnergate.io/scope to the pod template.",
	check: checkDeclared,
}

func checkDeclared(s *Subject) []Finding {
	_, misplaced := s.Metadata.Annotations[runner.ScopeAnnotation]
	if job := s.Spec.JobTemplate; job != nil && !misplaced {
		_, misplaced = job.Metadata.Annotations[runner.ScopeAnnotation]
	}
	if !s.Registration.Slot.Found() || s.Binding.Field != "" || misplaced || s.hasNoForges() {
		return nil
	}
	return []Finding{{
		Field:   s.AnnotationsField(),
		Message: "the runner names no scope, so it is not checked and gets no fresh token",
		Remedy: cmp.Or(scopeAdvice(s, "Add the annotation "+runner.ScopeAnnotation+" to its pods."),
			"Add its forge, or its address as an alias, to runnergate's configuration. Then declare its scope."),
	}}
}
