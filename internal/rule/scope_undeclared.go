package rule

import (
	"cmp"
	"strconv"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/remedy"
)

// ScopeUndeclared warns about a runner that could be given a token if its scope were known.
var ScopeUndeclared = &Rule{
	ID:         "scope-undeclared",
	Action:     Warn,
	RemedyUses: facts.Forge,
	SeesFiles:  true,
	Summary:    "The runner registers with a token, but names no scope.",
	Why: `A Gitea or Forgejo runner's scope is hidden in its token. runnergate may learn it from the forge's records,
but it supplies a token, or refuses a runner, only for a declared scope. check also gives this warning for a runner that
only its ConfigMaps or Secrets show to be one, since the webhook cannot see those.`,
	Example: `# no runnergate.io/scope on the pod template
containers:
  - name: runner
    image: gitea/act_runner:0.2.13`,
	Fix:   "Add runnergate.io/scope to the pod template. runnergate adopt writes that patch.",
	check: checkDeclared,
}

func checkDeclared(s *facts.Subject) []Finding {
	if s.Unrecognised {
		return finding(s.AnnotationsField(),
			"the webhook will not recognise or check this runner, since only its ConfigMaps or Secrets show it to be one",
			cmp.Or(remedy.DeclareRunner(s), "Once its scope exists and is granted on a configured forge, add "+
				object.ScopeAnnotation+" and "+object.TokenEnvAnnotation+" to its pods."))
	}
	if s.WithFiles {
		return nil // the runner as the webhook reads it has been judged
	}
	_, misplaced := s.Metadata.Annotations[object.ScopeAnnotation]
	if job := s.Spec.JobTemplate; job != nil && !misplaced {
		_, misplaced = job.Metadata.Annotations[object.ScopeAnnotation]
	}
	if !s.Registration.Slot.Found() || s.Binding.Field != "" && !s.Binding.Learned || misplaced || s.ScopeMissing() ||
		s.HasNoForges() {
		return nil
	}
	message, annotation := "the runner names no scope, so it is not checked and gets no fresh token",
		object.ScopeAnnotation
	if s.Binding.Learned {
		message = "the runner names no scope, so it gets no fresh token; it is registered with " + s.Binding.Describe()
		annotation += ": " + strconv.Quote(s.Binding.Scope.String())
	}
	return finding(s.AnnotationsField(), message, cmp.Or(
		remedy.DeclareScope(s, "Add the annotation "+annotation+" to its pods."),
		"Add its forge, or its address as an alias, to runnergate's configuration. Then declare its scope."))
}
