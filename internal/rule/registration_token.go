package rule

import (
	"strconv"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/inject"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

const registrationTokenID = "registration-token"

// RegistrationToken gives a new pod a reference to a token that stays fresh.
var RegistrationToken = &Rule{
	ID:        registrationTokenID,
	Action:    Mutate,
	Stage:     PodCreation,
	Needs:     facts.Config,
	Uses:      facts.Forge,
	Requested: true,
	Effect:    "given a token",
	Summary:   "A new pod with a granted scope gets its token variable pointed at a Secret that runnergate keeps fresh.",
	Why: `A token that was copied into a Secret by hand stops working when its repository is re-created, when it is
reset or, on GitHub, after an hour. The kubelet reads a secretKeyRef at every container start, so renewing the key
fixes a crash-looping pod in place. Only pods are changed, never templates, and only the container that registers.
Runners that bring their own identity (ARC, a PAT or App, an offline secret, a uuid and token) are left alone. If the
Secret cannot be written, a pod whose manifest has a token keeps that one. A pod that may be registered already starts
without a token, and any other waits for one.`,
	Example: `annotations:
  runnergate.io/scope: acme/widgets
containers:
  - name: runner
    image: gitea/act_runner:0.2.13   # gets GITEA_RUNNER_REGISTRATION_TOKEN`,
	Fix: `Nothing needs to change in Git. Keep the runner's own token until its namespace is enforced, and drop it
after that.`,
	check: checkToken,
}

// NeedsKey reports whether a pod's key must be written before the pod is admitted.
// That includes a pod that has the reference already, as a restored or copied one does.
func NeedsKey(s *facts.Subject) bool {
	return s.Kind == object.KindPod && s.WantsToken() && !tokensOff(s)
}

// tokensOff reports whether the rule is relaxed or ignored, so that new pods get neither a token nor preflight.
func tokensOff(s *facts.Subject) bool {
	return s.Config.Rules[registrationTokenID] != "" || s.Exception(registrationTokenID) != nil
}

// newPodsGetToken reports whether a pod made now would be given a token that works.
func newPodsGetToken(s *facts.Subject) bool {
	return !tokensOff(s) && s.WantsToken() && s.ScopeVisible()
}

func checkToken(s *facts.Subject) []Finding {
	if s.Kind != object.KindPod || !s.WantsToken() || s.MovedOutOfGrants() || keepsOwnToken(s) {
		return nil
	}
	slot := s.Registration.Slot
	// The init container goes in last, as it shifts the indexes that the other operations use.
	patch := append(inject.Token(slot, s.Binding.Target().Key(), startsWithoutKey(s)), inject.Preflight(s)...)
	if len(patch) == 0 {
		return nil
	}
	return []Finding{{
		Field: s.PodField(slot.Field() + ".env"),
		Message: "variable " + strconv.Quote(slot.String()) + " is to take its token for " + s.Binding.Describe() +
			" from Secret " + scope.SecretName,
		Remedy: "A new pod in an enforce namespace gets this. Any other needs a token of its own.",
		Patch:  patch,
	}}
}

// keepsOwnToken reports whether the pod has a token in its manifest, and can be given no other.
func keepsOwnToken(s *facts.Subject) bool {
	slot := s.Registration.Slot
	return s.KeyError != nil && slot.Sets(slot.Env, slot.Env+"_FILE") && slot.SecretKey().Name != scope.SecretName
}

// startsWithoutKey reports whether a pod that has no key may have a token from envFrom, or be registered already.
func startsWithoutKey(s *facts.Subject) bool {
	return s.KeyError != nil && (len(s.Registration.Slot.EnvFrom) > 0 || s.MayKeepIdentity())
}
